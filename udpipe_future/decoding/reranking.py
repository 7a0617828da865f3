"""Reranking heads: an arc is more likely to be right if the network is sure which relation it has.

This step is not in the paper. `pipeline/batch.py` applies it before the tree is decoded, and only for the models that
read a pretrained encoder's attention.
"""

from collections.abc import Callable

import numpy as np

from udpipe_future.features.arrays import Floats, Ints


def reranked(arcs: Floats, label: Callable[[Ints], Floats], count: int, weight: float) -> Floats:
    """Add to each arc's log-probability that of its best relation, and normalize again.

    Args:
        arcs: The log-probabilities [words, candidates] of each word's heads.
        label: It takes a head for each word, and returns the log-probabilities [words, relations] of those arcs.
        count: This many of each word's best heads are labelled. Every other head gets the lowest of the labelled
            heads' additions, so that it cannot overtake any of them.
        weight: The weight of the relation's log-probability.
    """
    words = np.arange(len(arcs))
    untried = arcs.copy()
    tried = []  # Each item has a head for each word, and the log-probability of that arc's best relation.
    for _ in range(count):
        heads = untried.argmax(axis=1)
        untried[words, heads] = -np.inf
        tried.append((heads, label(heads).max(axis=1)))
    scores = arcs + weight * np.min([certainty for _, certainty in tried], axis=0)[:, None]
    for heads, certainty in tried:
        scores[words, heads] = arcs[words, heads] + weight * certainty
    scores -= scores.max(axis=1, keepdims=True)
    # This is a log-softmax. Its total is the end of a running sum, which, unlike `sum`, rounds the same however many
    # columns of padding follow. So a sentence's result does not depend on the other sentences of its batch.
    result: Floats = scores - np.log(np.exp(scores).cumsum(axis=1)[:, -1:])
    return result
