"""All three kinds of embedder, on awkward input and in one model."""

import numpy as np
import pytest

from udpipe_future import read, sample
from udpipe_future.pipeline.folder import load_model


@pytest.fixture(scope="module")
def embedders(shared, tiny_bert, tiny_flair):
    return {
        "bert": f"bert:{tiny_bert}",
        "flair": f"flair:{tiny_flair}",
        "elmo": f"elmo:{shared / 'golden/elmo'}@layer=mean",
    }


@pytest.mark.parametrize("kind", ["bert", "flair", "elmo"])
def test_every_word_of_every_case_gets_one_finite_vector_alone_or_in_a_batch(load, shared, embedders, kind):
    paths = [path for path in shared.glob("cases/*.conllu*") if not path.name.startswith("bad-")]
    sentences = list({tuple(sentence.forms) for path in paths for sentence in read(path)})
    embedder = load(embedders[kind], precision="auto")
    assert max(map(len, sentences)) == 1500
    for forms, vectors in zip(sentences, embedder.embed(sentences), strict=True):
        assert vectors.shape == (len(forms), embedder.record.dim)
        assert np.isfinite(vectors).all()
        np.testing.assert_allclose(vectors, embedder.embed([forms])[0], atol=1e-5)


def test_one_model_uses_all_four_inputs_and_loads_local_code_only_when_named(cli, shared, embedders, tiny, tmp_path):
    named = [item for text in embedders.values() for item in ("--contextual", text)]
    model, vectors = tmp_path / "m", shared / "golden/future/vectors.npz"
    assert cli("train", model, "--train", sample.TRAIN, "--word-vectors", vectors, *named, *tiny).status == 0
    sizes = load_model(model).sizes
    assert sizes.word_vectors > 0
    assert sizes.contextual == 24 + 20 + 32
    assert "--contextual flair:" in cli("predict", model, sample.TEST).err
    assert "--contextual elmo:" in cli("predict", model, sample.TEST, *named[:4]).err

    for kind, text in embedders.items():
        assert cli("embed", text, sample.TEST, "-o", tmp_path / f"{kind}.npz").status == 0
    caches = [str(tmp_path / f"{kind}.npz") for kind in embedders]
    cached = cli("predict", model, sample.TEST, "--cache", ",".join(caches))
    assert cached.status == 0, cached.err
    assert cached.out == cli("predict", model, sample.TEST, *named).out
    assert cli("predict", model, sample.TEST, "--cache", ",".join(reversed(caches))).status == 1
