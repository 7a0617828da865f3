"""The commands `ud_parser` and `udpipe2`, which take the command lines of the original programs."""

import re
import shutil

import pytest

from udpipe_future import sample
from udpipe_future.pipeline.folder import load_model

SMALL = ["--cle_dim", 4, "--we_dim", 8, "--rnn_cell_dim", 8, "--parser_deprel_dim", 4, "--min_epoch_batches", 1]


def test_ud_parser_predicts_with_an_ensemble_of_the_originals_checkpoints(cli, reference, monkeypatch):
    monkeypatch.chdir(reference.future)
    _, *flags = (reference.future / "a/cmd").read_text().split()
    basename = reference.train.with_name(reference.code)
    command = ["ud_parser", basename, *flags, "--elmo", "contextual-test.npz", "--predict"]
    command += ["--predict_input", reference.test]
    command += ["--checkpoint", "a/checkpoint-inference-last;b/checkpoint-inference-last"]
    result = cli(*command)
    assert result.status == 0, result.err
    assert result.out == (reference.future / "predicted-ensemble.conllu").read_text(encoding="utf-8")
    assert "not trained with these options" in cli(*command, "--rnn_layers", 1).err


def test_ud_parser_trains_and_then_predicts_as_a_script_would(cli, bundled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split, source in {"train": "train", "dev": "test", "test": "test"}.items():
        shutil.copy(bundled.folder / f"en_tiny-ud-{source}.conllu", f"data-ud-{split}.conllu")
        shutil.copy(bundled.future / f"contextual-{source}.npz", f"contextual-{split}.npz")
    common = ["ud_parser", "data", *SMALL, "--embeddings", bundled.future / "vectors.npz"]

    train = [*common, "--elmo", "contextual", "--epochs", "1:1e-2,1:1e-3", "--logdir", "run"]
    result = cli(*train)
    assert result.status == 0, result.err
    log = (tmp_path / "run/log").read_text()
    assert re.findall(r"(?m)^(.*), UPOS: .* BLEX: ", log) == [
        "Dev, epoch 1, lr 0.01",
        "Test, epoch 1, lr 0.01",
        "Dev, epoch 1, lr 0.001",
        "Test, epoch 1, lr 0.001",
    ]
    assert "--overwrite" in cli(*train).err

    predict = [*common, "--predict", "--predict_input", "data-ud-test.conllu", "--elmo", "contextual-test.npz"]
    predict += ["--checkpoint", "run/checkpoint-inference-last"]
    result = cli(*predict)
    assert result.status == 0, result.err
    assert result.out.count("\n\n") == 28
    assert "cannot be honoured" in cli(*predict, "--rnn_cell", "GRU").err


@pytest.fixture
def udpipe2_output(cli):
    def predict(model, file, *flags):
        result = cli("udpipe2", model, "--predict_input", file, "--predict", *flags)
        assert result.status == 0, result.err
        return result.out

    return predict


def columns(text, first, end):
    return [line.split("\t")[first:end] for line in text.split("\n")]


def test_udpipe2_predicts_with_the_originals_folder(udpipe2_output, reference):
    model, file = reference.udpipe2 / "model", reference.udpipe2 / "input.conllu"
    expected = (reference.udpipe2 / "predicted.conllu").read_text(encoding="utf-8")
    assert udpipe2_output(model, file) == expected

    tags_only = udpipe2_output(model, file, "no_parsing")
    assert columns(tags_only, 0, 6) == columns(expected, 0, 6)
    assert columns(tags_only, 6, 10) == columns(file.read_text(encoding="utf-8"), 6, 10)


def test_udpipe2_lets_a_flag_allow_several_roots(udpipe2_output, bundled):
    output = udpipe2_output(bundled.udpipe2 / "model", bundled.udpipe2 / "input.conllu", "--single_root", 0)
    assert output == (bundled.udpipe2 / "predicted-several-roots.conllu").read_text(encoding="utf-8")


def test_udpipe2_takes_the_default_variant_from_the_name_of_a_link(udpipe2_output, bundled, release, tmp_path):
    plain, named = tmp_path / "plain.conllu", tmp_path / "named.conllu"
    comment = "# variant = en_odd\n"
    plain.write_bytes(bundled.test.read_bytes())
    named.write_bytes(comment.encode() + bundled.test.read_bytes())
    for file in (plain, named):
        shutil.copy(bundled.future / "contextual-test.npz", f"{file}.npz")
    expected = udpipe2_output(release["en_all"], named).removeprefix(comment)
    assert udpipe2_output(release["en_odd"], plain) == expected
    assert udpipe2_output(release["en_all"], plain) != expected


def test_udpipe2_trains_variants_in_a_prepared_folder(cli, bundled, tmp_path):
    data = bundled.udpipe2 / "input.conllu"
    (tmp_path / "en_odd.tokenizer").write_bytes(b"")
    result = cli("udpipe2", tmp_path, "--train", data, "--dev", f"both:{data}", *SMALL, "--epochs", "1:1e-2")
    assert result.status == 0, result.err
    model = load_model(tmp_path)
    assert model.vocabularies.variants[1:] == ("en_odd", "en_plain")
    assert model.sizes.contextual == 5
    assert (tmp_path / "log").read_text().startswith("Dev both epoch 1, lr 0.01, UPOS: ")


@pytest.mark.parametrize(
    "arguments", [["udpipe2", "m", "--train", "t", "--morphodita", "x"], ["ud_parser", "x", "--clip_gradient", "1"]]
)
def test_an_option_that_cannot_be_honoured_is_an_error(cli, arguments):
    result = cli(*arguments)
    assert result.status == 1
    assert arguments[-2] in result.err


def test_the_originals_command_line_cannot_overwrite_the_model(cli, model, tmp_path):
    weights = shutil.copytree(model, tmp_path / "m") / "weights.npz"
    result = cli("udpipe2", weights.parent, "--predict", "--predict_input", sample.TEST, "--predict_output", weights)
    assert result.status == 1
    assert "is also an input" in result.err
    assert weights.read_bytes() == (model / "weights.npz").read_bytes()
