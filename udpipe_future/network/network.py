"""Runs the Keras models of `architecture.py` through TensorFlow, with NumPy arrays as inputs and outputs.

Training uses this module, and so does prediction on a GPU or in bfloat16. Other prediction uses `runtime/onnx.py`.

To *trace* a model is to run its Python code once, so that TensorFlow records the operations as a graph. Later calls
run that graph, which is much faster than the Python code.
"""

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
    """Return the model's variables by the names under which they are saved, such as "shared_rnn_0/forward/kernel".

    Keras keeps a recurrent layer's weights in an inner layer called "lstm_cell" or "gru_cell", so its own path for that
    variable is "shared_rnn_0/forward/lstm_cell/kernel". The saved names leave that inner layer out.
    """
    return {
        "/".join(part for part in variable.path.split("/") if not part.endswith("_cell")): variable
        for variable in model.weights
    }


class Network(NetworkInParts):
    """The Keras models with their weights, on one device. Several threads may predict with it at once.

    Args:
        config: The hyperparameters.
        sizes: The dimensions that the training data decides, such as the sizes of the vocabularies.
        placement: The device and the precision, as `backend.start` chose them.
        weights: The values of all variables, by name. Without them, a network for training starts from random values.
        training: Whether an optimizer may change the weights between calls. Otherwise the weights count as fixed,
            which lets prediction prepare them once and cache the character-level embeddings of known forms.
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
        matmul = MatMul(dtype=placement.products, round_shapes=placement.onednn, fixed_weights=not training)
        # A recurrent layer runs in one of two ways, which compute the same function. Our loops in `recurrence.py`
        # skip all padding, and suit a CPU. Keras's built-in ("stock") layers suit a GPU, where they call NVIDIA's
        # library cuDNN. cuDNN lacks the kind of GRU that UDPipe uses, so a GRU runs in our loops on a GPU too.
        stock_cells = ("LSTM",) if placement.on_gpu else ()
        with placed(placement):
            self.models = build_models(config, sizes, matmul, stock_cells)
        self._traced: dict[str, Any] = {}  # The graph of each part that has been traced, by the part's name.
        self._lock = threading.Lock()  # It keeps two threads from tracing at once.
        if weights is not None:
            self.set_weights(weights)

    @property
    def description(self) -> str:
        """A phrase that tells where the network runs, such as "the CPU (2 threads, float32)"."""
        return self.placement.description

    def run_part(self, part: str, inputs: Arrays) -> Arrays:
        """Run the Keras model "character_encoder", "scorer" or "labeller". Each is traced at its first use."""
        model = getattr(self.models, part)
        with placed(self.placement):
            with self._lock:
                if part not in self._traced:
                    self._traced[part] = trace(model)
            outputs = self._traced[part]({name: tf.constant(inputs[name]) for name in model.input})
        return {name: np.asarray(tensor) for name, tensor in outputs.items()}

    @property
    def variables(self) -> dict[str, keras.Variable]:
        """All variables, by the names under which they are saved. The model `trainer` contains all three parts."""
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
            # Tracing copies fixed weights into the graph as constants (see `MatMul.precomputing`). The graphs and the
            # cached character-level embeddings would therefore go on giving the results of the old weights.
            self._traced.clear()
            self.clear_cache()


def trace(model: keras.Model) -> Any:
    """Trace the model for prediction, and return its graph as a function from named inputs to named outputs.

    The function turns logits into log-probabilities. The outputs in `VECTORS` are hidden states, and stay as they are.
    """

    @tf.function(input_signature=[input_signature(model)], autograph=False, jit_compile=False)
    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        outputs = model(inputs, training=False)
        return {name: value if name in VECTORS else tf.nn.log_softmax(value) for name, value in outputs.items()}

    return predict.get_concrete_function()
