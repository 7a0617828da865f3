"""A second opinion on heads: an arc is likelier where the labeller is sure of its relation."""

from collections.abc import Callable

import numpy as np

from udpipe_future.features.arrays import Floats, Ints

CANDIDATES, WEIGHT = 3, 2.0  # Chosen on dev LAS; see docs/results.md.


def reranked(arcs: Floats, label: Callable[[Ints], Floats]) -> Floats:
    """New log-probabilities of heads [words, candidates]. `label` gives those of the relations, for a head each.

    Only the best heads are labelled. The others count as the least sure of these, so none of them moves up.
    """
    words, untried, tried = np.arange(len(arcs)), arcs.copy(), []
    for _ in range(CANDIDATES):
        heads = untried.argmax(axis=1)
        untried[words, heads] = -np.inf
        tried.append((heads, label(heads).max(axis=1)))
    scores = arcs + WEIGHT * np.min([certainty for _, certainty in tried], axis=0)[:, None]
    for heads, certainty in tried:
        scores[words, heads] = arcs[words, heads] + WEIGHT * certainty
    scores -= scores.max(axis=1, keepdims=True)
    # A running sum rounds the same with any amount of padding.
    result: Floats = scores - np.log(np.exp(scores).cumsum(axis=1)[:, -1:])
    return result
