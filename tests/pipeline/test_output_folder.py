"""Predicting into files and folders never destroys work, and passes over nothing in silence."""

import shutil
import stat
import subprocess
import sys

import pytest

from udpipe_future import read, sample


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("The dog didn’t sleep.", encoding="utf-8")
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def predict(cli, model, corpus, out):
    return lambda *options: cli("predict", model, corpus, "-o", out, *options)


def correct_a_lemma(path):
    path.write_text(path.read_text(encoding="utf-8").replace("\tdog\tdog\t", "\tdog\thound\t"), encoding="utf-8")


def test_a_correction_survives_a_second_run(predict, out):
    assert predict().status == 0
    correct_a_lemma(out / "a.conllu")
    status, _, err = predict()
    assert read(out / "a.conllu")[0].words[1].lemma == "hound"
    assert status == 0
    assert "a.conllu has been edited" in err
    assert predict("--overwrite").status == 0
    assert read(out / "a.conllu")[0].words[1].lemma == "dog"


def test_a_correction_survives_a_change_of_its_input(predict, corpus, out):
    assert predict().status == 0
    correct_a_lemma(out / "a.conllu")
    (corpus / "a.txt").write_text("A cat waits.")
    status, _, err = predict()
    assert read(out / "a.conllu")[0].words[1].lemma == "hound"
    assert status == 1
    assert "--overwrite" in err


def test_a_file_that_we_did_not_write_stays_and_stops_no_other(predict, corpus, out):
    (corpus / "b.txt").write_text("A cat waits.")
    out.mkdir()
    (out / "a.conllu").write_text("mine")
    status, _, err = predict()
    assert (out / "a.conllu").read_text() == "mine"
    assert status == 1
    assert "a.conllu was not written by udpipe-future" in err
    assert read(out / "b.conllu")[0].forms[1] == "cat"
    assert predict("--overwrite").status == 0
    assert read(out / "a.conllu")[0].forms[1] == "dog"


def test_a_folder_of_two_encodings_is_done_in_two_runs(predict, corpus, out):
    (corpus / "b.txt").write_bytes("The café waits.".encode("cp1252"))
    assert "--encoding" in predict().err
    first = (out / "a.conllu").read_bytes()
    assert predict("--encoding", "cp1252").status == 0
    assert (out / "a.conllu").read_bytes() == first
    assert read(out / "b.conllu")[0].forms[1] == "café"


def test_other_options_replace_nothing_unasked_and_are_no_success(predict, out):
    assert predict().status == 0
    first = (out / "a.conllu").read_bytes()
    status, _, err = predict("--no-parse")
    assert (out / "a.conllu").read_bytes() == first
    assert status == 1
    assert "a change of --parse" in err
    assert predict("--no-parse", "--overwrite").status == 0
    assert read(out / "a.conllu")[0].words[0].head is None
    assert "up to date" in predict("--no-parse", "--overwrite").err


def test_every_file_is_read_or_named(predict, corpus, out):
    shutil.copy(sample.TEST, corpus / "b.CONLL")
    for name in ("c.text", "notes.md", "Makefile"):
        (corpus / name).write_text("A cat waits.")
    status, _, err = predict()
    assert status == 0
    assert sorted(path.name for path in out.glob("*.conllu")) == ["a.conllu", "b.conllu", "c.conllu"]
    assert "notes.md" in err
    assert "Makefile" in err


def test_texts_whose_names_are_spelled_alike_get_distinct_sent_ids(cli, model, corpus):
    (corpus / "a").mkdir()
    for name in ("a b.txt", "a_b.txt", "a/b.txt", "a_b~2.txt"):
        (corpus / name).write_text("A cat waits.")
    ids = [line for line in cli("predict", model, corpus).out.splitlines() if line.startswith("# sent_id")]
    assert len(ids) == len(set(ids)) == 5


def test_appending_to_the_input_is_refused(model, tmp_path):
    own = shutil.copy(sample.TEST, tmp_path / "a.conllu")
    with own.open("a") as stream:
        command = [sys.executable, "-m", "udpipe_future", "predict", model, own]
        done = subprocess.run(command, stdout=stream, stderr=subprocess.PIPE, text=True, check=False)
    assert own.read_bytes() == sample.TEST.read_bytes()
    assert done.returncode == 1
    assert "also an input" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize("name", ["out.conllu", "out.conllu.gz", "report.html", "cache.npz"])
def test_a_replaced_file_keeps_its_permissions(cli, model, request, tmp_path, name):
    target = tmp_path / name
    target.touch(mode=0o600)
    if name == "report.html":
        command = ["compare", sample.TEST, sample.TEST, "--html", target]
    elif name == "cache.npz":
        command = ["embed", f"bert:{request.getfixturevalue('tiny_bert')}", sample.TEST, "-o", target, "--overwrite"]
    else:
        command = ["predict", model, sample.TEST, "-o", target]
    assert cli(*command).status == 0
    assert target.stat().st_size
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
