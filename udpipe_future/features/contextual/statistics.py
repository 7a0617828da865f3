"""The mean and spread of the contextual vectors that a model was trained on.

These statistics have two uses. Where a file of vectors does not name its encoder, they expose vectors that come from
another encoder, or encoders that are given in another order. They also tell which encoders have values so large that
they must be scaled down.

A word's *row* has the outputs of all encoders side by side, and an `EmbedderRecord` gives the width of each output.
RMS is the root mean square.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.contextual.rows import column_ranges, joined

MIN_WORDS = 20  # Fewer words say too little about their encoder.
MIN_STANDARD_ERRORS = 5  # Another order of the encoders must fit better by this many standard errors.
# The agreement is the projection that `resembles` computes. We measured it among four BERT-like encoders. An encoder
# agreed with itself by at least 0.2, on any language or odd text, and with another by at most 0.1 on running text.
MIN_AGREEMENT = 0.18
MAX_SIZE_RATIO = 4  # The same encoder's vectors are never this many times larger or smaller than in training.


class VectorStatistics(NamedTuple):
    """The mean and the standard deviation of each column of the joined rows. Both are [columns]."""

    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, rows: Floats) -> "VectorStatistics":
        """Measure rows [words, columns]."""
        rows = rows.astype(np.float32)
        deviation = rows.std(axis=0)
        # Other methods divide by the deviation, which would be zero for a constant column.
        floor = max(0.1 * float(np.median(deviation)), 1e-6)
        return cls(rows.mean(axis=0), np.maximum(deviation, floor))

    def widened(self, rows: Floats) -> "VectorStatistics":
        """Return a copy that also describes the further columns of these wider rows."""
        further = self.of(rows[:, len(self.mean) :])
        return VectorStatistics(np.append(self.mean, further.mean), np.append(self.deviation, further.deviation))

    def scales(self, records: Sequence[EmbedderRecord], max_rms: float) -> Floats:
        """Return the factors [columns] that shrink the vectors of each embedder whose RMS is past `max_rms`.

        BERT's states have an RMS of about 0.7. Those of T5 and ModernBERT are tens of times larger, and would saturate
        the gates of the first LSTM. Each column is scaled alone, since a few of them are far larger than the rest.
        """
        sizes = np.hypot(self.mean, self.deviation)  # This is the RMS of each column.
        scales = np.ones_like(sizes)
        for columns, _ in column_ranges(records):
            if _rms(sizes[columns]) > max_rms:
                scales[columns] = 1 / np.maximum(sizes[columns], 1)
        return scales

    def better_swap(self, rows: Floats, records: Sequence[EmbedderRecord]) -> tuple[int, int] | None:
        """Return the indices of two encoders whose swap brings the rows clearly nearer to the training data, if any."""
        parts = np.split(rows, np.cumsum([record.dim for record in records])[:-1], axis=1)
        for first, second in itertools.combinations(range(len(parts)), 2):
            swapped = list(parts)
            swapped[first], swapped[second] = parts[second], parts[first]
            gains = self._distances(rows) - self._distances(joined(swapped))  # [words]
            if gains.mean() > MIN_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
                return first, second
        return None

    def resembles(self, rows: Floats, columns: slice) -> bool:
        """Tell whether these columns of the rows can come from the encoder that filled them in training.

        An encoder's vectors lie around a mean that is far from zero, whatever the text or the language. So we project
        the rows' mean onto the training mean. That gives about 1 for the same encoder, and about 0 for another.
        """
        # Both sides are measured in the training data's standard deviations, so that no single column dominates.
        deviation = self.deviation[columns]
        expected = self.mean[columns] / deviation
        found = rows[:, columns] / deviation
        size_ratio = _rms(found) / _rms(np.hypot(expected, 1))
        if not 1 / MAX_SIZE_RATIO < size_ratio < MAX_SIZE_RATIO:
            return False
        squared_length = float(expected @ expected)
        # If the training mean is near zero, either in all or per column, the projection is only noise. We then accept.
        if squared_length < max(25, 0.1 * len(expected)):
            return True
        return bool(found.mean(axis=0) @ expected > MIN_AGREEMENT * squared_length)

    def _distances(self, rows: Floats) -> Floats:
        """Return each row's squared distance from the training mean, in standard deviations."""
        distances: Floats = np.square((rows - self.mean) / self.deviation).sum(axis=1)
        return distances


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
