import json
import shutil

import h5py
import numpy as np
import pytest
from udpipe_future.embeddings.elmo import embedder, hub

from udpipe_future import InputError
from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.support.hardware import Hardware


def load(text):
    return load_embedder(EmbedderRequest.parse(text), Hardware())


def test_the_character_layer_equals_allennlps(shared):
    folder = shared / "golden/elmo"
    words = (folder / "vocab_test.txt").read_text().split()
    ordinary = [index for index, word in enumerate(words) if word not in ("<S>", "</S>")]
    with h5py.File(folder / "elmo_token_embeddings.hdf5") as golden:
        np.testing.assert_allclose(
            load(f"elmo:{folder}").embed([words])[0][ordinary], golden["embedding"][ordinary], atol=1e-5
        )


def test_the_top_layer_equals_allennlps_from_a_fresh_state(shared):
    folder = shared / "golden/elmo"
    sentences = [texts[0].split() for texts in json.loads((folder / "sentences.json").read_bytes())]
    first, second, mean = (
        load(f"elmo:{folder}@layer={layer}").embed(sentences) for layer in ("lstm1", "lstm2", "mean")
    )
    for number in range(3):
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as golden:
            np.testing.assert_allclose(second[number], np.hstack(golden["0"]), atol=1e-5)
        np.testing.assert_allclose(mean[number], (first[number] + second[number]) / 2, atol=1e-6)


def test_a_hub_module_is_downloaded_once_and_read(cpu, web_server, tmp_path, monkeypatch):
    import tensorflow as tf

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.string), tf.TensorSpec([None], tf.int32)])
    def signature(tokens, sequence_len):
        lengths = tf.cast(tf.strings.length(tokens), tf.float32)[:, :, None] * module.scale
        sizes = tf.cast(sequence_len, tf.float32)[:, None, None]
        return {"word_emb": lengths, "lstm_outputs1": lengths + sizes, "lstm_outputs2": lengths - sizes}

    (address, served), module = web_server, tf.Module()
    module.scale = tf.Variable(10.0)
    monkeypatch.setenv("UDPIPE_FUTURE_CACHE", str(tmp_path / "cache"))
    for place in (hub, embedder):
        monkeypatch.setattr(place, "HUB_URL", f"{address}/elmo.tar.gz")
    with pytest.raises(InputError, match=r"(?s)elmo\.tar\.gz.*elmo:FOLDER"):
        load("elmo")

    tf.saved_model.save(module, tmp_path / "module", {"tokens": signature})
    shutil.make_archive(served / "elmo", "gztar", tmp_path / "module")
    assert [v.tolist() for v in load("elmo").embed([["a"], ["bb", "c"]])] == [[[10]], [[20], [10]]]
    (served / "elmo.tar.gz").unlink()
    assert load("elmo@layer=lstm1").embed([["bb", "c"]])[0].tolist() == [[22], [12]]
    assert load("elmo").record.identity == load(f"elmo:{tmp_path / 'module'}").record.identity
