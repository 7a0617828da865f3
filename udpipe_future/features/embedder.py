"""Frozen contextual encoders, as the core sees them. The entry points `udpipe_future.embedders` supply them."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Protocol

import numpy as np

from udpipe_future.errors import InputError
from udpipe_future.features.arrays import Floats
from udpipe_future.features.attention import COLUMNS_PER_HEAD
from udpipe_future.hardware import Hardware
from udpipe_future.treebank.sentence import EMPTY, Sentence, nfc

Forms = Sequence[str]  # One sentence, in NFC. An empty form shares the one before it.


def forms_for(sentence: Sentence, options: Mapping[str, str]) -> list[str]:
    """What an embedder with these options reads. Some treebanks spell only a multiword token, and not its words."""
    forms = sentence.forms
    if options.get("blanks") == "token" and EMPTY in forms:
        for token, words in sentence.tokens():
            if all(word.form == EMPTY for word in words):
                for number, word in enumerate(words):
                    forms[word.id - 1] = "" if number else nfc(token)
    return forms


@dataclass(frozen=True, kw_only=True)
class EmbedderRequest:
    """What a user or a model asks for. The embedder fills in what is left open."""

    kind: str
    name: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    revision: str | None = None
    language: str | None = None
    faithful: bool = False  # Compute exactly what the original does, where we would do better by default.
    download: bool = True
    trusted: bool = True  # False if a model folder named it. Local files that can run code are then refused.

    @classmethod
    def parse(cls, text: str, language: str | None = None, faithful: bool = False) -> "EmbedderRequest":
        """From `KIND[:NAME][@OPTION=VALUE]...`."""
        head, *options = re.split(r"@(?=\w+=)", text)
        kind, _, name = head.partition(":")
        pairs = dict(option.split("=", 1) for option in options)
        return cls(kind=kind, name=name, options=pairs, language=language, faithful=faithful)

    def with_defaults(self, **defaults: str) -> dict[str, str]:
        if unknown := sorted(self.options.keys() - defaults.keys()):
            raise InputError(f"{self.kind} has no option {unknown[0]!r}; it has: {', '.join(defaults) or 'none'}")
        return {**defaults, **self.options}


@dataclass(frozen=True, kw_only=True)
class EmbedderRecord:
    """Which vectors these are. Caches and models keep it. Device and precision are no part of it."""

    kind: str
    name: str
    options: Mapping[str, str]
    weights: str  # A hash of the encoder's files, so a local copy of a published model equals it.
    dim: int  # Of a whole row.
    heads: int = 0  # Those whose attention ends the row; see `features.attention`.
    revision: str | None = None

    def __post_init__(self) -> None:
        texts = (self.kind, self.name, self.weights, self.revision or "", *self.options.values())
        if not (all(isinstance(text, str) for text in texts) and isinstance(self.dim + self.heads, int)):
            raise ValueError("its embedder's record has a value of the wrong type")
        if not 0 <= self.heads * COLUMNS_PER_HEAD <= self.dim:
            raise ValueError("its embedder's record has more attention heads than its rows can hold")

    @property
    def identity(self) -> str:
        described = json.dumps([self.kind, self.weights, self.options], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    @property
    def argument(self) -> str:
        """As it is written on the command line."""
        return f"{self.kind}:{self.name}" + "".join(f"@{key}={value}" for key, value in self.options.items())

    def __str__(self) -> str:
        return self.argument + (f" (weights {self.weights[:8]})" if self.weights else "")


class Embedder(Protocol):
    """Built as `Embedder(request, hardware)`. It should put off loading weights until `embed` needs them."""

    record: EmbedderRecord

    def embed(self, sentences: Sequence[Forms]) -> list[Floats]:
        """One [words, dim] array per sentence, which does not depend on the other sentences."""
        ...


def load_embedder(request: EmbedderRequest, hardware: Hardware) -> Embedder:
    points = entry_points(group="udpipe_future.embedders")
    if request.kind not in points.names:
        raise InputError(f"There is no embedder {request.kind!r}; there are: {', '.join(sorted(points.names))}")
    embedder: Embedder = points[request.kind].load()(request, hardware)
    return embedder


def embed_rounded(embedder: Embedder, sentences: Sequence[Forms], dtype: str = "float16") -> list[Floats]:
    """Vectors as a cache holds them, so that annotation is the same with and without one."""
    limit = np.finfo(dtype).max
    return [np.clip(vectors, -limit, limit).astype(dtype) for vectors in embedder.embed(sentences)]
