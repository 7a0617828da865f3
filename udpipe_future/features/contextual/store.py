"""The user's cache folder, which `train --contextual` fills, up to a size cap."""

import contextlib
import glob
import hashlib
import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from udpipe_future.features.contextual.cache import sentence_hash
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, load_embedder
from udpipe_future.features.contextual.update import update_cache
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.locks import is_locked
from udpipe_future.support.progress import Progress, silent

log = logging.getLogger(__name__)

DEFAULT_CAP_GB = 50

File = tuple[str, list[list[str]]]  # Its name and its sentences.


def user_folder(part: str) -> Path:
    folder = Path(os.environ.get("UDPIPE_FUTURE_CACHE") or platformdirs.user_cache_dir("udpipe-future")) / part
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cap_in_bytes() -> int:
    text = os.environ.get("UDPIPE_FUTURE_CACHE_GB", DEFAULT_CAP_GB)
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise InputError(f"UDPIPE_FUTURE_CACHE_GB must be a number, not {text!r}") from None


def cached_files() -> list[Path]:
    """Least recently used first."""
    return sorted(user_folder("vectors").glob("[!.]*.npz"), key=lambda path: path.stat().st_mtime)


@contextlib.contextmanager
def provide_caches(
    request: EmbedderRequest, files: Sequence[File], hardware: Hardware, progress: Progress = silent
) -> Iterator[tuple[EmbedderRecord, list[Path]]]:
    """The embedder's record, and a cache for each file, which is spared while in use.

    What is missing is computed in a child process. A cache may have come from another copy of the same
    embedder, so only this record says where the embedder is now.
    """
    contents = [hashlib.sha256(b"".join(map(sentence_hash, sentences))).hexdigest()[:16] for _, sentences in files]
    with contextlib.ExitStack() as stack:
        with _folder_lock():
            for content in contents:
                stack.enter_context(FileLock(user_folder("vectors") / f".{content}.{secrets.token_hex(4)}.in-use"))
        provided = call_in_child(_compute, request, files, contents, hardware, progress=progress)
        prune(cap_in_bytes())
        yield provided


def prune(cap: int) -> list[Path]:
    """Delete the least recently used caches until the rest fit the cap. Those in use stay."""
    folder, removed = user_folder("vectors"), []
    with _folder_lock():
        in_use = {marker.name.split(".")[1] for marker in folder.glob(".*.in-use") if _is_held(marker)}
        sizes = {path: path.stat().st_size for path in cached_files()}
        sizes |= {path: sum(part.stat().st_size for part in path.iterdir()) for path in folder.glob(".*.parts")
                  if path.name.split("-")[1] not in in_use}  # fmt: skip
        total = sum(sizes.values())
        for path, size in sizes.items():
            if total > cap and path.name.split("-")[1] not in in_use:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                total -= size
                removed.append(path)
    return removed


def _compute(
    request: EmbedderRequest,
    files: Sequence[File],
    contents: Sequence[str],
    hardware: Hardware,
    progress: Progress,
) -> tuple[EmbedderRecord, list[Path]]:
    embedder = load_embedder(request, hardware)
    folder, identity, paths = user_folder("vectors"), embedder.record.identity, []
    for (source, sentences), content in zip(files, contents, strict=True):
        name = Path(source).name[-80:]
        path = next(folder.glob(f"{identity}-{content}-*.npz"), folder / f"{identity}-{content}-{name}.npz")
        # An earlier state of the same file holds most of its sentences.
        donors = list(folder.glob(f"{identity}-*-{glob.escape(name)}.npz"))
        computed = update_cache(path, embedder, sentences.copy, source, donors=donors, progress=progress)
        log.info("%s: %s", source, f"embedded {computed:,} new sentences" if computed else "its vectors are cached")
        path.touch()
        paths.append(path)
    return embedder.record, paths


def _folder_lock() -> FileLock:
    return FileLock(user_folder("vectors") / ".lock")


def _is_held(marker: Path) -> bool:
    """A marker whose process died is deleted."""
    if is_locked(marker):
        return True
    marker.unlink(missing_ok=True)
    return False
