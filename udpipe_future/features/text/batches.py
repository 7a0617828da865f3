"""A batch of windows as the inputs of the tokenizer's network.

Nothing is padded. The axis `characters` runs over all characters of the batch, window after window, and the axis
`subwords` does the same for an encoder's subwords.
"""

from collections.abc import Sequence

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats, Ints


def tokenizer_inputs(ngram_ids: Ints, lengths: Ints, variant_ids: Ints, subwords: Sequence[Sequence[Floats]]) -> Arrays:
    """Return the network's inputs by name.

    Args:
        ngram_ids: The ids [characters, features] of each character's n-grams.
        lengths: The number of characters in each window.
        variant_ids: The variant of each window.
        subwords: For each of the network's encoders, the rows that `SubwordEmbedder` gave for each window.
    """
    inputs: Arrays = {
        "ngram_ids": ngram_ids,
        "variant_ids": np.repeat(variant_ids.astype(np.int32), lengths),  # [characters]
    }
    inputs["window_firsts"], inputs["window_lasts"] = _edges(lengths)  # [characters]
    for number, rows in enumerate(subwords):
        inputs |= {f"encoder_{number}_{name}": array for name, array in _subword_inputs(rows, lengths).items()}
    return inputs


def _subword_inputs(windows: Sequence[Floats], lengths: Ints) -> Arrays:
    """Join one encoder's rows for all windows, and find each character's subword."""
    ends = lengths.cumsum(dtype=np.int32)
    rows = np.concatenate(windows, dtype=np.float32)
    counts = np.array(list(map(len, windows)), np.int32)
    subword_ends = rows[:, -1].astype(np.int32) + np.repeat(ends - lengths, counts)
    subword_ends[np.cumsum(counts) - 1] = ends  # An encoder may drop characters, even a window's last ones.
    here = np.arange(ends[-1])
    subword_ids = np.searchsorted(subword_ends, here, side="right").astype(np.int32)
    firsts, lasts = _edges(counts)
    return {
        "subwords": np.ascontiguousarray(rows[:, :-1]),  # [subwords, dim]
        "firsts": firsts,  # [subwords]
        "lasts": lasts,  # [subwords]
        # Each subword has two places: an even one for its inner characters, and an odd one for its last character.
        "places": 2 * subword_ids + (subword_ends[subword_ids] == here + 1),  # [characters]
    }


def _edges(lengths: Ints) -> tuple[Ints, Ints]:
    """Return, for each row of windows with these lengths, the first and the last row of its window."""
    ends = lengths.cumsum(dtype=np.int32)
    return np.repeat(ends - lengths, lengths), np.repeat(ends - 1, lengths)
