"""Index arithmetic for sequences that lie one after another in a tensor [rows, dim], without padding.

The network's layers hold a batch in this way. A sequence is a sentence with a row for each word, or a form with a row
for each character. In every function, `lengths` [sequences] has the number of rows of each sequence.
"""

from typing import TypeAlias

import tensorflow as tf

from udpipe_future.network.gradients import custom_gradient

Tensor: TypeAlias = tf.Tensor


def take(rows: Tensor, indices: Tensor) -> Tensor:
    """Return `rows[indices]`, with an ordinary dense gradient.

    The gradient of `tf.gather` is a sparse list of rows, which suits only embedding tables.
    """

    @custom_gradient
    def gather(rows: Tensor) -> tuple[Tensor, object]:
        count = tf.shape(rows)[0]
        return tf.gather(rows, indices), lambda gradient: tf.math.unsorted_segment_sum(gradient, indices, count)

    return gather(rows)


def sum_by(rows: Tensor, indices: Tensor, count: Tensor) -> Tensor:
    """Add up the rows that have the same index, which gives [count, dim]. This is the reverse of `take`.

    TensorFlow's own gradient allows for negative indices, which takes it another pass over the rows.
    """

    @custom_gradient
    def add(rows: Tensor) -> tuple[Tensor, object]:
        return tf.math.unsorted_segment_sum(rows, indices, count), lambda gradient: tf.gather(gradient, indices)

    return add(rows)


def permute(rows: Tensor, order: Tensor) -> Tensor:
    """Return `rows[order]`, where each row occurs once. This is faster than `take`, as its gradient needs no sums."""

    @custom_gradient
    def gather(rows: Tensor) -> tuple[Tensor, object]:
        return tf.gather(rows, order), lambda gradient: tf.gather(gradient, tf.math.invert_permutation(order))

    return gather(rows)


def starts_of(lengths: Tensor) -> Tensor:
    """Return the index of each sequence's first row, [sequences]."""
    return tf.cumsum(lengths, exclusive=True)


def coordinates(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's sequence and its position in that sequence, [rows] each. Both count from 0."""
    sequence = tf.searchsorted(tf.cumsum(lengths), tf.range(tf.reduce_sum(lengths)), side="right")
    return sequence, tf.range(tf.size(sequence)) - tf.gather(starts_of(lengths), sequence)


def pad(rows: Tensor, lengths: Tensor) -> Tensor:
    """Turn [rows, dim] into [sequences, longest, dim]. The padding repeats each sequence's last row."""
    positions = tf.minimum(tf.range(tf.reduce_max(lengths))[None], lengths[:, None] - 1)
    return take(rows, starts_of(lengths)[:, None] + positions)


def unpad(padded: Tensor, lengths: Tensor) -> Tensor:
    """Turn [sequences, longest, dim] into [rows, dim], by dropping the padding."""
    sequence, position = coordinates(lengths)
    _, longest, dim = tf.unstack(tf.shape(padded))
    return take(tf.reshape(padded, [-1, padded.shape[-1] or dim]), sequence * longest + position)


def reversed_order(lengths: Tensor) -> Tensor:
    """Return the indices [rows] that reverse each sequence."""
    sequence, position = coordinates(lengths)
    return tf.gather(tf.cumsum(lengths), sequence) - 1 - position


def pack(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Order the rows for a recurrent layer: by time step, and within a step with the longest sequence first.

    Return that order, [rows], and the number of sequences that are still running at each step, [longest].
    Those sequences are always the first ones of the step before, so the state only has to be cut shorter.
    Rows in this order are called *packed*.

    For example, the sequences `a b` and `c d e` are ordered as `c a d b e`, and the numbers running are 2, 2 and 1.
    """
    longest_first = tf.math.top_k(lengths, tf.size(lengths))
    steps = tf.range(longest_first.values[0])
    running = tf.searchsorted(-longest_first.values, -steps, side="left")  # It counts the lengths above each step.
    step, rank = coordinates(running)
    starts = tf.gather(starts_of(lengths), longest_first.indices)
    return tf.gather(starts, rank) + step, running
