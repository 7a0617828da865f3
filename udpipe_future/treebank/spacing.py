"""UDPipe's MISC attributes for white space, from which a text can be rebuilt exactly.

The attributes are `SpacesBefore`, `SpacesInToken` and `SpacesAfter`, beside UD's `SpaceAfter=No`. A token that has
none of them is followed by one space. A *gap* is a run of white space and control characters.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from udpipe_future.treebank.limits import MAX_GAP_CHARACTERS
from udpipe_future.treebank.sentence import Sentence, Word, attributes_of
from udpipe_future.treebank.tokenizer import GAP_CHARACTERS
from udpipe_future.treebank.typography import INVISIBLE

log = logging.getLogger(__name__)

_KEPT_OF_A_LONG_GAP = 1000  # A gap that is too long for MISC is cut to this many characters.
_NEEDS_ESCAPE = re.compile(rf"[{GAP_CHARACTERS}{INVISIBLE}|\\]")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


def space_attributes(before: str, written: str, form: str, after: str) -> dict[str, str]:
    """Return the attributes that record the white space before, inside and after a token.

    `written` is the token as it stands in the text, and `form` is the same with one space for each gap inside it.
    """
    attributes = {}
    if before:
        attributes["SpacesBefore"] = _escape(before)
    if written != form:
        attributes["SpacesInToken"] = _escape(written)
    if not after:
        attributes["SpaceAfter"] = "No"
    elif after != " ":
        attributes["SpacesAfter"] = _escape(after)
    return attributes


class SpacedToken(NamedTuple):
    """A token as it stands in the text, with its words and the gaps around it."""

    before: str
    written: str
    after: str
    words: list[Word]


def spaced_tokens(sentence: Sentence) -> Iterator[SpacedToken]:
    """Yield the sentence's tokens with the white space that their MISC records."""
    multiword = sentence.multiword_tokens()
    for form, words in sentence.tokens():
        # A multiword token has the attributes in the MISC of its own line, and not in that of its words.
        misc = multiword[words[0].id][2] if words[0].id in multiword else words[0].misc
        if "Space" not in misc:
            yield SpacedToken("", form, " ", words)
            continue
        values = {key: _unescape(value) for key, value in attributes_of(misc).items()}
        after = values.get("SpacesAfter", "" if values.get("SpaceAfter") == "No" else " ")
        yield SpacedToken(values.get("SpacesBefore", ""), values.get("SpacesInToken", form), after, words)


def original_text(sentences: Iterable[Sentence]) -> str:
    """Return the text that the sentences came from, with the white space that their MISC records."""
    tokens = (token for sentence in sentences for token in spaced_tokens(sentence))
    return "".join(token.before + token.written + token.after for token in tokens)


def starts_paragraph(sentence: Sentence) -> bool:
    """Tell whether a comment says that a paragraph or a document starts with this sentence."""
    return any(re.match(r"#\s*new(par|doc)", line) for _, line in sentence.other_lines)


def running_text(sentences: Iterable[Sentence]) -> str:
    """Return a treebank as raw text, in which sentences run on and a blank line starts each paragraph."""
    parts = []
    for sentence in sentences:
        if starts_paragraph(sentence):
            parts.append("\n\n")
        parts.append(original_text([sentence]))
    return "".join(parts)


def _escape(text: str) -> str:
    """Return the text as a value in MISC. It is shortened if it would make a line too long to be read again."""
    escaped = _NEEDS_ESCAPE.sub(lambda found: _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04X}", text)
    if len(escaped) <= 2 * MAX_GAP_CHARACTERS:  # The usual escapes have two characters.
        return escaped
    log.warning("A run of white space is too long for MISC, which keeps %d characters of it", _KEPT_OF_A_LONG_GAP)
    return _escape(text[:_KEPT_OF_A_LONG_GAP])


def _unescape(text: str) -> str:
    return re.sub(
        r"\\(?:u([0-9A-Fa-f]{4})|[strnp\\])",
        lambda found: _UNESCAPES.get(found[0]) or chr(int(found[1], 16)),
        text,
    )
