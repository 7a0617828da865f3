"""How far two annotations of one text agree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from udpipe_future.evaluation.alignment import Alignment
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.evaluation.text import require_same_text, segments
from udpipe_future.treebank.sentence import ANNOTATION_COLUMNS, Sentence


class Change(NamedTuple):
    """Of one word, given by its index on each side. A word that one side lacks differs in `form`."""

    first: int | None
    second: int | None
    column: str


@dataclass(frozen=True)
class Passage:
    """The least run of sentences that starts and ends at the same characters in both annotations."""

    first: Sequence[Sentence]
    second: Sequence[Sentence]
    alignment: Alignment

    def changes(self) -> Iterator[Change]:
        pairs = self.alignment.pairs
        for index in range(len(self.alignment.first.words)):
            if index not in pairs:
                yield Change(index, None, "form")
                continue
            columns = (column for column in ANNOTATION_COLUMNS if not self.alignment.agrees(index, column))
            yield from (Change(index, pairs[index], column) for column in columns)
        paired = set(pairs.values())
        yield from (
            Change(None, index, "form") for index in range(len(self.alignment.second.words)) if index not in paired
        )

    @property
    def splits_differently(self) -> bool:
        return len(self.first) + len(self.second) > 2

    def table(self) -> Table:
        rows: list[list[Cell]] = []
        for in_first, in_second, column in self.changes():
            first = None if in_first is None else self.alignment.first.words[in_first]
            second = None if in_second is None else self.alignment.second.words[in_second]
            word = first or second
            assert word
            values = (getattr(each, column, None) for each in (first, second))
            rows.append([f"{word.id} {word.form}", column.upper(), *values])
        if self.splits_differently:
            rows.insert(0, ["", "sentences", len(self.first), len(self.second)])
        return Table(["word", "column", "A", "B"], rows, text_columns=4)


@dataclass(frozen=True)
class Comparison:
    agreement: dict[str, float]  # F1 by column, which is plain accuracy where the words are the same.
    passages: int
    differing: list[Passage]

    def table(self) -> Table:
        rows: list[list[Cell]] = [[column, share] for column, share in self.agreement.items()]
        return Table(["column", "agreement"], rows)

    def to_json(self) -> dict[str, Any]:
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
    require_same_text(first, second)
    passages = [Passage(a, b, Alignment(a, b)) for a, b in segments(first, second)]
    changes = [list(passage.changes()) for passage in passages]
    changed = Counter(change.column for own in changes for change in own)
    aligned = sum(len(passage.alignment.pairs) for passage in passages)
    words = sum(len(sentence.words) for sentence in (*first, *second))
    agreement = {
        "Sentences": 2 * sum(not passage.splits_differently for passage in passages) / (len(first) + len(second)),
        "Words": 2 * aligned / words,
        **{column.upper(): 2 * (aligned - changed[column]) / words for column in ANNOTATION_COLUMNS},
    }
    differing = [passage for passage, own in zip(passages, changes, strict=True) if own or passage.splits_differently]
    return Comparison(agreement, len(passages), differing)
