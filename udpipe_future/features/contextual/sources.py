"""Where the contextual vectors of a run of sentences come from: caches on the disk, or embedders that compute them.

Training and prediction read both through `VectorSource`. An *embedder* runs a frozen encoder, such as BERT, and a
*cache* keeps one embedder's vectors for one file. A word's *joined row* has the vectors of all embedders side by side.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Protocol

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.contextual.embedder import Embedder, EmbedderRecord, embed_rounded, forms_for
from udpipe_future.features.contextual.rows import joined
from udpipe_future.support.files import PathLike
from udpipe_future.treebank.sentence import Sentence


class VectorSource(Protocol):
    """A source gives the vectors of one input, such as a file, a few sentences at a time."""

    name: str  # Messages call it by this name.
    records: tuple[EmbedderRecord, ...]  # Its embedders, in the order of their columns.

    def vectors(self, sentences: Sequence[Sentence], first: int) -> list[Floats]:
        """Return joined rows [words, columns] for each sentence. `first` counts the input's sentences before these."""
        ...

    def require_length(self, count: int, source: str) -> None:
        """Raise an error if vectors are left over after the input named `source` has ended at `count` sentences."""
        return


class FromCaches(VectorSource):
    """The caches of one file, with a cache for each embedder."""

    def __init__(self, caches: Sequence[Cache]) -> None:
        self.caches = caches
        self.name = "the cache " + ", ".join(str(cache.path) for cache in caches)
        self.records = tuple(cache.record for cache in caches)

    def vectors(self, sentences: Sequence[Sentence], first: int) -> list[Floats]:
        """Read the sentences' vectors, and refuse those that were made for other sentences."""
        return [
            joined([cache.vectors_of(sentence, index) for cache in self.caches])
            for index, sentence in enumerate(sentences, first)
        ]

    def require_length(self, count: int, source: str) -> None:
        """Refuse caches that have more sentences than the input."""
        for cache in self.caches:
            cache.require_length(count, source)


class FromEmbedders(VectorSource):
    """Embedders that compute the vectors of any sentence when they are asked for."""

    def __init__(self, embedders: Sequence[Embedder]) -> None:
        self.embedders = embedders
        self.name = "`contextual=`"
        self.records = tuple(embedder.record for embedder in embedders)

    def vectors(self, sentences: Sequence[Sentence], first: int = 0) -> list[Floats]:
        """Compute the sentences' vectors. Their place in the input does not matter."""
        by_embedder = [
            embed_rounded(embedder, [forms_for(sentence, embedder.record.options) for sentence in sentences])
            for embedder in self.embedders
        ]
        return [joined(parts) for parts in zip(*by_embedder, strict=True)]


@contextlib.contextmanager
def open_caches(paths: Sequence[PathLike]) -> Iterator[FromCaches | None]:
    """Open the caches of one file. Without any paths, there is no source."""
    with contextlib.ExitStack() as stack:
        yield FromCaches([stack.enter_context(Cache(path)) for path in paths]) if paths else None
