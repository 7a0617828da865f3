"""The embedder `elmo`, on AllenNLP's test model and on small modules in the formats of TensorFlow Hub."""

import json
import shutil

import h5py
import numpy as np
import pytest
from udpipe_future.embeddings.elmo import embedder

from udpipe_future import InputError
from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.support.hardware import Hardware


def test_the_character_layer_equals_allennlps(load, shared):
    folder = shared / "golden/elmo"
    words = (folder / "vocab_test.txt").read_text().split()
    ordinary = [index for index, word in enumerate(words) if word not in ("<S>", "</S>")]
    with h5py.File(folder / "elmo_token_embeddings.hdf5") as golden:
        np.testing.assert_allclose(
            load(f"elmo:{folder}").embed([words])[0][ordinary], golden["embedding"][ordinary], atol=1e-5
        )


def test_the_top_layer_equals_allennlps_from_a_fresh_state(load, shared):
    folder = shared / "golden/elmo"
    sentences = [texts[0].split() for texts in json.loads((folder / "sentences.json").read_bytes())]
    first, second, mean = (
        load(f"elmo:{folder}@layer={layer}").embed(sentences) for layer in ("lstm1", "lstm2", "mean")
    )
    for number in range(3):
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as golden:
            np.testing.assert_allclose(second[number], np.hstack(golden["0"]), atol=1e-5)
        np.testing.assert_allclose(mean[number], (first[number] + second[number]) / 2, atol=1e-6)


def outputs_of(tokens, sequence_len, scale):
    """Compute a made-up module's outputs. Its LSTMs fail on the word `stop`, which shows whether they are run."""
    import tensorflow as tf

    lengths = tf.cast(tf.strings.length(tokens), tf.float32)[:, :, None] * scale
    with tf.control_dependencies([tf.debugging.assert_none_equal(tokens, "stop")]):
        sizes = tf.cast(sequence_len, tf.float32)[:, None, None]
    return {"word_emb": lengths, "lstm_outputs1": lengths + sizes, "lstm_outputs2": lengths - sizes}


def save_tensorflow1_module(folder):
    """Save a module like the published one, with a graph for training beside the graph for prediction."""
    import tensorflow as tf

    v1 = tf.compat.v1
    builder = v1.saved_model.Builder(str(folder))
    with tf.Graph().as_default(), v1.Session() as session:
        inputs = {"tokens": v1.placeholder(tf.string, [None, None]), "sequence_len": v1.placeholder(tf.int32, [None])}
        outputs = outputs_of(**inputs, scale=v1.get_variable("scale", initializer=10.0, use_resource=False))
        signatures = {"tokens": v1.saved_model.predict_signature_def(inputs, outputs)}
        session.run(v1.global_variables_initializer())
        builder.add_meta_graph_and_variables(session, [], signatures)
        builder.add_meta_graph(["train"], signatures)
    builder.save()
    (folder / "tfhub_module.pb").touch()


def save_tensorflow2_module(folder):
    import tensorflow as tf

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.string), tf.TensorSpec([None], tf.int32)])
    def signature(tokens, sequence_len):
        return outputs_of(tokens, sequence_len, module.scale)

    module = tf.Module()
    module.scale = tf.Variable(10.0)
    tf.saved_model.save(module, folder, {"tokens": signature})


@pytest.mark.parametrize("save", [save_tensorflow1_module, save_tensorflow2_module])
def test_a_hub_module_is_downloaded_once_and_read(load, needs, cpu, web_server, tmp_path, monkeypatch, save):
    needs("tensorflow_hub")
    address, served = web_server
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(embedder, "HUB_URL", f"{address}/elmo.tar.gz")
    with pytest.raises(InputError, match=r"(?s)elmo\.tar\.gz.*elmo:FOLDER"):
        load("elmo")

    save(tmp_path / "module")
    shutil.make_archive(served / "elmo", "gztar", tmp_path / "module")
    without_download = EmbedderRequest(kind="elmo", download=False)
    with pytest.raises(InputError, match="has not been downloaded"):
        load_embedder(without_download, Hardware())
    assert [vectors.tolist() for vectors in load("elmo").embed([["a"], ["bb", "c"]])] == [[[10]], [[20], [10]]]
    (served / "elmo.tar.gz").unlink()
    assert load("elmo@layer=lstm1").embed([["bb", "c"]])[0].tolist() == [[22], [12]]
    assert (
        load_embedder(without_download, Hardware()).record.identity == load(f"elmo:{tmp_path}/module").record.identity
    )


def test_the_character_layer_does_not_run_the_lstms(load, needs, cpu, tmp_path):
    import tensorflow as tf

    needs("tensorflow_hub")
    save_tensorflow1_module(tmp_path / "module")
    assert load(f"elmo:{tmp_path}/module").embed([["stop"]])[0].tolist() == [[40]]
    with pytest.raises(tf.errors.InvalidArgumentError):
        load(f"elmo:{tmp_path}/module@layer=lstm1").embed([["stop"]])
