import re
import shutil

import pytest

from udpipe_future import sample
from udpipe_future.pipeline.folder import load_model

SMALL = "--cle_dim 16 --we_dim 32 --rnn_cell_dim 32 --parser_deprel_dim 16".split()  # noqa: SIM905


@pytest.fixture
def in_futures_folder(shared, treebank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in [
        *shared.glob("golden/future/*.npz"),
        *(treebank("lt_hse", split) for split in ("train", "dev", "test")),
    ]:
        shutil.copy(path, tmp_path)
    return ["ud_parser", "lt_hse", *SMALL, "--embeddings", "vectors.npz"]


def test_ud_parser_predicts_with_an_ensemble_of_the_originals_checkpoints(cli, shared, in_futures_folder):
    future = shared / "golden/future"
    checkpoints = f"{future}/a/checkpoint-inference-last;{future}/b/checkpoint-inference-last"
    predict = [
        "--predict",
        "--predict_input",
        "lt_hse-ud-test.conllu",
        "--elmo",
        "contextual-test.npz",
        "--checkpoint",
        checkpoints,
    ]
    assert cli(*in_futures_folder, *predict).out == (future / "predicted-ensemble.conllu").read_text(encoding="utf-8")
    assert "not trained with these options" in cli(*in_futures_folder, *predict, "--rnn_layers", 1).err


def test_ud_parser_trains_and_then_predicts_as_a_script_would(cli, in_futures_folder, tmp_path):
    train = [
        *in_futures_folder,
        "--elmo",
        "contextual",
        "--epochs",
        "1:1e-2,1:1e-3",
        "--min_epoch_batches",
        1,
        "--logdir",
        "run",
    ]
    assert cli(*train).status == 0
    log = (tmp_path / "run/log").read_text()
    assert re.findall(r"(?m)^(\w+), epoch (\d), lr ([\d.]+), UPOS: .* BLEX: ", log) == [
        ("Dev", "1", "0.01"), ("Test", "1", "0.01"), ("Dev", "1", "0.001"), ("Test", "1", "0.001"),
    ]  # fmt: skip
    assert "--overwrite" in cli(*train).err
    predict = ["--predict", "--predict_input", "lt_hse-ud-test.conllu", "--elmo", "contextual-test.npz"]
    predict += ["--checkpoint", "run/checkpoint-inference-last"]
    assert cli(*in_futures_folder, *predict).out.count("\n\n") == 55
    assert "cannot be honoured" in cli(*in_futures_folder, *predict, "--rnn_cell", "GRU").err


def test_udpipe2_predicts_with_the_originals_folder(cli, shared):
    golden = shared / "golden/udpipe2"
    command = ["udpipe2", golden / "model", "--predict_input", golden / "input.conllu", "--predict"]
    expected, given = ((golden / name).read_text(encoding="utf-8") for name in ("predicted.conllu", "input.conllu"))
    assert cli(*command).out == expected

    def columns(text, chosen):
        return [line.split("\t")[chosen] for line in text.split("\n")]

    tags_only = cli(*command, "no_parsing").out
    assert columns(tags_only, slice(6)) == columns(expected, slice(6))
    assert columns(tags_only, slice(6, 10)) == columns(given, slice(6, 10))


def test_udpipe2_trains_variants_in_a_prepared_folder(cli, shared, tmp_path):
    data = shared / "golden/udpipe2/input.conllu"
    (tmp_path / "lt_hse.tokenizer").write_bytes(b"")
    status, _, _ = cli(
        "udpipe2",
        tmp_path,
        "--train",
        data,
        "--dev",
        f"both:{data}",
        *SMALL,
        "--epochs",
        "1:1e-2",
        "--min_epoch_batches",
        1,
    )
    assert status == 0
    model = load_model(tmp_path)
    assert (model.vocabularies.variants, model.sizes.contextual) == (("lt_hse", "mr_ufal"), 12)
    assert (tmp_path / "log").read_text().startswith("Dev both epoch 1, lr 0.01, UPOS: ")


@pytest.mark.parametrize(
    "arguments", [["udpipe2", "m", "--train", "t", "--morphodita", "x"], ["ud_parser", "x", "--clip_gradient", "1"]]
)
def test_an_option_that_cannot_be_honoured_is_an_error(cli, arguments):
    status, _, err = cli(*arguments)
    assert status == 1
    assert arguments[-2] in err


def test_the_originals_command_line_cannot_overwrite_the_model(cli, model, tmp_path):
    weights = shutil.copytree(model, tmp_path / "m") / "weights.npz"
    err = cli("udpipe2", weights.parent, "--predict", "--predict_input", sample.TEST, "--predict_output", weights).err
    assert ("is also an input" in err, weights.read_bytes()) == (True, (model / "weights.npz").read_bytes())
