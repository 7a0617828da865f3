"""Words and sentences, in the terms of CoNLL-U."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

EMPTY = "_"
ANNOTATION_COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel")


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


@dataclass(slots=True)
class Word:
    """A syntactic word. `id` counts from 1; `head` is 0 for the root and None if not annotated."""

    id: int
    form: str
    lemma: str = EMPTY
    upos: str = EMPTY
    xpos: str = EMPTY
    feats: str = EMPTY
    head: int | None = None
    deprel: str = EMPTY
    deps: str = EMPTY
    misc: str = EMPTY


@dataclass(slots=True)
class Sentence:
    """The words that the network sees, and the lines that only pass through."""

    words: list[Word]
    # Comments, multiword tokens and empty nodes, verbatim, each with the number of words before it.
    other_lines: list[tuple[int, str]] = field(default_factory=list)
    source: str = field(default="input", compare=False)
    line: int = field(default=1, compare=False)  # Where the sentence starts in its source.

    @classmethod
    def from_forms(cls, forms: Iterable[str]) -> "Sentence":
        return cls([Word(number, form) for number, form in enumerate(forms, 1)])

    @property
    def forms(self) -> list[str]:
        """The forms as look-ups, lemma rules and embedders see them: in NFC."""
        return [nfc(word.form) for word in self.words]

    def comment(self, key: str) -> str | None:
        """The value of the comment `# key = value`."""
        for _, line in self.other_lines:
            if match := re.match(rf"#\s*{re.escape(key)}\s*=(.*)", line):
                return match[1].strip()
        return None

    def line_of(self, word: Word) -> int:
        return self.line + word.id - 1 + sum(before < word.id for before, _ in self.other_lines)

    def place(self, line: int | None = None) -> str:
        """`file:line (sent_id X)`, for messages."""
        sent_id = self.comment("sent_id")
        return f"{self.source}:{line or self.line}" + (f" (sent_id {sent_id})" if sent_id else "")

    def copy(self) -> "Sentence":
        return replace(self, words=[replace(word) for word in self.words], other_lines=list(self.other_lines))

    def blanked(self) -> "Sentence":
        """A copy without lemmas, tags and tree."""
        words = [Word(word.id, word.form, deps=word.deps, misc=word.misc) for word in self.words]
        return replace(self, words=words, other_lines=list(self.other_lines))
