import dataclasses
import gzip
import json
import pickle
import random
import shutil

import numpy as np
import pytest

from udpipe_future import load, read
from udpipe_future.features.contextual.cache import Cache
from udpipe_future.original.importing import Supplements, import_model
from udpipe_future.original.weights import read_checkpoint
from udpipe_future.pipeline.folder import load_model
from udpipe_future.support.hardware import Hardware
from udpipe_future.training.config import TrainingConfig
from udpipe_future.training.examples import Example, batch_of
from udpipe_future.treebank.conllu import format_conllu


@pytest.fixture(scope="module")
def future(shared):
    return shared / "golden/future"


@pytest.fixture(scope="module")
def imported(future, treebank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    for name in "ab":
        import_model(future / name, folder / name, Supplements(train=treebank("lt_hse", "train")))
    return folder


@pytest.fixture
def udpipe2_copy(shared, tmp_path):
    copy = shutil.copytree(shared / "golden/udpipe2/model", tmp_path / "source", copy_function=shutil.copyfile)
    copy.chmod(0o755)
    return copy


@pytest.mark.parametrize("name", ["a", "ensemble"])
def test_futures_predictions_are_reproduced_byte_for_byte(cli, imported, future, treebank, tmp_path, name):
    others = ["--ensemble", imported / "b"] if name == "ensemble" else []
    cache, output = future / "contextual-test.npz", tmp_path / "out.conllu"
    cli(
        "predict",
        imported / "a",
        treebank("lt_hse", "test"),
        "--cache",
        cache,
        "--decoding",
        "original",
        "-o",
        output,
        *others,
    )
    assert output.read_bytes() == (future / f"predicted-{name}.conllu").read_bytes()


def test_udpipe2s_predictions_are_reproduced_byte_for_byte(cli, shared, tmp_path):
    golden, model = shared / "golden/udpipe2", tmp_path / "model"
    assert cli("import", golden / "model", model).status == 0
    cli(
        "predict",
        model,
        golden / "input.conllu",
        "--cache",
        golden / "input.conllu.npz",
        "--decoding",
        "original",
        "-o",
        tmp_path / "out",
    )
    assert (tmp_path / "out").read_bytes() == (golden / "predicted.conllu").read_bytes()
    loaded = load_model(model)
    assert loaded.tokenizers["mr_ufal"] == (golden / "model/mr_ufal.tokenizer").read_bytes()
    assert "CC BY-NC-SA" in loaded.notice
    assert "--cache" in cli("predict", model, golden / "input.conllu").err


def test_probabilities_equal_the_originals(imported, future, treebank):
    [network] = load(imported / "a").start()
    model, sentences = load_model(imported / "a"), read(treebank("lt_hse", "test"))
    with Cache(future / "contextual-test.npz") as cache, np.load(future / "probabilities-a.npz") as golden:
        for index in range(10):
            inputs = model.featurizer.inputs([sentences[index]], [cache[index]])
            targets = model.featurizer.targets([sentences[index]], ["HEAD"])
            scores = network.score(inputs)
            scores["DEPREL"] = network.label(scores, inputs["lengths"], targets["HEAD"])
            del scores["states"]
            assert len(scores) == 6
            for name, log_probs in scores.items():
                np.testing.assert_allclose(np.exp(log_probs), golden[f"{index}/{name}"], rtol=0, atol=1e-5)


def test_twenty_training_steps_equal_the_originals(cpu, imported, future, treebank):
    model, steps = load_model(imported / "a"), json.loads((future / "steps.json").read_bytes())
    config = dataclasses.replace(model.config, network=dataclasses.replace(model.config.network, dropout=0.0))
    model = dataclasses.replace(model, config=config)
    from udpipe_future.training.fit import as_dataset, compile_trainer, new_network

    sentences, network = read(treebank("lt_hse", "train")), new_network(model, cpu, 0)

    with Cache(future / "contextual-train.npz") as cache:
        batches = [
            batch_of(model, [Example(sentences[i], [cache], i) for i in indices], network.models.trainer.input)
            for indices in steps["batches"]
        ]
    trainer = compile_trainer(network, TrainingConfig(), 1e-3)
    history = trainer.fit(as_dataset(network, batches.__iter__), epochs=20, steps_per_epoch=1, shuffle=False, verbose=0)
    np.testing.assert_allclose(history.history["loss"], steps["losses"], rtol=0, atol=5e-6)
    expected = read_checkpoint(future / "a-after-steps/checkpoint-inference-last", model.config.network, Hardware())
    del expected["arc_biaffine/head_bias"]  # It cancels in the softmax, so Adam only amplifies rounding noise.
    for name, weights in expected.items():
        np.testing.assert_allclose(network.get_weights()[name], weights, rtol=0, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("kept", [0, 20])
def test_a_reordered_training_file_is_refused(cli, future, treebank, tmp_path, kept):
    sentences = read(treebank("lt_hse", "train"))
    sentences[kept:] = random.Random(0).sample(sentences[kept:], len(sentences) - kept)
    (tmp_path / "train.conllu").write_text(format_conllu(sentences), encoding="utf-8")
    status, _, err = cli("import", future / "a", tmp_path / "model", "--train", tmp_path / "train.conllu")
    assert (status, "same order" in err, (tmp_path / "model").exists()) == (1, True, False)


def test_another_or_no_training_file_is_refused(cli, future, treebank, tmp_path):
    assert "is not the file" in cli("import", future / "a", tmp_path / "m", "--train", treebank("lt_hse", "dev")).err
    assert "with --train" in cli("import", future / "a", tmp_path / "m").err


@pytest.mark.parametrize(
    "payload", [pickle.dumps(print), b"cbuiltins\ngetattr\n(Vx\nVupper\ntR."], ids=["global", "getattr"]
)
def test_a_pickle_that_names_anything_else_is_refused(cli, udpipe2_copy, tmp_path, payload):
    (udpipe2_copy / "mappings.pickle").write_bytes(payload)
    assert "not allowed" in cli("import", udpipe2_copy, tmp_path / "model").err


def test_a_dictionary_is_refused_unless_waived_and_table_and_roots_are_kept(cli, shared, udpipe2_copy, tmp_path):
    golden, options = shared / "golden/udpipe2", json.loads((udpipe2_copy / "options.json").read_bytes())
    (udpipe2_copy / "options.json").write_text(json.dumps(options | {"morphodita": "cs.dict", "single_root": 0}))
    assert "MorphoDiTa" in cli("import", udpipe2_copy, tmp_path / "m").err
    cli("import", udpipe2_copy, tmp_path / "m", "--without-dictionary")

    classes = load_model(tmp_path / "m").vocabularies.classes
    table = np.zeros((len(classes["UPOS"]), len(classes["FEATS"])), bool)
    table[:, 7] = True
    with gzip.open(udpipe2_copy / "consistent_feats.table", "wb") as stream:
        np.save(stream, table)
    cli("import", udpipe2_copy, tmp_path / "m", "--without-dictionary", "--overwrite")
    cli(
        "predict",
        tmp_path / "m",
        golden / "input.conllu",
        "--cache",
        golden / "input.conllu.npz",
        "-o",
        tmp_path / "out",
    )
    sentences = read(tmp_path / "out")
    assert {word.feats for sentence in sentences for word in sentence.words} == {classes["FEATS"].values[7]}
    assert max(sum(word.head == 0 for word in sentence.words) for sentence in sentences) > 1
