"""ONNX Runtime on exported graphs is compared with TensorFlow on the Keras models, with random weights."""

import functools
import itertools
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from udpipe_future.network import backend
from udpipe_future.network.config import Constants, NetworkConfig, Sizes
from udpipe_future.network.export import export_graphs
from udpipe_future.network.graphs import MAX_STEPS
from udpipe_future.network.network import Network
from udpipe_future.runtime import int8
from udpipe_future.runtime.checks import read_graph
from udpipe_future.runtime.onnx import OnnxRuntime
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware

SMALL = {"we_dim": 8, "cle_dim": 4, "rnn_cell_dim": 6, "parser_deprel_dim": 5, "rnn_layers": 1, "rnn_layers_tagger": 0}
WIDE = {"we_dim": 64, "cle_dim": 64, "rnn_cell_dim": 64, "parser_deprel_dim": 64}  # int8 skips narrower kernels.
ADDITIONS = {"arc_distances": True, "share_features": True, "activation": "gelu", "constants": Constants(pair_window=3)}
ALL_INPUTS = {"variants": 3, "word_vectors": 2, "contextual": 3, "attention_heads": 2}
NETWORKS = {
    "GRU": (WIDE | {"rnn_cell": "GRU", "tag_layers": 2, "parser_layers": 2}, {}),
    "LSTM": (WIDE | {"rnn_layers": 2, "rnn_layers_tagger": 1}, {}),
    "additions": (WIDE | ADDITIONS, ALL_INPUTS),
    "no shared layers": ({"rnn_layers": 0, "we_dim": 3, "cle_dim": 0}, {}),
    "no parser": ({"we_dim": 0, "parse": False, "tags": "LEMMAS,UPOS", "tag_layers": 0}, {}),
    "no tagger": ({"tags": "", "cle_dim": 0, "rnn_layers_parser": 0, "parser_layers": 0}, {}),
    "no loop": ({"we_dim": 0, "cle_dim": 0, "rnn_layers": 0, "rnn_layers_parser": 0}, {"contextual": 3}),
}
FORMS = 40
LENGTHS = [5, 1, 26, 5, 2]


class Exported:
    """A network with random weights, in TensorFlow and as graphs."""

    def __init__(self, name):
        options, inputs = NETWORKS[name]
        self.config = NetworkConfig(**SMALL | options)
        self.sizes = Sizes(
            forms=FORMS,
            characters=9,
            classes={"UPOS": 5, "XPOS": 4, "FEATS": 3, "LEMMAS": 70, "DEPREL": 6},
            features=[[0], [1], [0, 2]],
            **{"variants": 1, "word_vectors": 0, "contextual": 0} | inputs,
        )
        self.network = Network(self.config, self.sizes, backend.start(Hardware(device="cpu", precision="float32")))
        rng = np.random.default_rng(0)
        self.weights = {
            name: rng.normal(0, variable.shape[0] ** -0.5, variable.shape).astype(np.float32)
            for name, variable in self.network.variables.items()
        }
        self.network.set_weights(self.weights)
        self.graphs = export_graphs(self.config, self.sizes)

    def runtime(self, precision="float32", **graphs):
        return OnnxRuntime(self.config, self.sizes, self.graphs | graphs, self.weights, precision)


exported = functools.cache(Exported)
unused_hashes = itertools.count()


def sentence_inputs(length):
    """Make up a sentence, which depends only on its length. Its hashes are new, so that no spelling is cached."""
    rng = np.random.default_rng(length)
    nodes = 1 + length
    characters = rng.integers(1, 7, nodes)
    integers = {
        "lengths": [length],
        "form_ids": rng.integers(0, FORMS, nodes),
        "variant_ids": rng.integers(0, 3, nodes),
        "spelling_hashes": [next(unused_hashes) for _ in range(nodes)],
        "spelling_lengths": characters,
        "char_ids": rng.integers(0, 9, characters.sum()),
        "heads": rng.integers(0, nodes, length),
    }
    floats = {
        "word_vectors": rng.normal(size=(nodes, 2)),
        "contextual": rng.normal(size=(nodes, 3)) * length,
        "attention_weights": rng.random((length, 8)),
        "attention_offsets": rng.integers(-5, 6, (length, 8)),
    }
    return {name: np.int32(v) for name, v in integers.items()} | {name: np.float32(v) for name, v in floats.items()}


