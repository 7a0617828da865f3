"""A text as the tokenizer's network sees it: the visible characters, and the kind of gap that follows each.

The network sees them in NFC and in plain typography, so texts that differ only in typesetting look the same. Invisible
characters, such as a soft hyphen, are left out. Everything is an array, because a loop in Python over the characters
would take longer than the network.
"""

import enum
import re
import sys
import unicodedata
from dataclasses import dataclass

import numpy as np
import regex

from udpipe_future.features.arrays import Ints
from udpipe_future.treebank.tokenizer import GAP, GAP_CHARACTERS, composed
from udpipe_future.treebank.typography import INVISIBLE, PLAIN_CHARACTERS

VISIBLE = re.compile(f"[^{GAP_CHARACTERS}{INVISIBLE}]")
PARAGRAPH_SEPARATOR = "\u2029"
MAX_WRAPPED_LINE = 130  # No editor wraps at a greater width, so a longer line has ended on purpose.
MAX_WRAPPED_WORD = 15  # A longer stretch without spaces, as in Chinese, may be broken anywhere.
NEARBY_LINES = 2  # The width of a text is that of the longest line within this many lines.


class Gap(enum.IntEnum):
    """What stands between a visible character and the next. Where several kinds do, the highest counts."""

    NONE = 0
    SPACE = 1
    WRAP = 2  # A line break at which the next word would not have fitted, as in hard-wrapped text.
    BREAK = 3  # Any other line break, such as that after a heading.
    PARAGRAPH = 4  # The end of a paragraph or a page.


# Unicode's general categories. Stored models depend on their order. The first `WORD_CATEGORIES` make up words.
CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co Cn".split()  # noqa: SIM905
# We add one for the marks that end sentences in any script, so that even one that the treebank lacks can end them.
CATEGORIES.append("terminal")
TERMINAL = regex.compile(r"\p{Sentence_Terminal}")
WORD_CATEGORIES = CATEGORIES.index("No") + 1

FIRST_UNSPACED = 0x3000  # From this code point on, Unicode has the scripts of East Asia.
# In those, no space tells whether a quote opens or closes. So there, and only there, a curly one counts as a bracket.
_QUOTES_AS_BRACKETS = {"“": "Ps", "”": "Pe"}


@dataclass(frozen=True)
class Characters:
    """The visible characters of a text. Each array has one value for each of them."""

    codes: Ints  # The code point.
    folded: Ints  # The same in plain typography, in lower case, and with 0 for every digit.
    categories: Ints  # An index into `CATEGORIES`.
    gaps: Ints  # The `Gap` that follows. The last character has `Gap.PARAGRAPH`.
    starts: Ints  # These two say where the character stands in the given text.
    ends: Ints

    @classmethod
    def of(cls, text: str) -> "Characters":
        """Describe a text, in which `PARAGRAPH_SEPARATOR` may separate paragraphs."""
        in_nfc, places = composed(text + PARAGRAPH_SEPARATOR)
        properties = _properties(np.frombuffer(in_nfc.encode("utf-32-le", "surrogatepass"), "<u4"))
        indices = np.flatnonzero(properties[:, 0])
        codes, folded, categories, _ = properties[indices].T
        gaps = np.maximum.reduceat(properties[:, 3], indices)
        _mark_wraps(gaps)
        follows_unspaced = np.roll((codes >= FIRST_UNSPACED) & (gaps == Gap.NONE), 1)
        categories[(folded == ord('"')) & ~follows_unspaced] = CATEGORIES.index("Po")
        if isinstance(places, range):  # The text was in NFC already.
            return cls(codes, folded, categories, gaps, indices, indices + 1)
        return cls(codes, folded, categories, gaps, np.take(places, indices), np.take(places, indices + 1))

    def __len__(self) -> int:
        return len(self.codes)

    def text(self, start: int, end: int) -> str:
        """Return the characters from `start` up to `end`, with a space for each gap between them."""
        after_gaps = 1 + np.flatnonzero(self.gaps[start : end - 1])
        spaced = np.insert(self.codes[start:end].astype("<u4"), after_gaps, ord(" "))
        return spaced.tobytes().decode("utf-32-le", "surrogatepass")

    def forms(self, start: int, end: int) -> list[str]:
        """Return the same characters as an encoder reads them: in plain typography, and split at the gaps."""
        return self.text(start, end).translate(PLAIN_CHARACTERS).split()


# This table has a row for each code point, which is filled when that is first seen. Other rows take no memory.
_TABLE = np.zeros((sys.maxunicode + 1, 4), np.int32)
_IS_DESCRIBED = np.zeros(sys.maxunicode + 1, bool)


def _properties(code_points: Ints) -> Ints:
    """Return the result of `_describe` for each code point, as [characters, 4]."""
    for code_point in set(code_points[~_IS_DESCRIBED[code_points]].tolist()):
        _TABLE[code_point] = _describe(chr(code_point))
        _IS_DESCRIBED[code_point] = True
    properties: Ints = _TABLE.take(code_points, axis=0)
    return properties


def _describe(character: str) -> tuple[int, int, int, Gap]:
    """Return the code point, its folded version, the category, and the gap. Only a visible character has codes."""
    if character in f"\f{PARAGRAPH_SEPARATOR}":
        return 0, 0, 0, Gap.PARAGRAPH
    if character in "\n\r\v\x85\u2028":
        return 0, 0, 0, Gap.BREAK
    if not VISIBLE.match(character):
        return 0, 0, 0, Gap.SPACE if GAP.match(character) else Gap.NONE
    plain = character.translate(PLAIN_CHARACTERS)
    folded = "0" if plain.isdecimal() else plain.lower()[0]
    category = _QUOTES_AS_BRACKETS.get(character) or unicodedata.category(plain)
    if TERMINAL.match(plain):
        category = "terminal"
    return ord(character), ord(folded), CATEGORIES.index(category), Gap.NONE


def _mark_wraps(gaps: Ints) -> None:
    """Turn `Gap.BREAK` into `Gap.WRAP` where the next word would have made the line longer than the lines nearby."""
    line_ends = np.flatnonzero(gaps >= Gap.BREAK)
    is_break = gaps[line_ends] == Gap.BREAK
    if not is_break.any():
        return
    columns = np.cumsum(1 + (gaps > Gap.NONE))  # A gap counts as one space.
    lengths = np.diff(columns[line_ends], prepend=0) - 1
    lengths_if_wrapped = np.where(lengths <= MAX_WRAPPED_LINE, lengths, 0)
    paragraphs = np.cumsum(~is_break) - ~is_break
    widths = np.zeros_like(lengths)
    for distance in range(-NEARBY_LINES, NEARBY_LINES + 1):
        other = np.clip(np.arange(len(lengths)) + distance, 0, len(lengths) - 1)
        widths = np.maximum(widths, lengths_if_wrapped[other] * (paragraphs[other] == paragraphs))

    breaks = line_ends[is_break]
    word_ends = np.flatnonzero(gaps)
    next_words = np.minimum(word_ends[np.searchsorted(word_ends, breaks) + 1] - breaks, MAX_WRAPPED_WORD)
    is_full = lengths_if_wrapped[is_break] + 1 + next_words > widths[is_break]
    gaps[breaks[is_full & (lengths[is_break] <= MAX_WRAPPED_LINE)]] = Gap.WRAP
