"""The work of the command `train`: take the user's request apart, and hand each step only what it needs.

The steps are to read the treebanks (`treebanks.py`), to get their contextual vectors (`data.py`), and to train
(`trainer.py`). An *embedder* computes those vectors with a frozen encoder, such as BERT, and a *cache* is a file that
keeps them. A *preset* is a named set of hyperparameters, and the *initial* model is the one that is fine-tuned.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.features.contextual.loading import EmbedderLoader
from udpipe_future.features.inventory import UNKNOWN_VARIANT
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network import backend
from udpipe_future.pipeline.file_plan import Formats
from udpipe_future.pipeline.folder import load_model, require_free
from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training.data import open_data
from udpipe_future.training.fine_tuning import preset_for, require_same_shape
from udpipe_future.training.folds import Suspect, cross_validate, require_usable_folder
from udpipe_future.training.presets import Preset, preset_named
from udpipe_future.training.request import TrainingRequest
from udpipe_future.training.silver import SilverData
from udpipe_future.training.trainer import Trainer, is_interrupted
from udpipe_future.training.treebanks import Split, Treebanks, read_splits, require_annotated, warn_of_likely_mistakes
from udpipe_future.training.udpipe1_tokenizers import NO_TOKENIZER, UDPIPE1, read_tokenizer
from udpipe_future.treebank.names import language_of
from udpipe_future.treebank.outputs import HEAD, annotated_outputs

# The model's `training.json` keeps the values of these options.
_RECORDED = ("train", "dev", "contextual", "word_vectors", "tokenizer", "text", "teacher", "init")


def train_model(folder: Path, request: TrainingRequest, progress: Progress = silent) -> list[Suspect]:
    """Train a model into the folder. With `folds`, cross-validate there, and return the likely annotation errors.

    Everything that can be refused quickly is refused before the embedders run, since they may take hours.
    """
    # Repeating the command of an interrupted training continues it. Cross-validation continues only with `resume=`.
    resume = request.resume or (not request.overwrite and not request.folds and is_interrupted(folder))
    require_free(folder, request.overwrite or resume)
    if request.folds:
        require_usable_folder(folder, [*request.train, *request.dev], has_text=bool(request.text or request.teacher))
    initial = load_model(request.init) if request.init else None
    preset = resolve_preset(request.preset, request.hyperparameters, initial)
    treebanks = read_splits(
        {"train": Split(request.train, request.train_cache), "dev": Split(request.dev, request.dev_cache)},
        variants=request.variant,
        initial=initial,
        encoding=request.encoding,
        single_root=preset.network.single_root,
        has_text=bool(request.text or request.teacher),
    )
    known = initial.outputs if initial else []
    require_annotated(treebanks["train"], [output for output in preset.network.further_outputs if output not in known])
    warn_of_likely_mistakes(treebanks, request.partial)
    trainer = _trainer(request, preset, initial, progress)
    if request.device == "gpu":  # Starting TensorFlow this early reports a missing GPU before the embedders run.
        backend.start(trainer.hardware)
    embedders = _embedders(request, trainer, treebanks)
    with open_data(
        treebanks,
        embedders,
        trainer.hardware,
        initial=initial,
        adds_encoders=preset.extends_initial,
        partial=request.partial,
        progress=progress,
    ) as data:
        if request.folds:
            return cross_validate(folder, trainer, data, request.folds, resume=resume, overwrite=request.overwrite)
        trainer.train(folder, data, resume=resume, overwrite=request.overwrite)
    return []


def resolve_preset(name: str | None, hyperparameters: Mapping[str, Any], initial: Model | None) -> Preset:
    """Apply the user's hyperparameters to a preset. In fine-tuning, the network is that of the initial model.

    The default is `transfer` if the initial model serves any language, as `multilingual` does, and else `standard`.
    """
    serves_any_language = initial and UNKNOWN_VARIANT in initial.vocabularies.variants
    preset = preset_named(name or ("transfer" if serves_any_language else "standard"))
    if not initial:
        if preset.extends_initial:
            raise InputError(f'The preset {preset.name} needs a model to start from, such as `init="multilingual"`')
        return preset.with_hyperparameters(hyperparameters)
    preset = preset_for(initial, preset).with_hyperparameters(hyperparameters)
    require_same_shape(initial, preset.network)
    return preset


def _trainer(request: TrainingRequest, preset: Preset, initial: Model | None, progress: Progress) -> Trainer:
    """Build the `Trainer`, with the word vectors, the tokenizer and the additional text that the request names."""
    if initial and request.word_vectors:
        raise InputError("With `init=`, the word vectors are the initial model's; leave out `word_vectors=`")
    # The models of a cross-validation read only CoNLL-U, so by default they get no tokenizer.
    tokenizer: bytes | str | None = request.tokenizer or (NO_TOKENIZER if request.folds else None)
    if request.tokenizer and request.tokenizer not in (NO_TOKENIZER, UDPIPE1):
        tokenizer = read_tokenizer(request.tokenizer)
    silver = None
    if request.text or request.teacher:
        formats = Formats(input=request.input, encoding=request.encoding)
        silver = SilverData(request.text, formats, request.teacher, request.contextual, preset.network.further_outputs)
    input_names = {name: getattr(request, name) for name in _RECORDED}
    return Trainer(
        preset=preset,
        hardware=Hardware(device=request.device, threads=request.threads, precision=request.precision),
        partial=request.partial,
        initial=initial,
        language=request.language,
        word_vectors=WordVectors.read_npz(request.word_vectors) if request.word_vectors else None,
        tokenizer=tokenizer,
        encoder_copies=request.contextual,
        silver=silver,
        input_names=input_names | {"train_caches": request.train_cache, "dev_caches": request.dev_cache},
        progress=progress,
    )


def _embedders(request: TrainingRequest, trainer: Trainer, treebanks: Treebanks) -> list[EmbedderRequest]:
    """Decide which embedders compute the contextual vectors, or describe the caches that the user gave."""
    preset, initial = trainer.preset, trainer.initial
    if request.text:
        # A teacher model annotates the text for the model in training; see `silver.py`. `contextual` then names local
        # copies of the teacher's encoders, and not inputs of the new model.
        has_input = preset.encoders or request.train_cache or (initial and initial.config.contextual)
        if has_input or (request.contextual and not request.teacher):
            raise InputError('`text=` is for a model without contextual input, such as `preset="compact"` makes')
        return []
    # The language chooses the encoder where the user names none. Files in several languages leave it unknown.
    languages = {request.language or language_of(path) for path in request.train}
    language = languages.pop() if len(languages) == 1 else None
    if request.train_cache:
        return [preset.request(text, language) for text in request.contextual]
    kept: list[EmbedderRequest] = []
    wanted = request.contextual or preset.encoders
    if initial:  # A fine-tuned model keeps the embedders that it was trained with.
        if request.contextual and not initial.config.contextual:
            raise InputError(f"{initial.name} has no contextual input, so `contextual=` does not apply")
        loader = EmbedderLoader(
            hardware=trainer.hardware, copies=request.contextual, allow_unused=preset.extends_initial
        )
        kept = [each.request for each in loader.load(initial.config.contextual, preset.faithful, initial.name)]
        # What the user has named is a further encoder, unless it has been taken as a copy of a kept one.
        names = [each.name for each in kept]
        wanted = [text for text in wanted if preset.extends_initial and EmbedderRequest.parse(text).name not in names]
    has_trees = any(annotated_outputs(file.sentences, [HEAD]) for file in treebanks["train"])
    with_attention = preset.network.parse and has_trees  # Only the parser reads the encoder's attention weights.
    return kept + [preset.request(text, language, with_attention) for text in wanted]
