"""The layers that read a pretrained encoder's attention. They are not in the paper.

Attention says something about a pair of words that neither word's vector does. So each pair gets a state, which
helps to score the arc between its two words and to label that arc. The encoder is a transformer such as BERT. An
*attention head* is one of its parallel attention mechanisms, while a plain *head* is the syntactic one.

The axis `pairs` has each word with every word of its sentence that is at most `window` words away. It therefore grows
only linearly with a sentence's length. A word's pair with itself stands for its pair with the root.

The axis `words` runs over all words of a batch, and `nodes` also has an artificial root before each sentence.
`lengths` [sentences] counts each sentence's words. The package's docstring names all axes.
"""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from udpipe_future.network.arcs import count_buckets
from udpipe_future.network.layers import Dropout, Shape, serializable
from udpipe_future.network.packing import Tensor, coordinates, permute, starts_of, sum_by, take


class _PairIndex:
    """Tells which words each pair consists of, and where each word's pairs are.

    The pairs are ordered by their first word, and then by their second. An *offset* is the position of the second word
    minus that of the first.
    """

    def __init__(self, lengths: Tensor, window: int) -> None:
        self.sentence, self.position = coordinates(lengths)  # [words]
        # A word is paired with this many words on its left and on its right, [words].
        self.left = tf.minimum(self.position, window)
        self.right = tf.minimum(tf.gather(lengths, self.sentence) - 1 - self.position, window)
        counts = self.left + 1 + self.right
        self.own_pair = starts_of(counts) + self.left  # The index of each word's pair with itself, [words].
        # A pair consists of a word, and of the word at some offset from it, [pairs].
        self.word, _ = coordinates(counts)
        self.offset = tf.range(tf.size(self.word)) - tf.gather(self.own_pair, self.word)

    def find(self, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the pairs at offsets [words, any], and a mask of that shape which is 0 where there is no such pair."""
        clipped = tf.minimum(tf.maximum(offsets, -self.left[:, None]), self.right[:, None])
        return self.own_pair[:, None] + clipped, tf.cast(clipped == offsets, tf.float32)


class _PairLayer(keras.layers.Layer):
    """The base of the layers that work on the pairs within a window."""

    def __init__(self, window: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.window = window


@serializable
class PairWeights(_PairLayer):
    """Moves the attention weights from the words to the pairs.

    For each attention head, a word comes with its `targets` strongest weights, and with the offsets of the words that
    they point to. A pair that none of them points to gets 0.

    Dropout hides an attention head for a whole sentence, since a single hidden weight could be guessed from the others.
    """

    def __init__(self, window: int, targets: int, rate: float = 0.0, **kwargs: Any) -> None:
        super().__init__(window, **kwargs)
        self.targets = targets
        self.dropout = Dropout(rate)

    def call(self, weights: Tensor, offsets: Tensor, lengths: Tensor, training: bool = False) -> Tensor:
        """Turn weights and their offsets, [words, attention_heads × targets] each, into [pairs, attention_heads]."""
        index = _PairIndex(lengths, self.window)
        attention_heads = weights.shape[1] // self.targets
        if training:
            kept = self.dropout(tf.ones([tf.size(lengths), attention_heads]), training=True)
            weights *= tf.gather(tf.repeat(kept, self.targets, axis=1), index.sentence)
        pairs, exists = index.find(tf.cast(offsets, tf.int32))
        # These are indices into the result [pairs, attention_heads], as if it were flattened.
        places = pairs * attention_heads + tf.range(weights.shape[1]) // self.targets
        flat = tf.math.unsorted_segment_sum(weights * exists, places, tf.size(index.word) * attention_heads)
        return tf.reshape(flat, [-1, attention_heads])

    def compute_output_shape(self, weights_shape: tuple[None, int]) -> Shape:
        """Return [pairs, attention_heads]."""
        return None, weights_shape[1] // self.targets


@serializable
class PairStates(_PairLayer):
    """Computes a pair's state from the attention in both directions between its two words, and from their distance.

    `given` is for the first word's attention to the second, and `received` for the second word's to the first.
    `ranges` divides the distances into buckets, as in `arcs.ArcDistances`.
    """

    def __init__(self, window: int, ranges: Sequence[int], **kwargs: Any) -> None:
        super().__init__(window, **kwargs)
        self.ranges = ranges

    def build(self, given_shape: Shape) -> None:
        """Create a bias for each bucket of distances, [buckets, dim]."""
        shape = (count_buckets(self.ranges), given_shape[1])
        self.distance_bias = self.add_weight(shape, "zeros", name="distance_bias")

    def call(self, given: Tensor, received: Tensor, lengths: Tensor) -> Tensor:
        """Turn two projections of the attention weights, [pairs, dim] each, into states [pairs, dim]."""
        index = _PairIndex(lengths, self.window)
        opposite = tf.gather(index.own_pair, index.word + index.offset) - index.offset  # It maps (a, b) to (b, a).
        buckets = tf.raw_ops.Bucketize(input=index.offset, boundaries=self.ranges)
        distances = take(tf.convert_to_tensor(self.distance_bias), buckets)
        return tf.nn.relu(given + permute(received, opposite) + distances)

    def compute_output_shape(self, given_shape: Shape) -> Shape:
        """Return [pairs, dim]."""
        return given_shape


@serializable
class PairAttention(_PairLayer):
    """Lets each word average the values of the words in its window, with one softmax for each channel.

    The channels work like the heads of multi-head attention: each averages an equal share of the values' columns.
    The logits are multiplied by `sharpness`.
    """

    def __init__(self, window: int, sharpness: float, **kwargs: Any) -> None:
        super().__init__(window, **kwargs)
        self.sharpness = sharpness

    def call(self, logits: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
        """Turn logits [pairs, channels] and values [nodes, dim] into averages [nodes, dim]. Roots get zeros."""
        index = _PairIndex(lengths, self.window)
        dim = values.shape[1]
        nodes = index.word + tf.gather(index.sentence, index.word) + 1  # The node of each pair's first word, [pairs].
        count = tf.shape(values)[0]
        # The next three lines take a softmax over each word's pairs. Subtracting the maximum prevents overflow.
        highest = tf.math.unsorted_segment_max(tf.stop_gradient(logits), nodes, count)
        weights = tf.exp(self.sharpness * (logits - tf.gather(highest, nodes)))
        weights /= take(sum_by(weights, nodes, count), nodes)
        others = tf.reshape(take(values, nodes + index.offset), [-1, dim // logits.shape[1]])  # [pairs × channels, any]
        weighted = tf.reshape(others * tf.reshape(weights, [-1, 1]), [-1, dim])  # [pairs, dim]
        return sum_by(weighted, nodes, count)

    def compute_output_shape(self, logits_shape: Shape, values_shape: Shape) -> Shape:
        """Return [nodes, dim]."""
        return values_shape


@serializable
class PairArcs(_PairLayer):
    """Adds to each arc's logit the dot product of its pair's state with the vectors of its dependent and its head."""

    def call(self, logits: Tensor, pairs: Tensor, dependents: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """Add to logits [words, 1 + longest], given [pairs, dim], dependents [words, dim] and heads [nodes, dim]."""
        index = _PairIndex(lengths, self.window)
        roots = tf.gather(starts_of(lengths + 1), tf.gather(index.sentence, index.word))  # [pairs]
        # This is the column of `logits` that each pair scores. A word's pair with itself scores the root, in column 0.
        candidate = tf.where(index.offset == 0, 0, tf.gather(index.position, index.word) + 1 + index.offset)
        ends = take(dependents, index.word) + take(heads, roots + candidate)  # [pairs, dim]
        return tf.tensor_scatter_nd_add(logits, tf.stack([index.word, candidate], 1), tf.reduce_sum(pairs * ends, 1))

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        """Return [words, 1 + longest]."""
        return logits_shape


@serializable
class HeadPairs(_PairLayer):
    """Looks up the state of each word's pair with its head. A head outside the window gives zeros."""

    def call(self, pairs: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """Turn states [pairs, dim] and the HEAD column [words] into [words, dim]."""
        index = _PairIndex(lengths, self.window)
        places, exists = index.find(tf.where(heads == 0, 0, heads - 1 - index.position)[:, None])
        return take(pairs, places[:, 0]) * exists

    def compute_output_shape(self, pairs_shape: Shape) -> Shape:
        """Return [words, dim]."""
        return pairs_shape
