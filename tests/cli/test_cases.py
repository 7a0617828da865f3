"""Awkward and real files, through every command that reads CoNLL-U."""

import json
import re

import pytest

from udpipe_future import read, sample
from udpipe_future.treebank.conllu import format_conllu, parse_conllu

READERS = {
    "check": "check FILE",
    "predict": "predict MODEL FILE",
    "udpipe2": "udpipe2 MODEL --predict --predict_input FILE",
    "ud_parser": "ud_parser - --checkpoint MODEL --predict --predict_input FILE",
    "evaluate": "evaluate FILE FILE",
    "compare": "compare FILE FILE --gold FILE",
    "embed": "embed BERT FILE -o OUT",
    "train": "train OUT --train FILE",
    "vectors": "vectors train FILE --tokenizer none -o OUT",
    "shards": "experiment annotate MODEL FILE -o OUT",
    "benchmark": "benchmark check FILE",
}


@pytest.fixture
def reader(cli, model, tiny_bert, tmp_path):
    def run(name, file, *options):
        values = {"FILE": file, "MODEL": model, "BERT": f"bert:{tiny_bert}", "OUT": tmp_path / "out"}
        return cli(*(values.get(word, word) for word in READERS[name].split()), *options)

    return run


@pytest.mark.parametrize("name", READERS)
def test_a_bad_file_is_refused_with_its_cause_and_place(reader, needs, shared, name):
    needs("fasttext")
    causes = {"spaces": "separated by tabs", "latin1": "not UTF-8.*--encoding"}
    for case, cause in causes.items():
        status, out, err = reader(name, shared / f"cases/bad-{case}.conllu")
        assert status == 1
        assert re.search(rf"bad-{case}\.conllu:\d+.*{cause}", out + err)


@pytest.mark.parametrize("name", ["check", "predict", "udpipe2", "ud_parser", "evaluate", "compare", "embed"])
def test_files_as_people_save_them_give_the_clean_files_result(reader, shared, tmp_path, name):
    def result(file, *options):
        status, out, _ = reader(name, shared / "cases" / file, *options)
        return status, out, [path.read_bytes() for path in tmp_path.glob("out")]

    clean = result("clean.conllu")
    assert clean[0] == 0
    for path in shared.glob("cases/same-*"):
        assert result(path.name) == clean, path
    assert result("bad-latin1.conllu", "--encoding", "latin-1")[0] == 0
    assert result("bad-utf16.conllu")[0] == 0
    assert result("bad-utf16.conllu") == result("bad-utf16.conllu", "--encoding", "utf-16")


@pytest.mark.parametrize("name", ["check", "evaluate", "compare", "embed"])
def test_odd_files_are_read(reader, shared, name):
    for case in ("nfd", "keep-structure", "odd-forms", "long", "partial"):
        assert reader(name, shared / f"cases/{case}.conllu").status == 0, case


@pytest.mark.parametrize("name", ["check", "train", "evaluate", "compare"])
def test_all_problems_of_a_training_file_are_listed_at_once(reader, shared, name):
    status, out, err = reader(name, shared / "cases/bad-training.conllu")
    assert status == 1
    assert len(set(re.findall(r"bad-training\.conllu:\d+ \(sent_id (\S+)\)", out + err))) == 4


def test_training_takes_odd_files_and_sees_saved_ones_as_clean(cli, shared, tiny, tmp_path):
    odd = [shared / f"cases/{case}.conllu" for case in ("nfd", "keep-structure", "odd-forms", "long", "partial")]
    (tmp_path / "odd.conllu").write_bytes(b"".join(path.read_bytes() for path in (sample.TEST, *odd)))
    command = ["train", tmp_path / "m", "--train", tmp_path / "odd.conllu", "--dev", tmp_path / "odd.conllu", *tiny]
    status, _, err = cli(*command, "--partial", "--dev", shared / "cases/clean.conllu")
    assert status == 0
    assert "are in the training data too" in err
    for path in shared.glob("cases/same-*"):
        assert "already trained" in cli(*command, "--partial", "--dev", path, "--resume").err


@pytest.mark.parametrize("number", range(15))
def test_every_treebank_goes_through_and_keeps_what_is_not_predicted(
    cli, shared, without_enhanced_graph, tiny, tmp_path, number
):
    folders = sorted(shared.glob("ud/*/UD_*"))
    assert len(folders) == 15
    files = sorted(folders[number].glob("*.conllu"))  # The last is the training file, if there is one.
    [test] = folders[number].glob("*-test.conllu")
    assert cli("check", *files).status == 0
    short = [*tiny, "--batch_size", 200, "--keep", "last", "--min_epoch_batches", 1]
    assert cli("train", tmp_path / "m", "--train", files[-1], *short).status == 0
    assert cli("predict", tmp_path / "m", test, "-o", tmp_path / "out").status == 0
    assert json.loads(cli("evaluate", test, tmp_path / "out", "--json").out)["Words"]["f1"] == 1
    blank = (parse_conllu(path.read_text(encoding="utf-8")) for path in (test, tmp_path / "out"))
    given, returned = (format_conllu(sentence.blanked() for sentence in each) for each in blank)
    assert returned == without_enhanced_graph(given)
    assert all(word.head is not None for sentence in read(tmp_path / "out") for word in sentence.words)
