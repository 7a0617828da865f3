"""Bringing a cache up to date, computing only the sentences that no earlier work holds."""

import contextlib
import logging
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.cache import Cache, sentence_hash, write_cache
from udpipe_future.features.contextual.embedder import Embedder, Forms, embed_rounded
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import replacing, writing
from udpipe_future.support.progress import Progress, silent
from udpipe_future.support.streams import chunks

log = logging.getLogger(__name__)

WORDS_PER_PART = 8000  # The most that a kill loses.


def update_cache(
    path: Path,
    embedder: Embedder,
    read: Callable[[], Iterable[Forms]],
    source: str,
    *,
    dtype: str = "float16",
    donors: Sequence[Path] = (),
    progress: Progress = silent,
) -> int:
    """Returns the number of sentences computed. `read` streams the file, and is called more than once."""
    hashes = [sentence_hash(forms) for forms in read()]
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    parts = path.with_name(f".{path.name}.parts")
    with FileLock(path.with_name(f".{path.name}.lock")), writing(path):
        earlier = _Earlier(embedder, dtype)
        computed = 0
        if earlier.add(path) != hashes:
            parts.mkdir(exist_ok=True)
            for donor in (*donors, *parts.glob("part-*.npz")):
                earlier.add(donor)
            missing = set(hashes) - earlier.places.keys()
            computed = len(missing)
            for chunk in chunks(_first_occurrences(read(), missing), len, WORDS_PER_PART):
                progress(f"embedding {source}", computed - len(missing) - len(chunk), computed)
                part = parts / f"part-{secrets.token_hex(8)}.npz"
                members = zip(map(sentence_hash, chunk), embed_rounded(embedder, chunk, dtype), strict=True)
                with replacing(part) as temporary:
                    write_cache(temporary, embedder.record, source, members)
                earlier.add(part)
            if missing:
                raise InputError(f"{source} changed while it was being embedded. Run the command again.")
            progress(f"embedding {source}", computed, computed)
            write_cache(parts / "whole.npz", embedder.record, source, earlier.members(hashes))
            (parts / "whole.npz").replace(path)
        shutil.rmtree(parts, ignore_errors=True)
    return computed


def _first_occurrences(sentences: Iterable[Forms], wanted: set[bytes]) -> Iterator[Forms]:
    """Takes each hash out of `wanted` as its sentence is yielded."""
    for forms in sentences:
        if (digest := sentence_hash(forms)) in wanted:
            wanted.remove(digest)
            yield forms


class _Earlier:
    """Where the sentences that this embedder has already computed can be found."""

    OPEN_FILES = 32

    def __init__(self, embedder: Embedder, dtype: str) -> None:
        self._identity, self._dtype = embedder.record.identity, dtype
        self.places: dict[bytes, tuple[Path, int]] = {}

    def add(self, path: Path) -> list[bytes] | None:
        """Returns the cache's hashes, or None if it is missing, damaged or of another kind."""
        with contextlib.suppress(InputError), Cache(path) as cache:
            if not cache.record or cache.record.identity != self._identity:
                return None
            # Reading every member finds damage, which "compute the cache again" must be able to mend.
            if all(cache[index].dtype == self._dtype for index in range(len(cache))):
                self.places.update((digest, (path, index)) for index, digest in enumerate(cache.hashes))
                return cache.hashes
        return None

    def members(self, hashes: Iterable[bytes]) -> Iterator[tuple[bytes, Floats]]:
        with contextlib.ExitStack() as stack:
            caches: dict[Path, Cache] = {}
            for digest in hashes:
                path, index = self.places[digest]
                if path not in caches:
                    if len(caches) == self.OPEN_FILES:
                        stack.close()
                        caches.clear()
                    caches[path] = stack.enter_context(Cache(path))
                yield digest, caches[path][index]
