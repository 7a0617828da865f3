"""The original's two command lines, translated into our training and prediction."""

import argparse
import dataclasses
import datetime
import glob
from collections.abc import Sequence
from pathlib import Path

from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network.config import NOT_IN_WEIGHTS
from udpipe_future.original.arguments import future_parser, hyperparameters, udpipe2_parser
from udpipe_future.original.fit_check import require_fit
from udpipe_future.original.future import future_model
from udpipe_future.original.udpipe2 import OPTIONS, udpipe2_model, wembedding_record
from udpipe_future.pipeline.file_plan import Formats, plan_files
from udpipe_future.pipeline.files import predict_files
from udpipe_future.pipeline.folder import CONFIG, UNFINISHED, load_model, require_free
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import write_text
from udpipe_future.support.hardware import Hardware, available_cores
from udpipe_future.support.progress import Progress
from udpipe_future.training import record
from udpipe_future.training.data import open_data
from udpipe_future.training.tokenizers import NO_TOKENIZER
from udpipe_future.training.train import resolve_preset
from udpipe_future.training.trainer import Trainer, is_interrupted
from udpipe_future.training.treebanks import Split, read_splits, warn_of_likely_mistakes


def run_ud_parser(arguments: Sequence[str], progress: Progress) -> None:
    flags = future_parser().parse_args(arguments)
    prefixes = [Path(prefix) for prefix in flags.checkpoint.split(";") if prefix]
    if flags.predict and not prefixes:
        raise InputError("--predict needs --checkpoint")
    if not flags.predict and len(prefixes) > 1:
        raise InputError("Training can start from one --checkpoint only")
    models = [_future_checkpoint(prefix, flags) for prefix in prefixes]
    caches = flags.elmo.split(",") if flags.elmo else []
    if flags.predict:
        _predict(models, flags, caches, Options(decoding="original"), progress)
        return

    splits = {}
    for split in ("train", "dev", "test"):
        path = f"{flags.basename}-ud-{split}.conllu"
        if split != "dev" or Path(path).exists():
            splits[split] = Split([path], [[f"{prefix}-{split}.npz" for prefix in caches]] if caches else [])
    name = f"{flags.exp or 'ud_parser'}-{datetime.datetime.now():%Y-%m-%d_%H%M%S}"
    labels = [f"{split.capitalize()}," for split in splits if split != "train"]
    trainer = _trainer("paper", flags, models[0] if models else None, progress)
    if flags.embeddings and not models:
        trainer = dataclasses.replace(trainer, word_vectors=WordVectors.read_npz(flags.embeddings))
    _train(Path(flags.logdir or Path("logs", name)), trainer, splits, flags, labels)


def run_udpipe2(arguments: Sequence[str], progress: Progress) -> None:
    flags = udpipe2_parser().parse_args(arguments)
    folder, mode = Path(flags.model), (flags.predict or "").lower()
    without_dictionary = "no_morphodita" in mode or "no_tagging" in mode
    if flags.morphodita and not without_dictionary:
        raise InputError("--morphodita cannot be honoured: MorphoDiTa dictionaries are not supported")
    if flags.predict:
        if (folder / CONFIG).exists() or not (folder / OPTIONS).exists():
            model = load_model(folder)
        else:
            model = udpipe2_model(folder, _hardware(flags), without_dictionary)
        options = Options(decoding="original", tag="no_tagging" not in mode, parse="no_parsing" not in mode)
        _predict([model], flags, _caches_beside(flags.predict_input or ""), options, progress)
        return

    if not flags.train:
        raise InputError("Give --train, or --predict")
    dev, test = ([_labelled(source) for source in sources] for sources in (flags.dev, flags.test))
    paths = {"train": [flags.train], "dev": [path for _, path in dev], "test": [path for _, path in test]}
    has_caches = bool(_caches_beside(flags.train))
    splits = {name: Split(own, list(map(_caches_beside, own)) if has_caches else []) for name, own in paths.items()}
    labels = [f"Dev {label}" for label, _ in dev] + [f"Test {label}" for label, _ in test]
    assumed = wembedding_record(flags.wembedding_model, 768)
    _train(folder, _trainer("udpipe2", flags, None, progress), splits, flags, labels, assumed)


