import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from udpipe_future import load, read, sample
from udpipe_future.features.contextual.attention import COLUMNS_PER_HEAD
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import Vocabularies
from udpipe_future.network import arcs, backend, layers
from udpipe_future.network.architecture import build_models
from udpipe_future.network.config import Constants, NetworkConfig
from udpipe_future.network.loss import SmoothedCrossEntropy
from udpipe_future.network.matmul import MatMul
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.sentence import Sentence, Word

SENTENCES = [*read(sample.TRAIN)[:5], Sentence([Word(1, "x", head=0)])]
VOCABULARIES = Vocabularies.build(SENTENCES)
SMALL = {"we_dim": 8, "cle_dim": 4, "rnn_cell_dim": 6, "parser_deprel_dim": 5, "dropout": 0.0}
OUR_ADDITIONS = {"arc_distances": 1, "share_features": 1, "activation": "gelu"}
ATTENDING = EmbedderRecord(
    kind="made-up", name="", options={}, weights="", dim=3 + 2 * COLUMNS_PER_HEAD, attention_heads=2
)


def model_of(config):
    """Describe a model. One with `arc_distances` also reads an encoder's attention."""
    contextual = (ATTENDING,) if config.arc_distances else ()
    return Model(config=ModelConfig(network=config, contextual=contextual), vocabularies=VOCABULARIES)


def trainer_of(config, matmul=None, stock_cells=()):
    trainer = build_models(config, model_of(config).sizes, matmul or MatMul(), stock_cells).trainer
    rng = np.random.default_rng(0)  # The biaffine weights start at zero, which would hide most gradients.
    trainer.set_weights([rng.normal(0, 0.4, weights.shape) for weights in trainer.get_weights()])
    return trainer


def logits_and_gradients(trainer, config, sentences=SENTENCES, training=True):
    featurizer = model_of(config).featurizer
    rng = np.random.default_rng(0)
    rows = [rng.integers(-2, 3, (len(sentence.words), ATTENDING.dim)).astype(np.float32) for sentence in sentences]
    targets = featurizer.targets(sentences, config.outputs)
    inputs = featurizer.inputs(sentences, rows) | {"heads": targets.get("HEAD")}
    with tf.GradientTape() as tape:
        logits = trainer({name: tf.constant(inputs[name]) for name in trainer.input}, training=training)
        loss = sum(SmoothedCrossEntropy(0.03)(targets[name], logits[name]) for name in targets)
    gradients = map(tf.convert_to_tensor, tape.gradient(loss, trainer.trainable_weights))
    return logits | {
        weight.path: gradient for weight, gradient in zip(trainer.trainable_weights, gradients, strict=True)
    }


def assert_same(first, second, tolerance=2e-5):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=tolerance, rtol=tolerance, err_msg=name)


@pytest.mark.parametrize("cell", ["LSTM", "GRU"])
def test_the_packed_path_equals_stock_keras_in_outputs_and_gradients(cpu, cell):
    config = NetworkConfig(**SMALL, rnn_cell=cell)
    stock = logits_and_gradients(trainer_of(config, stock_cells=("LSTM", "GRU")), config)
    for training in (True, False):  # Outside training, each distinct character is projected only once.
        assert_same(logits_and_gradients(trainer_of(config), config, training=training), stock)


def test_a_gpu_equals_the_cpu():
    if not backend.start(Hardware()).on_gpu:
        pytest.skip("needs a GPU")
    config = NetworkConfig(**SMALL, **OUR_ADDITIONS)
    results = []
    for device, stock_cells in (("/CPU:0", ()), ("/GPU:0", ("LSTM",))):
        with tf.device(device):
            results.append(logits_and_gradients(trainer_of(config, stock_cells=stock_cells), config))
    assert_same(*results, tolerance=1e-4)


def test_rounded_shapes_change_nothing_and_bfloat16_stays_close(cpu):
    config = NetworkConfig(**SMALL)
    exact, rounded, reduced = (
        logits_and_gradients(trainer_of(config, matmul), config)
        for matmul in (MatMul(), MatMul(round_shapes=True), MatMul("bfloat16", round_shapes=True))
    )
    assert_same(exact, rounded)
    assert_same(exact, reduced, tolerance=0.1)
    assert not np.array_equal(exact["UPOS"], reduced["UPOS"])


