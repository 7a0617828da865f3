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


class Difference(NamedTuple):
    """F1 of A and of B; then B minus A, with its 95% interval and two-sided p-value."""

    a: float
    b: float
    difference: float
    low: float | None
    high: float | None
    p_value: float | None


def paired_bootstrap(gold: Sequence[Sentence], a: Sequence[Sentence], b: Sequence[Sentence]) -> dict[str, Difference]:
    """Where the three split sentences differently, the runs between their shared boundaries are resampled."""
    require_same_text(gold, a)
    require_same_text(gold, b)
    metrics, counts = scorable_metrics(gold), []
    for own_gold, *systems in segments(gold, a, b):
        loaded = load_official(own_gold)
        scores = [score_loaded(loaded, load_official(system)) for system in systems]
        counts.append([[(2 * s[m].correct, s[m].gold_total + s[m].system_total) for m in metrics] for s in scores])
    table = np.array(counts, float)  # [segments, systems, metrics, numerator and denominator of F1]

    def f1(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        sums = np.tensordot(weights, table, 1)
        return np.asarray(sums[..., 0] / np.maximum(sums[..., 1], 1))

    size, rng = len(table), np.random.default_rng(0)
    draws = (rng.multinomial(size, np.full(size, 1 / size), SAMPLES_AT_ONCE) for _ in range(SAMPLES // SAMPLES_AT_ONCE))
    sampled = np.concatenate([np.diff(f1(draw.astype(float)), axis=1)[:, 0] for draw in draws])  # [samples, metrics]
    results = {}
    for metric, (of_a, of_b), differences in zip(metrics, f1(np.ones(size)).T.tolist(), sampled.T, strict=True):
        low, high = np.quantile(differences, [0.025, 0.975]).tolist()
        against = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
        test = (low, high, min(1.0, 2 * (int(against) + 1) / (SAMPLES + 1)))
        enough = size >= MIN_SEGMENTS or not differences.any()
        results[metric] = Difference(of_a, of_b, of_b - of_a, *(test if enough else (None, None, None)))
    return results


def differences_table(differences: dict[str, Difference]) -> Table:
    rows: list[list[Cell]] = [
        [metric, *each[:5], "too few sentences" if each.p_value is None else f"{each.p_value:.4f}"]
        for metric, each in differences.items()
    ]
    return Table(["metric", "A", "B", "B - A", "95% from", "to", "p"], rows)
