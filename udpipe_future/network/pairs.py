"""The layers that read an encoder's attention, which tells of a pair of words what neither's vector does.

The axis `pairs` has each word with every word of its sentence within `REACH`, so it grows only with the words.
A word's pair with itself stands for its pair with the root.
"""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from udpipe_future.features.contextual.attention import TARGETS
from udpipe_future.network.arcs import ArcDistances
from udpipe_future.network.layers import Shape, serializable
from udpipe_future.network.packing import Tensor, coordinates, permute, starts_of, take

REACH = 32


class _Band(NamedTuple):
    sentence: Tensor  # [words]: where it stands,
    position: Tensor
    before: Tensor  # how many words it is paired with on either side,
    after: Tensor
    own: Tensor  # and where its pair with itself is.
    word: Tensor  # [pairs]
    offset: Tensor  # [pairs]: from `word` to the other.

    @classmethod
    def of(cls, lengths: Tensor) -> "_Band":
        sentence, position = coordinates(lengths)
        before, after = tf.minimum(position, REACH), tf.minimum(tf.gather(lengths, sentence) - 1 - position, REACH)
        own = starts_of(before + 1 + after) + before
        word, _ = coordinates(before + 1 + after)
        return cls(sentence, position, before, after, own, word, tf.range(tf.size(word)) - tf.gather(own, word))

    def find(self, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """The pairs at offsets [words, any], and 0 in place of 1 where there is no such pair."""
        clipped = tf.minimum(tf.maximum(offsets, -self.before[:, None]), self.after[:, None])
        return self.own[:, None] + clipped, tf.cast(clipped == offsets, tf.float32)


@serializable
class PairWeights(keras.layers.Layer):
    """Weights and offsets [words, heads × TARGETS] → each head's weight, [pairs, heads].

    Training hides a head for a whole sentence, since its other weights would give a single one away.
    """

    def __init__(self, rate: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = keras.layers.Dropout(rate)

    def call(self, weights: Tensor, offsets: Tensor, lengths: Tensor, training: bool = False) -> Tensor:
        band, heads = _Band.of(lengths), weights.shape[1] // TARGETS
        if training:
            kept = self.dropout(tf.ones([tf.size(lengths), heads]), training=True)
            weights *= tf.gather(tf.repeat(kept, TARGETS, axis=1), band.sentence)
        pairs, exists = band.find(tf.cast(offsets, tf.int32))
        places = pairs * heads + tf.range(heads * TARGETS) // TARGETS
        return tf.reshape(
            tf.math.unsorted_segment_sum(weights * exists, places, tf.size(band.word) * heads), [-1, heads]
        )

    def compute_output_shape(self, weights_shape: Shape) -> Shape:
        return None, (weights_shape[1] or 0) // TARGETS

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate": self.dropout.rate}


@serializable
class PairStates(keras.layers.Layer):
    """A pair's state, from the attention that its word gives, the attention that it gets back, and their distance."""

    def build(self, given_shape: Shape) -> None:
        self.distance_bias = self.add_weight((ArcDistances.KINDS, given_shape[1]), "zeros", name="distance_bias")

    def call(self, given: Tensor, received: Tensor, lengths: Tensor) -> Tensor:
        band = _Band.of(lengths)
        opposite = tf.gather(band.own, band.word + band.offset) - band.offset
        distances = take(tf.convert_to_tensor(self.distance_bias), ArcDistances.kinds(band.offset))
        return tf.nn.relu(given + permute(received, opposite) + distances)

    def compute_output_shape(self, given_shape: Shape) -> Shape:
        return given_shape


@serializable
class PairAttention(keras.layers.Layer):
    """Logits [pairs, channels] and values [nodes, dim] → [nodes, dim]: what each word gathers from the others."""

    SHARPNESS = 4.0  # So that it learns to choose within a short training.

    def call(self, logits: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
        band, channels, dim = _Band.of(lengths), logits.shape[1], values.shape[1]
        nodes, count = band.word + tf.gather(band.sentence, band.word) + 1, tf.shape(values)[0]
        highest = tf.math.unsorted_segment_max(tf.stop_gradient(logits), nodes, count)
        weights = tf.exp(self.SHARPNESS * (logits - tf.gather(highest, nodes)))
        weights /= take(tf.math.unsorted_segment_sum(weights, nodes, count), nodes)
        others = tf.reshape(take(values, nodes + band.offset), [-1, dim // channels])
        return tf.math.unsorted_segment_sum(tf.reshape(others * tf.reshape(weights, [-1, 1]), [-1, dim]), nodes, count)

    def compute_output_shape(self, logits_shape: Shape, values_shape: Shape) -> Shape:
        return values_shape


@serializable
class PairArcs(keras.layers.Layer):
    """Adds to each arc's logit what its two ends, [words, dim] and [nodes, dim], think of its pair's state."""

    def call(self, logits: Tensor, pairs: Tensor, dependents: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        band = _Band.of(lengths)
        sentence, position = tf.gather(band.sentence, band.word), tf.gather(band.position, band.word)
        candidate = tf.where(band.offset == 0, 0, position + 1 + band.offset)
        ends = take(dependents, band.word) + take(heads, tf.gather(starts_of(lengths + 1), sentence) + candidate)
        return tf.tensor_scatter_nd_add(logits, tf.stack([band.word, candidate], 1), tf.reduce_sum(pairs * ends, 1))

    def compute_output_shape(self, logits_shape: Shape) -> Shape:
        return logits_shape


@serializable
class HeadPairs(keras.layers.Layer):
    """[pairs, dim] → [words, dim]: the state of each word's pair with its head, or zeros if that is out of reach."""

    def call(self, pairs: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        band = _Band.of(lengths)
        places, exists = band.find(tf.where(heads == 0, 0, heads - 1 - band.position)[:, None])
        return take(pairs, places[:, 0]) * exists

    def compute_output_shape(self, pairs_shape: Shape) -> Shape:
        return pairs_shape
