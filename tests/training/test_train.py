import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import udpipe_future
from udpipe_future import read, sample
from udpipe_future.pipeline.folder import load_model, writing_model
from udpipe_future.training.examples import Example, hold_out
from udpipe_future.training.presets import PRESETS
from udpipe_future.training.schedule import Schedule
from udpipe_future.treebank.conllu import format_conllu, parse_conllu


def edited(path, sentences, **columns):
    for word in (word for sentence in sentences for word in sentence.words):
        for column, value in columns.items():
            setattr(word, column, value)
    path.write_text(format_conllu(sentences), encoding="utf-8")
    return path


def record_of(folder):
    return json.loads((folder / "training.json").read_bytes())


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(program, tiny, tmp_path):
    options = [
        "--train",
        sample.TRAIN,
        "--dev",
        sample.TEST,
        *tiny,
        "--epochs",
        "3:1e-2,3:1e-3",
        "--min_epoch_batches",
        45,
    ]
    options += ["--char_dropout", 0.1, "--clip_gradient", 1, "--decay", "cosine", "--device", "cpu"]
    command = [sys.executable, "-m", "udpipe_future", "train", tmp_path / "killed", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if line.startswith("Epoch 2/6"))
        child.kill()
    assert "has not finished" in program("predict", tmp_path / "killed", sample.TEST).err
    assert (
        "dropout (was 0.5, is 0.1)" in program("train", tmp_path / "killed", *options, "--resume", "--dropout", 0.1).err
    )
    assert "Resuming after epoch" in program("train", tmp_path / "killed", *options).err

    assert program("train", tmp_path / "whole", *options).status == 0
    resumed, whole = (load_model(tmp_path / name).weights for name in ("killed", "whole"))
    for name, weights in whole.items():
        np.testing.assert_array_equal(resumed[name], weights, err_msg=name)
    assert "already trained" in program("train", tmp_path / "whole", *options, "--resume").err


