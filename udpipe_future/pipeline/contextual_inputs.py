"""A pipeline's supply of contextual vectors: the models' own embedders, or a source that the caller gives."""

import contextlib
import dataclasses
import threading
import weakref
from collections.abc import Sequence

import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.loading import EmbedderLoader
from udpipe_future.features.contextual.matching import require_familiar, require_fit, require_same_vectors
from udpipe_future.features.contextual.sources import FromEmbedders, VectorSource
from udpipe_future.features.contextual.statistics import MIN_WORDS
from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.sentence import Sentence

SENTENCES_COMPARED = 100  # So many are compared with the statistics of the training data.


class ContextualInputs:
    """It gets the vectors for each model of a pipeline, and checks that the model was trained on such vectors."""

    def __init__(self, models: Sequence[Model], loader: EmbedderLoader) -> None:
        self._models = models
        self._loader = loader
        self._embedders: list[VectorSource] = []  # They are loaded at first use, since caches may make them needless.
        self._lock = threading.Lock()
        self._found_familiar: weakref.WeakSet[VectorSource] = weakref.WeakSet()

    def vectors(self, sentences: Sequence[Sentence], first: int, source: VectorSource | None) -> list[list[Floats]]:
        """Return, for each model, the rows of each sentence. The arguments are those of `VectorSource.vectors`."""
        if source:
            self._require_usable(source, sentences, first)
        sources = [source] * len(self._models) if source else self._own_embedders(download=True)
        rows = {each: each.vectors(sentences, first) for each in dict.fromkeys(sources)}
        unchecked = [each for each in rows if rows[each] and each not in self._found_familiar]
        for model, each in zip(self._models, sources, strict=True):
            if each in unchecked and model.vector_statistics:
                sample = np.concatenate(rows[each][:SENTENCES_COMPARED])
                require_familiar(model.vector_statistics, model.config.contextual, each, sample, model.name)
                if len(sample) >= MIN_WORDS:
                    self._found_familiar.add(each)
        return [rows[each] for each in sources]

    def _require_usable(self, source: VectorSource, sentences: Sequence[Sentence], first: int) -> None:
        """Check a given source by its records. If it has none, compare it with the embedders, if those are at hand."""
        for model in self._models:
            require_fit(model.config.contextual, source, model.name)
        if first == 0 and not all(record.kind for record in source.records):
            embedders = []
            with contextlib.suppress(InputError):
                embedders = self._own_embedders(download=False)
            if embedders:
                require_same_vectors(embedders[0], source, sentences)

    def _own_embedders(self, download: bool) -> list[VectorSource]:
        """Return a source for each model. Models with the same embedders share one, which then computes only once."""
        with self._lock:
            if not self._embedders:
                loaded = []
                for model in self._models:
                    config = model.config
                    prefers_int8 = config.default_precision == "int8"
                    loader = dataclasses.replace(self._loader, download=download, prefers_int8=prefers_int8)
                    loaded.append(tuple(loader.load(config.contextual, config.faithful, model.name)))
                sources = {embedders: FromEmbedders(embedders) for embedders in loaded}
                self._embedders = [sources[embedders] for embedders in loaded]
            return self._embedders
