"""A model's contextual input: read from caches, or computed by its embedders."""

import contextlib
import dataclasses
import threading
import weakref
from collections.abc import MutableMapping, Sequence
from typing import ClassVar

import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.attention import split_attention
from udpipe_future.features.contextual.cache import Cache, joined
from udpipe_future.features.contextual.embedder import (
    Embedder,
    EmbedderRequest,
    Forms,
    embed_rounded,
    forms_for,
    load_embedder,
)
from udpipe_future.pipeline.annotation import Vectors
from udpipe_future.pipeline.model import ContextualInput, Model
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.sentence import Sentence

SENTENCES_RECOMPUTED = 3
MIN_MEAN_COSINE = 0.98  # Between two computations of the same vectors, whatever their precision.


def describe_caches(caches: Sequence[Cache]) -> tuple[ContextualInput, ...]:
    return tuple(ContextualInput(cache.dim, cache.record) for cache in caches)


def require_fitting_caches(expected: Sequence[ContextualInput], caches: Sequence[Cache], owner: str) -> None:
    found = describe_caches(caches)
    fits = sum(part.dim for part in expected) == sum(part.dim for part in found)
    # One cache without a record may hold the vectors of several embedders.
    if len(expected) == len(found) or all(part.embedder for part in (*expected, *found)):
        fits = len(expected) == len(found) and all(map(_agree, expected, found))
    if not fits:
        names = ", ".join(str(cache.path) for cache in caches)
        remedy = "".join(
            f"\n`udpipe-future embed {part.embedder.argument}` makes a right one." for part in expected if part.embedder
        )
        raise InputError(f"The cache {names} holds {_listed(found)}, but {owner} has {_listed(expected)}.{remedy}")


def require_same_vectors(embedders: Sequence[Embedder], caches: Sequence[Cache], sentences: Sequence[Sentence]) -> None:
    """Recompute a file's first sentences, since a cache without a record could be of any encoder."""
    if all(cache.record for cache in caches):
        return
    first = sentences[:SENTENCES_RECOMPUTED]
    computed = joined([np.concatenate(embedder.embed(_forms(first, embedder))) for embedder in embedders])
    cached = joined([np.concatenate([cache[index] for index in range(len(first))]) for cache in caches])
    parts = [(embedder.record.dim, embedder.record.attention_heads) for embedder in embedders]
    if _mean_cosine(split_attention(computed, parts)[0], split_attention(cached, parts)[0]) < MIN_MEAN_COSINE:
        expected = " + ".join(str(embedder.record) for embedder in embedders)
        raise InputError(
            f"The cache {', '.join(str(cache.path) for cache in caches)} was made for another file or embedder: "
            f"it differs from what {expected} gives for {sentences[0].source}."
        )


def requests_for(model: Model, named: Sequence[str], download: bool = True) -> list[EmbedderRequest]:
    """One for each contextual input. The user's n-th EMBEDDER of a kind is a copy of the model's n-th one."""
    unused, requests = [EmbedderRequest.parse(text, faithful=True) for text in named], []
    for part in model.config.contextual:
        if record := part.embedder:
            request = EmbedderRequest(
                kind=record.kind, name=record.name, options=record.options, revision=record.revision,
                faithful=model.config.faithful, download=download, trusted=False,
            )  # fmt: skip
            if copy := next((other for other in unused if other.kind == record.kind), None):
                unused.remove(copy)
                request = dataclasses.replace(request, options={**record.options, **copy.options})
                if copy.name:
                    request = dataclasses.replace(request, name=copy.name, revision=None, trusted=True)
            requests.append(request)
        elif unused:
            requests.append(unused.pop(0))
        else:
            raise InputError(
                f"{model.name} reads {part.dim}-wide vectors of an embedder that it does not know. "
                "Give a cache of them with --cache, or name the embedder with --contextual."
            )
    if unused:
        raise InputError(
            f"--contextual {unused[0].kind} is not among the inputs of {model.name}: {_listed(model.config.contextual)}"
        )
    return requests


class _Shared:
    """The process's one copy of an embedder, which lasts while a model uses it, and serves one thread at a time."""

    _copies: ClassVar[MutableMapping[object, "_Shared"]] = weakref.WeakValueDictionary()

    def __init__(self, embedder: Embedder) -> None:
        self.record, self._embedder, self._lock = embedder.record, embedder, threading.Lock()

    @classmethod
    def load(cls, request: EmbedderRequest, hardware: Hardware) -> Embedder:
        embedder = load_embedder(request, hardware)
        return cls._copies.setdefault((embedder.record.identity, request.faithful, hardware), cls(embedder))

    def embed(self, sentences: Sequence[Forms]) -> list[Floats]:
        with self._lock:
            return self._embedder.embed(sentences)


class Embedders:
    """The embedders of some models, loaded at first use."""

    def __init__(self, models: Sequence[Model], named: Sequence[str], hardware: Hardware) -> None:
        self._models, self.named, self._hardware = models, named, hardware
        self._loaded: list[list[Embedder]] | None = None
        self._lock = threading.Lock()

    def vectors(self, sentences: Sequence[Sentence]) -> list[Vectors]:
        """For each model."""
        with self._lock:
            loaded = self.load()
        distinct = {id(embedder): embedder for own in loaded for embedder in own}
        computed = {key: embed_rounded(each, _forms(sentences, each)) for key, each in distinct.items()}
        return [
            list(map(joined, zip(*(computed[id(embedder)] for embedder in own), strict=True))) if own else None
            for own in loaded
        ]

    def load(self, download: bool = True) -> list[list[Embedder]]:
        if self._loaded is None:
            self._loaded = [self._load_for(model, download) for model in self._models]
        return self._loaded

    def spot_check(self, caches: Sequence[Cache], sentences: Sequence[Sentence]) -> None:
        """If the first model's embedders are at hand. Otherwise a cache without a record has only its shapes."""
        with self._lock:
            with contextlib.suppress(InputError):
                self.load(download=False)
            if self._loaded:
                require_same_vectors(self._loaded[0], caches, sentences)

    def _load_for(self, model: Model, download: bool) -> list[Embedder]:
        embedders = []
        named = self.named if model.config.contextual else ()
        for part, request in zip(model.config.contextual, requests_for(model, named, download), strict=True):
            embedder = _Shared.load(request, self._hardware)
            found = ContextualInput(embedder.record.dim, embedder.record)
            if not _agree(part, found):
                raise InputError(f"{model.name} was trained with {_listed([part])}, not with {_listed([found])}.")
            embedders.append(embedder)
        return embedders


def _forms(sentences: Sequence[Sentence], embedder: Embedder) -> list[Forms]:
    return [forms_for(sentence, embedder.record.options) for sentence in sentences]


def _agree(first: ContextualInput, second: ContextualInput) -> bool:
    if not (first.embedder and second.embedder):
        return first.dim == second.dim
    if first.embedder.weights and second.embedder.weights:
        return first.embedder.identity == second.embedder.identity
    # An imported model knows its encoder by name only.
    return (first.dim, first.embedder.kind, first.embedder.options) == (
        second.dim, second.embedder.kind, second.embedder.options,
    )  # fmt: skip


def _listed(inputs: Sequence[ContextualInput]) -> str:
    return " + ".join(str(part.embedder or f"{part.dim}-wide vectors") for part in inputs) or "no contextual input"


def _mean_cosine(first: Floats, second: Floats) -> float:
    first, second = first.astype(np.float32), second.astype(np.float32)
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return float(np.mean(np.divide((first * second).sum(axis=1), norms, out=np.ones_like(norms), where=norms > 0)))
