"""The work of the command `import`: converting a model of either original program into one of our model folders.

The original programs are UDPipe-Future, which is the paper's code, and its released successor UDPipe 2. `future.py`
and `udpipe2.py` read their models. This module adds what their files do not say, checks the result and saves it.

An *embedder* runs a pretrained encoder such as BERT, and its *record* describes it in a saved model. A *cache* is a
file with the contextual vectors of one CoNLL-U file. A *variant* is one of the treebanks that share a model.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual import matching
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, load_embedder
from udpipe_future.features.contextual.loading import EmbedderLoader
from udpipe_future.features.contextual.sources import FromEmbedders, open_caches
from udpipe_future.features.contextual.statistics import VectorStatistics
from udpipe_future.original.arguments import future_parser
from udpipe_future.original.fit_check import require_fit, sample_of
from udpipe_future.original.future import CHECKPOINT, future_model
from udpipe_future.original.udpipe2 import OPTIONS, notices_in, refuse_whole_release, udpipe2_model
from udpipe_future.pipeline.folder import TRAINING_RECORD, require_free, save_model, writing_model
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.runtime.protocol import Runtime
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.reading import read_lines
from udpipe_future.training.examples import Example
from udpipe_future.training.udpipe1_tokenizers import read_tokenizer
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.names import language_of
from udpipe_future.treebank.sentence import Sentence

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The options by which the user supplies what the original's files do not say."""

    # These are for UDPipe-Future. It saves its command line beside the checkpoint, in a file named `cmd`. By default,
    # the training file and the word vectors are looked for at the paths in that command line.
    train: Path | None  # The file that the checkpoint was trained on.
    word_vectors: Path | None
    train_cache: Sequence[str]  # The caches of the training file.
    encoding: str  # The encoding of the training file.

    # These are for UDPipe 2.
    variant: str | None  # The default variant of a model that several treebanks share.
    without_dictionary: bool  # Whether to accept a model without the MorphoDiTa dictionary that corrects its tags.

    # These are for both.
    contextual: Sequence[str]  # The embedders of the model's contextual vectors, in their order.
    language: str | None  # It decides which encoder a bare name such as `bert` stands for.
    tokenizer: Path | None
    hardware: Hardware


def import_model(source: Path, folder: Path, options: ImportOptions, overwrite: bool = False) -> None:
    """Convert `source`, which is a model folder of UDPipe 2, or a checkpoint of UDPipe-Future or its folder."""
    require_free(folder, overwrite)
    model = _import_udpipe2(source, options) if (source / OPTIONS).exists() else _import_future(source, options)
    if options.tokenizer:
        model = replace(model, tokenizers=dict.fromkeys(model.vocabularies.variants, read_tokenizer(options.tokenizer)))
    with writing_model(folder, overwrite=overwrite):
        was_trained_here = (folder / TRAINING_RECORD).exists()
        save_model(model, folder)
        # If `ud_parser` or `udpipe2` trained the model that is being replaced, its scores are still in the file `log`.
        if was_trained_here:
            (folder / "log").unlink(missing_ok=True)
    if not all(record.kind for record in model.config.contextual):
        log.warning("The model's embedder is unknown, so prediction will need `cache=`. `contextual=` names it.")
    log.info("Saved %s. Its NOTICE has the terms of use.", folder)


def _import_udpipe2(folder: Path, options: ImportOptions) -> Model:
    if options.train or options.word_vectors or options.train_cache:
        raise InputError(f"{folder} is a UDPipe 2 model, which needs no training file and has no word vectors")
    model = udpipe2_model(folder, options.hardware, options.without_dictionary)
    variants = model.vocabularies.variants
    variant = options.variant or model.config.default_variant
    if variant not in variants and (variant or len(variants) > 1):
        problem = f"has no variant {variant!r}" if variant else "is shared by several treebanks"
        raise InputError(f"{folder} {problem}. `variant=` chooses the default among: {', '.join(variants)}")
    model = replace(model, config=replace(model.config, default_variant=variant))
    language = model.default_variant.partition("_")[0]  # A variant has a name such as `en_ewt`.
    model = _with_embedders(model, options, language)
    _start(model, options.hardware)
    return model


