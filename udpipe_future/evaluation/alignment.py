"""Which words of two annotations are the same words, as the official scorer decides it."""

from collections.abc import Sequence
from dataclasses import dataclass

from udtools import udeval

from udpipe_future.evaluation.scores import load_official, score_loaded
from udpipe_future.treebank.sentence import Sentence, Word

ROOT = -1


@dataclass(frozen=True)
class Side:
    """All words of some sentences, numbered from 0."""

    words: list[Word]
    heads: list[int | None]  # In the same numbering, or `ROOT`.

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Side":
        side = cls([], [])
        for sentence in sentences:
            start = len(side.words)
            side.heads.extend(
                w.head if w.head is None else start + w.head - 1 if w.head else ROOT for w in sentence.words
            )
            side.words.extend(sentence.words)
        return side


class Alignment:
    def __init__(self, first: Sequence[Sentence], second: Sequence[Sentence]) -> None:
        self.first, self.second = Side.of(first), Side.of(second)
        if [_tokens(sentence) for sentence in first] == [_tokens(sentence) for sentence in second]:
            self.pairs = {index: index for index in range(len(self.first.words))}
        else:
            self.pairs = _official_pairs(first, second)  # From the first's words to the second's.

    def agrees(self, index: int, column: str) -> bool:
        """Whether the first annotation's word has a partner with the same value."""
        if index not in self.pairs:
            return False
        other = self.pairs[index]
        if column != "head":
            return bool(getattr(self.first.words[index], column) == getattr(self.second.words[other], column))
        head, other_head = self.first.heads[index], self.second.heads[other]
        return other_head == head if head in (None, ROOT) else head in self.pairs and other_head == self.pairs[head]


def _tokens(sentence: Sentence) -> object:
    return [word.form for word in sentence.words], sentence.multiword_tokens().keys()


def _official_pairs(first: Sequence[Sentence], second: Sequence[Sentence]) -> dict[int, int]:
    """The scorer keeps its alignment to itself, but it compares the XPOS of exactly the aligned words."""
    pairs: dict[int, int] = {}

    @dataclass
    class Witness:
        index: int

        def __eq__(self, other: object) -> bool:
            assert isinstance(other, Witness)
            pairs[self.index] = other.index
            return True

    loaded = load_official(first), load_official(second)
    for side in loaded:
        for index, word in enumerate(side.words):
            word.columns[udeval.XPOS] = Witness(index)
    score_loaded(*loaded)
    return pairs
