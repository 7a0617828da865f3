"""Opening users' text files, and writing files so that they appear whole or not at all."""

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from xopen import xopen

from udpipe_future.errors import InputError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"


def display_name(path: PathLike) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def read_lines(path: PathLike, encoding: str = "utf-8", *, newline: str | None = None) -> Iterator[str]:
    """Stream the lines of a file, compressed or not, or of standard input. `newline` is that of `open`."""
    count = 0
    try:
        with _open(path, encoding, newline) as stream:
            for line in stream:
                count += 1
                # Joining files with `cat` leaves byte order marks in the middle too.
                yield line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        count += 1 + error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{display_name(path)}:{count}: the file is not {encoding.upper()}. "
            "Name its encoding with --encoding, such as latin-1, cp1250 or utf-16."
        ) from None
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror or error}") from None
    except (EOFError, LookupError, UnicodeError) as error:
        raise InputError(f"{display_name(path)}: {error}") from None


def _open(path: PathLike, encoding: str, newline: str | None) -> TextIO:
    if str(path) == STANDARD_STREAM:
        return open(sys.stdin.fileno(), encoding=encoding, newline=newline, closefd=False)
    return xopen(Path(path), "rt", encoding=encoding, newline=newline, threads=0)


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, for a file or a new folder, that becomes `path` if the block succeeds."""
    target = Path(path).resolve()  # Write through a symbolic link, not over it.
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name stays at the end, because libraries pick a format by the suffix.
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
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
    elif Path(path).exists() and not Path(path).is_file():
        # A device or a named pipe must not be replaced, and a folder fails here, before any work.
        with Path(path).open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
    else:
        with (
            replacing(path) as temporary,
            xopen(temporary, "wt", encoding="utf-8", newline="\n", threads=0) as stream,
        ):
            yield stream


def write_text(path: PathLike, text: str) -> None:
    with text_output(path) as stream:
        stream.write(text)
