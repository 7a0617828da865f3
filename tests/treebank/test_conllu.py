import csv
import gzip
import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udpipe_future.support.errors import InputError
from udpipe_future.treebank.conllu import format_conllu, parse_conllu, parse_lines, read_conllu
from udpipe_future.treebank.limits import MAX_SENTENCE_WORDS
from udpipe_future.treebank.sentence import Sentence


def row(id_, form="a", head="_"):
    return f"{id_}\t{form}\t_\t_\t_\t_\t{head}\t_\t_\t_\n"


def test_treebanks_and_odd_files_are_written_back_unchanged(shared):
    cases = [shared / "cases" / f"{name}.conllu" for name in ("keep-structure", "odd-forms", "nfd", "long")]
    for path in [*shared.glob("ud/*/*/*-test.conllu"), *cases]:
        assert format_conllu(read_conllu(path)) == path.read_text(encoding="utf-8"), path


def test_files_as_people_save_them_equal_the_clean_one(shared):
    clean = (shared / "cases/clean.conllu").read_text(encoding="utf-8")
    paths = list(shared.glob("cases/same-*"))
    assert len(paths) == 6
    for path in paths:
        assert format_conllu(read_conllu(path)) == clean, path


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\t\n\r"), min_size=1), min_size=1))
def test_any_forms_survive_a_round_trip(forms):
    sentences = [Sentence.from_forms(forms)]
    assert parse_conllu(format_conllu(sentences)) == sentences


def test_a_comment_that_stands_alone_joins_the_next_sentence():
    [sentence] = parse_conllu("# newdoc\n\n" + row(1))
    assert format_conllu([sentence]) == "# newdoc\n" + row(1) + "\n"
    assert sentence.line_of(sentence.words[0]) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# sent_id = s\n1 a _\n", r"input:2 \(sent_id s\): .*separated by tabs"),
        (row(1) + row(3), "input:2: expected word ID 2"),
        (row(1) + row(1), "blank line"),
        (row(1, head="-1"), "HEAD must be"),
        (row(1, form=""), "FORM is empty"),
        (row("x"), "ID must be"),
        (row("1-2") + row(1), "input:1: .*past the end"),
        (row("2-3") + row(1) + row(2) + row(3), "does not cover"),
        (row(1) + "\n# stray\n", "input:3: .*no sentence"),
        (row(1, form="a" * 5001), "limit"),
    ],
    ids=range(10),
)
def test_a_broken_line_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_conllu(text)


@pytest.mark.parametrize("words", [MAX_SENTENCE_WORDS + 1, 3 * MAX_SENTENCE_WORDS])
def test_a_sentence_past_the_limit_is_refused(words):
    with pytest.raises(InputError, match="longer than the limit"):
        parse_conllu("".join(row(number + 1) for number in range(words)))


def test_another_encoding_is_refused_until_named(tmp_path):
    path = tmp_path / "other.conllu"
    path.write_text((row(1) + "\n") * 1000 + row(1, "café"), encoding="latin-1")
    with pytest.raises(InputError, match=r"other\.conllu:2001: the file is not UTF-8"):
        list(read_conllu(path))
    assert list(read_conllu(path, "latin-1"))[-1].forms == ["café"]


def test_a_cut_off_archive_is_an_error(tmp_path):
    path = tmp_path / "cut.conllu.gz"
    path.write_bytes(gzip.compress((row(1) + "\n").encode() * 100)[:-10])
    with pytest.raises(InputError, match=r"cut\.conllu\.gz"):
        list(read_conllu(path))


cells = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Z"], exclude_characters='"'), min_size=1)


@st.composite
def sentence_texts(draw):
    lines = [f"#{comment}" for comment in draw(st.lists(cells, max_size=2))]
    count, covered = draw(st.integers(1, 5)), 0
    for id_ in range(1, count + 1):
        ids = [str(id_), *[f"{id_}.1"] * draw(st.booleans())]
        if covered < id_ < count and draw(st.booleans()):
            ids.insert(0, f"{id_}-{(covered := draw(st.integers(id_ + 1, count)))}")
        for each in ids:
            values, head = draw(st.lists(cells, min_size=8, max_size=8)), draw(st.sampled_from("_0123"))
            lines.append("\t".join([each, *values[:5], head, *values[5:]]))
    return "\n".join(lines) + "\n\n"


@given(st.lists(sentence_texts(), max_size=2).map("".join))
def test_any_file_survives_a_round_trip(text):
    assert format_conllu(parse_conllu(text)) == text


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheets_quotes_are_undone(quoting):
    text = '# text = "a\n' + row(1, '"') + row(2) + "\n" + row(1, '"a"') + "\n"
    saved = io.StringIO()
    csv.writer(saved, "excel-tab", quoting=quoting).writerows(
        line.split("\t") if line else [] for line in text.splitlines()
    )
    assert format_conllu(parse_conllu(saved.getvalue())) == format_conllu(parse_conllu(text)) == text


def test_a_quoted_word_before_the_first_proof_of_a_spreadsheet_is_unquoted_too():
    [sentence] = parse_conllu(row(1, '"' * 4) + '2\tb\t_\t_\t_\t"Case=Acc,Nom"\t_\t_\t_\t_\n')
    assert sentence.forms == ['"', "b"]
    assert sentence.words[1].feats == "Case=Acc,Nom"


@pytest.mark.parametrize(
    "line", [lambda n: row(n), lambda n: "# more\n", lambda n: row(n, "a" * 4000), lambda n: f"#{'a' * 900_000}\n"]
)
def test_an_endless_sentence_is_refused(line):
    with pytest.raises(InputError, match=r"input:1: .*longer than the limit"):
        next(parse_lines(map(line, itertools.count(1)), "input"))


def test_the_forms_of_a_sentence_have_a_limit_together():
    assert parse_conllu("".join(row(number, "a" * 5000) for number in range(1, 21)))
    with pytest.raises(InputError, match="100,000 characters"):
        parse_conllu("".join(row(number, "a" * 5000) for number in range(1, 22)))
