"""The user's cache folder, where training keeps the caches that it computes, up to a limit on their total size.

A *cache* holds the contextual vectors that one embedder, such as BERT's, gives for one CoNLL-U file (`cache.py`). Its
name is `EMBEDDER-CONTENT-FILE.npz`: a hash of the embedder, a hash of all the sentences, and the name of their file.

Several jobs may share the folder. While a job uses a cache, it holds the lock of a *marker*, which is a subfolder named
`.CONTENT.RANDOM.in-use`. `prune` deletes no cache whose content has a locked marker.
"""

import contextlib
import glob
import hashlib
import logging
import os
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs

from udpipe_future.features.contextual.cache import sentence_hash
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, load_embedder
from udpipe_future.features.contextual.update import update_cache
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import remove
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.support.resume import is_locked, locked

log = logging.getLogger(__name__)

DEFAULT_CAP_GB = 50
_HASH_PATTERN = "[0-9a-f]" * 16
_CACHE_PATTERN = f"{_HASH_PATTERN}-{_HASH_PATTERN}-*.npz"  # Other files in the folder are not ours to delete.

File = tuple[str, list[list[str]]]  # A file's name, and the forms of each of its sentences.


def user_folder(part: str) -> Path:
    """Return a subfolder of the user's cache folder, which is created if need be."""
    folder = Path(os.environ.get("UDPIPE_FUTURE_CACHE") or platformdirs.user_cache_dir("udpipe-future")) / part
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cap_in_bytes() -> int:
    """Return the limit on the total size of the caches."""
    text = os.environ.get("UDPIPE_FUTURE_CACHE_GB", DEFAULT_CAP_GB)
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"UDPIPE_FUTURE_CACHE_GB must be a number, not {text!r}") from None


def cached_files() -> list[Path]:
    """List the caches, from the least recently used to the most."""
    return sorted(user_folder("vectors").glob(_CACHE_PATTERN), key=lambda path: path.stat().st_mtime)


@contextlib.contextmanager
def provide_caches(
    request: EmbedderRequest, files: Sequence[File], hardware: Hardware, progress: Progress = silent
) -> Iterator[tuple[EmbedderRecord, list[Path]]]:
    """Yield the embedder's record and a cache for each file. No job deletes those caches until the block ends.

    Missing vectors are computed in a child process, so that the encoder's memory is free again afterwards. A record
    describes an embedder, and names its encoder's files. The record inside a cache may name another copy of them, so
    the caller should use the yielded one.
    """
    folder = user_folder("vectors")
    contents = [hashlib.sha256(b"".join(map(sentence_hash, sentences))).hexdigest()[:16] for _, sentences in files]
    with contextlib.ExitStack() as stack:
        with locked(folder, folder, wait=True):  # This lock keeps `prune` from running while the markers are made.
            for content in contents:
                stack.enter_context(locked(folder / f".{content}.{secrets.token_hex(4)}.in-use", folder))
        provided = call_in_child(_compute, request, files, contents, hardware, progress=progress)
        prune(cap_in_bytes())
        yield provided


def prune(cap: int) -> list[Path]:
    """Delete the least recently used caches until the rest fit into `cap` bytes, and return those that were deleted."""
    folder = user_folder("vectors")
    removed = []
    with locked(folder, folder, wait=True):
        in_use = set()
        for marker in folder.glob(".*.in-use"):
            if is_locked(marker):
                in_use.add(marker.name.split(".")[1])
            else:
                remove(marker)
        sizes = {path: path.stat().st_size for path in cached_files()}
        for parts in folder.glob(f".{_CACHE_PATTERN}.parts"):  # These hold the work of interrupted jobs.
            if _content_of(parts) not in in_use:
                sizes[parts] = sum(part.stat().st_size for part in parts.iterdir())
        total = sum(sizes.values())
        for path, size in sizes.items():
            if total > cap and _content_of(path) not in in_use:
                remove(path)
                total -= size
                removed.append(path)
    return removed


def _content_of(path: Path) -> str:
    """Return the part CONTENT of a cache's name."""
    return path.name.split("-")[1]


def _compute(
    request: EmbedderRequest, files: Sequence[File], contents: Sequence[str], hardware: Hardware, progress: Progress
) -> tuple[EmbedderRecord, list[Path]]:
    """Find or make the cache of each file. `contents` has the hash of each file's sentences."""
    embedder = load_embedder(request, hardware)
    folder = user_folder("vectors")
    identity = embedder.record.identity
    paths = []
    for (source, sentences), content in zip(files, contents, strict=True):
        name = Path(source).name[-80:]  # File systems limit the length of a name.
        path = next(folder.glob(f"{identity}-{content}-*.npz"), folder / f"{identity}-{content}-{name}.npz")
        # The cache of an earlier state of the same file holds most of its sentences.
        related = list(folder.glob(f"{identity}-*-{glob.escape(name)}.npz"))
        computed = update_cache(path, embedder, sentences.copy, source, related=related, progress=progress)
        log.info("%s: %s", source, f"embedded {computed:,} new sentences" if computed else "its vectors are cached")
        path.touch()  # `prune` takes the time of modification as the time of the last use.
        paths.append(path)
    return embedder.record, paths
