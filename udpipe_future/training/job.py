"""What a user asks to be trained, and reading its inputs."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, load_embedder
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network import backend
from udpipe_future.network.config import NOT_IN_WEIGHTS
from udpipe_future.pipeline.contextual import (
    describe_caches,
    requests_for,
    require_fitting_caches,
    require_same_vectors,
)
from udpipe_future.pipeline.folder import load_model
from udpipe_future.pipeline.model import ContextualInput, Model
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress
from udpipe_future.training.data import CachePaths, Treebanks, open_examples
from udpipe_future.training.dev import DevSet
from udpipe_future.training.distillation import Lesson
from udpipe_future.training.examples import Example
from udpipe_future.training.presets import Preset, preset_named
from udpipe_future.training.tokenizers import NO_TOKENIZER, read_tokenizer
from udpipe_future.treebank.formats import InputFormat
from udpipe_future.treebank.names import language_of, treebank_name

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """The options of `udpipe-future train`."""

    train: Sequence[PathLike]
    dev: Sequence[PathLike] = ()
    test: Sequence[PathLike] = ()  # Scored after each epoch, as the original does, but never used.
    preset: str = "standard"
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    contextual: Sequence[str] = ()
    train_caches: Sequence[CachePaths] = ()
    dev_caches: Sequence[CachePaths] = ()
    test_caches: Sequence[CachePaths] = ()
    assumed_embedder: EmbedderRecord | None = None  # What a single cache holds, if it does not say.
    word_vectors: PathLike | None = None
    variants: Sequence[str] = ()
    tokenizer: PathLike | None = None  # A `.udpipe` file, or `NO_TOKENIZER`. None trains one.
    init: PathLike | Model | None = None
    text: Sequence[PathLike] = ()  # Further sentences, which `teacher` annotates, or some model has.
    text_format: InputFormat | None = None
    teacher: PathLike | None = None
    partial: bool = False
    language: str | None = None
    encoding: str = "utf-8"
    hardware: Hardware = field(default_factory=Hardware)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    job: Job
    preset: Preset
    examples: list[Example]
    dev_sets: list[DevSet]
    test_sets: list[DevSet]
    contextual: tuple[ContextualInput, ...]
    word_vectors: WordVectors | None
    tokenizer: bytes | None  # That of the job's file.
    initial: Model | None
    lesson: Lesson | None
    digests: list[str]  # Of the training and dev files.

    @property
    def hardware(self) -> Hardware:
        """The network's."""
        reduced = self.preset.bfloat16 and self.job.hardware.precision == "auto"
        return dataclasses.replace(self.job.hardware, precision="bfloat16") if reduced else self.job.hardware


@contextlib.contextmanager
def open_inputs(job: Job, progress: Progress) -> Iterator[Inputs]:
    """Everything that can be refused quickly is, before the embedders run."""
    initial = job.init if job.init is None or isinstance(job.init, Model) else load_model(job.init, job.hardware)
    preset = _resolve_preset(job, initial)
    treebanks = Treebanks.read(
        job.train, [*job.dev, *job.test], job.variants, job.encoding, bool(preset.network.single_root)
    )
    if initial:
        _adopt_variants(treebanks, initial)
    treebanks.advise(job.partial)
    given = _given_caches(job)
    if initial and job.word_vectors:
        raise InputError("With --init, the word vectors are the initial model's; leave out --word-vectors")
    word_vectors = WordVectors.read_npz(job.word_vectors) if job.word_vectors else None
    tokenizer = read_tokenizer(job.tokenizer) if job.tokenizer and job.tokenizer != NO_TOKENIZER else None
    lesson = Lesson.plan(job.text, job.teacher, job.text_format, job.encoding) if job.text or job.teacher else None
    if job.hardware.device == "gpu":
        backend.start(job.hardware)

    if initial and not job.train_caches:
        requests = requests_for(initial, job.contextual)
    else:
        languages = {job.language or language_of(path) for path in job.train}
        language = languages.pop() if len(languages) == 1 else None
        named = job.contextual if job.train_caches else preset.embedders(job.contextual)
        requests = [preset.request(text, language) for text in named]
    if job.text and (requests or job.train_caches):
        raise InputError("--text is for a model without contextual input, such as --preset compact makes")
    with open_examples(treebanks.files, given, [] if job.train_caches else requests, job.hardware, progress) as files:
        if initial:
            require_fitting_caches(initial.config.contextual, files[0][0].caches, initial.name)
        scored = files[len(job.train) :]
        yield Inputs(
            job=job,
            preset=preset,
            examples=[example for file in files[: len(job.train)] for example in file],
            dev_sets=_named_sets("dev", scored[: len(job.dev)], job.partial),
            test_sets=_named_sets("test", scored[len(job.dev) :], job.partial),
            contextual=_contextual_inputs(job, requests, files),
            word_vectors=word_vectors,
            tokenizer=tokenizer,
            initial=initial,
            lesson=lesson,
            digests=treebanks.digests(),
        )


