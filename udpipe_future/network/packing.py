"""Index arithmetic for sequences that lie one after another in a [rows, dim] tensor."""

from typing import NamedTuple, TypeAlias

import tensorflow as tf

Tensor: TypeAlias = tf.Tensor


def take(rows: Tensor, indices: Tensor) -> Tensor:
    """`tf.gather` with a dense gradient, as befits activations."""

    @tf.custom_gradient
    def gather(rows: Tensor) -> tuple[Tensor, object]:
        count = tf.shape(rows)[0]
        return tf.gather(rows, indices), lambda gradient: tf.math.unsorted_segment_sum(gradient, indices, count)

    return gather(rows)


def permute(rows: Tensor, order: Tensor) -> Tensor:
    """`take` of every row once, whose gradient needs no sums."""

    @tf.custom_gradient
    def gather(rows: Tensor) -> tuple[Tensor, object]:
        return tf.gather(rows, order), lambda gradient: tf.gather(gradient, tf.math.invert_permutation(order))

    return gather(rows)


def starts_of(lengths: Tensor) -> Tensor:
    return tf.cumsum(lengths, exclusive=True)


def coordinates(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's sequence, and its position in that sequence."""
    sequence = tf.searchsorted(tf.cumsum(lengths), tf.range(tf.reduce_sum(lengths)), side="right")
    return sequence, tf.range(tf.size(sequence)) - tf.gather(starts_of(lengths), sequence)


def pad(rows: Tensor, lengths: Tensor) -> Tensor:
    """[sequences, longest, dim]. Padding repeats a sequence's last row, and is never read back."""
    positions = tf.minimum(tf.range(tf.reduce_max(lengths))[None], lengths[:, None] - 1)
    return take(rows, starts_of(lengths)[:, None] + positions)


def unpad(padded: Tensor, lengths: Tensor) -> Tensor:
    sequence, position = coordinates(lengths)
    _, longest, dim = tf.unstack(tf.shape(padded))
    return take(tf.reshape(padded, [-1, padded.shape[-1] or dim]), sequence * longest + position)


def mirror(lengths: Tensor) -> Tensor:
    """The indices that reverse each sequence."""
    sequence, position = coordinates(lengths)
    return tf.gather(tf.cumsum(lengths), sequence) - 1 - position


class Packing(NamedTuple):
    """Rows ordered by time step, longest sequence first, so that those still running are a prefix."""

    order: Tensor  # [rows]
    running: Tensor  # [steps], the number of sequences at each step.

    @classmethod
    def of(cls, lengths: Tensor) -> "Packing":
        longest_first = tf.math.top_k(lengths, tf.size(lengths))
        steps = tf.range(longest_first.values[0])
        running = tf.searchsorted(-longest_first.values, -steps, side="left")
        step, rank = coordinates(running)
        return cls(tf.gather(tf.gather(starts_of(lengths), longest_first.indices), rank) + step, running)
