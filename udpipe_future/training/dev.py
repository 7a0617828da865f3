"""Judging a model on development data."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from udpipe_future.decoding.calibration import Calibration
from udpipe_future.evaluation.scores import METRICS, metrics_of, score
from udpipe_future.features.vocabulary import CLASSES, is_gap
from udpipe_future.pipeline.annotation import Options, annotate
from udpipe_future.pipeline.model import Model
from udpipe_future.support.streams import chunks
from udpipe_future.training.examples import Example, vectors_of
from udpipe_future.treebank.sentence import EMPTY, Sentence, Word

WORDS_AT_ONCE = 20_000
_OUTPUTS = {column: output for output, column in CLASSES.items()}


def predict(model: Model, examples: Sequence[Example], options: Options) -> list[Sentence]:
    """From blanked sentences, unless the options ask to keep what is given."""
    results = []
    for chunk in chunks(examples, lambda example: len(example.sentence.words), WORDS_AT_ONCE):
        sentences = [e.sentence if options.keep_given else e.sentence.blanked() for e in chunk]
        results += annotate([model], sentences, [vectors_of(chunk)], options)
    return results


def filled_columns(examples: Sequence[Example], columns: Sequence[str]) -> list[str]:
    """Those of the columns in which some word has a value."""
    return [
        column
        for column in columns
        if any(getattr(word, column) not in (EMPTY, None) for e in examples for word in e.sentence.words)
    ]


def is_known(word: Word, column: str, partial: bool) -> bool:
    if column in ("head", "deprel") and word.head is None:
        return False
    return column == "head" or not (partial and is_gap(word, _OUTPUTS[column]))


@dataclass(frozen=True)
class DevSet:
    name: str
    examples: Sequence[Example]
    partial: bool = False

    def scores(self, model: Model) -> dict[str, float]:
        """Only the metrics of columns that the model predicts and this data has."""
        gold, system = [e.sentence for e in self.examples], predict(model, self.examples, Options())
        columns, pairs = filled_columns(self.examples, model.columns), list(self._pairs(system))
        if all(is_known(word, column, self.partial) for word, _ in pairs for column in columns):
            official = score(gold, system)
            return {name: official[name].f1 for name in metrics_of(columns)}

        # The official scorer knows no gaps, so these are plain accuracies over what is annotated.
        scores = {}
        for name in [name for name in metrics_of(columns) if name not in ("CLAS", "MLAS", "BLEX")]:
            right = [
                all(getattr(word, column) == getattr(guess, column) for column in METRICS[name])
                for word, guess in pairs
                if all(is_known(word, column, self.partial) for column in METRICS[name])
            ]
            if right:
                scores[name] = statistics.fmean(right)
        return scores

    def outcomes(self, model: Model) -> Iterator[tuple[str, float, bool]]:
        """Each decision's column, its probability, and whether it was right."""
        columns = filled_columns(self.examples, model.columns)
        for word, guess in self._pairs(predict(model, self.examples, Options(confidence=True))):
            assert guess.confidence is not None
            for column in columns:
                if is_known(word, column, self.partial):
                    yield column, guess.confidence[column], getattr(word, column) == getattr(guess, column)

    def _pairs(self, system: Sequence[Sentence]) -> Iterator[tuple[Word, Word]]:
        for example, sentence in zip(self.examples, system, strict=True):
            yield from zip(example.sentence.words, sentence.words, strict=True)


def overall(scores: Mapping[str, Mapping[str, float]]) -> float | None:
    """One figure to choose an epoch by: the mean of the shared task's three rankings, else of what there is."""
    means = [
        statistics.fmean([each[name] for name in ("LAS", "MLAS", "BLEX") if name in each] or each.values())
        for each in scores.values()
        if each
    ]
    return statistics.fmean(means) if means else None


def calibrate(model: Model, dev_sets: Sequence[DevSet]) -> dict[str, Calibration]:
    """The model must not be calibrated yet."""
    outcomes: dict[str, tuple[list[float], list[bool]]] = {}
    for dev in dev_sets:
        for column, probability, right in dev.outcomes(model):
            probabilities, verdicts = outcomes.setdefault(column, ([], []))
            probabilities.append(probability)
            verdicts.append(right)
    return {column: Calibration.fit(*lists) for column, lists in outcomes.items()}