def batch_of(lengths):
    sentences = [sentence_inputs(length) for length in lengths]
    batch = {name: np.concatenate([sentence[name] for sentence in sentences]) for name in sentences[0]}
    return batch | {"spelling_ids": np.arange(len(batch["form_ids"]), dtype=np.int32)}


def predict(runtime, batch):
    scores = runtime.score(batch)
    if runtime.config.parse:
        scores["DEPREL"] = runtime.label(scores, batch["lengths"], batch["heads"])
    return scores


@pytest.mark.parametrize("name", NETWORKS)
def test_every_kind_of_network_gives_what_tensorflow_gives(name):
    runtime = exported(name).runtime()
    for lengths in (LENGTHS, [1]):
        expected = predict(exported(name).network, batch_of(lengths))
        found = predict(runtime, batch_of(lengths))
        assert found.keys() == expected.keys()
        for output in expected:
            np.testing.assert_allclose(found[output], expected[output], atol=1e-5, rtol=1e-5, err_msg=output)


def test_a_graph_is_standard_onnx_and_holds_no_weights():
    network = exported("GRU")
    models = [onnx.load_from_string(data) for data in network.graphs.values()]
    for model in models:
        onnx.checker.check_model(model, full_check=True)
    assert network.weights.keys() <= {value.name for model in models for value in model.graph.input}
    assert max(len(tensor.raw_data) for model in models for tensor in model.graph.initializer) < 100


@pytest.mark.parametrize("name", NETWORKS)
def test_int8_stays_close_to_float32(name):
    exact, reduced = (predict(exported(name).runtime(each), batch_of([5, 2])) for each in ("float32", "int8"))
    for output in exact:
        np.testing.assert_allclose(reduced[output], exact[output], atol=0.2, err_msg=output)


def test_int8_multiplies_an_lstms_input_and_state_at_once():
    network = exported("LSTM")
    weights = int8.quantize(read_graph(network.graphs["scorer"]), network.weights)
    assert weights["parser_rnn_0/forward/kernel"].shape == (64 + 64, 4 * 64)
    assert weights["parser_rnn_0/forward/kernel"].dtype == np.int8


def test_int8_covers_the_recurrent_kernels_and_cannot_overflow_without_vnni():
    network = exported("GRU")
    weights = int8.quantize(read_graph(network.graphs["scorer"]), network.weights)
    kernels = [array for array in weights.values() if array.dtype == np.int8]
    assert sum(kernel.shape == (64, 2 * 64) for kernel in kernels) == 4  # These are the gates of two BiGRUs.
    assert 2 * 255 * max(np.abs(kernel.astype(int)).max() for kernel in kernels) < 2**15


@pytest.mark.parametrize("name", ["LSTM", "GRU", "additions"])
def test_in_int8_a_sentence_does_not_depend_on_its_batch(name):
    runtime = exported(name).runtime("int8")
    together = predict(runtime, batch_of(LENGTHS))
    for length, end in zip(LENGTHS, np.cumsum(LENGTHS), strict=True):
        alone = predict(runtime, batch_of([length]))
        for output in ("UPOS", "FEATS", "LEMMAS", "DEPREL"):
            np.testing.assert_array_equal(alone[output], together[output][end - length : end], err_msg=output)
        np.testing.assert_allclose(alone["HEAD"], together["HEAD"][end - length : end, : 1 + length], atol=1e-5)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_nan_shows_in_its_own_sentence_alone(precision):
    batch = batch_of([2, 3])
    batch["contextual"][-1, 0] = np.nan
    scores = exported("additions").runtime(precision).score(batch)
    assert np.isnan(scores["UPOS"][:, 0]).tolist() == [False, False, True, True, True]


