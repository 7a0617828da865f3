"""Whether two systems really differ: a paired bootstrap over sentences (Koehn 2004)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udpipe_future.evaluation.scores import load_official, scorable_metrics, score_loaded
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.evaluation.text import require_same_text, segments
from udpipe_future.treebank.sentence import Sentence

SAMPLES, SAMPLES_AT_ONCE = 10_000, 200
MIN_SEGMENTS = 10  # Fewer vary too little under resampling, which would make any difference look certain.

Counts = NDArray[np.float64]  # [segments, systems, metrics, numerator and denominator of F1]


class Difference(NamedTuple):
    """F1 of A and of B; then B minus A, with its 95% interval and two-sided p-value."""

    a: float
    b: float
    difference: float
    low: float | None
    high: float | None
    p_value: float | None


def paired_bootstrap(gold: Sequence[Sentence], a: Sequence[Sentence], b: Sequence[Sentence]) -> dict[str, Difference]:
    metrics = scorable_metrics(gold)
    return dict(zip(metrics, bootstrap([segment_counts(gold, [a, b], metrics)]), strict=True))


def segment_counts(gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], metrics: Sequence[str]) -> Counts:
    """Where sentences are split differently, a segment is the run between two boundaries that all share."""
    for system in systems:
        require_same_text(gold, system)
    counts = []
    for own_gold, *own_systems in segments(gold, *systems):
        loaded = load_official(own_gold)
        scores = [score_loaded(loaded, load_official(system)) for system in own_systems]
        counts.append([[(2 * s[m].correct, s[m].gold_total + s[m].system_total) for m in metrics] for s in scores])
    return np.array(counts, float)


def bootstrap(test_sets: Sequence[Counts]) -> list[Difference]:
    """For each metric, of two systems' macro averages. Every test set is resampled on its own."""
    rng = np.random.default_rng(0)

    def weights(size: int) -> NDArray[np.float64]:
        """How often each segment is drawn. Counting is several times faster than `rng.multinomial`."""
        return np.array(
            [np.bincount(row, minlength=size) for row in rng.integers(size, size=(SAMPLES_AT_ONCE, size))], float
        )

    def resampled(counts: Counts) -> NDArray[np.float64]:
        draws = (weights(len(counts)) for _ in range(SAMPLES // SAMPLES_AT_ONCE))
        return np.concatenate([np.diff(_f1(draw, counts), axis=1)[:, 0] for draw in draws])  # [samples, metrics]

    sampled = np.mean([resampled(counts) for counts in test_sets], axis=0)
    observed = np.mean([_f1(np.ones(len(counts)), counts) for counts in test_sets], axis=0)
    results = []
    for (of_a, of_b), differences in zip(observed.T.tolist(), sampled.T, strict=True):
        low, high = np.quantile(differences, [0.025, 0.975]).tolist()
        against = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
        test = (low, high, min(1.0, 2 * (int(against) + 1) / (SAMPLES + 1)))
        enough = min(map(len, test_sets)) >= MIN_SEGMENTS or not differences.any()
        results.append(Difference(of_a, of_b, of_b - of_a, *(test if enough else (None, None, None))))
    return results


def _f1(weights: NDArray[np.float64], counts: Counts) -> NDArray[np.float64]:
    sums = np.tensordot(weights, counts, 1)
    return np.asarray(sums[..., 0] / np.maximum(sums[..., 1], 1))


def differences_table(differences: dict[str, Difference]) -> Table:
    rows: list[list[Cell]] = [
        [metric, *each[:5], "too few sentences" if each.p_value is None else f"{each.p_value:.4f}"]
        for metric, each in differences.items()
    ]
    return Table(["metric", "A", "B", "B - A", "95% from", "to", "p"], rows)
