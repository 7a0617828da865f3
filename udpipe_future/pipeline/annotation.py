"""Score, decode, annotate. A single model is an ensemble of one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np

from udpipe_future.decoding.calibration import Calibration
from udpipe_future.decoding.decoder import Decoder, average
from udpipe_future.decoding.reranking import reranked
from udpipe_future.features.arrays import Floats, sorted_batches
from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import printable
from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.outputs import names_in
from udpipe_future.treebank.sentence import EMPTY, Sentence

Decoding = Literal["best", "original"]
Vectors = Sequence[Floats] | None  # One model's contextual input, for each sentence.

BATCH_WORDS = 1400
BATCH_ARCS = 4_000_000  # Sentences × longest², since arc scores are padded.
CHARACTERS_PER_WORD = 20  # A word counts once more towards a batch for so many characters.
# With two under way, the cores have work while one is being decoded in Python. All callers share them.
_BATCHES = ThreadPoolExecutor(2)


@dataclass(frozen=True, kw_only=True)
class Options:
    decoding: Decoding = "best"
    keep_given: bool = False  # Fill only the columns that are `_`.
    confidence: bool = False  # Set each word's `confidence`.
    variant: str | None = None  # Overrides the sentences' own.
    tag: bool = True
    parse: bool = True

    def __post_init__(self) -> None:
        if self.decoding not in get_args(Decoding):
            raise InputError(f"decoding must be 'best' or 'original', not {self.decoding!r}")
        object.__setattr__(self, "variant", self.variant and printable(self.variant))


def annotate(
    models: Sequence[Model], sentences: Sequence[Sentence], contextual: Sequence[Vectors], options: Options
) -> list[Sentence]:
    """Annotated copies of the sentences. `contextual` has an item for each model."""
    first = models[0]
    columns = predicted_columns(first, options)
    results = [_prepared(sentence, first, columns, options) for sentence in sentences]
    decoder = Decoder(
        vocabularies=first.vocabularies,
        single_root=bool(first.config.network.single_root),
        consistent_feats=first.consistent_feats,
        original=options.decoding == "original",
        empty_lemmas=first.config.empty_lemmas,
    )
    sizes = [len(s.words) + sum(len(word.form) // CHARACTERS_PER_WORD for word in s.words) for s in results]

    def run(indices: list[int]) -> None:
        vectors = [None if each is None else [each[index] for index in indices] for each in contextual]
        _annotate_batch(models, [results[index] for index in indices], vectors, decoder, options)

    batches = list(sorted_batches(sizes, BATCH_WORDS, max_squares=BATCH_ARCS))
    list(_BATCHES.map(run, batches) if len(batches) > 1 and first.hardware.cores > 1 else map(run, batches))

    calibration = first.config.calibration if len(models) == 1 else {}  # An average has other odds.
    for sentence, result in zip(sentences, results, strict=True):
        result.variant = sentence.variant
        for word in result.words if options.confidence else ():
            word.confidence = {
                column: calibration.get(column, Calibration()).apply(probability)
                for column, probability in (word.confidence or {}).items()
            }
    return results


def predicted_columns(model: Model, options: Options) -> list[str]:
    return [c for c in model.columns if (options.parse if c in ("head", "deprel") else options.tag)]


def variant_for(model: Model, sentence: Sentence, options: Options) -> str:
    """The first variant serves where none is named. In the original it also hides a wrong name."""
    known, name = model.vocabularies.variants, options.variant or sentence.variant
    if name in known:
        return name
    if options.variant or (name and len(known) > 1 and options.decoding != "original"):
        place = "" if options.variant else f"{sentence.place()}: "
        choices = f"its variants are {', '.join(known)}" if any(known) else "it was trained on one treebank"
        raise InputError(f"{place}{model.name} has no variant {name!r}; {choices}")
    return known[0]


def _prepared(sentence: Sentence, model: Model, columns: Sequence[str], options: Options) -> Sentence:
    result = sentence.copy()
    result.variant = variant_for(model, sentence, options)
    if options.keep_given and "head" in columns:
        for problem in tree_problems(sentence, bool(model.config.network.single_root)):
            raise InputError(f"{problem}, so no tree can keep the given heads")
    blanks = [] if options.keep_given else [(column, None if column == "head" else EMPTY) for column in columns]
    for word in result.words:
        word.confidence = {} if options.confidence else None
        for column, blank in blanks:
            setattr(word, column, blank)
    return result


def _annotate_batch(
    models: Sequence[Model],
    batch: Sequence[Sentence],
    contextual: Sequence[Vectors],
    decoder: Decoder,
    options: Options,
) -> None:
    words = [word for sentence in batch for word in sentence.words]
    scores = [
        model.network.score(model.featurizer.inputs(batch, vectors))
        for model, vectors in zip(models, contextual, strict=True)
    ]
    lengths = np.array([len(sentence.words) for sentence in batch], np.int32)
    for model, each in zip(models, scores, strict=True):
        broken = np.isnan([each[name][:, 0] for name in each if name in model.config.network.outputs]).any(axis=0)
        if broken.any():
            place = batch[int(np.searchsorted(lengths.cumsum(), broken.argmax(), "right"))].place()
            raise InputError(
                f"{place}: {model.name} gives NaN. Its weights or the sentence's vectors are out of range."
            )
    for tag in names_in("tagger"):
        if options.tag and tag in scores[0]:
            decoder.tags(words, tag, average([each[tag] for each in scores]))
    if not (options.parse and "HEAD" in scores[0]):
        return

    labellers = [partial(model.network.label, each, lengths) for model, each in zip(models, scores, strict=True)]
    opinions = [
        reranked(each["HEAD"], label) if "pairs" in each else each["HEAD"]
        for each, label in zip(scores, labellers, strict=True)
    ]
    arcs = np.split(average(opinions), lengths.cumsum()[:-1])
    for sentence, log_probs in zip(batch, arcs, strict=True):
        decoder.heads(sentence.words, log_probs[:, : 1 + len(sentence.words)])
    heads = np.array([word.head for word in words])
    decoder.relations(words, average([label(heads) for label in labellers]))