def test_int8_does_not_hide_a_nan_among_the_weights():
    network = exported("LSTM")
    name = "shared_rnn_0/forward/bias"
    weights = network.weights | {name: network.weights[name] * np.nan}
    runtime = OnnxRuntime(network.config, network.sizes, network.graphs, weights, "int8")
    assert np.isnan(runtime.score(batch_of([2]))["UPOS"]).all()


def test_several_threads_may_predict_at_once():
    runtime = exported("additions").runtime("int8")
    batches = [batch_of([length, 7]) for length in range(1, 25)]
    expected = [predict(runtime, batch)["DEPREL"] for batch in batches]
    with ThreadPoolExecutor(4) as threads:
        for found, alone in zip(threads.map(functools.partial(predict, runtime), batches), expected, strict=True):
            np.testing.assert_array_equal(found["DEPREL"], alone)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_runtime_that_has_been_used_works_after_fork():
    runtime = exported("LSTM").runtime()
    expected = predict(runtime, batch_of(LENGTHS))["HEAD"]
    receiver, sender = multiprocessing.Pipe()
    fork = multiprocessing.get_context("fork")
    fork.Process(target=lambda: sender.send(predict(runtime, batch_of(LENGTHS))["HEAD"]), daemon=True).start()
    assert receiver.poll(60)
    np.testing.assert_array_equal(receiver.recv(), expected)


def first_loop(model):
    return next(node for node in model.graph.node if node.op_type == "Loop")


def loop_body(model):
    return first_loop(model).attribute[0].g


def with_outside_data(model):
    tensor = loop_body(model).initializer[0]
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="other-file.bin")


def with_no_limit(model):
    first_loop(model).input[0] = ""


def with_its_own_limit(model):
    model.graph.input.remove(next(value for value in model.graph.input if value.name == MAX_STEPS))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(2**62), MAX_STEPS))


def with_other_classes(model):
    upos, xpos = (next(node for node in model.graph.node if node.output == [name]) for name in ("UPOS", "XPOS"))
    upos.input[0] = xpos.input[0]


CHANGES = {
    "another file": with_outside_data,
    "never end": with_no_limit,
    "no limit": with_its_own_limit,
    "might never": lambda model: loop_body(model).node.add(op_type="Loop", input=[MAX_STEPS]),
    "operator 'RandomNormal'": lambda model: loop_body(model).node.add(op_type="RandomNormal", output=["noise"]),
    "domain 'org.example'": lambda model: model.graph.node.add(op_type="Add", domain="org.example"),
    "other sets of operators": lambda model: model.opset_import.add(domain="org.example", version=1),
    "parts of ONNX": lambda model: model.functions.add(name="Add"),
    "that our graphs do not": lambda model: model.graph.sparse_initializer.add(dims=[1]),
    "ONNXRuntimeError": lambda model: model.graph.node.add(op_type="Identity", input=["lengths"], output=[MAX_STEPS]),
    "does not give UPOS": with_other_classes,
}


@pytest.mark.parametrize("reason", CHANGES)
def test_a_changed_graph_is_refused(reason):
    model = onnx.load_from_string(exported("LSTM").graphs["scorer"])
    CHANGES[reason](model)
    with pytest.raises(InputError, match=f"The scorer graph of the model is damaged.*{reason}"):
        exported("LSTM").runtime(scorer=model.SerializeToString()).score(batch_of([3]))


@pytest.mark.parametrize("name", ["UPOS_output/bias", "no_such/kernel"])
def test_weights_that_do_not_fit_are_refused(name):
    network = exported("LSTM")
    with pytest.raises(InputError, match=f"The weights do not fit.*{name}"):
        OnnxRuntime(network.config, network.sizes, network.graphs, network.weights | {name: np.zeros(1, np.float32)})


@pytest.mark.parametrize("size", [0, 1000])
def test_a_truncated_graph_is_refused(size):
    with pytest.raises(InputError, match="The labeller graph of the model is damaged"):
        exported("LSTM").runtime(labeller=exported("LSTM").graphs["labeller"][:size])
