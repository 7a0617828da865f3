"""The types of our arrays, and the grouping of sequences into batches of a bounded cost."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Arrays = dict[str, NDArray[Any]]  # Arrays by name, such as a network's inputs or its weights.


def sorted_batches(
    lengths: Sequence[int], max_total: int, *, max_padded: float = math.inf, max_squares: float = math.inf
) -> Iterator[list[int]]:
    """Yield batches of indices into `lengths`, from the longest sequences to the shortest.

    Args:
        lengths: The length of each sequence. A sequence that is past a limit by itself gets a batch of its own.
        max_total: The limit on the sum of a batch's lengths.
        max_padded: The limit on a batch's size after padding: the number of its sequences times its longest length.
        max_squares: The limit on the number of its sequences times the square of its longest length. This bounds
            arrays that have a value for each pair of positions, such as arc scores.
    """
    batch: list[int] = []
    total = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batch:
            longest = lengths[batch[0]]
            padded = (len(batch) + 1) * longest
            if total + lengths[index] > max_total or padded > max_padded or padded * longest > max_squares:
                yield batch
                batch = []
                total = 0
        batch.append(index)
        total += lengths[index]
    if batch:
        yield batch


def shared_batches(
    lengths: Sequence[int], workers: int, min_total: int, max_total: int, *, max_squares: float = math.inf
) -> list[list[int]]:
    """Group the indices as `sorted_batches` does, into batches that are small enough for each worker to get one.

    The limit on the sum of a batch's lengths always lies between `min_total` and `max_total`.
    """
    # Sequences rarely fill a batch exactly. Room for one more keeps the leftovers from forming an extra batch.
    share = sum(lengths) // workers + max(lengths, default=0)
    return list(sorted_batches(lengths, min(max(share, min_total), max_total), max_squares=max_squares))
