"""A model gets the contextual vectors that it was trained on, and refuses others."""

import json
import shutil

import numpy as np
import pytest

import udpipe_future
from udpipe_future import InputError, read, sample

WIDTH = 48
SMALL = {
    "we_dim": 0,
    "cle_dim": 0,
    "rnn_cell_dim": 32,
    "rnn_layers": 1,
    "rnn_layers_tagger": 0,
    "tags": "UPOS",
    "parse": 0,
    "dropout": 0.1,
    "epochs": "1:1e-2",
    "min_epoch_batches": 60,
    "keep": "last",
    "tokenizer": "none",
}


def write_cache(path, file, encoder, scale=1.0):
    """Save a made-up encoder's vectors as users do. Each encoder has its own mean, and its own vector for each tag."""
    mean = np.random.default_rng(encoder).normal(size=WIDTH)
    noise = np.random.default_rng(0)

    def vector(word):
        return (
            mean + np.random.default_rng([encoder, *word.upos.encode()]).normal(size=WIDTH) + noise.normal(size=WIDTH)
        )

    np.savez(path, *(scale * np.float32([vector(word) for word in sentence.words]) for sentence in read(file)))
    return path


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caches")
    files = {"train": sample.TRAIN, "test": sample.TEST}
    return {
        (name, split): write_cache(folder / f"{name}-{split}.npz", file, ord(name))
        for name in "ABC"
        for split, file in files.items()
    }


@pytest.fixture(scope="module")
def trained(caches, tmp_path_factory):
    """The folder and the pipeline of a model that reads the caches A and B."""
    folder = tmp_path_factory.mktemp("models") / "two-caches"
    return folder, udpipe_future.train(folder, sample.TRAIN, train_cache=[[caches[n, "train"] for n in "AB"]], **SMALL)


def test_python_annotates_from_caches_as_the_command_line_does(cli, trained, caches):
    folder, nlp = trained
    own = [caches[name, "test"] for name in "AB"]
    document = nlp(read(sample.TEST), cache=own)
    assert udpipe_future.evaluate(sample.TEST, document)["UPOS"].f1 > 0.9
    assert document.conllu() == cli("predict", folder, sample.TEST, "--cache", ",".join(map(str, own))).out
    assert [
        sentence for part in nlp.pipe(read(sample.TEST), batch_words=10, cache=own) for sentence in part
    ] == document
    with pytest.raises(InputError, match="sentences, not 3"):
        nlp(read(sample.TEST)[:3], cache=own)
    with pytest.raises(InputError, match="`cache=`"):
        nlp(read(sample.TEST))


@pytest.mark.parametrize(("names", "problem"), [("BA", "in another order"), ("AC", "from another encoder")])
def test_caches_in_another_order_or_of_another_encoder_are_refused(cli, trained, caches, names, problem):
    status, _, err = cli("predict", trained[0], sample.TEST, "--cache", ",".join(str(caches[n, "test"]) for n in names))
    assert status == 1
    assert problem in err


def test_dev_caches_in_another_order_are_refused(caches, tmp_path):
    given = {"train_cache": [[caches[n, "train"] for n in "AB"]], "dev_cache": [[caches[n, "test"] for n in "BA"]]}
    with pytest.raises(InputError, match="in another order"):
        udpipe_future.train(tmp_path / "m", sample.TRAIN, sample.TEST, **given, **SMALL)


def test_large_vectors_are_learned_as_well_as_small_ones(tmp_path):
    scores = []
    for scale in (0.5, 500):
        given = {
            "train_cache": write_cache(tmp_path / f"train{scale}.npz", sample.TRAIN, 1, scale),
            "dev_cache": write_cache(tmp_path / f"dev{scale}.npz", sample.TEST, 1, scale),
        }
        udpipe_future.train(tmp_path / str(scale), sample.TRAIN, sample.TEST, **given, **SMALL)
        record = json.loads((tmp_path / f"{scale}/training.json").read_bytes())
        scores.append(record["history"][-1]["dev"]["dev"]["UPOS"])
    assert scores[0] > 0.9
    assert scores[1] > scores[0] - 0.03


def test_a_moved_teacher_finds_its_encoder_in_a_local_copy(cli, tiny, tiny_bert, tmp_path):
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    teacher = tmp_path / "teacher"
    assert cli("train", teacher, "--train", sample.TEST, "--contextual", f"bert:{encoder}", *tiny).status == 0
    moved = encoder.rename(tmp_path / "moved")
    command = ["train", tmp_path / "student", "--train", sample.TEST, "--teacher", teacher, "--text", sample.TRAIN]
    status, _, err = cli(*command, *tiny, "--contextual", f"bert:{moved}")
    assert status == 0, err
    assert json.loads((tmp_path / "student/config.json").read_bytes())["contextual"] == []


@pytest.fixture(scope="module")
def twelve_layers(tiny_bert, tmp_path_factory):
    """A local encoder that is as deep as BERT and XLM-R base."""
    import transformers

    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("encoders") / "xlm-roberta-base")
    transformers.BertModel(transformers.BertConfig.from_pretrained(folder, num_hidden_layers=12)).save_pretrained(
        folder
    )
    return folder


@pytest.mark.parametrize("parse", [1, 0])
def test_best_gives_a_local_encoder_its_options_and_only_a_parser_attention(cli, tiny, twelve_layers, tmp_path, parse):
    options = ["--preset", "best", "--contextual", f"bert:{twelve_layers}", "--parse", parse, *tiny]
    assert cli("train", tmp_path / "m", "--train", sample.TEST, *options).status == 0
    config = (tmp_path / "m/config.json").read_text()
    assert '"layers": "6-8"' in config
    assert ('"attention": "1-10"' in config) == bool(parse)


def test_a_base_encoder_predicts_in_int8_but_fills_caches_more_precisely(cli, tiny, twelve_layers, tmp_path):
    import torch

    has_vnni = any(map(torch.cpu.get_capabilities().get, ("avx512_vnni", "avx_vnni")))
    trained = cli("train", tmp_path / "m", "--train", sample.TEST, "--contextual", f"bert:{twelve_layers}", *tiny)
    assert "Embedding with" in trained.err
    assert "int8" not in trained.err.replace(str(tmp_path), "")
    predicted = cli("predict", tmp_path / "m", sample.TEST, "--device", "cpu")
    assert ("int8 and" in predicted.err) == has_vnni