def _import_future(source: Path, options: ImportOptions) -> Model:
    prefix = source / CHECKPOINT if source.is_dir() else source.with_name(source.name.removesuffix(".index"))
    command_line = prefix.parent / "cmd"
    if not command_line.is_file():
        refuse_whole_release(source)
        raise InputError(f"{source} has neither UDPipe 2's {OPTIONS} nor UDPipe-Future's cmd")
    if options.variant:
        raise InputError(f"{source} is a UDPipe-Future checkpoint, which has no variants; leave out `variant=`")
    flags = future_parser().parse_args("".join(read_lines(command_line)).split())
    flags.encoding = options.encoding
    train = options.train or _find(f"{flags.basename}-ud-train.conllu", prefix, "`train=`")
    if flags.embeddings:
        flags.embeddings = options.word_vectors or _find(flags.embeddings, prefix, "`word_vectors=`")
    elif options.word_vectors:
        raise InputError(f"{source} was trained without word vectors; leave out `word_vectors=`")

    model, sentences = future_model(prefix, vars(flags), train, options.hardware)
    model = replace(model, notice=model.notice + notices_in(prefix.parent))
    model = _with_embedders(model, options, language_of(train))
    vectors = _sample_vectors(model, sentences, train, options)
    require_fit(model, _start(model, options.hardware), sentences, vectors)
    if vectors:  # With their statistics, the model can refuse caches of another encoder or in another order.
        model = replace(model, vector_statistics=VectorStatistics.of(np.concatenate(vectors)))
    return model


def _find(name: str, prefix: Path, option: str) -> Path:
    """Look for a file that `cmd` names, relative to the working directory or to a folder above the checkpoint."""
    # A checkpoint usually lies in `logs/EXPERIMENT/`, so the third folder above it is where the original was run.
    for folder in (Path(), *prefix.resolve().parents[:3]):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{prefix.parent} was trained with {name}, which is not here. Give its place with {option}.")


def _with_embedders(model: Model, options: ImportOptions, language: str | None) -> Model:
    """Record the embedders that the user has named. `language` is the model's, as guessed from its treebank's name."""
    if not options.contextual:
        return model
    # A `faithful` embedder computes exactly what the original's does, which is what the model was trained on.
    requests = [EmbedderRequest.parse(text, options.language or language, faithful=True) for text in options.contextual]
    records = tuple(load_embedder(request, options.hardware).record for request in requests)
    if (dim := sum(record.dim for record in records)) != model.sizes.contextual:
        raise InputError(f"`contextual=` gives {dim}-wide vectors, but {model.name} reads {model.sizes.contextual}")
    [known] = model.config.contextual
    if known.kind and not _is_copy(records[0], known):
        raise InputError(
            f"{model.name} was trained with {known}, not with {records[0]}. "
            "Leave out `contextual=`, or give it a folder with a copy of that encoder."
        )
    return replace(model, config=replace(model.config, contextual=records))


def _is_copy(given: EmbedderRecord, known: EmbedderRecord) -> bool:
    """Tell whether the encoder that the user has given is the one that the model is known to be trained with.

    UDPipe 2 stores only its encoder's name, so we take the user's word that a local folder holds that encoder.
    """
    if Path(given.name).is_dir():
        given = msgspec.structs.replace(given, name=known.name)
    return matching.records_agree(known, given)


def _sample_vectors(model: Model, sentences: Sequence[Sentence], train: Path, options: ImportOptions) -> list[Floats]:
    """Return the contextual vectors of the sentences that `sample_of` picks, if there are caches or embedders."""
    with open_caches(options.train_cache) as source:
        if source:
            matching.require_fit(model.config.contextual, source, model.name)
            # Long `sentences` were truncated as in training. A cache holds whole ones, so the file is read again.
            for cache in source.caches:
                cache.require_made_for(read_conllu(train, options.encoding), str(train))
            examples = [Example(sentence, source.caches, index) for index, sentence in enumerate(sentences)]
            return [example.vectors() for example in examples[sample_of(sentences)]]
    if not options.contextual:
        return []
    loader = EmbedderLoader(hardware=options.hardware, copies=options.contextual)
    embedders = loader.load(model.config.contextual, faithful=True, owner=model.name)
    return FromEmbedders(embedders).vectors(sentences[sample_of(sentences)])


def _start(model: Model, hardware: Hardware) -> Runtime:
    """Build the model's network. That also checks the shapes of all its weights."""
    [runtime] = Pipeline([model], hardware).start()
    return runtime
