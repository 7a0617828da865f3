"""The commands `vectors train` and `vectors convert`."""

import bz2
import gzip
from xml.sax.saxutils import escape

import numpy as np
import pytest
from udpipe_future.embeddings import wikipedia

from udpipe_future import read, sample
from udpipe_future.features.word_vectors import WordVectors

SMALL = ["--dim", 8, "--buckets", 1000]


def dump(path, *pages):
    """Write a dump in Wikipedia's schema. Each page is given as (namespace, further elements, wikitext)."""
    body = "".join(
        f"<page><title>T{number}</title><ns>{namespace}</ns><id>{number}</id>{extra}<revision><id>{number}</id>"
        f"<timestamp>2020-01-01T00:00:00Z</timestamp><text>{escape(text)}</text></revision></page>"
        for number, (namespace, extra, text) in enumerate(pages, 1)
    )
    site = '<siteinfo><namespaces><namespace key="0"/><namespace key="6">Fájl</namespace></namespaces></siteinfo>'
    path.write_bytes(
        bz2.compress(f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{site}{body}</mediawiki>'.encode())
    )
    return path


def test_a_dump_gives_the_prose_of_its_articles(needs, tmp_path):
    needs("mwxml", "mwparserfromhell")
    article = "{{Infobox|a=b}}\n'''Owls''' hunt [[mouse|mice]].<ref>A book</ref>\n[[Fájl:owl.jpg|thumb|An owl]]"
    article += "\n{|\n| cell\n|}\nAt night."
    path = dump(
        tmp_path / "wiki.xml.bz2", (0, "", article), (0, '<redirect title="T1"/>', "#REDIRECT [[T1]]"), (1, "", "Talk")
    )
    assert list(wikipedia.paragraphs(path)) == ["Owls hunt mice.", "At night."]


def test_vectors_are_trained_from_a_dump_with_the_treebanks_tokenization(cli, needs, tmp_path):
    needs("fasttext", "mwxml")
    path = dump(tmp_path / "wiki.xml.bz2", (0, "", " ".join(s.comment("text") for s in read(sample.TRAIN)) + " Rare."))
    result = cli("vectors", "train", path, "--treebank", sample.TRAIN, "-o", tmp_path / "v.npz", *SMALL, "--threads", 1)
    assert result.status == 0, result.err
    vectors = WordVectors.read_npz(tmp_path / "v.npz")
    assert {"the", ".", ","} <= set(vectors.words)
    assert "Rare" not in vectors.words
    assert np.linalg.norm(vectors.table, axis=1).min() > 0


def test_too_little_text_is_explained(cli, needs, tmp_path):
    needs("fasttext")
    (tmp_path / "a.txt").write_text("one two")
    result = cli("vectors", "train", tmp_path / "a.txt", "--tokenizer", "none", "-o", tmp_path / "v.npz", *SMALL)
    assert result.status == 1
    assert "--min-count 5" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]


@pytest.fixture
def convert(cli, tmp_path):
    """Write a file, convert it, and return the vectors."""

    def run(name, content, *options):
        (tmp_path / name).write_bytes(content)
        result = cli("vectors", "convert", tmp_path / name, "-o", tmp_path / f"{name}.npz", *options)
        assert result.status == 0, result.err
        return WordVectors.read_npz(tmp_path / f"{name}.npz")

    return run


@pytest.mark.parametrize(("name", "pack"), [("m.bin", bytes), ("m.bin.gz", gzip.compress)])
def test_a_binary_model_gives_the_librarys_vectors(convert, needs, tmp_path, name, pack):
    needs("fasttext")
    import fasttext

    model = fasttext.train_unsupervised(str(sample.TRAIN), dim=8, bucket=1000, thread=10, epoch=1, verbose=0)
    model.save_model(str(tmp_path / "saved"))
    vectors = convert(name, pack((tmp_path / "saved").read_bytes()), "--max-words", 30)
    assert vectors.words == model.words[:30]
    np.testing.assert_array_equal(vectors.table, [model[word] for word in vectors.words])


@pytest.mark.parametrize("header", ["3 2\n", ""])
def test_text_vectors_are_converted(convert, tmp_path, header):
    text = f"{header}\u00a0 3 4\na 1 2 \r\nNew York 5e0 -6\n\n"
    convert("v.vec.gz", gzip.compress(text.encode("utf-8-sig")))
    again = convert("again.npz", (tmp_path / "v.vec.gz.npz").read_bytes())
    assert again.look_up(["a", "\u00a0", "New York"]).tolist() == [[1, 2], [3, 4], [5, -6]]


def test_a_word_that_starts_with_a_byte_order_mark_is_another_word(convert):
    vectors = convert("v.vec", "2 1\nthe 1\n\ufeffthe 2\n".encode())
    assert vectors.look_up(["the", "\ufeffthe"]).tolist() == [[1], [2]]


def test_a_word_with_invalid_bytes_leaves_the_others_as_they_are(convert):
    vectors = convert("v.vec", "3 1\n한국 1\n".encode() + "한국".encode()[:-1] + " 2\n한 3\n".encode())
    assert vectors.look_up(["한국", "한"]).tolist() == [[1], [3]]


def test_a_file_in_another_encoding_is_refused_until_that_is_named(cli, convert, tmp_path):
    vectors = convert("v.vec", "".join(f"é{n} {n}\n" for n in range(20)).encode("latin-1"), "--encoding", "latin-1")
    assert vectors.look_up(["é7"]).tolist() == [[7]]
    result = cli("vectors", "convert", tmp_path / "v.vec", "-o", tmp_path / "other.npz")
    assert result.status == 1
    assert "--encoding" in result.err


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 2\na 1 2\nb 1\n", "v.vec:3"),
        ("1 2\na 1,5 2\n", "v.vec:2"),
        ("2 2\na 1 2\n", "promises 2"),
        ("a 1 2\nb 1 2 3\n", "v.vec:2"),
        (f"2 {'4' * 60}\na 1\n", "v.vec:1: expected a word"),
        ("a 1e99\n", "1 finite numbers"),
    ],
)
def test_broken_text_vectors_are_refused(cli, tmp_path, text, message):
    (tmp_path / "v.vec").write_text(text)
    result = cli("vectors", "convert", tmp_path / "v.vec", "-o", tmp_path / "v.npz")
    assert result.status == 1
    assert message in result.err
    assert not (tmp_path / "v.npz").exists()
