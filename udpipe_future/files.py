"""Opening users' text files, and writing files so that they appear whole or not at all."""

import contextlib
import csv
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

from udpipe_future.errors import InputError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE_CHARACTERS = 1_000_000
TEXT_PIECE_CHARACTERS = 20_000


def display_name(path: PathLike) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else printable(str(path))


def printable(name: str) -> str:
    """A file's name or an argument as Unicode. Bytes that the locale cannot read reach us as surrogates."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def is_stream(path: PathLike) -> bool:
    """Whether it can be read only once, and may keep us waiting."""
    return str(path) == STANDARD_STREAM or (Path(path).exists() and not Path(path).is_file())


def names_folder(path: PathLike) -> bool:
    """One that is there, or is to be made."""
    return Path(path).is_dir() or str(path).endswith(("/", os.sep))


def without_compression(path: PathLike) -> Path:
    return Path(path).with_suffix("") if Path(path).suffix.lower() in COMPRESSION_SUFFIXES else Path(path)


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Stream the lines of a file, compressed or not, or of standard input."""
    for number, line in enumerate(_read(path, encoding, None, MAX_LINE_CHARACTERS), 1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"{display_name(path)}:{number}: the line is past the limit of {len(line):,} characters")
        yield line.removeprefix("\ufeff")  # Joining files with `cat` leaves byte order marks in the middle too.


def read_text(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """The same with line ends as they are, and with very long lines in several pieces."""
    pieces = _read(path, encoding, "", TEXT_PIECE_CHARACTERS)
    for first in pieces:
        yield first.removeprefix("\ufeff")
        yield from pieces


def read_tsv(path: Path) -> list[dict[str, str]]:
    """One of our own tables, after its comments."""
    return list(
        csv.DictReader((line for line in read_lines(path) if line.strip() and line[0] != "#"), dialect="excel-tab")
    )


def _read(path: PathLike, encoding: str, newline: str | None, limit: int) -> Iterator[str]:
    count = 0
    try:
        with _open(path, encoding, newline) as stream:
            while piece := stream.readline(limit):
                count += piece[-1] == "\n"
                yield piece
    except UnicodeDecodeError as error:
        count += 1 + error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{display_name(path)}:{count}: the file is not {encoding.upper()}. "
            "Name its encoding with --encoding, such as latin-1, cp1250 or utf-16."
        ) from None
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror or error}") from None
    except Exception as error:  # An unknown encoding, or any of the decompressors' own errors.
        raise InputError(f"{display_name(path)}: {error}") from None


def _open(path: PathLike, encoding: str, newline: str | None) -> TextIO:
    if str(path) == STANDARD_STREAM:
        return open(sys.stdin.fileno(), encoding=encoding, newline=newline, closefd=False)
    return xopen(Path(path), "rt", encoding=encoding, newline=newline, threads=0)


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Name the place when a write fails, as on a full disk. The system names it only when a file is opened."""
    try:
        yield
    except OSError as error:
        if error.filename or isinstance(error, ChildProcessError):
            raise
        raise OSError(error.errno, error.strerror or f"it could not be written ({error})", str(path)) from error


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, for a file or a new folder, that becomes `path` if the block succeeds."""
    target = Path(path).resolve()  # Write through a symbolic link, not over it.
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name stays at the end, because libraries pick a format by the suffix.
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        with writing(path):
            yield temporary
        temporary.replace(target)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


@contextlib.contextmanager
def text_output(path: PathLike | None) -> Iterator[TextIO]:
    """A UTF-8 stream to standard output (None or `-`), or to a file that is compressed by its suffix."""
    if path is None or str(path) == STANDARD_STREAM:
        yield sys.stdout
    elif is_stream(path):
        # A device or a named pipe must not be replaced, and a folder fails here, before any work.
        with Path(path).open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
    else:
        kind: Any = Path(path).suffix[1:].lower() if without_compression(path) != Path(path) else None
        with (
            replacing(path) as temporary,
            xopen(temporary, "wt", encoding="utf-8", newline="\n", threads=0, format=kind) as stream,
        ):
            yield stream


def write_text(path: PathLike, text: str) -> None:
    with text_output(path) as stream:
        stream.write(text)


def file_digest(path: PathLike) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def require_not_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Under any name, and as standard input too."""
    read = {_identity(path) for path in inputs if path} - {None}
    for output in outputs:
        if output and str(output) != STANDARD_STREAM and _identity(output) in read:
            raise InputError(f"The output {output} is also an input, and would replace it. Choose another.")


def _identity(path: PathLike) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.fstat(0) if str(path) == STANDARD_STREAM else Path(path).stat()
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None
