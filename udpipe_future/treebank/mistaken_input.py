"""Refusing input that was given as text but is something else, such as CoNLL-U.

A tokenizer accepts any characters, so without this check the mistake would silently give nonsense.
"""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from udpipe_future.support.errors import InputError

# A piece is a line or a part of a long line. Some callers also pass None, which says that a pipe has paused.
Piece = TypeVar("Piece", str, str | None)

# The checking ends at the first line of this many characters that is not a comment. Shorter lines prove too little.
_SHORTEST_TELLING_LINE = 10
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\ufeff]")
# This matches a word's line in CoNLL-U: an ID, five columns, HEAD, DEPREL, DEPS, and the tab before MISC. Checking
# HEAD and DEPS keeps prose and tables of numbers from matching.
_CONLLU_ROW = re.compile(r"[0-9][-.0-9]*\t([^\t]*\t){5}([0-9]*|_)\t[^\t]*\t(_?|[0-9.]+:[a-z][^\t]*)\t")


class FormatError(InputError):
    """The input is not in the format that it was read in. A caller that has an option for the format may name it."""


def checked_as_text(pieces: Iterable[Piece], source: str) -> Iterator[Piece]:
    """Yield the lines, but refuse an input that starts as CoNLL-U, or as UTF-16 that was read as single bytes.

    Only the start decides, so a long text that quotes CoNLL-U somewhere is still a text.
    """
    pieces = iter(pieces)
    for piece in pieces:
        visible = _VISIBLE.search(piece or "")
        line = visible.string[visible.start() :] if visible else ""
        if _is_utf16(line):
            raise InputError(
                f"{source}: the text seems to be UTF-16 without a byte order mark. "
                'Save it as UTF-8, or read the file with `encoding="utf-16-le"` or `encoding="utf-16-be"`.'
            )
        # Copying from a web page or a terminal turns tabs into spaces.
        if _CONLLU_ROW.match(line if "\t" in line else "\t".join(line.split())):
            raise FormatError(f"{source}: this is CoNLL-U, but it was given as text. Read it as CoNLL-U")
        yield piece
        if len(line) >= _SHORTEST_TELLING_LINE and not line.startswith("#"):
            break
    yield from pieces


def _is_utf16(line: str) -> bool:
    """Tell whether every other character is a control, as the high bytes of most alphabets are in UTF-16."""
    low_bytes = line[::2]
    high_bytes = line[1::2]
    # Fewer than four visible characters could alternate with controls by chance.
    if len(_VISIBLE.findall(low_bytes)) < 4 or _VISIBLE.search(high_bytes):
        return False
    # Text such as "a b c d" has white space in every other place too. We allow some of it, because the high byte of
    # typographic quotes is a space, and that of Devanagari is a tab.
    return not high_bytes.isspace() and high_bytes.count(" ") < len(high_bytes) / 2
