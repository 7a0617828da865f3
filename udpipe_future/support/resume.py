"""How a long job, such as training or embedding a file, can be resumed after its process is killed.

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
    """Create the folder and hold its lock. `result` names what the job writes, for the error message.

    If another job holds the lock, we raise an error, or with `wait` we wait for that job to end.
    """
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
    """Lock and yield the folder for the partial work on `result`.

    The folder is removed at the end, unless the job fails and leaves work that can be resumed.
    """
    # Only the owner may read the folder, because the result may be private.
    with locked(folder, result, wait=wait, mode=0o700), writing(result):
        try:
            yield folder
            discard_work(folder)
        finally:
            if not partial_work(folder):
                # Once the lock's file is gone, the next job may start to use the folder, and removing it then fails.
                with contextlib.suppress(OSError):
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
    """Compare the job with the one whose partial work is in the folder. If there is no work, store the description.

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
