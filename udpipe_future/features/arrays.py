"""Array types, and their grouping into batches of a bounded cost."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Arrays = dict[str, NDArray[Any]]


def sorted_batches(
    lengths: Sequence[int], max_total: int, *, max_padded: float = math.inf, max_squares: float = math.inf
) -> Iterator[list[int]]:
    """Indices, longest first, in batches with a cap on the lengths' sum, size × longest, and size × longest²."""
    batch: list[int] = []
    total = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batch:
            longest = lengths[batch[0]]
            padded = (len(batch) + 1) * longest
            if total + lengths[index] > max_total or padded > max_padded or padded * longest > max_squares:
                yield batch
                batch, total = [], 0
        batch.append(index)
        total += lengths[index]
    if batch:
        yield batch
