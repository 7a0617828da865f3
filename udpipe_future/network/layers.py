"""The network's general layers, which `architecture.py` connects.

The sequences of a batch lie one after another in a tensor [rows, dim], without padding, and `lengths` has the length
of each. A row is the vector of a word or a character. The axis `nodes` has the words and each sentence's artificial
root. The package's docstring names all axes.

Keras records the arguments of a layer by itself, unless the layer or one of its bases defines `get_config`.
"""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from udpipe_future.network.matmul import MatMul
from udpipe_future.network.packing import (
    Tensor,
    coordinates,
    pack,
    pad,
    permute,
    reversed_order,
    starts_of,
    take,
    unpad,
)
from udpipe_future.network.recurrence import CELLS, scan

Shape = tuple[int | None, ...]
serializable = keras.saving.register_keras_serializable("udpipe_future")


@serializable
class Embedding(keras.layers.Embedding):
    """An embedding that reads only the rows that it needs. In training, Keras's own copies the whole table."""

    def call(self, ids: Tensor) -> Tensor:
        """Turn ids [rows] into vectors [rows, dim]."""
        return tf.gather(self.embeddings.value, ids)


@serializable
class Dropout(keras.layers.Dropout):
    """Dropout that decides by one random byte for each value, which is several times faster than Keras's own.

    So the rate is rounded to a multiple of 1/256. The paper's rate of 0.5 stays exact.
    """

    def call(self, rows: Tensor, training: bool = False) -> Tensor:
        """In training, set a share of the values to zero, and scale up the others so that their mean stays."""
        dropped = min(round(256 * self.rate), 255)  # A value is dropped if its byte is below this.
        if not (training and dropped):
            return rows
        count = tf.size(rows)
        seed = tf.cast(self.seed_generator.next(), tf.int32)
        # With no minimum and no maximum, all 32 bits of each number are random, so a number yields four bytes.
        numbers = tf.random.stateless_uniform([(count + 3) // 4], seed, None, None, tf.int32)
        all_bytes = tf.reshape(tf.bitcast(numbers, tf.uint8), [-1])
        random_bytes = tf.reshape(all_bytes[:count], tf.shape(rows))
        return rows * tf.where(random_bytes < dropped, 0.0, 256 / (256 - dropped))


class MatMulLayer(keras.layers.Layer):
    """The base of the layers that multiply by a kernel, which is Keras's word for a weight matrix.

    `matmul` is a `MatMul`, or the plain list of its fields that `get_config` stores.
    """

    def __init__(self, *args: Any, matmul: Sequence[Any] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.matmul = MatMul(*matmul)

    def get_config(self) -> dict[str, Any]:
        """Return the layer's arguments."""
        return {**super().get_config(), "matmul": list(self.matmul)}


@serializable
class Dense(MatMulLayer, keras.layers.Dense):
    """Keras's dense layer, with the matrix multiplication of `MatMul`, which can compute in bfloat16."""

    def call(self, rows: Tensor) -> Tensor:
        """Turn [rows, dim] into [rows, units]."""
        return self.activation(tf.nn.bias_add(self.matmul.project(rows, self.kernel), self.bias))


@serializable
class BiRNN(MatMulLayer):
    """A bidirectional LSTM or GRU. Two of Keras's built-in ("stock") layers own its weights, one for each direction.

    Args:
        cell: "LSTM" or "GRU".
        units: The width of each direction.
        packed: Whether to compute with the loops of `recurrence.py`, which order the rows by time step and need no
            padding. Otherwise the stock layers compute, on a padded batch, and use the library cuDNN on a GPU. Both
            directions read the padding after the real rows, so no mask is needed.
        frozen_columns: This many of the input's last columns are pretrained vectors, which need no gradient.
    """

    def __init__(self, cell: str, units: int, packed: bool = True, frozen_columns: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = cell
        self.units = units
        self.packed = packed
        self.frozen_columns = frozen_columns

    def build(self, rows_shape: tuple[None, int]) -> None:
        """Create the weights of both directions."""
        self.directions = [self._stock_layer(name, rows_shape[1]) for name in ("forward", "backward")]
        for layer in self.directions:
            layer.build((None, *rows_shape))

    def _stock_layer(self, name: str, input_dim: int) -> keras.layers.RNN:
        """Make the Keras layer of one direction, initialized as in TensorFlow 1, which UDPipe was written in.

        TensorFlow 1 has one matrix [input_dim + units, columns] for each block of gates (see `recurrence.Cell`), where
        Keras has one for the input and one for the state. Glorot's limits are computed for the former shape.
        """
        widths = [gates * self.units for gates in CELLS[self.cell].gates_per_block]

        def glorot(shape: Shape, dtype: str) -> Tensor:
            limits = [math.sqrt(6 / (input_dim + self.units + columns)) for columns in widths]
            return keras.initializers.RandomUniform(-1, 1)(shape, dtype) * tf.repeat(limits, widths)

        def open_gates(shape: Shape, dtype: str) -> Tensor:
            """Return a GRU's initial bias, which is 1 for its two gates and 0 for its candidate."""
            return tf.repeat([1.0, 0.0], widths)

        initial = "zeros" if self.matmul.fixed_weights else glorot
        common = {"kernel_initializer": initial, "recurrent_initializer": initial, "return_sequences": True}
        if self.cell == "GRU":  # As in TensorFlow 1, the reset gate is applied before the recurrent kernel.
            return keras.layers.GRU(self.units, reset_after=False, bias_initializer=open_gates, name=name, **common)
        return keras.layers.LSTM(self.units, unit_forget_bias=True, name=name, **common)

    def call(
        self, rows: Tensor, lengths: Tensor, row_ids: Tensor | None = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Turn sequences [rows, dim] into the forward and the backward outputs, [rows, units] each.

        Pass `row_ids` [rows] if rows with the same id are equal outside training, as embedded characters are.
        Each distinct row is then projected only once.
        """
        forward, backward = self.directions
        reverse = reversed_order(lengths)
        if not self.packed:
            reversed_outputs = unpad(backward(pad(take(rows, reverse), lengths)), lengths)
            return unpad(forward(pad(rows, lengths)), lengths), take(reversed_outputs, reverse)

        order, running = pack(lengths)

        def run(weights: keras.layers.Layer, order: Tensor) -> Tensor:
            """Run one direction, which reads the rows in this order. Return its outputs in the order of `rows`."""

            def project(rows: Tensor) -> Tensor:
                """Apply the input kernel. It does not depend on the state, so all time steps are done at once."""
                return tf.nn.bias_add(self.matmul.project(rows, weights.kernel, self.frozen_columns), weights.bias)

            if row_ids is None or training:
                inputs = project(permute(rows, order))
            else:
                distinct, places = tf.unique(tf.gather(row_ids, order))
                first_rows = tf.math.unsorted_segment_min(order, places, tf.size(distinct))
                inputs = take(project(take(rows, first_rows)), places)
            outputs = scan(self.cell, inputs, weights.recurrent_kernel, running, self.matmul)
            return permute(outputs, tf.math.invert_permutation(order))

        return run(forward.cell, order), run(backward.cell, tf.gather(reverse, order))

    def compute_output_shape(self, rows_shape: Shape) -> tuple[Shape, Shape]:
        """Return [rows, units] for each direction."""
        return (None, self.units), (None, self.units)

    def get_config(self) -> dict[str, Any]:
        """Return the layer's arguments."""
        own = {name: getattr(self, name) for name in ("cell", "units", "packed", "frozen_columns")}
        return {**super().get_config(), **own}


@serializable
class FinalStates(keras.layers.Layer):
    """Represents each sequence by the last outputs of a `BiRNN`'s two directions."""

    def call(self, forward: Tensor, backward: Tensor, lengths: Tensor) -> Tensor:
        """Turn two tensors [rows, units] into [sequences, 2 × units]."""
        return tf.concat([take(forward, tf.cumsum(lengths) - 1), take(backward, starts_of(lengths))], axis=1)


@serializable
class Take(keras.layers.Layer):
    """The function `packing.take` as a layer."""

    def call(self, rows: Tensor, indices: Tensor) -> Tensor:
        """Return `rows[indices]`."""
        return take(rows, indices)


@serializable
class FeatureSums(keras.layers.Layer):
    """Scores each class as the sum of its features, so that rare classes learn from common ones.

    `features` has, for each class, the ids of its features: those of FEATS, or a subtype's universal relation.
    """

    def __init__(self, features: Sequence[Sequence[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.features = features

    def build(self, scores_shape: tuple[None, int]) -> None:
        """Make the matrix [features, classes], which is 1 where a class has a feature."""
        self.membership = np.zeros((scores_shape[1], len(self.features)), np.float32)
        for number, ids in enumerate(self.features):
            self.membership[list(ids), number] = 1

    def call(self, scores: Tensor) -> Tensor:
        """Turn scores [words, features] into [words, classes]."""
        return tf.matmul(scores, self.membership)


@serializable
class CandidateScores(MatMulLayer):
    """Scores each word against the classes that are candidates in its batch; see `features/inventory.py`.

    A class's vector is the sum of its parts' vectors. So neither the time nor the update depends on the other classes.
    """

    def call(self, words: Tensor, parts: Tensor, part_columns: Tensor, penalties: Tensor) -> Tensor:
        """Turn vectors [words, dim] and [parts, dim] into logits [words, columns], and add `penalties` to them.

        `part_columns` [parts] has the column of the class that each part belongs to.
        """
        shape = tf.shape(penalties)
        classes = tf.math.unsorted_segment_sum(parts, part_columns, shape[1])  # [columns, dim]
        # `round_up` may add padding, so that TensorFlow meets few distinct shapes. The last line cuts it off.
        logits = tf.matmul(self.matmul.round_up(words), self.matmul.round_up(classes), transpose_b=True)
        return logits[: shape[0], : shape[1]] + penalties

    def compute_output_shape(self, words_shape: Shape) -> Shape:
        """Return [words, columns]."""
        return None, None


@serializable
class DropRoot(keras.layers.Layer):
    """Removes the artificial root of each sentence."""

    def call(self, nodes: Tensor, lengths: Tensor) -> Tensor:
        """Turn [nodes, dim] into [words, dim]."""
        sentence, _ = coordinates(lengths)
        # A word of sentence s, counted from 0, has s + 1 roots before it.
        return take(nodes, tf.range(tf.size(sentence)) + sentence + 1)


@serializable
class BestClassIds(keras.layers.Layer):
    """Picks each word's best class, and gives each root the class `root_id`."""

    def __init__(self, root_id: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.root_id = root_id

    def call(self, logits: Tensor, lengths: Tensor) -> Tensor:
        """Turn logits [words, classes] into ids [nodes]."""
        sentence, position = coordinates(lengths + 1)
        # A node of sentence s has s + 1 roots up to it. The index that a root gets here is valid, but is not used.
        word = tf.maximum(tf.range(tf.size(sentence)) - sentence - 1, 0)
        return tf.where(position > 0, tf.gather(tf.argmax(logits, 1, tf.int32), word), self.root_id)
