"""The network's building blocks. Axes are named as in `features.batches`."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from udpipe_future.network.packing import Packing, Tensor, coordinates, mirror, pad, permute, starts_of, take, unpad
from udpipe_future.network.products import Products
from udpipe_future.network.recurrence import CELLS, scan

Shape = tuple[int | None, ...]
serializable = keras.saving.register_keras_serializable("udpipe_future")


@serializable
class Embedding(keras.layers.Embedding):
    """Reads only the rows that it needs. Keras's own reads the table, which in training copies all of it."""

    def call(self, ids: Tensor) -> Tensor:
        return tf.gather(self.embeddings.value, ids)


class Multiplying(keras.layers.Layer):
    def __init__(self, *args: Any, products: Sequence[Any] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.products = Products(*products)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "products": list(self.products)}


@serializable
class Dense(Multiplying, keras.layers.Dense):
    def call(self, rows: Tensor) -> Tensor:
        return self.activation(tf.nn.bias_add(self.products.project(rows, self.kernel), self.bias))


@serializable
class BiRNN(Multiplying):
    """Both directions' outputs, [rows, units] each, for rows that are sequences of the given lengths.

    Stock Keras layers own the weights. With `packed` they never run, and no padding is computed; without
    it they do, which gives cuDNN on a GPU. Their padding follows the real rows, so it needs no mask.

    `row_ids` promises that, outside training, rows with one id are equal. Each is then projected once.
    `frozen` promises that nothing learns from the gradient of so many last columns.
    """

    def __init__(self, cell: str, units: int, packed: bool = True, frozen: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell, self.units, self.packed, self.frozen = cell, units, packed, frozen

    def build(self, rows_shape: Shape, lengths_shape: Shape) -> None:
        width = rows_shape[-1]
        assert width
        self.directions = [self._stock_layer(name, width) for name in ("forward", "backward")]
        for layer in self.directions:
            layer.build((None, None, width))

    def _stock_layer(self, name: str, width: int) -> keras.layers.RNN:
        """Initialized as in TensorFlow 1, where a product's input and state rows are one Glorot matrix."""
        widths = [gates * self.units for gates in CELLS[self.cell].gates_per_product]

        def glorot(shape: Shape, dtype: str) -> Tensor:
            limits = [math.sqrt(6 / (width + self.units + columns)) for columns in widths]
            return keras.initializers.RandomUniform(-1, 1)(shape, dtype) * tf.repeat(limits, widths)

        def open_gates(shape: Shape, dtype: str) -> Tensor:
            return tf.repeat([1.0, 0.0], widths)

        initial = "zeros" if self.products.fixed_weights else glorot
        common = {"kernel_initializer": initial, "recurrent_initializer": initial, "return_sequences": True}
        if self.cell == "GRU":
            return keras.layers.GRU(self.units, reset_after=False, bias_initializer=open_gates, name=name, **common)
        return keras.layers.LSTM(self.units, unit_forget_bias=True, name=name, **common)

    def call(
        self, rows: Tensor, lengths: Tensor, row_ids: Tensor | None = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        forward, backward = self.directions
        reverse = mirror(lengths)
        if not self.packed:
            reversed_outputs = unpad(backward(pad(take(rows, reverse), lengths)), lengths)
            return unpad(forward(pad(rows, lengths)), lengths), take(reversed_outputs, reverse)

        order, running = Packing.of(lengths)

        def run(weights: keras.layers.Layer, order: Tensor) -> Tensor:
            def project(rows: Tensor) -> Tensor:
                return tf.nn.bias_add(self.products.project(rows, weights.kernel, self.frozen), weights.bias)

            if row_ids is None or training:
                inputs = project(permute(rows, order))
            else:
                distinct, places = tf.unique(tf.gather(row_ids, order))
                inputs = take(
                    project(take(rows, tf.math.unsorted_segment_min(order, places, tf.size(distinct)))),
                    places,
                )
            outputs = scan(self.cell, inputs, weights.recurrent_kernel, running, self.products)
            return permute(outputs, tf.math.invert_permutation(order))

        return run(forward.cell, order), run(backward.cell, tf.gather(reverse, order))

    def compute_output_shape(self, rows_shape: Shape, lengths_shape: Shape) -> tuple[Shape, Shape]:
        return (None, self.units), (None, self.units)

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("cell", "units", "packed", "frozen")}
        return {**super().get_config(), **own}


@serializable
class FinalStates(keras.layers.Layer):
    """For each sequence, the last outputs of a `BiRNN`'s two directions, side by side."""

    def call(self, forward: Tensor, backward: Tensor, lengths: Tensor) -> Tensor:
        return tf.concat([take(forward, tf.cumsum(lengths) - 1), take(backward, starts_of(lengths))], axis=1)


@serializable
class Take(keras.layers.Layer):
    def call(self, rows: Tensor, indices: Tensor) -> Tensor:
        return take(rows, indices)


@serializable
class FeatureSums(keras.layers.Layer):
    """[words, features] → [words, classes]: the sum over each FEATS class, so that rare ones learn from common ones."""

    def __init__(self, features: Sequence[Sequence[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.features = features

    def build(self, scores_shape: Shape) -> None:
        self.membership = np.zeros((scores_shape[-1] or 0, len(self.features)), np.float32)
        for number, ids in enumerate(self.features):
            self.membership[list(ids), number] = 1

    def call(self, scores: Tensor) -> Tensor:
        return tf.matmul(scores, self.membership)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "features": [list(ids) for ids in self.features]}


@serializable
class DropRoot(keras.layers.Layer):
    """[nodes, dim] → [words, dim]."""

    def call(self, nodes: Tensor, lengths: Tensor) -> Tensor:
        sentence, _ = coordinates(lengths)
        return take(nodes, tf.range(tf.size(sentence)) + sentence + 1)


@serializable
class BestClassIds(keras.layers.Layer):
    """Logits [words, classes] → the best ids, [nodes], with `root_id` at each root."""

    def __init__(self, root_id: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.root_id = root_id

    def call(self, logits: Tensor, lengths: Tensor) -> Tensor:
        sentence, position = coordinates(lengths + 1)
        word = tf.maximum(tf.range(tf.size(sentence)) - sentence - 1, 0)
        return tf.where(position > 0, tf.gather(tf.argmax(logits, 1, tf.int32), word), self.root_id)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "root_id": self.root_id}
