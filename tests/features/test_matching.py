import numpy as np
import pytest

from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.contextual.matching import records_agree
from udpipe_future.features.contextual.statistics import VectorStatistics


@pytest.mark.parametrize(
    ("name", "agrees"),
    [
        ("ufal/robeczech-base", True),
        ("/models/RobeCzech-base", True),
        ("/hub/models--ufal--robeczech-base/snapshots/1a2b", True),
        ("google-bert/bert-base-multilingual-uncased", False),
        ("someone/tuned-robeczech-base", False),
    ],
)
def test_an_imported_model_knows_its_encoder_by_name(name, agrees):
    imported = EmbedderRecord(dim=768, kind="bert", name="ufal/robeczech-base")
    found = EmbedderRecord(dim=768, kind="bert", name=name, weights="1")
    assert records_agree(imported, found) == agrees
    assert records_agree(found, imported) == agrees


def test_only_large_vectors_are_scaled_and_never_their_attention():
    records = [EmbedderRecord(dim=2), EmbedderRecord(dim=11, attention_heads=1)]
    statistics = VectorStatistics(np.zeros(13), np.array([0.5, 1.5, 0.5, 10, 400, *[20] * 8]))
    np.testing.assert_allclose(statistics.scales(records, max_rms=2), [1, 1, 1, 0.1, 0.0025, *[1] * 8])


def test_a_text_of_one_repeated_word_still_resembles_its_encoder():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=768) + rng.normal(size=(2000, 768))
    statistics = VectorStatistics.of(rows)
    halves = [EmbedderRecord(dim=384)] * 2
    for word in rows[:50]:
        assert statistics.resembles(np.tile(word, (100, 1)), slice(0, 768))
        assert statistics.better_swap(np.tile(word, (100, 1)), halves) is None
