"""This module tests whether two systems really differ, by a paired bootstrap over sentences (Koehn 2004).

The test set is resampled with replacement many times, and both systems are scored on each sample. What we draw is a
*segment*: a sentence, or a run of sentences where the annotations disagree about the boundaries.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from udpipe_future.evaluation.scores import load_official, scorable_metrics, score_loaded
from udpipe_future.evaluation.tables import Table
from udpipe_future.evaluation.text import require_same_text, segments
from udpipe_future.treebank.sentence import Sentence

SAMPLES = 10_000
SAMPLES_AT_ONCE = 200  # Drawing all samples at once would take too much memory.
MIN_SEGMENTS = 10  # Fewer segments vary too little under resampling, which would make any difference look certain.

Array = NDArray[np.float64]


class Difference(NamedTuple):
    """The F1 scores of the systems A and B, and B minus A with its 95% interval and its two-sided p-value.

    The interval and the p-value are None if there are too few sentences for a test.
    """

    a: float
    b: float
    difference: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def paired_bootstrap(gold: Sequence[Sentence], a: Sequence[Sentence], b: Sequence[Sentence]) -> dict[str, Difference]:
    """Test the difference between two systems in every metric."""
    metrics = scorable_metrics(gold)
    return dict(zip(metrics, bootstrap([segment_counts(gold, [a, b], metrics)]), strict=True))


def segment_counts(gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]], metrics: Sequence[str]) -> Array:
    """Return the numerator and the denominator of F1 in each segment, as [segments, systems, metrics, 2].

    F1 is 2 * correct / (gold + system), so summing both parts over any segments gives the F1 of those segments.
    """
    for system in systems:
        require_same_text(gold, system)
    counts = []
    for gold_segment, *system_segments in segments(gold, *systems):
        loaded = load_official(gold_segment)
        scores = [score_loaded(loaded, load_official(segment)) for segment in system_segments]
        counts.append([[(2 * s[m].correct, s[m].gold_total + s[m].system_total) for m in metrics] for s in scores])
    return np.array(counts, float)


def bootstrap(test_sets: Sequence[Array]) -> list[Difference]:
    """Test the difference between two systems' macro averages over the test sets, for each metric.

    Each test set is given by its `segment_counts`, and is resampled on its own.
    """
    rng = np.random.default_rng(0)  # The fixed seed gives the same files the same result.
    sampled = np.mean([_resampled_differences(counts, rng) for counts in test_sets], axis=0)  # [samples, metrics]
    observed = np.mean([_f1(np.ones(len(counts)), counts) for counts in test_sets], axis=0)  # [systems, metrics]
    results = []
    for (a, b), differences in zip(observed.T.tolist(), sampled.T, strict=True):
        # We skip the test on too few segments, unless the systems tie in every sample.
        if min(map(len, test_sets)) < MIN_SEGMENTS and differences.any():
            results.append(Difference(a, b, b - a))
            continue
        low, high = np.quantile(differences, [0.025, 0.975]).tolist()
        smaller_tail = int(min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0)))
        # Doubling makes the test two-sided. Adding 1 keeps a finite number of samples from giving a p-value of 0.
        p_value = min(1.0, 2 * (smaller_tail + 1) / (SAMPLES + 1))
        results.append(Difference(a, b, b - a, low, high, p_value))
    return results


def _resampled_differences(counts: Array, rng: np.random.Generator) -> Array:
    """Draw the segments with replacement, and return B's F1 minus A's in each sample, as [samples, metrics]."""
    size = len(counts)
    differences = []
    for _ in range(SAMPLES // SAMPLES_AT_ONCE):
        draws = rng.integers(size, size=(SAMPLES_AT_ONCE, size))
        # Counting how often each segment was drawn is several times faster than `rng.multinomial`.
        weights = np.array([np.bincount(draw, minlength=size) for draw in draws], float)  # [samples, segments]
        f1 = _f1(weights, counts)  # [samples, systems, metrics]
        differences.append(f1[:, 1] - f1[:, 0])
    return np.concatenate(differences)


def _f1(weights: Array, counts: Array) -> Array:
    """Return F1 as [..., systems, metrics], with each segment counted as often as `weights` [..., segments] says."""
    sums = np.tensordot(weights, counts, 1)
    return np.asarray(sums[..., 0] / np.maximum(sums[..., 1], 1))


def differences_table(differences: dict[str, Difference]) -> Table:
    """Return a row for each metric."""
    rows = [
        (metric, *shares, "too few sentences" if p_value is None else f"{p_value:.4f}")
        for metric, (*shares, p_value) in differences.items()
    ]
    return Table(["metric", "A", "B", "B - A", "95% from", "to", "p"], rows)
