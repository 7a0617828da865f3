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
    """In the schema of Wikipedia's dumps, from (namespace, further elements, wikitext)."""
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
    assert (
        cli(
            "vectors", "train", path, "--treebank", sample.TRAIN, "-o", tmp_path / "v.npz", *SMALL, "--threads", 1
        ).status
        == 0
    )
    vectors = WordVectors.read_npz(tmp_path / "v.npz")
    assert {"the", ".", ","} <= set(vectors.words)
    assert "Rare" not in vectors.words
    assert np.linalg.norm(vectors.table, axis=1).min() > 0


def test_too_little_text_is_explained(cli, needs, tmp_path):
    needs("fasttext")
    (tmp_path / "a.txt").write_text("one two")
    assert (
        "--min-count 5"
        in cli("vectors", "train", tmp_path / "a.txt", "--tokenizer", "none", "-o", tmp_path / "v.npz", *SMALL).err
    )
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]


def test_a_binary_model_gives_the_librarys_vectors(cli, needs, tmp_path):
    needs("fasttext")
    import fasttext

    model = fasttext.train_unsupervised(str(sample.TRAIN), dim=8, bucket=1000, thread=10, epoch=1, verbose=0)
    model.save_model(str(tmp_path / "m.bin"))
    cli("vectors", "convert", tmp_path / "m.bin", "-o", tmp_path / "v.npz", "--max-words", 30)
    vectors = WordVectors.read_npz(tmp_path / "v.npz")
    assert vectors.words == model.words[:30]
    np.testing.assert_array_equal(vectors.table, [model[word] for word in vectors.words])


@pytest.mark.parametrize("header", ["3 2\n", ""])
def test_text_vectors_are_converted(cli, tmp_path, header):
    text = f"{header}a 1 2 \r\n\u00a0 3 4\nNew York 5e0 -6\n\n"
    (tmp_path / "v.vec.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    cli("vectors", "convert", tmp_path / "v.vec.gz", "-o", tmp_path / "v.npz")
    cli("vectors", "convert", tmp_path / "v.npz", "-o", tmp_path / "again.npz")
    assert WordVectors.read_npz(tmp_path / "again.npz").look_up(["a", "\u00a0", "New York"]).tolist() == [
        [1, 2],
        [3, 4],
        [5, -6],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 2\na 1 2\nb 1\n", "v.vec:3"),
        ("1 2\na 1,5 2\n", "v.vec:2"),
        ("2 2\na 1 2\n", "promises 2"),
        ("a 1 2\nb 1 2 3\n", "v.vec:2"),
    ],
)
def test_broken_text_vectors_are_refused(cli, tmp_path, text, message):
    (tmp_path / "v.vec").write_text(text)
    assert message in cli("vectors", "convert", tmp_path / "v.vec", "-o", tmp_path / "v.npz").err
    assert not (tmp_path / "v.npz").exists()


def test_a_first_line_with_an_absurd_width_is_refused(cli, tmp_path):
    (tmp_path / "v.vec").write_text(f"2 {'4' * 60}\na 1\n")
    assert "v.vec:1: expected a word" in cli("vectors", "convert", tmp_path / "v.vec", "-o", tmp_path / "v.npz").err


@pytest.mark.filterwarnings("error")
def test_a_number_past_float32_is_refused_without_a_warning(cli, tmp_path):
    (tmp_path / "v.vec").write_text("a 1e99\n")
    assert "1 finite numbers" in cli("vectors", "convert", tmp_path / "v.vec", "-o", tmp_path / "v.npz").err
