"""The parser's layers, which score arcs and their labels. `architecture.py` connects them.

The axis `words` runs over all words of a batch, sentence after sentence. The axis `nodes` also has an artificial root
before each sentence. `lengths` [sentences] counts each sentence's words, and `longest` is the largest of these counts.

The logits of arcs are [words, 1 + longest]. Each dependent has a row, in which column 0 scores the root as its head,
and column n scores the nth word of its sentence.
"""

import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from udpipe_future.network.gradients import custom_gradient
from udpipe_future.network.layers import MatMulLayer, Shape, serializable
from udpipe_future.network.packing import Tensor, coordinates, pad, starts_of, take, unpad


@serializable
class HeadStates(keras.layers.Layer):
    """Looks up the state of each word's head."""

    def call(self, nodes: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """Turn states [nodes, dim] and the HEAD column [words] into [words, dim]."""
        sentence, _ = coordinates(lengths)
        return take(nodes, tf.gather(starts_of(lengths + 1), sentence) + heads)


class _Biaffine(MatMulLayer):
    """The base of layers that compute (dependent + bias) · kernel · (head + bias), after Dozat and Manning 2017."""

    classes = 1  # Each class has a matrix [dim, dim]. The kernel holds these matrices side by side.

    def build(self, dependents_shape: tuple[None, int]) -> None:
        """Create the two biases [dim] and the kernel [dim, classes × dim]."""
        dim = dependents_shape[1]
        self.dependent_bias = self.add_weight((dim,), "zeros", name="dependent_bias")
        self.head_bias = self.add_weight((dim,), "zeros", name="head_bias")
        self.kernel = self.add_weight((dim, self.classes * dim), "zeros", name="kernel")

    def project(self, dependents: Tensor) -> Tensor:
        """Compute (dependent + bias) · kernel, which turns [words, dim] into [words, classes × dim]."""
        return self.matmul.project(dependents + self.dependent_bias, self.kernel)


@serializable
class BiaffineArcs(_Biaffine):
    """Scores every node of a sentence as the head of every word. As in UDPipe, that includes the word itself."""

    def call(self, dependents: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """Turn [words, dim] and [nodes, dim] into logits [words, 1 + longest], which are -∞ past a sentence's end."""
        candidates = pad(heads + self.head_bias, lengths + 1)  # [sentences, 1 + longest, dim]
        projected = pad(self.project(dependents), lengths)  # [sentences, longest, dim]
        # `round_up` may add further padding, so that TensorFlow meets few distinct shapes. The last line cuts it off.
        logits = tf.matmul(
            self.matmul.round_up(projected, axes=2), self.matmul.round_up(candidates, axes=2), transpose_b=True
        )
        sentence, _ = coordinates(lengths)
        exists = tf.sequence_mask(tf.gather(lengths + 1, sentence))  # [words, 1 + longest]
        return tf.where(exists, unpad(logits, lengths)[:, : tf.shape(exists)[1]], -math.inf)

    def compute_output_shape(self, dependents_shape: Shape) -> Shape:
        """Return [words, 1 + longest]."""
        return None, None


def count_buckets(ranges: Sequence[int]) -> int:
    """Count the buckets of distances: one below the first range, one for each range, and the last for the root."""
    return len(ranges) + 2


@serializable
class ArcDistances(keras.layers.Layer):
    """Adds to each arc's logit the scores that its dependent and its head give to the arc's direction and length.

    This is not in the paper. Recurrent layers can learn to count, but a small treebank teaches them little of it.
    `ranges` has the signed distances, head minus dependent, at which a new bucket starts.
    """

    def __init__(self, ranges: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ranges = ranges

    def call(self, logits: Tensor, dependents: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """Add the scores `dependents` [words, buckets] and `heads` [nodes, buckets] to logits [words, 1 + longest]."""
        num_buckets = count_buckets(self.ranges)
        sentence, position = coordinates(lengths)
        candidates = tf.range(tf.shape(logits)[1])
        distances = candidates - 1 - tf.range(tf.reduce_max(lengths))[:, None]  # [longest, 1 + longest]
        buckets = tf.raw_ops.Bucketize(input=distances, boundaries=self.ranges)
        # An arc from the root has no length, so it gets the last bucket.
        buckets = tf.gather(tf.where(candidates == 0, num_buckets - 1, buckets), position)  # [words, 1 + longest]
        words = tf.range(tf.size(sentence))[:, None]
        # This is each candidate's row in `heads`. Past a sentence's end any row will do, since the logit is -∞ there.
        nodes = tf.gather(starts_of(lengths + 1)[:, None] + tf.minimum(candidates, lengths[:, None]), sentence)
        for scores, rows in ((dependents, words), (heads, nodes)):
            logits += take(tf.reshape(scores, [-1]), rows * num_buckets + buckets)  # This is `scores[rows, buckets]`.
        return logits

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        """Return [words, 1 + longest]."""
        return logits_shape


@custom_gradient
def _matvec(matrices: Tensor, vectors: Tensor) -> tuple[Tensor, object]:
    """Multiply each word's matrix, [words, classes, dim], by its vector, [words, dim], which gives [words, classes].

    The gradient is written by hand, because TensorFlow's own would read the large matrices five times.
    """

    def backward(gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient[:, :, None] * vectors[:, None], tf.linalg.matvec(matrices, gradient, transpose_a=True)

    return tf.linalg.matvec(matrices, vectors), backward


@serializable
class BiaffineLabels(_Biaffine):
    """Scores every dependency relation between each word and one given head."""

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes = classes

    def call(self, dependents: Tensor, heads: Tensor) -> Tensor:
        """Turn the states of the words and of their heads, [words, dim] each, into logits [words, classes]."""
        # `round_up` may add rows of zeros, so that TensorFlow meets few distinct shapes. They are added before
        # `project`, whose large result would otherwise be cut and then padded again.
        projected = tf.reshape(self.project(self.matmul.round_up(dependents)), [-1, self.classes, heads.shape[-1]])
        return _matvec(projected, self.matmul.round_up(heads + self.head_bias))[: tf.shape(heads)[0]]

    def compute_output_shape(self, dependents_shape: Shape) -> Shape:
        """Return [words, classes]."""
        return None, self.classes

    def get_config(self) -> dict[str, Any]:
        """Return the layer's arguments."""
        return {**super().get_config(), "classes": self.classes}
