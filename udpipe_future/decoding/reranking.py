"""Reranking heads: an arc is more likely to be right if the network is sure which relation it has."""

from collections.abc import Callable

import numpy as np

from udpipe_future.features.arrays import Floats, Ints


def reranked(arcs: Floats, label: Callable[[Ints], Floats], count: int, weight: float) -> Floats:
    """Add to each arc's log-probability that of its best relation, and normalize again.

    Args:
        arcs: The log-probabilities [words, candidates] of each word's heads.
        label: It takes a head for each word, and returns the log-probabilities [words, relations] of those arcs.
        count: So many of each word's best heads are labelled. The other heads count as the least certain of
            these, so that none of them moves up.
        weight: The weight of the relation's log-probability.
    """
    words = np.arange(len(arcs))
    untried = arcs.copy()
    tried = []
    for _ in range(count):
        heads = untried.argmax(axis=1)
        untried[words, heads] = -np.inf
        tried.append((heads, label(heads).max(axis=1)))
    scores = arcs + weight * np.min([certainty for _, certainty in tried], axis=0)[:, None]
    for heads, certainty in tried:
        scores[words, heads] = arcs[words, heads] + weight * certainty
    scores -= scores.max(axis=1, keepdims=True)
    # Unlike `sum`, a running sum rounds the same with any amount of padding, so the batch does not matter.
    result: Floats = scores - np.log(np.exp(scores).cumsum(axis=1)[:, -1:])
    return result
