"""Reading users' text files, compressed or not, as a stream."""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from xopen import xopen

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import STANDARD_STREAM, PathLike, display_name

MAX_LINE_CHARACTERS = 1_000_000
TEXT_PIECE_CHARACTERS = 20_000


def read_lines(path: PathLike, encoding: str = "utf-8", errors: str = "strict") -> Iterator[str]:
    """Stream the lines of a file, compressed or not, or of standard input. `errors` is as in Python's `open`."""
    for number, line in enumerate(_read(path, encoding, errors, None, MAX_LINE_CHARACTERS), 1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"{display_name(path)}:{number}: the line is past the limit of {len(line):,} characters")
        yield line.removeprefix("\ufeff") if number == 1 else line


def read_text(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """The same with line ends as they are, and with very long lines in several pieces."""
    pieces = _read(path, encoding, "strict", "", TEXT_PIECE_CHARACTERS)
    for first in pieces:
        yield first.removeprefix("\ufeff")
        yield from pieces


def read_tsv(path: Path) -> list[dict[str, str]]:
    """One of our own tables, after its comments."""
    return list(
        csv.DictReader((line for line in read_lines(path) if line.strip() and line[0] != "#"), dialect="excel-tab")
    )


def _read(path: PathLike, encoding: str, errors: str, newline: str | None, limit: int) -> Iterator[str]:
    count = 0
    try:
        with _open(path, encoding, errors, newline) as stream:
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


def _open(path: PathLike, encoding: str, errors: str, newline: str | None) -> TextIO:
    if str(path) == STANDARD_STREAM:
        return open(sys.stdin.fileno(), encoding=encoding, errors=errors, newline=newline, closefd=False)
    return xopen(Path(path), "rt", encoding=encoding, errors=errors, newline=newline, threads=0)
