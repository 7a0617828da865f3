"""Bringing a cache up to date with its file, computing only the sentences that no earlier work holds.

A *cache* holds the contextual vectors of one CoNLL-U file, with a hash of each sentence (`cache.py`). An *embedder*
computes them with a frozen encoder, such as BERT. New vectors first go into small caches, the *parts*, in a hidden
folder beside the cache. An interrupted run leaves its parts there for the next run to reuse.
"""

import contextlib
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.cache import Cache, sentence_hash, write_cache
from udpipe_future.features.contextual.embedder import Embedder, Forms, embed_rounded
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import move_into_place, replacing
from udpipe_future.support.progress import Progress, silent
from udpipe_future.support.resume import work_folder
from udpipe_future.support.streams import chunks

WORDS_PER_PART = 8000  # New vectors are saved in parts of this size, so a kill loses at most one part.
MAX_OPEN_CACHES = 32  # A large file has thousands of parts, and the system limits the number of open files.


def update_cache(
    path: Path,
    embedder: Embedder,
    read: Callable[[], Iterable[Forms]],
    source: str,
    *,
    dtype: str = "float16",
    related: Sequence[Path] = (),
    progress: Progress = silent,
) -> int:
    """Make the cache at `path` hold the vectors of a file, and return the number of sentences that were computed.

    Args:
        path: The cache. If it exists, the sentences that it holds are reused.
        embedder: The embedder that computes the missing sentences.
        read: A function that streams the file's sentences. It is called to hash them, and again to embed them.
        source: The file's name.
        dtype: The type in which the vectors are stored.
        related: Further caches whose sentences may be reused.
        progress: The callback that is told how many sentences are done.
    """
    hashes = [sentence_hash(forms) for forms in read()]
    path = path.resolve()
    with work_folder(path.with_name(f".{path.name}.parts"), path, wait=True) as work:
        known = _KnownSentences(embedder.record.identity, dtype)
        if known.add(path) == hashes:
            return 0
        for other in (*related, *work.glob("part-*.npz")):
            known.add(other)
        missing = set(hashes) - known.places.keys()
        total = len(missing)
        done = 0
        for chunk in chunks(_take_missing(read(), missing), len, WORDS_PER_PART):
            progress(f"embedding {source}", done, total)
            members = zip(map(sentence_hash, chunk), embed_rounded(embedder, chunk, dtype), strict=True)
            part = work / f"part-{secrets.token_hex(8)}.npz"
            with replacing(part) as temporary:
                write_cache(temporary, embedder.record, source, members)
            known.add(part)
            done += len(chunk)
        if missing:  # `_take_missing` has removed every hash that the second reading found.
            raise InputError(f"{source} changed while it was being embedded. Run the command again.")
        progress(f"embedding {source}", total, total)
        write_cache(work / "whole.npz", embedder.record, source, known.members(hashes))
        move_into_place(work / "whole.npz", path)
    return total


def _take_missing(sentences: Iterable[Forms], missing: set[bytes]) -> Iterator[Forms]:
    """Yield each sentence whose hash is in `missing`, and remove that hash, so that a duplicate is computed once."""
    for forms in sentences:
        if (digest := sentence_hash(forms)) in missing:
            missing.remove(digest)
            yield forms


class _KnownSentences:
    """An index of the sentences that one embedder has already computed, across several caches."""

    def __init__(self, identity: str, dtype: str) -> None:
        self._identity = identity
        self._dtype = dtype
        self.places: dict[bytes, tuple[Path, int]] = {}  # By a sentence's hash: its cache, and its index there.

    def add(self, path: Path) -> list[bytes] | None:
        """Index a cache and return its hashes. Return None if it is missing, damaged, or holds other vectors."""
        with contextlib.suppress(InputError), Cache(path) as cache:
            # Every member is read, so that a damaged cache is computed again and not taken for up to date.
            if cache.record.identity == self._identity and all(vectors.dtype == self._dtype for vectors in cache):
                self.places.update((digest, (path, index)) for index, digest in enumerate(cache.hashes))
                return cache.hashes
        return None

    def members(self, hashes: Iterable[bytes]) -> Iterator[tuple[bytes, Floats]]:
        """Yield each hash with its vectors, for `write_cache`."""
        with contextlib.ExitStack() as stack:
            opened: dict[Path, Cache] = {}
            for digest in hashes:
                path, index = self.places[digest]
                if path not in opened:
                    if len(opened) == MAX_OPEN_CACHES:
                        stack.close()
                        opened.clear()
                    opened[path] = stack.enter_context(Cache(path))
                yield digest, opened[path][index]
