"""The cache of the character encoder's vectors saves work, and never changes a prediction."""

import pytest

from udpipe_future import load, read, sample
from udpipe_future.features.vocabulary import UNKNOWN, Vocabulary
from udpipe_future.network import parts


def scored_alone(pipeline, sentence):
    [runtime] = pipeline.start()
    return runtime.score(pipeline.models[0].featurizer.inputs([sentence]))["UPOS"].tolist()


@pytest.mark.parametrize("cached_numbers", [64, parts.CACHED_NUMBERS], ids=["crowded", "roomy"])
def test_cached_vectors_give_the_scores_of_fresh_ones(model, monkeypatch, cached_numbers):
    monkeypatch.setattr(parts, "CACHED_NUMBERS", cached_numbers)
    used, fresh = load(model, precision="float32"), load(model, precision="float32")
    for sentence in read(sample.TEST) * 2:
        fresh.start()[0].clear_cache()
        for found, expected in zip(scored_alone(used, sentence), scored_alone(fresh, sentence), strict=True):
            assert found == pytest.approx(expected, abs=1e-4)


def test_an_unknown_form_is_encoded_only_once(model, monkeypatch):
    pipeline = load(model)
    pipeline(["Zyzzyvas"])
    [runtime] = pipeline.start()
    run_part = runtime.run_part
    called = []
    monkeypatch.setattr(runtime, "run_part", lambda part, inputs: called.append(part) or run_part(part, inputs))
    pipeline(["Zyzzyvas"])
    assert called == ["scorer", "labeller"]


def test_characters_below_between_and_above_the_known_ones_are_unknown():
    characters = Vocabulary("bdž")
    assert characters.character_ids("abcdž😀").tolist() == [UNKNOWN, 3, UNKNOWN, 4, 5, UNKNOWN]
