"""The CoNLL 2018 metrics, from the official scorer."""

import io
import sys
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from udtools import udeval

from udpipe_future.evaluation.tables import Table
from udpipe_future.evaluation.text import require_same_text, segments
from udpipe_future.support.errors import InputError
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.limits import MAX_SENTENCE_WORDS
from udpipe_future.treebank.sentence import EMPTY, Sentence

SENTENCES_AT_ONCE = 50  # The scorer takes kilobytes a word, and slows down as they grow.

# Each metric, with the columns that it reads.
METRICS: dict[str, tuple[str, ...]] = {
    "Tokens": (),
    "Sentences": (),
    "Words": (),
    "UPOS": ("upos",),
    "XPOS": ("xpos",),
    "UFeats": ("feats",),
    "AllTags": ("upos", "xpos", "feats"),
    "Lemmas": ("lemma",),
    "UAS": ("head",),
    "LAS": ("head", "deprel"),
    "CLAS": ("head", "deprel"),
    "MLAS": ("head", "deprel", "upos", "feats"),
    "BLEX": ("head", "deprel", "lemma"),
}


@dataclass(frozen=True)
class Score:
    correct: int = 0
    gold_total: int = 0
    system_total: int = 0
    aligned_total: int | None = None

    def __add__(self, other: "Score") -> "Score":
        return Score(*(b if a is None else a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float:
        return self.correct / self.system_total if self.system_total else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold_total if self.gold_total else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.gold_total + self.system_total) if self.correct else 0.0

    @property
    def aligned_accuracy(self) -> float | None:
        return self.correct / self.aligned_total if self.aligned_total else self.aligned_total

    def to_json(self) -> dict[str, float | None]:
        names = ("precision", "recall", "f1", "aligned_accuracy", "correct", "gold_total", "system_total")
        return {name: getattr(self, name) for name in names}


Scores = dict[str, Score]


def metrics_of(columns: Collection[str]) -> list[str]:
    """The metrics that judge these columns and no others."""
    return [name for name, read in METRICS.items() if read and set(read) <= set(columns)]


def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Scores:
    """A word without HEAD has no right arc. If the gold data has no trees, the tree metrics are left out."""
    require_same_text(gold, system)
    totals = dict.fromkeys(scorable_metrics(gold), Score())
    for part in chunks(segments(gold, system), lambda segment: len(segment[0]), SENTENCES_AT_ONCE):
        scores = score_loaded(
            *(load_official([s for segment in side for s in segment]) for side in zip(*part, strict=True))
        )
        totals = {name: total + scores[name] for name, total in totals.items()}
    return totals


def scorable_metrics(gold: Sequence[Sentence]) -> list[str]:
    has_trees = any(word.head is not None for sentence in gold for word in sentence.words)
    return [name for name, read in METRICS.items() if has_trees or "head" not in read]


def scores_table(scores: Scores) -> Table:
    rows = [(name, s.precision, s.recall, s.f1, s.aligned_accuracy or None) for name, s in scores.items()]
    return Table(["metric", "precision", "recall", "F1", "aligned accuracy"], rows)


def official_table(scores: Scores) -> str:
    table = udeval.build_evaluation_table({name: scores.get(name, Score()) for name in METRICS})
    lines = table.split("\n")
    return "\n".join(lines[:2] + [line for name, line in zip(METRICS, lines[2:], strict=True) if name in scores])


def score_loaded(gold: Any, system: Any) -> Scores:
    counts = udeval.evaluate(gold, system)
    return {
        name: Score(
            counts[name].correct,
            counts[name].gold_total,
            counts[name].system_total,
            counts[name].aligned_total,
        )
        for name in METRICS
    }


def load_official(sentences: Sequence[Sentence]) -> Any:
    """The scorer's own representation, from only what the metrics read."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_SENTENCE_WORDS + 1000))  # It recurses up each tree.
    lines = []
    for sentence in sentences:
        for form, words in sentence.tokens():
            if len(words) > 1 or form != words[0].form:
                lines.append(f"{words[0].id}-{words[-1].id}\t{_visible(form)}" + f"\t{EMPTY}" * 8)
            lines += [
                f"{w.id}\t{_visible(w.form)}\t{w.lemma}\t{w.upos}\t{w.xpos}\t{w.feats}\t{w.head or 0}\t{w.deprel}\t_\t_"
                for w in words
            ]
        lines.append("")
    try:
        loaded = udeval.load_conllu(io.StringIO("\n".join([*lines, ""])), "", {"multiple_roots_okay": True})
    except udeval.UDError as error:
        raise InputError(f"{sentences[0].source} cannot be scored: {error}") from None
    ours = (word for sentence in sentences for word in sentence.words)
    for word, official in zip(ours, loaded.words, strict=True):
        if word.head is None:
            official.parent = object()  # The scorer knows no missing head; this one equals nothing.
    return loaded


def _visible(form: str) -> str:
    """The scorer deletes spaces, and refuses a form with nothing else."""
    return EMPTY if form.isspace() else form
