"""A word's row holds the outputs of all embedders side by side. This module joins rows and takes them apart.

An *embedder* runs a frozen encoder, such as BERT. Its output for a word is a vector, which may be followed by columns
with the encoder's attention; see `attention.py`. An `EmbedderRecord` has the widths of both parts.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.attention import TARGETS
from udpipe_future.features.contextual.embedder import EmbedderRecord


def joined(parts: Sequence[Floats]) -> Floats:
    """Put several embedders' arrays [words, dim] side by side."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def column_ranges(records: Iterable[EmbedderRecord]) -> Iterator[tuple[slice, slice]]:
    """Yield, for each embedder, the columns of a joined row that hold its vector and those that hold its attention."""
    start = 0
    for record in records:
        yield slice(start, start + record.vector_dim), slice(start + record.vector_dim, start + record.dim)
        start += record.dim


def split_attention(rows: Floats, records: Iterable[EmbedderRecord]) -> tuple[Floats, Floats]:
    """Split joined rows into the vectors [words, dim] and the attention [words, attention_heads, 2, TARGETS].

    The axis of size 2 has a head's highest weights, and then the offsets of the words that get those weights.
    """
    ranges = list(column_ranges(records))
    vectors = joined([rows[:, columns] for columns, _ in ranges])
    attention = joined([rows[:, columns] for _, columns in ranges])
    return vectors, attention.reshape(len(rows), attention.shape[1] // (2 * TARGETS), 2, TARGETS)
