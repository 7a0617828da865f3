"""The one scheme by which a long job survives a kill.

A job keeps its partial work in a folder, and locks that folder while it runs. The lock dies with its process, so a
folder with work and without a lock is an interrupted job. The folder may also hold a description of the job, which
tells the next run whether the partial work is of use to it. When the job succeeds, the folder is removed.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import remove, write_text, writing

LOCK, DESCRIPTION = "lock", "job.json"

Description = Mapping[str, Any]  # Everything that decides a job's result, as JSON, under the names that messages use.


@contextlib.contextmanager
def locked(folder: Path, result: object, *, wait: bool = False, mode: int = 0o777) -> Iterator[None]:
    """Create the folder and hold its lock. If another job holds it, wait, or raise an error that names `result`."""
    lock = None
    while not lock:
        folder.mkdir(mode=mode, parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / LOCK).acquire(timeout=-1 if wait else 0)
        except Timeout:
            raise InputError(f"Another job is writing {result}") from None
        except FileNotFoundError:  # The job that we waited for has finished, and has removed the folder.
            continue
    with lock:
        yield


def is_locked(folder: Path) -> bool:
    """Tell whether a job is running in the folder."""
    if not (folder / LOCK).exists():
        return False
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True


@contextlib.contextmanager
def work_folder(folder: Path, result: Path, *, wait: bool = False) -> Iterator[Path]:
    """Yield the locked folder for the work on `result`. It stays only after a failure that leaves work to resume."""
    with locked(folder, result, wait=wait, mode=0o700), writing(result):  # The work is private, as the result may be.
        try:
            yield folder
            discard_work(folder)
        finally:
            if not partial_work(folder):
                with contextlib.suppress(OSError):  # Once the lock's file is gone, the next job may have moved in.
                    remove(folder / DESCRIPTION)
                    remove(folder / LOCK)
                    folder.rmdir()


def partial_work(folder: Path) -> list[Path]:
    """List what a job has written into its folder."""
    return [path for path in folder.glob("*") if path.name not in (LOCK, DESCRIPTION)]


def discard_work(folder: Path) -> None:
    """Delete the partial work, so that the job starts anew."""
    for path in partial_work(folder):
        remove(path)


def adopt_work(folder: Path, description: Description) -> dict[str, Any]:
    """Record the job's description, unless the folder holds the work of a different job.

    Returns:
        The earlier job's values that differ, by name. If there are none, the job may go on from the partial work.
    """
    path = folder / DESCRIPTION
    if not partial_work(folder):
        write_text(path, json.dumps(description))
        return {}
    return differences(json.loads(path.read_bytes()) if path.exists() else {}, description)


def differences(before: Description, now: Description) -> dict[str, Any]:
    """Return the earlier value of everything that differs between two descriptions."""
    return {name: before.get(name) for name in {**now, **before} if before.get(name) != now.get(name)}
