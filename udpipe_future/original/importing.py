"""Converting either original's model into a model folder."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual import matching
from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.features.contextual.sources import FromEmbedders, open_caches
from udpipe_future.original.arguments import future_parser
from udpipe_future.original.fit_check import require_fit
from udpipe_future.original.future import CHECKPOINT, future_model
from udpipe_future.original.udpipe2 import OPTIONS, notices_in, udpipe2_model
from udpipe_future.pipeline.folder import require_free, save_model, writing_model
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.reading import read_lines
from udpipe_future.training.examples import Example
from udpipe_future.training.tokenizers import read_tokenizer
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.names import language_of

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Supplements:
    """What the original's files do not say."""

    train: PathLike | None = None
    train_caches: Sequence[PathLike] = ()
    word_vectors: PathLike | None = None
    contextual: Sequence[str] = ()
    tokenizer: PathLike | None = None
    without_dictionary: bool = False
    language: str | None = None
    encoding: str = "utf-8"
    hardware: Hardware = field(default_factory=Hardware)


def import_model(source: Path, folder: Path, given: Supplements, overwrite: bool = False) -> None:
    require_free(folder, overwrite)
    if (source / OPTIONS).exists():
        if given.train or given.word_vectors or given.train_caches:
            raise InputError(f"{source} is a UDPipe 2 model, which needs no training file and has no word vectors")
        model = udpipe2_model(source, given.hardware, given.without_dictionary)
        model = _with_embedders(model, given, given.language)
    else:
        model = _import_future(source, given)
    if given.tokenizer:
        tokenizers = dict.fromkeys(model.vocabularies.variants, read_tokenizer(given.tokenizer))
        model = dataclasses.replace(model, tokenizers=tokenizers)
    Pipeline([model], given.hardware).start()  # Building the network checks every shape.
    with writing_model(folder, overwrite=overwrite):
        save_model(model, folder)
    if not all(record.kind for record in model.config.contextual):
        log.warning("The model's embedder is unknown, so `predict` will need --cache. --contextual names it.")
    log.info("Saved %s. Its NOTICE has the terms of use.", folder)


def _import_future(source: Path, given: Supplements) -> Model:
    prefix = source / CHECKPOINT if source.is_dir() else source.with_name(source.name.removesuffix(".index"))
    if not (prefix.parent / "cmd").is_file():
        raise InputError(f"{source} has neither UDPipe 2's {OPTIONS} nor UDPipe-Future's cmd")
    flags = vars(future_parser().parse_args("".join(read_lines(prefix.parent / "cmd")).split()))
    train = given.train or _find(f"{flags['basename']}-ud-train.conllu", prefix, "--train")
    word_vectors = given.word_vectors or (flags["embeddings"] and _find(flags["embeddings"], prefix, "--word-vectors"))
    if word_vectors and not flags["embeddings"]:
        raise InputError(f"{source} was trained without word vectors; leave out --word-vectors")
    model, sentences = future_model(prefix, flags, train, word_vectors, given.hardware, given.encoding)
    model = dataclasses.replace(model, notice=model.notice + notices_in(prefix.parent))
    model = _with_embedders(model, given, given.language or language_of(train))

    pipeline = Pipeline([model], given.hardware, given.contextual)

    def vectors_at(indices: list[int]) -> list[Floats]:
        with open_caches(given.train_caches) as caches:
            if not caches:
                embedders = pipeline.loader.load(model.config.contextual, True, model.name)
                return FromEmbedders(embedders).vectors([sentences[index] for index in indices])
            matching.require_fit(model.config.contextual, caches, model.name)
            for cache in caches.caches:
                cache.require_made_for(read_conllu(train, given.encoding), str(train))
            return [Example(sentences[index], caches.caches, index).vectors() for index in indices]

    require_fit(model, pipeline.start()[0], sentences, vectors_at if given.train_caches or given.contextual else None)
    return model


def _with_embedders(model: Model, given: Supplements, language: str | None) -> Model:
    if not given.contextual:
        return model
    requests = [EmbedderRequest.parse(text, language, faithful=True) for text in given.contextual]
    records = [load_embedder(request, given.hardware).record for request in requests]
    if (width := sum(record.dim for record in records)) != model.sizes.contextual:
        raise InputError(f"--contextual gives {width}-wide vectors, but {model.name} reads {model.sizes.contextual}")
    return dataclasses.replace(model, config=dataclasses.replace(model.config, contextual=tuple(records)))


def _find(name: str, prefix: Path, option: str) -> Path:
    """A file that `cmd` names, relative to here or to a folder above the checkpoint."""
    for folder in (Path(), *prefix.resolve().parents[:3]):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{prefix.parent} was trained with {name}, which is not here. Give its place with {option}.")
