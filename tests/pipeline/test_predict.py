import gzip
import json
import shutil
import subprocess
import sys

import pytest

from udpipe_future import read, sample
from udpipe_future.pipeline import pipeline
from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.conllu import format_conllu, parse_conllu


def assert_valid(sentences):
    for sentence in sentences:
        assert not list(tree_problems(sentence))
        for word in sentence.words:
            assert word.head is not None
            assert (word.deprel == "root") == (word.head == 0)
            assert word.lemma
            assert word.upos.isalpha()


@pytest.mark.parametrize("name", ["clean", "keep-structure", "odd-forms", "nfd", "long", "empty"])
def test_awkward_files_get_valid_trees_and_keep_all_else(cli, model, shared, without_enhanced_graph, name):
    path = shared / f"cases/{name}.conllu"
    status, out, _ = cli("predict", model, path)
    assert status == 0
    assert_valid(sentences := parse_conllu(out))
    given = path.read_text(encoding="utf-8")
    assert format_conllu(sentence.blanked() for sentence in sentences) == without_enhanced_graph(given)
    kept = parse_conllu(cli("predict", model, path, "--decoding", "original").out)
    assert format_conllu(sentence.blanked() for sentence in kept) == given


def test_a_sentence_ignores_its_batch_and_its_normal_form(nlp, shared):
    sentences = [*read(shared / "cases/long.conllu"), *read(sample.TEST)]
    assert nlp(sentences)[-25:] == [nlp(sentence)[0] for sentence in sentences[-25:]]
    clean, decomposed = (nlp(read(shared / f"cases/{name}.conllu")).conllu() for name in ("clean", "nfd"))
    assert decomposed.replace("cafe\u0301", "café", 2) == clean


def test_given_values_stay_and_gaps_are_filled(cli, model, shared):
    path = shared / "cases/partial.conllu"
    first, second = sentences = parse_conllu(cli("predict", model, path, "--keep-given").out)
    assert_valid(sentences)
    assert (first.words[0].upos, first.words[0].head) == ("NOUN", 2)
    assert (first.words[2].lemma, first.words[2].deprel) == ("feline", "obj")
    assert (second.words[0].head, second.words[2].head) == (0, 1)
    assert first.words[0].feats != "_"


def test_given_heads_without_a_tree_are_reported_with_their_sentence(cli, model, tmp_path):
    sentences = read(sample.TEST)
    sentences[3].words[0].head = 1
    (path := tmp_path / "in.conllu").write_text(format_conllu(sentences), encoding="utf-8")
    assert "(sent_id test-4): word 1 is its own head" in cli("predict", model, path, "--keep-given").err
    assert cli("predict", model, path).status == 0


def test_confidence_joins_misc_and_is_replaced_on_a_second_run(cli, model, tmp_path):
    cli("predict", model, sample.TEST, "--confidence", "-o", tmp_path / "once.conllu")
    assert cli("predict", model, tmp_path / "once.conllu", "--confidence").out == (tmp_path / "once.conllu").read_text()
    misc = dict(item.split("=") for item in read(tmp_path / "once.conllu")[0].words[-2].misc.split("|"))
    assert misc.pop("SpaceAfter") == "No"
    assert {"UposConf", "LemmaConf", "HeadConf"} < misc.keys()
    assert all(0.5 < float(value) <= 1 for value in misc.values())


def test_columns_that_are_passed_through_are_mentioned(cli, model):
    assert "copied from the input: HEAD, DEPREL" in cli("predict", model, sample.TEST, "--no-parse").err


