"""Where a system's errors are. As in the official metrics, relations are compared without their subtypes."""

import bisect
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from udpipe_future.evaluation.alignment import Alignment
from udpipe_future.evaluation.scores import Score
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.treebank.sentence import EMPTY, Sentence, Word, nfc

SENTENCE_LENGTHS = {"1-10": 1, "11-20": 11, "21-30": 21, "31-40": 31, "41+": 41}
ARC_LENGTHS = {"root": 0, "1": 1, "2": 2, "3-4": 3, "5-9": 5, "10+": 10}
CONFUSIONS_SHOWN = 10


@dataclass
class Breakdown:
    """Counts by (view, group, what is counted). Those of several files add up."""

    counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    @classmethod
    def of(cls, gold: Sequence[Sentence], system: Sequence[Sentence], known: Collection[str] | None) -> "Breakdown":
        alignment, counts = Alignment(gold, system), Counter[tuple[str, str, str]]()
        counts.update((view, group, "system") for word in alignment.second.words for view, group in _groups(word))
        lengths = (len(sentence.words) for sentence in gold for _ in sentence.words)
        for index, (word, length) in enumerate(zip(alignment.first.words, lengths, strict=True)):
            guess = alignment.second.words[alignment.pairs[index]] if index in alignment.pairs else None
            attached = word.head is not None and alignment.agrees(index, "head")
            right = {
                "gold": True,
                "UPOS": alignment.agrees(index, "upos"),
                "Lemmas": guess and word.lemma in (EMPTY, guess.lemma),
                "UAS": attached,
                "LAS": attached and guess and _relation(word) == _relation(guess),
            }
            groups = [*_groups(word), ("sentence length", _bin(length, SENTENCE_LENGTHS))]
            if known is not None:
                groups.append(("words", "known" if nfc(word.form) in known else "unknown"))
            counts.update((*group, name) for group in groups for name, holds in right.items() if holds)
            if guess and not right["UPOS"]:
                counts["UPOS confusions", word.upos, guess.upos] += 1
            if guess and attached and not right["LAS"]:
                counts["relation confusions", _relation(word), _relation(guess)] += 1
        return cls(counts)

    def tables(self) -> dict[str, Table]:
        tables = {
            "relation": self._precision_and_recall("relation", self._by_frequency("relation"), "LAS"),
            "UPOS": self._precision_and_recall("UPOS", self._by_frequency("UPOS"), "UPOS"),
            "sentence length": self._accuracies("sentence length", list(SENTENCE_LENGTHS), ["UAS", "LAS"]),
            "arc length": self._precision_and_recall("arc length", list(ARC_LENGTHS), "LAS"),
            "known words": self._accuracies("words", ["known", "unknown"], ["UPOS", "Lemmas", "UAS", "LAS"]),
            **{view: self._confusions(view) for view in ("UPOS confusions", "relation confusions")},
        }
        return {name: table for name, table in tables.items() if table.rows}

    def _by_frequency(self, view: str) -> list[str]:
        groups = {group for own, group, _ in self.counts if own == view}
        return sorted(groups, key=lambda group: (-self.counts[view, group, "gold"], group))

    def _precision_and_recall(self, view: str, groups: Sequence[str], metric: str) -> Table:
        scores = {
            group: Score(*(self.counts[view, group, name] for name in (metric, "gold", "system"))) for group in groups
        }
        rows: list[list[Cell]] = [
            [group, score.gold_total, score.system_total, score.precision, score.recall, score.f1]
            for group, score in scores.items()
            if score.gold_total or score.system_total
        ]
        return Table([view, "gold", "system", "precision", "recall", f"{metric} F1"], rows)

    def _accuracies(self, view: str, groups: Sequence[str], metrics: Sequence[str]) -> Table:
        rows: list[list[Cell]] = [
            [group, total, *(self.counts[view, group, metric] / total for metric in metrics)]
            for group in groups
            if (total := self.counts[view, group, "gold"])
        ]
        return Table([view, "gold", *metrics], rows)

    def _confusions(self, view: str) -> Table:
        found = [(gold, system, count) for (own, gold, system), count in self.counts.most_common() if own == view]
        return Table([f"gold {view.split()[0]}", "taken for", "count"], found[:CONFUSIONS_SHOWN], text_columns=2)


def _groups(word: Word) -> Iterator[tuple[str, str]]:
    yield "UPOS", word.upos
    if word.head is not None:
        yield "relation", _relation(word)
        yield "arc length", _bin(word.head and abs(word.head - word.id), ARC_LENGTHS)


def _relation(word: Word) -> str:
    return word.deprel.partition(":")[0]


def _bin(value: int, starts: dict[str, int]) -> str:
    return list(starts)[bisect.bisect_right(list(starts.values()), value) - 1]
