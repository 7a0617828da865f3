"""The functions that `import udpipe_future` offers. They print nothing; messages go to `logging`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from udpipe_future.support.files import PathLike
from udpipe_future.support.hardware import Device, Hardware, Precision
from udpipe_future.support.progress import Progress, silent

if TYPE_CHECKING:
    from udpipe_future.evaluation.scores import Scores
    from udpipe_future.pipeline.pipeline import Pipeline
    from udpipe_future.treebank.document import Document
    from udpipe_future.treebank.formats import InputFormat
    from udpipe_future.treebank.sentence import Sentence

Paths = PathLike | Sequence[PathLike]


def load(
    model: PathLike,
    *,
    ensemble: Paths = (),
    contextual: str | Sequence[str] = (),
    device: Device = "auto",
    threads: int | None = None,
    precision: Precision = "auto",
) -> "Pipeline":
    """Load a model's folder. `contextual` names local copies of its embedders."""
    from udpipe_future.pipeline.folder import load_model
    from udpipe_future.pipeline.pipeline import Pipeline

    hardware = Hardware(device=device, threads=threads, precision=precision)
    pipeline = Pipeline([load_model(path, hardware) for path in (model, *_many(ensemble))], _many(contextual))
    pipeline.build_networks()
    return pipeline


def read(path: PathLike, encoding: str = "utf-8") -> "Document":
    """The sentences of a CoNLL-U file."""
    from udpipe_future.treebank.conllu import read_conllu
    from udpipe_future.treebank.document import Document

    return Document(read_conllu(path, encoding))


def train(
    model: PathLike,
    train: Paths,
    dev: Paths = (),
    *,
    preset: str = "standard",
    contextual: str | Sequence[str] = (),
    train_cache: PathLike | Sequence[Paths] = (),
    dev_cache: PathLike | Sequence[Paths] = (),
    word_vectors: PathLike | None = None,
    variant: str | Sequence[str] = (),
    tokenizer: PathLike | None = None,
    init: PathLike | None = None,
    text: Paths = (),
    teacher: PathLike | None = None,
    input: "InputFormat | None" = None,
    partial: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    language: str | None = None,
    encoding: str = "utf-8",
    device: Device = "auto",
    threads: int | None = None,
    precision: Precision = "auto",
    progress: Progress = silent,
    **hyperparameters: Any,
) -> "Pipeline":
    """Train into the folder `model`, and load it. The arguments are the options of `udpipe-future train`."""
    from udpipe_future.training.job import Job
    from udpipe_future.training.train import train_model

    job = Job(
        train=_many(train),
        dev=_many(dev),
        preset=preset,
        hyperparameters=hyperparameters,
        contextual=_many(contextual),
        train_caches=[_many(own) for own in _many(train_cache)],
        dev_caches=[_many(own) for own in _many(dev_cache)],
        word_vectors=word_vectors,
        variants=_many(variant),
        tokenizer=tokenizer,
        init=init,
        text=_many(text),
        text_format=input,
        teacher=teacher,
        partial=partial,
        language=language,
        encoding=encoding,
        hardware=Hardware(device=device, threads=threads, precision=precision),
    )
    train_model(model, job, resume=resume, overwrite=overwrite, progress=progress)
    return load(model, contextual=contextual, device=device, threads=threads, precision=precision)


def embed(
    embedder: str,
    files: Paths,
    output: PathLike | None = None,
    *,
    preset: str = "standard",
    dtype: str = "float16",
    overwrite: bool = False,
    language: str | None = None,
    encoding: str = "utf-8",
    device: Device = "auto",
    threads: int | None = None,
    precision: Precision = "auto",
    progress: Progress = silent,
) -> list[Path]:
    """Cache vectors for CoNLL-U files, as `udpipe-future embed` does, and return the caches' paths."""
    from udpipe_future.features.contextual.embed_files import embed_files
    from udpipe_future.training.presets import preset_named

    return embed_files(
        preset_named(preset).request(embedder, language), _many(files), output,
        hardware=Hardware(device=device, threads=threads, precision=precision),
        dtype=dtype, encoding=encoding, overwrite=overwrite, progress=progress,
    )  # fmt: skip


def evaluate(
    gold: "PathLike | Sequence[Sentence]", system: "PathLike | Sequence[Sentence]", encoding: str = "utf-8"
) -> "Scores":
    """The CoNLL 2018 metrics by name, as in `evaluate(gold, system)["LAS"].f1`."""
    from udpipe_future.evaluation.report import Scoring
    from udpipe_future.evaluation.scores import score

    scoring = Scoring(encoding=encoding)
    return score(*(scoring.read(side) if isinstance(side, str | os.PathLike) else side for side in (gold, system)))


def _many(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)
