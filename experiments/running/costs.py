"""Rough estimates of a job's time and disk space, from the speeds in docs/speed.md."""

import functools
from pathlib import Path
from typing import NamedTuple

from udpipe_future.training.presets import preset_named
from udpipe_future.training.schedule import Schedule
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.formats import format_by_suffix

from . import steps
from .jobs import Job

# Words per second on one core.
TRAINING, PREDICTION, FASTTEXT = 1050, 3000, 5000
EMBEDDING = {"bert": (450, 768), "flair": (250, 4096), "elmo": (5000, 512)}  # With the vectors' width.
ATTENTION_WIDTH = 960  # Of ten layers of a base-size BERT.
START_UP_SECONDS, TOKENIZER_SECONDS = 15, 80
NETWORK_BYTES = 90e6  # At the paper's size, with a small treebank's words.
CONLLU_BYTES = 60  # A word.
CORPUS_BYTES_PER_WORD = 7  # About the same in plain text and in a compressed dump.


class Cost(NamedTuple):
    core_seconds: float
    size: float = 0  # Bytes.


def estimate(job: Job) -> Cost:
    """Its data must be at hand."""
    match step := job.step:
        case steps.TrainTokenizer():
            return Cost(TOKENIZER_SECONDS)
        case steps.MakeVectors():
            words = step.source.stat().st_size / CORPUS_BYTES_PER_WORD
            if not step.tokenizer:
                return Cost(START_UP_SECONDS, 2 * step.source.stat().st_size)
            return Cost(words / FASTTEXT, 2 * min(words / 40, 1e6) * 300 * 4)
        case steps.Embed():
            sources = [need.step.source for need in job.needs if isinstance(need.step, steps.PrepareInput)]
            words = sum(_counts(path)[1] for path in sources or step.files)
            speed, dim = EMBEDDING.get(step.request.kind, EMBEDDING["bert"])
            dim += ATTENTION_WIDTH if step.request.options.get("attention") else 0
            return Cost(START_UP_SECONDS + words / speed, words * dim * 2)
        case steps.Train():
            preset = preset_named(step.preset).with_hyperparameters(step.hyperparameters)
            sentences, words = _counts(step.train)
            more = 1 + sum(_taught_words(need) for need in job.needs) / words
            schedule = Schedule.of(preset.training, round(more * sentences), round(more * words))
            scale = preset.network.rnn_cell_dim / 512
            scored = schedule.epochs * _counts(step.dev)[1] if step.dev else 0
            seconds = (schedule.words / TRAINING + scored / PREDICTION) * (0.1 + 0.9 * scale**2)
            return Cost(START_UP_SECONDS + seconds, NETWORK_BYTES * scale**1.5)
        case steps.Teach():
            words = _taught_words(job)
            return Cost(START_UP_SECONDS + words / EMBEDDING["bert"][0] + words / PREDICTION, words * CONLLU_BYTES)
        case steps.Score():
            return Cost(START_UP_SECONDS + len(step.models) * _counts(step.gold)[1] / PREDICTION)
    return Cost(1)


def _taught_words(job: Job) -> int:
    sources = [need.step.source for need in job.needs if isinstance(need.step, steps.PrepareText)]
    return sum(
        _counts(path)[1] if format_by_suffix(path) == "conllu" else path.stat().st_size // CORPUS_BYTES_PER_WORD
        for path in sources
    )


@functools.cache
def _counts(path: Path) -> tuple[int, int]:
    """Sentences and words, each at least 1."""
    lengths = [len(sentence.words) for sentence in read_conllu(path)] or [1]
    return len(lengths), sum(lengths)
