"""Joining the sentences of a training with their contextual vectors, which are always read from caches.

An *embedder* runs a frozen encoder, such as BERT. A *cache* is a file with one embedder's vectors for one CoNLL-U file.
An embedder's *record* says which encoder and options gave the vectors. The caches that the original UDPipe 2.0 code
writes have no record. `features/contextual/` defines all three.
"""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, forms_for, load_embedder
from udpipe_future.features.contextual.matching import require_familiar, require_fit, require_same_vectors
from udpipe_future.features.contextual.sources import FromCaches, FromEmbedders
from udpipe_future.features.contextual.statistics import VectorStatistics
from udpipe_future.features.contextual.store import provide_caches
from udpipe_future.pipeline.model import Model
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training.dev import DevSet
from udpipe_future.training.examples import Example, sample_rows
from udpipe_future.training.treebanks import Treebank, Treebanks
from udpipe_future.treebank.names import treebank_name
from udpipe_future.treebank.sentence import Sentence


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The examples that a `Trainer` learns from, and those that it scores after each epoch."""

    train: list[Example]
    dev: list[DevSet]
    test: list[DevSet]
    records: tuple[EmbedderRecord, ...]  # The embedders of the contextual vectors.
    statistics: VectorStatistics | None  # The mean and spread of the training vectors, if there are any.
    digests: list[str]  # A hash of each file, by which a resumed run notices a change.
    has_treebank: bool = True  # If there is none, `train` is empty until a teacher has annotated text for it.


@contextlib.contextmanager
def open_data(
    treebanks: Treebanks,
    requests: Sequence[EmbedderRequest],
    hardware: Hardware,
    *,
    initial: Model | None = None,
    adds_encoders: bool = False,
    partial: bool = False,
    progress: Progress = silent,
) -> Iterator[TrainingData]:
    """Open every file's caches, and check them against the file, each other, and the model that is fine-tuned.

    If the user gave no caches, the embedders in `requests` compute them first. Otherwise `requests` says what the given
    caches hold, which is needed for caches without a record. `initial` is the model to fine-tune. With
    `adds_encoders`, the caches of its own encoders may be followed by further ones. With `partial`, a `_` in the data
    means that the value was not annotated.
    """
    files = [file for split in treebanks.values() for file in split]
    with contextlib.ExitStack() as stack:
        if not files:  # A teacher supplies all the data.
            yield TrainingData(train=[], dev=[], test=[], records=(), statistics=None, digests=[], has_treebank=False)
            return
        if files[0].caches:
            caches = [[stack.enter_context(Cache(path)) for path in file.caches] for file in files]
            records = _check_given_caches(files, caches, requests, hardware)
        else:
            caches = _computed_caches(files, requests, hardware, progress, stack)
            records = tuple(cache.record for cache in caches[0])
        by_file = [
            [Example(sentence, own, index) for index, sentence in enumerate(file.sentences)]
            for file, own in zip(files, caches, strict=True)
        ]
        remaining = iter(by_file)  # The next line groups the files by split again: train, dev and test.
        examples = {name: [next(remaining) for _ in split] for name, split in treebanks.items()}

        owner = f"the cache of {files[0].source}"  # Errors name this as what the other caches must agree with.
        statistics = None
        if initial:
            kept = initial.config.contextual
            added = records[len(kept) :] if adds_encoders and kept else ()
            require_fit(kept, FromCaches(caches[0][: len(caches[0]) - len(added)]), initial.name)
            owner, records, statistics = initial.name, kept + added, initial.vector_statistics
            if added and statistics:
                statistics = statistics.widened(sample_rows(by_file[0]))
        if records:
            # Each file's vectors must resemble the initial model's, or else the first file's. Statistics over all the
            # files would hide a file whose caches were given in the wrong order.
            standard = statistics or VectorStatistics.of(sample_rows(by_file[0]))
            for own, file_examples in zip(caches, by_file, strict=True):
                require_familiar(standard, records, FromCaches(own), sample_rows(file_examples), owner)
        train = [example for file_examples in examples["train"] for example in file_examples]
        yield TrainingData(
            train=train,
            dev=_named_sets("dev", examples["dev"], partial),
            test=_named_sets("test", examples["test"], partial),
            records=records,
            statistics=statistics or (VectorStatistics.of(sample_rows(train)) if records else None),
            digests=[file.digest() for file in files],
            has_treebank=bool(train),
        )


def _check_given_caches(
    files: Sequence[Treebank], caches: Sequence[list[Cache]], requests: Sequence[EmbedderRequest], hardware: Hardware
) -> tuple[EmbedderRecord, ...]:
    """Check the caches that the user gave, and return the records of their embedders.

    Every cache is read to its end, so that a damaged one is found here, and not hours into the training.
    """
    named = FromEmbedders([load_embedder(request, hardware) for request in requests])
    first = FromCaches(caches[0])
    for file, own in zip(files, caches, strict=True):
        for cache in own:
            cache.require_made_for(file.sentences, file.source)
        require_fit(first.records, FromCaches(own), first.name)
        if requests:
            require_fit(named.records, FromCaches(own), named.name)
            require_same_vectors(named, FromCaches(own), file.sentences)
    return named.records or first.records


def _computed_caches(
    files: Sequence[Treebank],
    requests: Sequence[EmbedderRequest],
    hardware: Hardware,
    progress: Progress,
    stack: contextlib.ExitStack,
) -> list[list[Cache]]:
    """Return, for each file, a cache of each embedder from the user's cache folder. `stack` keeps them open."""
    caches: list[list[Cache]] = [[] for _ in files]
    for request in requests:
        forms = [(file.source, [_shared_forms(each, request) for each in file.sentences]) for file in files]
        record, paths = stack.enter_context(provide_caches(request, forms, hardware, progress))
        for path, own in zip(paths, caches, strict=True):
            cache = stack.enter_context(Cache(path))
            cache.record = record  # The stored record may name another copy of the encoder, which may be gone.
            own.append(cache)
    return caches


def _shared_forms(sentence: Sentence, request: EmbedderRequest) -> list[str]:
    """Return the forms that the embedder reads. Equal forms share one string, so that millions take little memory."""
    return list(map(sys.intern, forms_for(sentence, request.options)))


def _named_sets(split: str, files: Sequence[list[Example]], partial: bool) -> list[DevSet]:
    """Make a scored set of each file. A single one is named like "dev", and one of several like "dev2 TREEBANK"."""
    if len(files) == 1:
        return [DevSet(split, files[0], partial)]
    return [
        DevSet(f"{split}{number} {treebank_name(file[0].sentence.source)}", file, partial)
        for number, file in enumerate(files, 1)
    ]
