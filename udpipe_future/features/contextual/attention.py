"""How an encoder's attention is kept in a word's row, after its vector.

Each head has `TARGETS` weights, of the words that it attends to most, and then their offsets from this word.
The offset 0 stands for the start of the sentence, which heads turn to when no word suits them.
"""

from collections.abc import Iterable

import numpy as np

from udpipe_future.features.arrays import Floats

TARGETS = 4
COLUMNS_PER_HEAD = 2 * TARGETS


def split_attention(rows: Floats, parts: Iterable[tuple[int, int]]) -> tuple[Floats, Floats]:
    """The vectors [words, dim] and the attention [words, heads, 2, TARGETS] of several embedders' joined rows.

    `parts` has each one's whole width and its number of heads.
    """
    vectors, attention, end = [], [], 0
    for width, heads in parts:
        start, end = end, end + width
        border = end - heads * COLUMNS_PER_HEAD
        vectors.append(rows[:, start:border])
        attention.append(rows[:, border:end].reshape(len(rows), heads, 2, TARGETS))
    return np.concatenate(vectors, axis=1), np.concatenate(attention, axis=1)
