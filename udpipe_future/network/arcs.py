"""The layers that score arcs and their labels. Axes are named as in `features.batches`."""

import math
from typing import Any

import keras
import tensorflow as tf

from udpipe_future.network.layers import Multiplying, Shape, serializable
from udpipe_future.network.packing import Tensor, coordinates, pad, starts_of, take, unpad


@serializable
class HeadStates(keras.layers.Layer):
    """[nodes, dim] → [words, dim]: the state of each word's head."""

    def call(self, nodes: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        sentence, _ = coordinates(lengths)
        return take(nodes, tf.gather(starts_of(lengths + 1), sentence) + heads)


class _Biaffine(Multiplying):
    """(dependent + bias) · kernel · (head + bias), after Dozat and Manning 2017."""

    def add_weights(self, dim: int | None, scores: int) -> None:
        assert dim
        self.dependent_bias = self.add_weight((dim,), "zeros", name="dependent_bias")
        self.head_bias = self.add_weight((dim,), "zeros", name="head_bias")
        self.kernel = self.add_weight((dim, scores * dim), "zeros", name="kernel")

    def project(self, dependents: Tensor) -> Tensor:
        return self.products.project(dependents + self.dependent_bias, self.kernel)


@serializable
class BiaffineArcs(_Biaffine):
    """Logits [words, 1 + longest] of each word's candidate heads: the root, then its sentence's words.

    The word itself is a candidate, as in the original. Columns past the sentence's end are -∞.
    """

    def build(self, dependents_shape: Shape, heads_shape: Shape, lengths_shape: Shape) -> None:
        self.add_weights(dependents_shape[-1], 1)

    def call(self, dependents: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        candidates = pad(heads + self.head_bias, lengths + 1)  # [sentences, 1 + longest, dim]
        projected = pad(self.project(dependents), lengths)
        logits = tf.matmul(self.products.rounded(projected, 2), self.products.rounded(candidates, 2), transpose_b=True)
        real = tf.sequence_mask(tf.gather(lengths + 1, coordinates(lengths)[0]))
        return tf.where(real, unpad(logits, lengths)[:, : tf.shape(real)[1]], -math.inf)

    def compute_output_shape(self, dependents_shape: Shape, heads_shape: Shape, lengths_shape: Shape) -> Shape:
        return None, None


@serializable
class ArcDistances(keras.layers.Layer):
    """Adds to each arc's logit what its two ends think of its direction and length.

    The recurrent layers can learn to count, but a small treebank teaches them little of it.
    """

    STARTS = (-20, -13, -9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 10, 14, 21)  # Of the ranges of head - dependent.
    KINDS = len(STARTS) + 2  # The last is the root's.

    @classmethod
    def kinds(cls, distances: Tensor) -> Tensor:
        return tf.raw_ops.Bucketize(input=distances, boundaries=cls.STARTS)

    def call(self, logits: Tensor, dependents: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """`dependents` are scores [words, KINDS], and `heads` [nodes, KINDS]."""
        sentence, position = coordinates(lengths)
        candidates = tf.range(tf.shape(logits)[1])
        distances = candidates - 1 - tf.range(tf.reduce_max(lengths))[:, None]
        by_position = tf.where(candidates == 0, self.KINDS - 1, self.kinds(distances))
        kinds = tf.gather(by_position, position)  # [words, 1 + longest]
        nodes = tf.gather(starts_of(lengths + 1)[:, None] + tf.minimum(candidates, lengths[:, None]), sentence)
        for scores, rows in ((dependents, tf.range(tf.size(sentence))[:, None]), (heads, nodes)):
            logits += take(tf.reshape(scores, [-1]), rows * self.KINDS + kinds)
        return logits

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        return logits_shape


@tf.custom_gradient
def _row_products(matrices: Tensor, vectors: Tensor) -> tuple[Tensor, object]:
    """[words, classes, dim] × [words, dim]. Automatic gradients would pass over the large operand five times."""

    def backward(gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient[:, :, None] * vectors[:, None], tf.linalg.matvec(matrices, gradient, transpose_a=True)

    return tf.linalg.matvec(matrices, vectors), backward


@serializable
class BiaffineLabels(_Biaffine):
    """Logits [words, classes] of the relation between each word and one head."""

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes = classes

    def build(self, dependents_shape: Shape, heads_shape: Shape) -> None:
        self.add_weights(dependents_shape[-1], self.classes)

    def call(self, dependents: Tensor, heads: Tensor) -> Tensor:
        # Rounded here already, or `project` would cut its large result back, only for it to be rounded again.
        projected = tf.reshape(self.project(self.products.rounded(dependents)), [-1, self.classes, heads.shape[-1]])
        return _row_products(projected, self.products.rounded(heads + self.head_bias))[: tf.shape(heads)[0]]

    def compute_output_shape(self, dependents_shape: Shape, heads_shape: Shape) -> Shape:
        return None, self.classes

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "classes": self.classes}
