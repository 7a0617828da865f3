"""A trained model in memory."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from udpipe_future.decoding.calibration import Calibration
from udpipe_future.features.batches import Featurizer
from udpipe_future.features.contextual.attention import COLUMNS_PER_HEAD
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import CLASSES, Vocabularies
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network import backend
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.support.hardware import Hardware

if TYPE_CHECKING:
    from udpipe_future.network.network import Network


@dataclass(frozen=True)
class ContextualInput:
    dim: int
    embedder: EmbedderRecord | None = None  # Unknown for a model trained from the original's caches.

    @property
    def heads(self) -> int:
        return self.embedder.attention_heads if self.embedder else 0


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    network: NetworkConfig
    contextual: tuple[ContextualInput, ...] = ()
    faithful: bool = False  # It and its embedders compute in float32, as the original does.
    empty_lemmas: bool = False  # See `Decoder`.
    calibration: dict[str, Calibration] = field(default_factory=dict)  # By column.

    def to_json(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ModelConfig":
        return cls(
            network=msgspec.convert(data["network"], NetworkConfig, strict=False),
            contextual=tuple(
                ContextualInput(item["dim"], item["embedder"] and msgspec.convert(item["embedder"], EmbedderRecord))
                for item in data["contextual"]
            ),
            faithful=data["faithful"],
            empty_lemmas=data["empty_lemmas"],
            calibration={column: Calibration(*pair) for column, pair in data["calibration"].items()},
        )


@dataclass(kw_only=True)
class Model:
    """Its network is built, and TensorFlow loaded, at first use."""

    config: ModelConfig
    vocabularies: Vocabularies
    word_vectors: WordVectors | None = None
    tokenizers: dict[str, bytes] = field(default_factory=dict)  # `ufal.udpipe` models, by variant.
    consistent_feats: NDArray[np.bool_] | None = None
    notice: str = ""  # The licence and origin of imported weights.
    stored_weights: dict[str, Any] | None = None  # What the network starts from; None for random ones.
    hardware: Hardware = field(default_factory=Hardware)
    training: bool = False  # Whether its weights are to change.
    name: str = "the model"
    checksum: str = ""  # Of the folder that it was loaded from.
    files: Sequence[Path] = ()  # Those that it was read from.

    @functools.cached_property
    def network(self) -> "Network":
        placement = backend.start(self.hardware, may_reduce_precision=not (self.config.faithful or self.training))
        from udpipe_future.network.network import Network

        network = Network(self.config.network, self.sizes, placement, self.stored_weights, self.training)
        self.stored_weights = None
        return network

    @property
    def weights(self) -> dict[str, Any]:
        return self.stored_weights or self.network.get_weights()

    @property
    def featurizer(self) -> Featurizer:
        return Featurizer(
            vocabularies=self.vocabularies,
            word_vectors=self.word_vectors,
            contextual_parts=[(part.dim, part.heads) for part in self.config.contextual],
            max_form_len=self.config.network.max_form_len,
            contextual_float16=bool(self.config.network.contextual_float16),
        )

    @property
    def sizes(self) -> Sizes:
        vocabularies, heads = self.vocabularies, sum(part.heads for part in self.config.contextual)
        return Sizes(
            forms=len(vocabularies.forms),
            characters=len(vocabularies.characters),
            variants=len(vocabularies.variants),
            classes={name: len(classes) for name, classes in vocabularies.classes.items()},
            features=vocabularies.feature_ids(),
            word_vectors=self.word_vectors.dim if self.word_vectors else 0,
            contextual=sum(part.dim for part in self.config.contextual) - heads * COLUMNS_PER_HEAD,
            attention_heads=heads,
        )

    @property
    def columns(self) -> list[str]:
        """The attributes of `Word` that it predicts."""
        return [CLASSES.get(output, "head") for output in self.config.network.outputs]