def _future_checkpoint(prefix: Path, flags: argparse.Namespace) -> Model:
    """Scripts name `LOGDIR/checkpoint-inference-last`, also where LOGDIR is now one of our models."""
    for folder in (prefix, prefix.parent):
        if (folder / CONFIG).exists() and not Path(f"{prefix}.index").exists():
            return load_model(folder)
    train = f"{flags.basename}-ud-train.conllu"
    model, sentences = future_model(prefix, vars(flags), train, flags.embeddings, _hardware(flags), flags.encoding)
    require_fit(model, Pipeline([model], _hardware(flags)).start()[0], sentences)
    return model


def _predict(
    models: Sequence[Model],
    flags: argparse.Namespace,
    caches: Sequence[str],
    options: Options,
    progress: Progress,
) -> None:
    if not flags.predict_input:
        raise InputError("--predict needs --predict_input")
    chosen = []
    for model in models:
        network = model.config.network
        for name, value in hyperparameters(vars(flags)).items():
            is_choice = name in NOT_IN_WEIGHTS or (name, value) == ("parse", 0)
            if not is_choice and getattr(network, name, value) != value:
                raise InputError(f"--{name} {value} cannot be honoured: {model.name} has {getattr(network, name)}")
        if getattr(flags, "single_root", None) is not None:
            network = dataclasses.replace(network, single_root=bool(flags.single_root))
        chosen.append(dataclasses.replace(model, config=dataclasses.replace(model.config, network=network)))
    options = dataclasses.replace(options, parse=options.parse and flags.parse != 0)
    formats = Formats(input="conllu", encoding=flags.encoding)
    tasks = plan_files([flags.predict_input], flags.predict_output, formats, [caches] if caches else [])
    pipeline = Pipeline(chosen, _hardware(flags))
    predict_files(pipeline, tasks, options, formats, overwrite=flags.overwrite, progress=progress)


def _trainer(preset: str, flags: argparse.Namespace, initial: Model | None, progress: Progress) -> Trainer:
    return Trainer(
        preset=resolve_preset(preset, hyperparameters(vars(flags)), initial),
        hardware=_hardware(flags),
        initial=initial,
        tokenizer=NO_TOKENIZER,
        progress=progress,
    )


def _train(
    folder: Path,
    trainer: Trainer,
    splits: dict[str, Split],
    flags: argparse.Namespace,
    labels: Sequence[str],
    assumed: EmbedderRecord | None = None,
) -> None:
    """Train, and also write the original's `log`. `assumed` is what a single cache holds, if it does not say."""
    # Scripts often prepare the folder, with tokenizers or a log of their own.
    holds_model = any((folder / name).exists() for name in (CONFIG, UNFINISHED, OPTIONS, "checkpoint"))
    overwrite = flags.overwrite or not holds_model
    resume = flags.resume or (not overwrite and is_interrupted(folder))
    require_free(folder, overwrite or resume)
    single_root = trainer.preset.network.single_root
    treebanks = read_splits(splits, initial=trainer.initial, encoding=flags.encoding, single_root=single_root)
    warn_of_likely_mistakes(treebanks, partial=False)
    with open_data(treebanks, [], trainer.hardware, initial=trainer.initial) as data:
        if assumed and data.records == (EmbedderRecord(dim=assumed.dim),):
            data = dataclasses.replace(data, records=(assumed,))
        trainer = dataclasses.replace(trainer, input_names={name: split.paths for name, split in splits.items()})
        trainer.train(folder, data, resume=resume, overwrite=overwrite)
    lines = [
        f"{label} epoch {epoch['epoch_in_stage']}, lr {epoch['rate']}, "
        + ", ".join(f"{metric}: {100 * value:.2f}" for metric, value in scores.items())
        for epoch in record.read(folder)["history"]
        for label, scores in zip(labels, [*epoch["dev"].values(), *epoch["test"].values()], strict=True)
    ]
    write_text(folder / "log", "".join(f"{line}\n" for line in lines))


def _caches_beside(path: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(path)}*.npz"))  # noqa: PTH207


def _labelled(source: str) -> tuple[str, str]:
    label, colon, path = source.partition(":")
    return (label, path) if colon and not Path(source).exists() else ("", source)


def _hardware(flags: argparse.Namespace) -> Hardware:
    return Hardware(threads=min(flags.threads, available_cores()) if flags.threads > 0 else None)
