"""Annotating a treebank by cross-validation, to find its likely errors."""

import bisect
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.pipeline.annotation import Options
from udpipe_future.pipeline.claim import claim, require_free
from udpipe_future.pipeline.folder import CONFIG, load_model
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import require_not_inputs, write_text
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training.dev import is_known, predict
from udpipe_future.training.examples import Example, bucket
from udpipe_future.training.job import Job, open_inputs
from udpipe_future.training.tokenizers import NO_TOKENIZER
from udpipe_future.training.train import train_into
from udpipe_future.treebank.document import Document
from udpipe_future.treebank.sentence import Sentence, Word, nfc

log = logging.getLogger(__name__)

ANNOTATED, SUSPECTS = "annotated.conllu", "suspects.tsv"
MIN_CONFIDENCE = 0.5


class Suspect(NamedTuple):
    confidence: float  # That the model's value is right.
    sentence: Sentence
    word: Word
    column: str
    predicted: str | int


def cross_validate(
    folder: Path,
    job: Job,
    folds: int,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Suspect]:
    """Each sentence is annotated by a model that has seen neither it nor a twin. Likeliest errors come first."""
    require_free(folder, overwrite or resume)
    if (folder / CONFIG).exists():
        raise InputError(f"{folder} is a model; --folds needs a folder of its own")
    if job.text or job.teacher:
        raise InputError("--folds cannot learn from --text, since its teacher may have seen the errors that are sought")
    require_not_inputs([folder / ANNOTATED, folder / SUSPECTS], [*job.train, *job.dev])
    job = dataclasses.replace(job, tokenizer=job.tokenizer or NO_TOKENIZER)
    with open_inputs(job, progress) as inputs, claim(folder, overwrite=overwrite or resume):
        examples = inputs.examples
        parts = _parts(examples, folds)
        annotated: dict[int, Sentence] = {}
        for fold in range(folds):
            log.info("Fold %d of %d", fold + 1, folds)
            rest = [example for example, part in zip(examples, parts, strict=True) if part != fold]
            own = dataclasses.replace(inputs, examples=rest, digests=[*inputs.digests, f"fold {fold} of {folds}"])
            path = folder / f"fold-{fold + 1}"
            train_into(path, own, resume=resume, overwrite=overwrite, progress=progress)
            indices = [index for index, part in enumerate(parts) if part == fold]
            model = load_model(path, job.hardware)
            # A variant whose every sentence fell into this fold is unknown to the model.
            held_out = [examples[index].within(model.vocabularies.variants) for index in indices]
            annotated |= zip(indices, predict(model, held_out, Options(confidence=True)), strict=True)

        results = Document(annotated[index] for index in range(len(examples)))
        found = [
            s for e, result in zip(examples, results, strict=True) for s in _suspects(e.sentence, result, job.partial)
        ]
        suspects = _ranked(found, results)
        write_text(folder / ANNOTATED, results.conllu())
        write_text(folder / SUSPECTS, format_suspects(suspects))
    log.info("Saved %s and %s", folder / ANNOTATED, folder / SUSPECTS)
    return suspects


def format_suspects(suspects: Sequence[Suspect]) -> str:
    rows: list[list[Cell]] = [
        [confidence, sentence.source, sentence.line_of(word), sentence.comment("sent_id"), word.id, word.form,
         column.upper(), getattr(word, column), predicted]
        for confidence, sentence, word, column, predicted in suspects
    ]  # fmt: skip
    header = ["confidence", "file", "line", "sent_id", "id", "form", "column", "annotated", "predicted"]
    return Table(header, rows).render("tsv")


def _parts(examples: Sequence[Example], folds: int) -> list[int]:
    """Equal shares of the distinct sentences, in the order of their hashes."""
    keys = [bucket(example, 1 << 62, salt="folds") for example in examples]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    if len(ranks) < folds:
        raise InputError(f"--folds {folds} needs as many distinct sentences, and there are {len(ranks)}")
    return [ranks[key] % folds for key in keys]


def _ranked(suspects: Sequence[Suspect], results: Sequence[Sentence]) -> list[Suspect]:
    """By the share of its column's decisions that each is surer than.

    The confidences themselves are lowest in the columns with the most annotation errors, which would come last.
    """
    words = [word.confidence or {} for sentence in results for word in sentence.words]
    columns = {column: sorted(word[column] for word in words) for column in words[0]}
    return sorted(suspects, key=lambda suspect: -bisect.bisect(columns[suspect.column], suspect.confidence))


def _suspects(gold: Sentence, result: Sentence, partial: bool) -> Iterator[Suspect]:
    for word, guess in zip(gold.words, result.words, strict=True):
        for column, confidence in (guess.confidence or {}).items():
            given, predicted = getattr(word, column), getattr(guess, column)
            if column == "deprel" and word.head != guess.head:
                continue  # The two label different arcs.
            differs = nfc(str(given)) != nfc(str(predicted))
            if differs and confidence >= MIN_CONFIDENCE and is_known(word, column, partial):
                yield Suspect(confidence, gold, word, column, predicted)
