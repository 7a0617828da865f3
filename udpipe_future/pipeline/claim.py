"""Taking a model folder for writing."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from udpipe_future.pipeline.folder import CONFIG, STAGED, UNFINISHED, deliver
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import writing

LOCK = ".lock"


def is_interrupted(folder: Path) -> bool:
    """Whether it holds work in progress, and no model."""
    deliver(folder)
    return (folder / UNFINISHED).exists() and not (folder / CONFIG).exists()


def require_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a model is a folder")
    deliver(folder)
    harmless = {folder / LOCK, folder / UNFINISHED, folder / UNFINISHED / STAGED}
    if not overwrite and {*folder.glob("*"), *folder.glob(f"{UNFINISHED}/*")} - harmless:
        resume = "--resume continues its training, and " if (folder / UNFINISHED).exists() else ""
        raise InputError(f"{folder} already exists: {resume}--overwrite replaces it.")


@contextlib.contextmanager
def claim(folder: Path, *, overwrite: bool = False, resume: bool = False) -> Iterator[Path]:
    """Lock the folder, and yield the place for work in progress, which is removed when the work is done."""
    work = folder / UNFINISHED
    resume = resume and work.exists()
    require_free(folder, overwrite or resume)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another job is writing {folder}") from None
    try:
        with lock, writing(folder):
            if not resume:
                shutil.rmtree(work, ignore_errors=True)
            work.mkdir(exist_ok=True)
            yield work
            shutil.rmtree(work)
    except BaseException:
        with contextlib.suppress(OSError):  # A job that failed before it had anything to keep leaves nothing.
            work.rmdir()
            if is_new:
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()
        raise