def _contextual_inputs(
    job: Job, requests: Sequence[EmbedderRequest], files: Sequence[list[Example]]
) -> tuple[ContextualInput, ...]:
    """Beside given caches, `--contextual` says what they hold, which the original's caches cannot."""
    found = describe_caches(files[0][0].caches)
    if job.train_caches and requests:
        embedders = [load_embedder(request, job.hardware) for request in requests]
        named = tuple(ContextualInput(embedder.record.dim, embedder.record) for embedder in embedders)
        for file in files:
            require_fitting_caches(named, file[0].caches, "--contextual")
            require_same_vectors(embedders, file[0].caches, [example.sentence for example in file])
        return named
    assumed = job.assumed_embedder
    return (ContextualInput(assumed.dim, assumed),) if assumed and found == (ContextualInput(assumed.dim),) else found


def _named_sets(split: str, files: Sequence[list[Example]], partial: bool) -> list[DevSet]:
    names = [f"{split}{number} {treebank_name(file[0].sentence.source)}" for number, file in enumerate(files, 1)]
    return [DevSet(name if len(files) > 1 else split, file, partial) for name, file in zip(names, files, strict=True)]


def _resolve_preset(job: Job, initial: Model | None) -> Preset:
    preset = preset_named(job.preset)
    if not initial:
        return preset.with_hyperparameters(job.hyperparameters)
    config = initial.config
    preset = dataclasses.replace(
        preset, network=config.network, faithful=config.faithful, empty_lemmas=config.empty_lemmas, encoders=()
    ).with_hyperparameters(job.hyperparameters)
    for name, value in vars(config.network).items():
        if name not in NOT_IN_WEIGHTS and getattr(preset.network, name) != value:
            raise InputError(f"--{name} cannot change with --init: in {initial.name} it is {value}")
    return preset


def _adopt_variants(treebanks: Treebanks, initial: Model) -> None:
    """Unnamed data continues the first variant. A network without a variant embedding cannot gain one."""
    known = initial.vocabularies.variants
    sentences = [sentence for file in treebanks.files for sentence in file]
    if len(known) == 1 and len({sentence.variant for sentence in sentences}) > 1:
        log.warning("%s has no variants, so the treebanks are pooled", initial.name)
    for sentence in sentences:
        if len(known) == 1 or not sentence.variant:
            name = treebank_name(sentence.source)
            sentence.variant = name if name in known else known[0]


def _given_caches(job: Job) -> list[CachePaths]:
    if not (job.train_caches or job.dev_caches):
        return [()] * (len(job.train) + len(job.dev) + len(job.test))
    for split, files, caches in (("train", job.train, job.train_caches), ("dev", job.dev, job.dev_caches)):
        if len(caches) != len(files):
            raise InputError(
                f"There are {len(files)} --{split} files and {len(caches)} --{split}-cache options. "
                "Each file needs one, in which a comma joins several caches."
            )
    return [*job.train_caches, *job.dev_caches, *job.test_caches]