@pytest.mark.parametrize(
    "options",
    [
        {"cle_dim": 0, "tag_layers": 2, "parser_layers": 2},
        {"we_dim": 0, "parse": 0, "tags": "LEMMAS,UPOS", "tag_layers": 0},
        {"rnn_layers": 0, "we_dim": 3, "rnn_layers_parser": 2},
        {"tags": "", "rnn_layers": 1, "rnn_layers_parser": 0},
        OUR_ADDITIONS,
    ],
    ids=str,
)
def test_every_shape_of_network_ignores_its_batch(cpu, options):
    config = NetworkConfig(**SMALL | options)
    trainer = trainer_of(config)
    words = len(SENTENCES[0].words)
    alone, batched = (logits_and_gradients(trainer, config, each) for each in (SENTENCES[:1], SENTENCES))
    for name in config.outputs:
        np.testing.assert_allclose(alone[name], batched[name][:words, : alone[name].shape[1]], atol=1e-5)


def test_the_functional_model_survives_its_config(cpu):
    config = NetworkConfig(**SMALL, **OUR_ADDITIONS, rnn_layers=0)
    trainer = trainer_of(config)
    copy = keras.models.model_from_json(trainer.to_json())
    copy.set_weights(trainer.get_weights())
    np.testing.assert_array_equal(*(logits_and_gradients(each, config)["DEPREL"] for each in (trainer, copy)))


def test_each_constant_of_the_config_changes_the_network(cpu):
    base = NetworkConfig(
        **SMALL | {"cle_dim": 0}, **OUR_ADDITIONS, rnn_layers=0, rnn_layers_tagger=0, rnn_layers_parser=0
    )

    def changed(**constants):
        return dataclasses.replace(base, constants=Constants(**constants))

    def head_logits(config):
        return logits_and_gradients(trainer_of(config), config)["HEAD"]

    usual = head_logits(base)
    np.testing.assert_array_equal(head_logits(changed()), usual)
    shifted = tuple(start + 1 for start in base.constants.distance_ranges)
    for name, value in {"pair_window": 1, "pair_sharpness": 1.0, "distance_ranges": shifted}.items():
        assert not np.allclose(head_logits(changed(**{name: value})), usual), name

    trainer = trainer_of(changed(tag_embedding_dim=7, pair_dim=9, pair_channels=3, channel_dim=5, attention_targets=6))
    shapes = {weight.path: weight.shape for weight in trainer.weights}
    assert shapes["UPOS_embedding/embeddings"][1] == 7
    assert shapes["gather_logits/kernel"] == (9, 3)
    assert shapes["gather_values/kernel"][1] == 3 * 5
    assert trainer.input["attention_weights"].shape[1] == ATTENDING.attention_heads * 6


def test_the_loss_is_a_mean_over_annotated_words_and_ignores_padding(cpu):
    logits = np.float32([[np.log(0.75), np.log(0.25), -np.inf], [1, 2, 3]])
    expected = -(0.9 * np.log(0.75) + 0.05 * np.log(0.75) + 0.05 * np.log(0.25))
    assert float(SmoothedCrossEntropy(0.1)(np.int32([0, -1]), logits)) == pytest.approx(expected)
    assert float(SmoothedCrossEntropy(0.1)(np.int32([-1, -1]), logits)) == 0


def test_an_arc_gets_what_its_two_ends_give_to_its_distance(cpu):
    rng = np.random.default_rng(0)
    ranges = Constants().distance_ranges
    buckets = arcs.count_buckets(ranges)
    dependents, heads = (rng.normal(size=(rows, buckets)).astype(np.float32) for rows in (32, 34))
    found = arcs.ArcDistances(ranges)(tf.zeros([32, 31]), dependents, heads, tf.constant([2, 30])).numpy()
    for word in range(1, 31):
        for head in range(31):
            bucket = sum(head - word >= start for start in ranges) if head else buckets - 1
            assert found[1 + word, head] == pytest.approx(dependents[1 + word, bucket] + heads[3 + head, bucket])


def test_a_feats_class_gets_the_sum_of_its_features(cpu):
    assert layers.FeatureSums([[0], [1, 2], [0, 2]])(np.float32([[1, 10, 100]])).numpy().tolist() == [[1, 110, 101]]


def test_known_forms_are_encoded_once_and_unknown_ones_never_mixed_up(model, monkeypatch):
    loaded = load(model)
    encoded = []
    [network] = loaded.start()
    predict = network.run_part

    def counting(part, inputs):
        if part == "character_encoder":
            encoded.extend(inputs["spelling_lengths"].tolist())
        return predict(part, inputs)

    def scores(each, text):
        return each.start()[0].score(each.models[0].featurizer.inputs([Sentence.from_forms(text.split())]))["UPOS"]

    scores(loaded, "The dog zorps")
    monkeypatch.setattr(network, "run_part", counting)
    np.testing.assert_allclose(*(scores(m, "The dog quickishly") for m in (loaded, load(model))), atol=1e-5)
    assert encoded == [len("quickishly")]
