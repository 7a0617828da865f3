"""This module measures how far two annotations of one text agree, and lists where they differ.

It serves the command `compare`. The two annotations are called first and second in the code, and A and B in tables.
Neither has to be gold, and they may differ in their words and sentence boundaries.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from udpipe_future.evaluation.alignment import Alignment
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.evaluation.text import require_same_text, segments
from udpipe_future.treebank.outputs import OUTPUTS
from udpipe_future.treebank.sentence import Sentence, Word

# We compare the columns that a model predicts, in the order of `Word`'s fields, which is that of CoNLL-U.
COMPARED = sorted(OUTPUTS.values(), key=lambda output: Word.__match_args__.index(output.column))


class Change(NamedTuple):
    """A column in which one word differs. A word that only one annotation has is said to differ in `form`."""

    first: int | None  # These are the word's indices in the two annotations of its passage, or None if it is absent.
    second: int | None
    column: str


class Passage:
    """The shortest run of sentences that starts and ends at the same characters in both annotations.

    It is one sentence of each, unless the annotations disagree about a sentence boundary.
    """

    def __init__(self, first: Sequence[Sentence], second: Sequence[Sentence]) -> None:
        self.first = first
        self.second = second
        self.splits_differently = len(first) + len(second) > 2
        self.alignment = alignment = Alignment(first, second)
        self.changes: list[Change] = []
        for index in range(len(alignment.first.words)):
            if index in alignment.pairs:
                differing = [output for output in COMPARED if not alignment.agrees(index, output)]
                self.changes += [Change(index, alignment.pairs[index], output.column) for output in differing]
            else:
                self.changes.append(Change(index, None, "form"))
        unaligned = set(range(len(alignment.second.words))).difference(alignment.pairs.values())
        self.changes += [Change(None, index, "form") for index in sorted(unaligned)]

    def table(self) -> Table:
        """Return a row for each change, with the value in each annotation."""
        rows: list[list[Cell]] = []
        if self.splits_differently:
            rows.append(["", "sentences", len(self.first), len(self.second)])
        for in_first, in_second, column in self.changes:
            first = None if in_first is None else self.alignment.first.words[in_first]
            second = None if in_second is None else self.alignment.second.words[in_second]
            word = first or second
            assert word
            values = getattr(first, column, None), getattr(second, column, None)
            rows.append([f"{word.id} {word.form}", column.upper(), *values])
        return Table(["word", "column", "A", "B"], rows, text_columns=4)


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two annotations."""

    agreement: dict[str, float]  # Each column has an F1 score, which is plain accuracy if the words are the same.
    passages: int  # This counts all passages, and `differing` lists those with a difference.
    differing: list[Passage]

    def table(self) -> Table:
        """Return the agreement in each column."""
        return Table(["column", "agreement"], list(self.agreement.items()))

    def to_json(self) -> dict[str, Any]:
        """Return the agreement and all differences, as `compare --json` prints them."""
        return {
            "agreement": self.agreement,
            "sentences": self.passages,
            "differing": [
                {
                    "sent_id": passage.first[0].comment("sent_id"),
                    "lines": [passage.first[0].line, passage.second[0].line],
                    "changes": passage.table().to_json(),
                }
                for passage in self.differing
            ],
        }


def compare(first: Sequence[Sentence], second: Sequence[Sentence]) -> Comparison:
    """Compare two annotations, which may split their text into different sentences and words."""
    require_same_text(first, second)
    passages = [Passage(*segment) for segment in segments(first, second)]
    changed = Counter(change.column for passage in passages for change in passage.changes)
    aligned = sum(len(passage.alignment.pairs) for passage in passages)
    words = sum(len(sentence.words) for sentence in (*first, *second))
    # Each value is an F1 score: twice the items that agree, over the items of both annotations together.
    agreement = {
        "Sentences": 2 * sum(not passage.splits_differently for passage in passages) / (len(first) + len(second)),
        "Words": 2 * aligned / words,
        **{output.column.upper(): 2 * (aligned - changed[output.column]) / words for output in COMPARED},
    }
    differing = [passage for passage in passages if passage.changes or passage.splits_differently]
    return Comparison(agreement, len(passages), differing)
