"""Names of files, and writing files so that they appear whole or not at all."""

import contextlib
import hashlib
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from xopen import xopen

from udpipe_future.support.errors import InputError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"  # This name stands for standard input or standard output.
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def display_name(path: PathLike) -> str:
    """Return the name by which messages refer to an input."""
    return "standard input" if str(path) == STANDARD_STREAM else printable(str(path))


def printable(name: str) -> str:
    """Turn a file's name or an argument into valid Unicode.

    Python keeps the bytes that the locale cannot decode as lone surrogates, which cannot be written as UTF-8.
    """
    return name.encode(errors="surrogateescape").decode(errors="replace")


def is_stream(path: PathLike) -> bool:
    """Tell whether the path is a pipe or a device, which can be read only once and may keep us waiting."""
    return str(path) == STANDARD_STREAM or (Path(path).exists() and not Path(path).is_file())


def names_folder(path: PathLike) -> bool:
    """Tell whether the user means a folder: one that exists, or a name that ends in a slash."""
    return Path(path).is_dir() or str(path).endswith(("/", os.sep))


def without_compression(path: PathLike) -> Path:
    """Return the path without a suffix such as `.gz`."""
    return Path(path).with_suffix("") if Path(path).suffix.lower() in COMPRESSION_SUFFIXES else Path(path)


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Add the path to an `OSError` from the block, as on a full disk. Python names a file only if opening it fails."""
    try:
        yield
    except OSError as error:
        if error.filename or isinstance(error, ChildProcessError):
            raise
        raise OSError(error.errno, error.strerror or f"it could not be written ({error})", str(path)) from error


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, for a file or a new folder, that becomes `path` if the block succeeds."""
    target = Path(path).resolve()  # We write through a symbolic link, and not over it.
    target.parent.mkdir(parents=True, exist_ok=True)
    # The temporary name ends in the target's name, because libraries pick a format by the suffix.
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        with writing(path):
            if target.is_file():
                temporary.touch(mode=0o600)  # The old file may be private, so only the owner may read the new one.
            yield temporary
        move_into_place(temporary, target)
    finally:
        remove(temporary)


def move_into_place(finished: Path, target: Path) -> None:
    """Rename a finished file to its target, in one step. A file that it replaces passes on its permissions."""
    with contextlib.suppress(FileNotFoundError, PermissionError):  # Some file systems have no permissions to set.
        shutil.copymode(target, finished)
    finished.replace(target)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextlib.contextmanager
def text_output(path: PathLike | None) -> Iterator[TextIO]:
    """Open a UTF-8 stream to standard output (None or `-`), or to a file, which is compressed if its suffix says so."""
    if path is None or str(path) == STANDARD_STREAM:
        yield sys.stdout
    elif is_stream(path):
        # A device or a named pipe must not be replaced, so we open it directly. A folder raises an error here.
        with Path(path).open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
    else:
        compression: Any = Path(path).suffix[1:].lower() if without_compression(path) != Path(path) else None
        with (
            replacing(path) as temporary,
            xopen(temporary, "wt", encoding="utf-8", newline="\n", threads=0, format=compression) as stream,
        ):
            yield stream


def write_text(path: PathLike, text: str) -> None:
    """Write a whole text file, as `text_output` does."""
    with text_output(path) as stream:
        stream.write(text)


def file_digest(path: PathLike) -> str:
    """Return the SHA-256 hash of a file's content."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def require_not_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is the same file as an input, also through a link or a shell's redirection.

    The name `-` stands for standard output among the outputs, and for standard input among the inputs.
    """
    read = {_identity(path, descriptor=0): path for path in inputs if path}
    for output in filter(None, outputs):
        if (identity := _identity(output, descriptor=1)) and identity in read:
            name = read[identity] if str(output) == STANDARD_STREAM else output
            raise InputError(f"The output {name} is also an input, and would be damaged. Choose another.")


def require_distinct_outputs(pairs: Iterable[tuple[PathLike, Path]]) -> None:
    """Refuse two inputs that would be written to the same output. Each pair is an input and its output."""
    writers: dict[str, PathLike] = {}
    for source, output in pairs:
        key = str(output).casefold()  # Some file systems ignore case.
        if key in writers:
            raise InputError(f"{writers[key]} and {source} would both be written to {output}")
        writers[key] = source


def _identity(path: PathLike, descriptor: int) -> tuple[int, int] | None:
    """Return the device and inode, which identify a plain file under any name, or None for anything else.

    The name `-` stands for the file behind `descriptor`: 0 for standard input, or 1 for standard output.
    """
    with contextlib.suppress(OSError):
        status = os.fstat(descriptor) if str(path) == STANDARD_STREAM else Path(path).stat()
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None