def test_the_best_epoch_is_kept_and_logged(cli, tiny, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    ruinous = ["--epochs", "2:2e-2,1:50", "--min_epoch_batches", 30]
    cli("train", tmp_path / "m", "--train", sample.TRAIN, "--dev", sample.TEST, *tiny, *ruinous)
    record = record_of(tmp_path / "m")
    assert record["kept_epoch"] == 2
    scores = udpipe_future.evaluate(
        sample.TEST, udpipe_future.load(tmp_path / "m", precision="float32")(read(sample.TEST))
    )
    assert scores["LAS"].f1 == record["history"][1]["dev"]["dev"]["LAS"]
    assert len(EventAccumulator(str(tmp_path / "m/logs")).Reload().Tensors("dev/LAS")) == 3


def test_data_without_trees_gives_a_tagger_that_is_scored_on_tags_only(cli, tiny, tmp_path):
    train = edited(tmp_path / "train.conllu", read(sample.TRAIN), head=None, deprel="_")
    status, _, err = cli(
        "train",
        tmp_path / "m",
        "--train",
        train,
        "--dev",
        sample.TEST,
        *tiny,
        "--tags",
        "UPOS,LEMMAS",
        "--max_sentence_len",
        4,
    )
    assert status == 0
    assert "no parser" in err
    assert list(record_of(tmp_path / "m")["history"][0]["dev"]["dev"]) == ["UPOS", "Lemmas"]


def test_partial_annotation_never_teaches_the_gap(cli, tiny, tmp_path):
    sentences = read(sample.TRAIN)
    for word in (word for sentence in sentences for word in sentence.words[1:]):
        word.upos, word.lemma, word.head = "_", "_", None
    train = edited(tmp_path / "train.conllu", sentences, xpos="_")
    assert "With --partial" in cli("train", tmp_path / "with-gaps", "--train", train, *tiny).err
    assert cli("train", tmp_path / "m", "--train", train, "--partial", *tiny).status == 0
    words = [word for sentence in udpipe_future.load(tmp_path / "m")(read(sample.TEST)) for word in sentence.words]
    assert all("_" not in (word.upos, word.lemma, word.deprel) for word in words)
    assert load_model(tmp_path / "m").config.network.tags == "UPOS,FEATS,LEMMAS"


def test_variants_learn_each_treebanks_own_conventions(cli, tiny, tmp_path):
    files = [edited(tmp_path / f"en_{name}-ud-train.conllu", read(sample.TRAIN), xpos=name) for name in ("one", "two")]
    cli(
        "train",
        tmp_path / "m",
        "--train",
        files[0],
        "--train",
        files[1],
        *tiny,
        "--min_epoch_batches",
        100,
        "--tags",
        "XPOS",
        "--dropout",
        0,
    )

    def tags(*arguments):
        return {w.xpos for s in parse_conllu(cli("predict", tmp_path / "m", *arguments).out) for w in s.words}

    assert tags(sample.TEST) == {"one"}
    assert tags(sample.TEST, "--variant", "en_two") == tags(files[1]) == {"two"}
    assert "en_one, en_two" in cli("predict", tmp_path / "m", sample.TEST, "--variant", "other").err


def test_fine_tuning_learns_new_values_and_keeps_the_columns_that_the_data_lacks(model, tmp_path):
    sentences = read(sample.TRAIN)
    for word in (word for sentence in sentences for word in sentence.words):
        word.deprel = "det:new" if word.deprel == "det" else word.deprel
        word.form, word.xpos = ("żubr", "NEW") if word.form == "dog" else (word.form, word.xpos)
    train = edited(tmp_path / "new.conllu", sentences, upos="_", feats="_")
    nlp = udpipe_future.train(tmp_path / "m", train, init=model, epochs="1:2e-2", min_epoch_batches=200, decay="cosine")
    [[the, bison, *_]] = (sentence.words for sentence in nlp("The żubr sleeps."))
    assert (the.deprel, bison.xpos, bison.lemma) == ("det:new", "NEW", "dog")
    scores = udpipe_future.evaluate(sample.TEST, nlp(read(sample.TEST)))
    assert min(scores["UPOS"].f1, scores["UFeats"].f1) > 0.95
    with pytest.raises(udpipe_future.InputError, match="`we_dim=` cannot change"):
        udpipe_future.train(tmp_path / "n", train, init=model, we_dim=8)


def test_folds_put_a_planted_error_first(cli, tiny, tmp_path):
    sentences = read(sample.TRAIN)
    sentences[7].words[-1].upos = "NOUN"
    options = [*tiny, "--parse", 0, "--tags", "UPOS", "--min_epoch_batches", 150, "--dropout", 0, "--folds", 2]
    out = cli("train", tmp_path / "folds", "--train", edited(tmp_path / "t.conllu", sentences), *options).out
    assert out.splitlines()[1].split("\t")[3:] == [
        "train-8",
        str(len(sentences[7].words)),
        ".",
        "UPOS",
        "NOUN",
        "PUNCT",
    ]
    assert [s.forms for s in read(tmp_path / "folds/annotated.conllu")] == [s.forms for s in sentences]


def test_a_diverging_run_stops_and_spares_the_model_that_it_would_replace(cli, model, tiny, tmp_path):
    folder = shutil.copytree(model, tmp_path / "m")
    assert "--overwrite" in cli("train", folder, "--train", sample.TRAIN).err
    assert (
        "diverged in epoch 2"
        in cli("train", folder, "--train", sample.TRAIN, *tiny, "--epochs", "1:1e-3,1:1e38", "--overwrite").err
    )
    assert load_model(folder).checksum == load_model(model).checksum
    assert (folder / "unfinished/checkpoint.npz").exists()


def test_two_jobs_cannot_write_one_folder(cli, tmp_path):
    with writing_model(tmp_path / "m"):
        assert "Another job" in cli("train", tmp_path / "m", "--train", sample.TRAIN, "--overwrite").err


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("empty.conllu", [], "empty.conllu: the file has no sentences"),
        ("missing.conllu", [], "missing.conllu: No such file"),
        ("bad-training.conllu", ["--contextual", "bert:never-loaded"], "sent_id id-gap"),
        ("clean.conllu", [], "no lemmas, tags or trees"),
        ("partial.conllu", ["--epochs", "3"], "EPOCHS:RATE"),
        ("partial.conllu", ["--tags", "POS"], "--tags"),
        ("partial.conllu", ["--we_dim", 0, "--cle_dim", 0], "needs word vectors"),
        ("partial.conllu", ["--train-cache", "../golden/future/contextual-dev.npz"], "does not fit partial.conllu:1"),
        ("partial.conllu", ["--contextual", "glove"], "no embedder 'glove'"),
    ],
)
def test_bad_input_gives_one_message_and_no_folder(cli, shared, tmp_path, monkeypatch, file, options, message):
    monkeypatch.chdir(shared / "cases")
    status, _, err = cli("train", tmp_path / "m", "--train", file, *options)
    assert (status, err.count("error: "), list(tmp_path.iterdir())) == (1, 1, [])
    assert message in err