def test_every_input_format_gives_the_same_words(cli, model, tmp_path):
    texts = {
        "text": "The dog sleeps. A cat\nwaits.",
        "lines": "The dog sleeps.\nA cat waits.\n",
        "horizontal": "The dog  sleeps .\r\n\r\nA cat waits .",
        "vertical": "The\ndog\tx\nsleeps\n.\n\nA\ncat\nwaits\n.\n",
    }
    for kind, text in texts.items():
        (tmp_path / "in").write_bytes(text.encode("utf-8-sig"))
        rows = map(
            json.loads, cli("predict", model, tmp_path / "in", "--input", kind, "--format", "jsonl").out.splitlines()
        )
        assert [[word["lemma"] for word in row["words"]] for row in rows] == [
            ["the", "dog", "sleep", "."],
            ["a", "cat", "wait", "."],
        ]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/deep/a.txt.gz").write_bytes(gzip.compress(b"The dog sleeps."))
    shutil.copy(sample.TEST, tmp_path / "in/b.conllu")
    return tmp_path / "in"


def test_outputs_mirror_inputs_and_only_what_changed_is_redone(cli, model, corpus):
    command = ["predict", model, corpus, "-o", corpus / "out"]
    assert cli(*command).status == 0
    assert cli(*command).err.count("up to date") == 2
    assert sorted(path.relative_to(corpus / "out").as_posix() for path in corpus.glob("out/**/*.conllu")) == [
        "b.conllu",
        "deep/a.conllu",
    ]
    (corpus / "deep/a.txt.gz").write_bytes(gzip.compress(b"A cat waits."))
    err = cli(*command).err
    assert (err.count("up to date"), err.count("for a change of input\n")) == (1, 1)
    assert read(corpus / "out/deep/a.conllu")[0].forms == ["A", "cat", "waits", "."]
    assert cli(*command, "--confidence", "--overwrite").err.count("for a change of --confidence\n") == 2


def test_clashing_outputs_are_refused_before_any_work(cli, model, corpus, tmp_path):
    assert "also an input" in cli("predict", model, corpus / "b.conllu", "-o", corpus / "b.conllu").err
    (corpus / "b.txt").write_text("x")
    assert "would both be written" in cli("predict", model, corpus, "-o", tmp_path / "out").err
    assert not (tmp_path / "out").exists()


def test_a_broken_file_leaves_nothing_and_stops_no_other(cli, model, corpus, tmp_path):
    (corpus / "a.conllu").write_text(sample.TEST.read_text() + "1 broken\n")
    status, _, err = cli("predict", model, corpus, "-o", tmp_path / "out")
    assert status == 1
    assert "1 of 3 files" in err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".finished", "b.conllu", "deep"]


@pytest.mark.parametrize("name", ["out.conllu", "out.conllu.gz"])
def test_an_interrupted_file_is_continued(cli, model, tmp_path, monkeypatch, name):
    monkeypatch.setattr(pipeline, "CHUNK_WORDS", 100)
    real, seen, stop_at, cut_off = pipeline.fill_batch, [], {"train-30"}, []

    def interrupted(sentences, *rest):
        if stop_at & (ids := {sentence.comment("sent_id") for sentence in sentences}):
            cut_off.append(min(int(sent_id.removeprefix("train-")) for sent_id in ids))
            raise KeyboardInterrupt
        seen.extend(ids)
        return real(sentences, *rest)

    monkeypatch.setattr(pipeline, "fill_batch", interrupted)
    command = ["predict", model, sample.TRAIN, "-o", tmp_path / name]
    assert cli(*command).status == 130
    assert not (tmp_path / name).exists()
    with (tmp_path / f".{name}.unfinished/output").open("a") as unfinished:
        unfinished.write("1\tcut off by a kill")
    stop_at.clear()
    seen.clear()
    assert f"continuing after {cut_off[0] - 1} sentences" in cli(*command).err
    assert sorted(seen) == sorted(f"train-{number}" for number in range(cut_off[0], 121))
    assert read(tmp_path / name).conllu() == cli("predict", model, sample.TRAIN).out
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_pipe_is_answered_before_it_closes(model):
    command = [sys.executable, "-m", "udpipe_future", "predict", model, "--input", "lines", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as child:
        for text in ("The dog sleeps.", "A cat waits."):
            child.stdin.write(f"{text}\n")
            assert json.loads(child.stdout.readline())["text"] == text
    assert child.returncode == 0
