"""The Keras models behind a NumPy interface."""

import threading
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from udpipe_future.features.arrays import Arrays, Floats, Ints
from udpipe_future.features.vocabulary import UNKNOWN
from udpipe_future.network.architecture import VECTORS, Execution, build_models
from udpipe_future.network.backend import Placement, placed
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.network.products import Products
from udpipe_future.support.errors import InputError


def input_signature(model: keras.Model) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec(tensor.shape, tensor.dtype) for name, tensor in model.input.items()}


class Network:
    def __init__(
        self,
        config: NetworkConfig,
        sizes: Sizes,
        placement: Placement,
        weights: Mapping[str, Any] | None = None,
        training: bool = False,
    ) -> None:
        self.config, self.sizes, self.placement, self.training = config, sizes, placement, training
        products = Products(placement.products, placement.onednn, fixed_weights=not training)
        # cuDNN has no kernel for the original's GRU, so that stays packed on a GPU too.
        execution = Execution(stock_cells=("LSTM",) if placement.on_gpu else (), products=products)
        with placed(placement):
            self.models = build_models(config, sizes, execution)
        self._traced: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._forget_spellings()
        if weights is not None:
            self.set_weights(weights)

    def score(self, inputs: Arrays) -> Arrays:
        """Log-probabilities of the tags and of HEAD, and the vectors that `label` needs."""
        if self.models.speller:
            inputs = inputs | {"spellings": self._spellings(inputs)}
        return self._predict(self.models.scorer, inputs)

    def label(self, scores: Arrays, lengths: Ints, heads: Ints) -> Floats:
        """Log-probabilities of DEPREL, given what `score` returned and a head for each word."""
        inputs = scores | {"heads": heads.astype(np.int32), "lengths": lengths}
        return self._predict(self.models.labeller, inputs)["DEPREL"]

    def _spellings(self, inputs: Arrays) -> Floats:
        """Those of the vocabulary's forms, which are most of any text, are computed only once."""
        ids, lengths = inputs["spelling_form_ids"], inputs["spelling_lengths"]
        new = ~self._is_spelled[ids]
        vectors = self._spelled[ids]
        if new.any():
            characters = {"char_ids": inputs["char_ids"][np.repeat(new, lengths)], "spelling_lengths": lengths[new]}
            vectors[new] = self._predict(self.models.speller, characters)["spellings"]
            kept = new & (ids != UNKNOWN) & (not self.training)
            self._spelled[ids[kept]] = vectors[kept]
            self._is_spelled[ids[kept]] = True  # Only now, since another thread may be reading.
        return vectors

    def _forget_spellings(self) -> None:
        self._spelled = np.zeros((self.sizes.forms, 2 * self.config.cle_dim), np.float32)
        self._is_spelled = np.zeros(self.sizes.forms, bool)

    def _predict(self, model: keras.Model, inputs: Arrays) -> Arrays:
        with placed(self.placement):
            with self._lock:
                if model.name not in self._traced:
                    self._traced[model.name] = _compiled(model)
            outputs = self._traced[model.name]({name: tf.constant(inputs[name]) for name in model.input})
        return {name: np.asarray(tensor) for name, tensor in outputs.items()}

    @property
    def variables(self) -> dict[str, keras.Variable]:
        """By the names that model folders use: the layer, the direction if it has any, and the weight."""
        return {
            "/".join(part for part in variable.path.split("/") if not part.endswith("_cell")): variable
            for variable in self.models.trainer.weights
        }

    def get_weights(self) -> Arrays:
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def set_weights(self, weights: Mapping[str, Any]) -> None:
        variables = self.variables
        if odd := sorted(variables.keys() ^ weights.keys()):
            raise InputError(f"The weights do not fit the hyperparameters, which disagree about {odd[0]}")
        for name, variable in variables.items():
            value = weights[name]
            if value.shape != tuple(variable.shape):
                raise InputError(f"The weights do not fit: {name} is {value.shape}, not {tuple(variable.shape)}")
            variable.assign(value)
        if not self.training:
            self._traced.clear()  # They hold the old weights.
            self._forget_spellings()


def _compiled(model: keras.Model) -> Any:
    @tf.function(input_signature=[input_signature(model)], autograph=False, jit_compile=False)
    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        outputs = model(inputs, training=False)
        return {name: value if name in VECTORS else tf.nn.log_softmax(value) for name, value in outputs.items()}

    return predict.get_concrete_function()
