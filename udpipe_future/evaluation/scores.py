"""This module computes the CoNLL 2018 metrics with the official scorer, which is in the package `udtools`."""

import io
import sys
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from udpipe_future.evaluation.official import udeval
from udpipe_future.evaluation.tables import Table
from udpipe_future.evaluation.text import require_same_text, scored_form, segments
from udpipe_future.support.errors import InputError
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.limits import MAX_SENTENCE_WORDS
from udpipe_future.treebank.outputs import DEPREL, FEATS, HEAD, LEMMAS, UPOS, XPOS
from udpipe_future.treebank.sentence import EMPTY, Sentence

# We score this many sentences at a time and add up the counts. The scorer needs kilobytes of memory for each word, and
# gets slower on larger inputs.
SENTENCES_AT_ONCE = 50

_ARC = HEAD.column, DEPREL.column
# These are the metrics in the official order, each with the columns that it reads.
METRICS: dict[str, tuple[str, ...]] = {
    "Tokens": (),
    "Sentences": (),
    "Words": (),
    **{output.metric: (output.column,) for output in (UPOS, XPOS, FEATS)},
    "AllTags": (UPOS.column, XPOS.column, FEATS.column),
    **{output.metric: (output.column,) for output in (LEMMAS, HEAD)},
    DEPREL.metric: _ARC,
    "CLAS": _ARC,
    "MLAS": (*_ARC, UPOS.column, FEATS.column),
    "BLEX": (*_ARC, LEMMAS.column),
}


@dataclass(frozen=True)
class Score:
    """The counts behind one metric, and the shares from 0 to 1 that follow from them."""

    correct: int = 0
    gold_total: int = 0
    system_total: int = 0
    # This counts the words that both annotations have. It is None for Tokens, Sentences and Words, which judge the
    # tokenization itself.
    aligned_total: int | None = None

    def __add__(self, other: "Score") -> "Score":
        return Score(*(b if a is None else a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float:
        """The share of the system's items that are correct."""
        return self.correct / self.system_total if self.system_total else 0.0

    @property
    def recall(self) -> float:
        """The share of the gold items that the system found."""
        return self.correct / self.gold_total if self.gold_total else 0.0

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall. It is the figure that papers report."""
        return 2 * self.correct / (self.gold_total + self.system_total) if self.correct else 0.0

    @property
    def aligned_accuracy(self) -> float | None:
        """The accuracy on the words that both annotations have, which leaves errors of tokenization out."""
        return self.correct / self.aligned_total if self.aligned_total else self.aligned_total

    def to_json(self) -> dict[str, float | None]:
        """Return the shares and the counts by name."""
        names = ("precision", "recall", "f1", "aligned_accuracy", "correct", "gold_total", "system_total")
        return {name: getattr(self, name) for name in names}


Scores = dict[str, Score]  # The keys are those of `METRICS`.


def metrics_of(columns: Collection[str]) -> list[str]:
    """List the metrics that read some of these columns, and no other column."""
    return [name for name, read in METRICS.items() if read and set(read) <= set(columns)]


def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Scores:
    """Score a system's annotation of the gold text. A system word without HEAD counts as wrongly attached."""
    require_same_text(gold, system)
    totals = dict.fromkeys(scorable_metrics(gold), Score())
    # A segment is the gold sentences and the system sentences that cover the same text, usually one of each.
    for part in chunks(segments(gold, system), lambda segment: len(segment[0]), SENTENCES_AT_ONCE):
        gold_part = load_official([sentence for sentences, _ in part for sentence in sentences])
        system_part = load_official([sentence for _, sentences in part for sentence in sentences])
        scores = score_loaded(gold_part, system_part)
        totals = {name: total + scores[name] for name, total in totals.items()}
    return totals


def scorable_metrics(gold: Sequence[Sentence]) -> list[str]:
    """List the metrics that the gold data can judge. If it has no trees, the metrics of trees are left out."""
    has_trees = any(word.head is not None for sentence in gold for word in sentence.words)
    return [name for name, read in METRICS.items() if has_trees or HEAD.column not in read]


def scores_table(scores: Scores) -> Table:
    """Return a row for each metric."""
    rows = [(name, s.precision, s.recall, s.f1, s.aligned_accuracy or None) for name, s in scores.items()]
    return Table(["metric", "precision", "recall", "F1", "aligned accuracy"], rows)


def official_table(scores: Scores) -> str:
    """Format the scores as the official script does.

    The script needs all metrics, so we give it zeros for the missing ones, and then remove their lines.
    """
    lines = udeval.build_evaluation_table({name: scores.get(name, Score()) for name in METRICS}).split("\n")
    # The first two lines are the table's header.
    return "\n".join(lines[:2] + [line for name, line in zip(METRICS, lines[2:], strict=True) if name in scores])


def score_loaded(gold: Any, system: Any) -> Scores:
    """Run the official scorer on two results of `load_official`."""
    return {
        name: Score(counts.correct, counts.gold_total, counts.system_total, counts.aligned_total)
        for name, counts in udeval.evaluate(gold, system).items()
    }


def load_official(sentences: Sequence[Sentence]) -> Any:
    """Convert sentences to the scorer's own representation, by way of CoNLL-U with only the columns that it scores."""
    # The scorer follows each word's heads recursively, and a tree can be as deep as its sentence is long. The further
    # 1,000 levels are for the calls that lead there.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_SENTENCE_WORDS + 1000))
    lines = []
    for sentence in sentences:
        for form, words in sentence.tokens():
            # A multiword token has a line of its own, with an ID, a FORM and eight empty columns.
            if len(words) > 1 or form != words[0].form:
                lines.append(f"{words[0].id}-{words[-1].id}\t{scored_form(form)}" + f"\t{EMPTY}" * 8)
            lines += [
                f"{word.id}\t{scored_form(word.form)}\t{word.lemma}\t{word.upos}\t{word.xpos}\t{word.feats}"
                f"\t{word.head or 0}\t{word.deprel}\t_\t_"
                for word in words
            ]
        lines.append("")
    try:
        loaded = udeval.load_conllu(io.StringIO("\n".join([*lines, ""])), "", {"multiple_roots_okay": True})
    except udeval.UDError as error:
        raise InputError(f"{sentences[0].source} cannot be scored: {error}") from None
    ours = (word for sentence in sentences for word in sentence.words)
    for word, official in zip(ours, loaded.words, strict=True):
        if word.head is None:
            official.parent = object()  # The scorer has no missing heads, so we give it one that equals no other.
    return loaded
