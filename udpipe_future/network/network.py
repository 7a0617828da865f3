"""Runs the Keras models through TensorFlow, with NumPy arrays as inputs and outputs."""

import threading
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from udpipe_future.features.arrays import Arrays
from udpipe_future.network.architecture import VECTORS, build_models
from udpipe_future.network.backend import Placement, placed
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.network.matmul import MatMul
from udpipe_future.network.parts import NetworkInParts, require_fitting_weights


def input_signature(model: keras.Model) -> dict[str, tf.TensorSpec]:
    """Return the shape and type of each of the model's inputs, by name."""
    return {name: tf.TensorSpec(tensor.shape, tensor.dtype) for name, tensor in model.input.items()}


def variables_by_name(model: keras.Model) -> dict[str, keras.Variable]:
    """Return the model's variables by their names in a model folder, such as "shared_rnn_0/forward/kernel"."""
    return {
        "/".join(part for part in variable.path.split("/") if not part.endswith("_cell")): variable
        for variable in model.weights
    }


class Network(NetworkInParts):
    """The Keras models with their weights, on one device. Several threads may predict with it at once.

    With `training`, the weights may change between calls, and start as random ones unless `weights` are given.
    """

    uses_tensorflow = True

    def __init__(
        self,
        config: NetworkConfig,
        sizes: Sizes,
        placement: Placement,
        weights: Mapping[str, Any] | None = None,
        training: bool = False,
    ) -> None:
        super().__init__(config, sizes, training)
        self.placement = placement
        matmul = MatMul(placement.products, placement.onednn, fixed_weights=not training)
        # cuDNN has no kernel for the original's GRU, so that stays packed on a GPU too.
        stock_cells = ("LSTM",) if placement.on_gpu else ()
        with placed(placement):
            self.models = build_models(config, sizes, matmul, stock_cells)
        self._traced: dict[str, Any] = {}
        self._lock = threading.Lock()
        if weights is not None:
            self.set_weights(weights)

    @property
    def description(self) -> str:
        """A phrase that tells where the network runs, such as "the CPU (2 threads, float32)"."""
        return self.placement.description

    def run_part(self, part: str, inputs: Arrays) -> Arrays:
        """Run one of the Keras models, which is traced at its first use."""
        model = getattr(self.models, part)
        with placed(self.placement):
            with self._lock:
                if part not in self._traced:
                    self._traced[part] = trace(model)
            outputs = self._traced[part]({name: tf.constant(inputs[name]) for name in model.input})
        return {name: np.asarray(tensor) for name, tensor in outputs.items()}

    @property
    def variables(self) -> dict[str, keras.Variable]:
        """The variables by their names in a model folder."""
        return variables_by_name(self.models.trainer)

    def get_weights(self) -> Arrays:
        """Return a copy of each variable's value, by name."""
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def set_weights(self, weights: Mapping[str, Any]) -> None:
        """Set all variables, by name."""
        variables = self.variables
        require_fitting_weights(weights, {name: tuple(variable.shape) for name, variable in variables.items()})
        for name, variable in variables.items():
            variable.assign(weights[name])
        if not self.training:
            self._traced.clear()  # The traced functions hold the old weights.
            self.clear_cache()


def trace(model: keras.Model) -> Any:
    """Trace the model for prediction, with its logits turned into log-probabilities."""

    @tf.function(input_signature=[input_signature(model)], autograph=False, jit_compile=False)
    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        outputs = model(inputs, training=False)
        return {name: value if name in VECTORS else tf.nn.log_softmax(value) for name, value in outputs.items()}

    return predict.get_concrete_function()
