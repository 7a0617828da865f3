"""UDPipe's MISC attributes for white space, from which a text can be rebuilt exactly."""

import re
from collections.abc import Iterable

from udpipe_future.treebank.sentence import Sentence, attributes_of
from udpipe_future.treebank.tokenizer import GAP_CHARACTERS

_ESCAPES = {" ": "s", "\t": "t", "\r": "r", "\n": "n", "|": "p", "\\": "\\"}
_UNESCAPES = {letter: character for character, letter in _ESCAPES.items()}


def space_attributes(before: str, written: str, form: str, after: str) -> dict[str, str]:
    attributes = {"SpacesBefore": before, "SpacesInToken": written if written != form else ""}
    attributes |= {"SpacesAfter": after if after != " " else "", "SpaceAfter": "" if after else "No"}
    return {key: _escape(value) for key, value in attributes.items() if value}


def original_text(sentences: Iterable[Sentence]) -> str:
    parts = []
    for sentence in sentences:
        multiword = sentence.multiword_tokens()
        for form, words in sentence.tokens():
            misc = multiword[words[0].id][2] if words[0].id in multiword else words[0].misc
            values = {key: _unescape(value) for key, value in attributes_of(misc).items()}
            after = values.get("SpacesAfter", "" if values.get("SpaceAfter") == "No" else " ")
            parts += [values.get("SpacesBefore", ""), values.get("SpacesInToken", form), after]
    return "".join(parts)


def running_text(sentences: Iterable[Sentence]) -> str:
    """A treebank as raw text: its sentences run on, and only its paragraphs stand apart."""
    parts = []
    for sentence in sentences:
        starts_paragraph = any(re.match(r"#\s*new(par|doc)", line) for _, line in sentence.other_lines)
        parts += ["\n\n" * starts_paragraph, original_text([sentence])]
    return "".join(parts)


def _escape(text: str) -> str:
    return re.sub(rf"[{GAP_CHARACTERS}|\\]", lambda found: "\\" + _ESCAPES.get(found[0], f"u{ord(found[0]):04X}"), text)


def _unescape(text: str) -> str:
    return re.sub(
        r"\\(?:u([0-9A-Fa-f]{4})|([strnp\\]))",
        lambda m: chr(int(m[1], 16)) if m[1] else _UNESCAPES[m[2]],
        text,
    )
