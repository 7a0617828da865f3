"""Words and sentences, in the terms of CoNLL-U."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

EMPTY = "_"
ANNOTATION_COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel")
MULTIWORD_TOKEN = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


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
    # From raw text: where its token starts and ends there, in characters.
    span: tuple[int, int] | None = field(default=None, compare=False, repr=False)
    # The probability that each predicted column is right, by attribute name, if it was asked for.
    confidence: dict[str, float] | None = field(default=None, compare=False, repr=False)

    def copy(self) -> "Word":
        return Word(
            self.id, self.form, self.lemma, self.upos, self.xpos, self.feats, self.head, self.deprel, self.deps,
            self.misc, self.span, self.confidence,
        )  # fmt: skip


def attributes_of(misc: str) -> dict[str, str]:
    return {key: value for key, _, value in (item.partition("=") for item in misc.split("|"))}


def with_attributes(misc: str, attributes: Mapping[str, str]) -> str:
    """A MISC column in which these attributes are set and the rest is as it was."""
    kept = [item for item in misc.split("|") if item != EMPTY and item.partition("=")[0] not in attributes]
    return "|".join([*kept, *(f"{key}={value}" for key, value in attributes.items())]) or EMPTY


def opening_comments(id_prefix: str, number: int, starts_paragraph: bool) -> list[tuple[int, str]]:
    """Return the comments with which UDPipe opens the sentence of this number, as `Sentence.other_lines`."""
    comments = ["# newdoc"] if number == 1 else []
    if starts_paragraph:
        comments.append("# newpar")
    return [(0, comment) for comment in (*comments, f"# sent_id = {id_prefix}{number}")]


@dataclass(slots=True)
class Sentence:
    """The words that the network sees, and the lines that only pass through."""

    words: list[Word]
    # Comments, multiword tokens and empty nodes, verbatim, each with the number of words before it.
    other_lines: list[tuple[int, str]] = field(default_factory=list)
    # The treebank, in a model of several: the last `# variant = NAME` at or before this sentence.
    variant: str = ""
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
            if key in line and (match := re.match(rf"#\s*{re.escape(key)}\s*=(.*)", line)):
                return match[1].strip()
        return None

    def multiword_tokens(self) -> dict[int, tuple[int, str, str]]:
        """By the id of its first word, each one's last word, FORM and MISC."""
        tokens = {}
        for _, line in self.other_lines:
            if span := MULTIWORD_TOKEN.match(line):
                cells = line.split("\t")
                tokens[int(span[1])] = int(span[2]), cells[1], cells[-1]
        return tokens

    def tokens(self) -> Iterator[tuple[str, list[Word]]]:
        """The forms of the written text, each with the words that it stands for."""
        multiword, covered = self.multiword_tokens(), 0
        for word in self.words:
            if word.id in multiword:
                covered, form, _ = multiword[word.id]
                yield form, self.words[word.id - 1 : covered]
            elif word.id > covered:
                yield word.form, [word]

    def line_of(self, word: Word) -> int:
        return self.line + word.id - 1 + sum(before < word.id for before, _ in self.other_lines)

    def place(self, line: int | None = None) -> str:
        """`file:line (sent_id X)`, for messages."""
        sent_id = self.comment("sent_id")
        return f"{self.source}:{line or self.line}" + (f" (sent_id {sent_id})" if sent_id else "")

    def copy(self) -> "Sentence":
        return replace(self, words=[word.copy() for word in self.words], other_lines=list(self.other_lines))

    def blanked(self) -> "Sentence":
        """A copy without lemmas, tags and tree."""
        words = [Word(word.id, word.form, deps=word.deps, misc=word.misc) for word in self.words]
        return replace(self, words=words, other_lines=list(self.other_lines))

    def _repr_html_(self) -> str:
        """Jupyter shows the tree."""
        from udpipe_future.treebank.svg import tree_html

        return tree_html(self.words)
