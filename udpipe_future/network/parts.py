"""Runs the network's three parts in turn, whichever library computes them. This module does not need TensorFlow.

The character encoder computes the character-level embedding of each *spelling*, which is a distinct form of the batch.
The scorer scores the tags and the arcs. The labeller scores the relations, once the heads have been chosen.
`architecture.py` defines the parts. `network.py` computes them with TensorFlow, and `runtime/onnx.py` with ONNX.
"""

import abc
from collections.abc import Mapping

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats, Ints
from udpipe_future.features.vocabulary import UNKNOWN
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.outputs import DEPREL


def part_names(config: NetworkConfig) -> list[str]:
    """Return the names of the parts that a network has."""
    present = {"character_encoder": config.cle_dim > 0, "scorer": True, "labeller": config.parse}
    return [name for name in present if present[name]]


def require_fitting_weights(weights: Mapping[str, Floats], shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Refuse weights whose names or shapes are not those of the network."""
    if unmatched := sorted(shapes.keys() ^ weights.keys()):
        raise InputError(f"The weights do not fit the hyperparameters, which disagree about {unmatched[0]!r}")
    for name, shape in shapes.items():
        if weights[name].shape != shape:
            raise InputError(f"The weights do not fit: {name!r} is {weights[name].shape}, not {shape}")


class NetworkInParts(abc.ABC):
    """A character encoder, a scorer and a labeller, which several threads may use at once.

    The forms of the vocabulary make up most of any text. So the character encoder's vectors for them are cached,
    unless the network is `training`, when they would change at every step.
    """

    def __init__(self, config: NetworkConfig, sizes: Sizes, training: bool = False) -> None:
        self.config = config
        self.sizes = sizes
        self.training = training
        self.clear_cache()

    @abc.abstractmethod
    def run_part(self, part: str, inputs: Arrays) -> Arrays:
        """Run "character_encoder", "scorer" or "labeller" on those of the inputs that it reads."""

    def score(self, inputs: Arrays) -> Arrays:
        """Return log-probabilities of the tags, [words, classes], and of HEAD, [words, 1 + longest].

        `inputs` is a batch from `Featurizer.inputs`. The result also holds the vectors that `label` needs.
        """
        if self.config.cle_dim:
            inputs = inputs | {"spellings": self._encode_characters(inputs)}
        return self.run_part("scorer", inputs)

    def label(self, scores: Arrays, lengths: Ints, heads: Ints) -> Floats:
        """Return log-probabilities of DEPREL, [words, classes], given what `score` returned and heads [words]."""
        return self.run_part("labeller", scores | {"heads": heads.astype(np.int32), "lengths": lengths})[DEPREL.name]

    def clear_cache(self) -> None:
        """Forget the cached vectors of forms, which a change of the weights makes wrong."""
        self._cached_spellings = np.zeros((self.sizes.forms, 2 * self.config.cle_dim), np.float32)
        self._is_cached = np.zeros(self.sizes.forms, bool)

    def _encode_characters(self, inputs: Arrays) -> Floats:
        """Return the character encoder's vectors, [spellings, 2 × cle_dim]."""
        ids = inputs["spelling_form_ids"]  # Each spelling's id in the vocabulary of forms, [spellings].
        lengths = inputs["spelling_lengths"]
        new = ~self._is_cached[ids]
        vectors = self._cached_spellings[ids]
        if new.any():
            characters = {"char_ids": inputs["char_ids"][np.repeat(new, lengths)], "spelling_lengths": lengths[new]}
            vectors[new] = self.run_part("character_encoder", characters)["spellings"]
            # All forms outside the vocabulary share the id UNKNOWN, so their vectors cannot be cached by id.
            kept = new & (ids != UNKNOWN) & (not self.training)
            self._cached_spellings[ids[kept]] = vectors[kept]
            self._is_cached[ids[kept]] = True  # This comes last, since another thread may be reading.
        return vectors
