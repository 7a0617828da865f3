"""The network of our tokenizer, which classifies each visible character of raw text. It is not in the paper.

A character starts as the sum of the embeddings of the n-grams around it, joined with each frozen encoder's vector of
its subword. Dilated convolutions then widen its view. They do the work of a recurrent layer here, and are several times
faster, because all characters are computed at once. `features/text/` describes the inputs and the outputs.
"""

from typing import Any, NamedTuple, TypeAlias

import keras
import tensorflow as tf

from udpipe_future.decoding.boundaries import Boundary
from udpipe_future.features.text.ngrams import FEATURES
from udpipe_future.network import layers
from udpipe_future.network.matmul import MatMul
from udpipe_future.network.packing import Tensor, take
from udpipe_future.network.tokenizer_config import BOUNDARIES, EDITS, TokenizerConfig, TokenizerSizes

DROPOUT = 0.1
ENCODER_DROPOUT = 0.2
SUBWORD_DROPOUT = 0.2
EMBEDDING_DEVIATION = 0.1  # The embeddings start as random numbers of this size.

Tensors: TypeAlias = dict[str, keras.KerasTensor]


@layers.serializable
class Neighbours(keras.layers.Layer):
    """Joins each row with those at a distance on both sides. A dense layer on this is a convolution."""

    def __init__(self, distance: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.distance = distance

    def call(self, states: Tensor, firsts: Tensor, lasts: Tensor) -> Tensor:
        """Turn [rows, dim] into [rows, 3 × dim]. The edge of a window stands in for what lies past it."""
        here = tf.range(tf.size(firsts))
        places = tf.stack([tf.maximum(here - self.distance, firsts), here, tf.minimum(here + self.distance, lasts)], 1)
        return tf.reshape(take(states, places), [-1, 3 * states.shape[1]])


def build_tokenizer(config: TokenizerConfig, sizes: TokenizerSizes, matmul: MatMul) -> keras.Model:
    """Build the network. Each of its outputs is [members × characters, classes], with one member after another.

    So the members of an ensemble learn from the same batches, but each has a loss of its own.
    """
    inputs = {"ngram_ids": keras.Input((FEATURES,), dtype="int32", name="ngram_ids")}
    ids = ["variant_ids", "window_firsts", "window_lasts"]
    for number, dim in enumerate(sizes.subword_dims):
        inputs[f"encoder_{number}_subwords"] = keras.Input((dim,), name=f"encoder_{number}_subwords")
        ids += [f"encoder_{number}_{name}" for name in ("firsts", "lasts", "places")]
    inputs |= {name: keras.Input((), dtype="int32", name=name) for name in ids}
    # The members share the dropout of these vectors, which are much wider than the rest.
    noisy = {
        name: layers.Dropout(ENCODER_DROPOUT)(tensor) if name.endswith("_subwords") else tensor
        for name, tensor in inputs.items()
    }
    members = [_Member(f"member_{number}", config, sizes, matmul).logits(noisy) for number in range(config.members)]
    outputs = {name: keras.ops.concatenate([each[name] for each in members], axis=0) for name in (BOUNDARIES, EDITS)}
    return keras.Model(inputs, outputs, name="tokenizer")


class _Member(NamedTuple):
    """Connects the layers of one member. Weights are saved under the layers' names, so those must not change."""

    name: str
    config: TokenizerConfig
    sizes: TokenizerSizes
    matmul: MatMul

    def logits(self, inputs: Tensors) -> Tensors:
        """Return the logits [characters, classes] of the boundaries and of the edits."""
        config, sizes = self.config, self.sizes
        ngrams = self.embedded(inputs["ngram_ids"], sizes.ngrams, config.ngram_dim, "ngram_embedding")
        states = keras.ops.sum(ngrams, axis=1)
        encoded = [self.from_encoder(inputs, f"encoder_{number}") for number in range(len(sizes.subword_dims))]
        states = layers.Dropout(DROPOUT)(keras.ops.concatenate([states, *encoded], axis=1))
        states = self.dense(states, config.dim, "input_projection")  # [characters, dim]
        for level, distance in enumerate(config.distances):
            around = Neighbours(distance)(states, inputs["window_firsts"], inputs["window_lasts"])
            convolved = self.dense(around, config.dim, f"convolution_{level}")
            # Each variant has its own bias here, with which it can turn a feature on or off.
            convolved += self.embedded(inputs["variant_ids"], sizes.variants, config.dim, f"variant_embedding_{level}")
            states += layers.Dropout(DROPOUT)(keras.ops.relu(convolved))
        return {
            BOUNDARIES: self.dense(states, len(Boundary), "boundary_output"),
            EDITS: self.dense(states, sizes.edits, "edit_output"),
        }

    def from_encoder(self, inputs: Tensors, encoder: str) -> keras.KerasTensor:
        """Return what one encoder says about each character, as [characters, dim]."""
        dim = self.config.dim
        subwords = self.dense(inputs[f"{encoder}_subwords"], dim, f"{encoder}_narrowing")
        subwords = layers.Dropout(SUBWORD_DROPOUT)(subwords)
        around = Neighbours(1)(subwords, inputs[f"{encoder}_firsts"], inputs[f"{encoder}_lasts"])
        # The product with the next subword can say whether the two belong together, which no sum can.
        around = keras.ops.concatenate([around, subwords * around[:, 2 * dim :]], axis=1)
        subwords += layers.Dropout(SUBWORD_DROPOUT)(self.dense(around, dim, f"{encoder}_mixing", "relu"))
        # A subword's vector is projected in one way for its last character, and in another way for the others.
        # With a mere flag in place of this, the network splits many words that the encoder knows as one subword.
        both = keras.ops.reshape(self.dense(subwords, 2 * dim, f"{encoder}_projection"), (-1, dim))
        return layers.Take()(both, inputs[f"{encoder}_places"])

    def embedded(self, ids: keras.KerasTensor, rows: int, dim: int, name: str) -> keras.KerasTensor:
        """Apply an embedding table [rows, dim]."""
        initializer = keras.initializers.RandomNormal(stddev=EMBEDDING_DEVIATION)
        return layers.Embedding(rows, dim, initializer, name=f"{self.name}_{name}")(ids)

    def dense(self, rows: keras.KerasTensor, units: int, name: str, activation: str | None = None) -> keras.KerasTensor:
        """Apply a dense layer."""
        return layers.Dense(units, activation, matmul=self.matmul, name=f"{self.name}_{name}")(rows)
