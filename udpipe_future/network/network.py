"""Runs the Keras models through TensorFlow, with NumPy arrays as inputs and outputs."""

import threading
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from udpipe_future.features.arrays import Arrays, Floats, Ints
from udpipe_future.features.vocabulary import UNKNOWN
from udpipe_future.network.architecture import VECTORS, build_models
from udpipe_future.network.backend import Placement, placed
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.network.matmul import MatMul
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.outputs import DEPREL


def input_signature(model: keras.Model) -> dict[str, tf.TensorSpec]:
    """Return the shape and type of each of the model's inputs, by name."""
    return {name: tf.TensorSpec(tensor.shape, tensor.dtype) for name, tensor in model.input.items()}


class Network:
    """The Keras models with their weights, on one device. Several threads may predict with it at once.

    With `training`, the weights may change between calls, and start as random ones unless `weights` are given.
    """

    def __init__(
        self,
        config: NetworkConfig,
        sizes: Sizes,
        placement: Placement,
        weights: Mapping[str, Any] | None = None,
        training: bool = False,
    ) -> None:
        self.config = config
        self.sizes = sizes
        self.placement = placement
        self.training = training
        matmul = MatMul(placement.products, placement.onednn, fixed_weights=not training)
        # cuDNN has no kernel for the original's GRU, so that stays packed on a GPU too.
        stock_cells = ("LSTM",) if placement.on_gpu else ()
        with placed(placement):
            self.models = build_models(config, sizes, matmul, stock_cells)
        self._traced: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._clear_cache()
        if weights is not None:
            self.set_weights(weights)

    @property
    def description(self) -> str:
        """A phrase that tells where the network runs, such as "the CPU (2 threads, float32)"."""
        return self.placement.description

    def score(self, inputs: Arrays) -> Arrays:
        """Return log-probabilities of the tags, [words, classes], and of HEAD, [words, 1 + longest].

        The result also holds the vectors that `label` needs.
        """
        if self.models.character_encoder:
            inputs = inputs | {"spellings": self._spellings(inputs)}
        return self._predict(self.models.scorer, inputs)

    def label(self, scores: Arrays, lengths: Ints, heads: Ints) -> Floats:
        """Return log-probabilities of DEPREL, [words, classes], given what `score` returned and heads [words]."""
        inputs = scores | {"heads": heads.astype(np.int32), "lengths": lengths}
        return self._predict(self.models.labeller, inputs)[DEPREL.name]

    def _spellings(self, inputs: Arrays) -> Floats:
        """Return the character encoder's vectors, [spellings, dim]. Those of the vocabulary's forms are cached."""
        ids = inputs["spelling_form_ids"]
        lengths = inputs["spelling_lengths"]
        new = ~self._is_cached[ids]
        vectors = self._cached_spellings[ids]
        if new.any():
            characters = {"char_ids": inputs["char_ids"][np.repeat(new, lengths)], "spelling_lengths": lengths[new]}
            vectors[new] = self._predict(self.models.character_encoder, characters)["spellings"]
            kept = new & (ids != UNKNOWN) & (not self.training)
            self._cached_spellings[ids[kept]] = vectors[kept]
            self._is_cached[ids[kept]] = True  # This comes last, since another thread may be reading.
        return vectors

    def _clear_cache(self) -> None:
        self._cached_spellings = np.zeros((self.sizes.forms, 2 * self.config.cle_dim), np.float32)
        self._is_cached = np.zeros(self.sizes.forms, bool)

    def _predict(self, model: keras.Model, inputs: Arrays) -> Arrays:
        """Run one of the Keras models, which is traced at its first use."""
        with placed(self.placement):
            with self._lock:
                if model.name not in self._traced:
                    self._traced[model.name] = _trace(model)
            outputs = self._traced[model.name]({name: tf.constant(inputs[name]) for name in model.input})
        return {name: np.asarray(tensor) for name, tensor in outputs.items()}

    @property
    def variables(self) -> dict[str, keras.Variable]:
        """The variables by their names in a model folder, such as "shared_rnn_0/forward/kernel"."""
        return {
            "/".join(part for part in variable.path.split("/") if not part.endswith("_cell")): variable
            for variable in self.models.trainer.weights
        }

    def get_weights(self) -> Arrays:
        """Return a copy of each variable's value, by name."""
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def set_weights(self, weights: Mapping[str, Any]) -> None:
        """Set all variables, by name."""
        variables = self.variables
        if unmatched := sorted(variables.keys() ^ weights.keys()):
            raise InputError(f"The weights do not fit the hyperparameters, which disagree about {unmatched[0]}")
        for name, variable in variables.items():
            value = weights[name]
            if value.shape != tuple(variable.shape):
                raise InputError(f"The weights do not fit: {name} is {value.shape}, not {tuple(variable.shape)}")
            variable.assign(value)
        if not self.training:
            self._traced.clear()  # The traced functions hold the old weights.
            self._clear_cache()


def _trace(model: keras.Model) -> Any:
    """Trace the model for prediction, with its logits turned into log-probabilities."""

    @tf.function(input_signature=[input_signature(model)], autograph=False, jit_compile=False)
    def predict(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        outputs = model(inputs, training=False)
        return {name: value if name in VECTORS else tf.nn.log_softmax(value) for name, value in outputs.items()}

    return predict.get_concrete_function()