def test_the_held_out_tenth_survives_edits(treebank):
    examples = list(map(Example, read(treebank("gl_treegal", "train"))))
    _, held_out = hold_out(examples)
    assert 0.07 < len(held_out) / len(examples) < 0.13
    relabelled = [Example(example.sentence.blanked()) for example in reversed(examples)]
    assert [e.sentence.forms for e in hold_out(relabelled)[1]] == [e.sentence.forms for e in reversed(held_out)]
    assert hold_out(list(map(Example, read(treebank("kk_ktb", "train")))))[1] == []


def test_the_papers_epoch_is_a_pass_or_300_batches():
    small, large = (Schedule.of(PRESETS["paper"].training, size, 20 * size) for size in (910, 12_543))
    assert (small.steps_per_epoch, large.steps_per_epoch, small.epochs) == (300, 392, 60)
    assert [small.rate(step) for step in (0, 11_999, 12_000)] == [1e-3, 1e-3, 1e-4]


@pytest.mark.parametrize(("sentences", "words"), [(31, 529), (910, 20_166), (68_495, 1_173_282)])
def test_the_standard_schedule_is_shorter_than_the_papers(sentences, words):
    ours, paper = (Schedule.of(PRESETS[name].training, sentences, words) for name in ("standard", "paper"))
    assert 10 * words < ours.words < paper.words / 3
    assert ours.rate(0) < ours.rate(ours.steps // 10) > 100 * ours.rate(ours.steps - 1)


@pytest.mark.parametrize(
    ("forms", "kept"), [(["a"] * 300, 200), (["a" * 2000] * 9, 2), (["a" * 5000, "b"], 1), (["a"], 1)]
)
def test_a_training_sentence_is_cut_by_its_words_and_its_characters(forms, kept):
    assert Example(udpipe_future.Sentence.from_forms(forms)).truncated(200).sentence.forms == forms[:kept]


def test_a_run_that_was_stopped_after_its_last_epoch_only_finishes(cli, tiny, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    command = ["train", tmp_path / "m", "--train", sample.TRAIN, "--dev", sample.TEST, *tiny]
    with monkeypatch.context() as patch:
        patch.setattr("udpipe_future.training.trainer.calibrate", stop)
        assert cli(*command).status == 130
    best = dict(np.load(tmp_path / "m/unfinished/epoch-1.npz"))
    status, _, err = cli(*command)
    assert (status, "Resuming after epoch 1" in err, "Epoch 1/1" in err) == (0, True, False)
    np.testing.assert_equal(load_model(tmp_path / "m").weights, best)
