"""The commands `ud_parser` and `udpipe2`, which run the original programs' command lines on our implementation.

The original programs are UDPipe-Future, which is the paper's code, and its released successor UDPipe 2. Scripts that
were written for them can call these commands instead. A *cache* is an NPZ file with the precomputed contextual vectors
of one CoNLL-U file. A *preset* is a named set of hyperparameters from `training/presets.py`.

Only the command line reaches this module, so its messages name the original's flags, and not Python's arguments.
"""

import datetime
import glob
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.network.config import NOT_IN_WEIGHTS
from udpipe_future.original.arguments import future_parser, hyperparameters, udpipe2_parser
from udpipe_future.original.fit_check import require_fit
from udpipe_future.original.future import future_model
from udpipe_future.original.udpipe2 import OPTIONS, refuse_whole_release, udpipe2_model, wembedding_record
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
from udpipe_future.training.train import resolve_preset
from udpipe_future.training.trainer import Trainer, is_interrupted
from udpipe_future.training.treebanks import Split, read_splits, warn_of_likely_mistakes
from udpipe_future.training.udpipe1_tokenizers import NO_TOKENIZER
from udpipe_future.treebank.sentence import Sentence


def run_ud_parser(arguments: Sequence[str], progress: Progress) -> None:
    """Train or predict as UDPipe-Future's `ud_parser.py` does with these arguments."""
    flags = future_parser().parse_args(arguments)
    caches = flags.elmo.split(",") if flags.elmo else []  # Despite its name, the flag serves for any encoder.
    if flags.predict:
        _predict(_load_checkpoints(flags), flags, caches, Options(decoding="original"), progress)
        return

    if ";" in flags.checkpoint:
        raise InputError("Training can start from one --checkpoint only")
    initial = _load_checkpoints(flags).models[0] if flags.checkpoint else None
    trainer = _trainer("paper", flags, initial, progress)
    if flags.embeddings and not initial:
        trainer = replace(trainer, word_vectors=WordVectors.read_npz(flags.embeddings))
    splits = {}
    for name in ("train", "dev", "test"):
        path = f"{flags.basename}-ud-{name}.conllu"
        if name != "dev" or Path(path).exists():
            splits[name] = Split([path], [[f"{prefix}-{name}.npz" for prefix in caches]] if caches else [])
    folder = Path(flags.logdir or f"logs/{flags.exp or 'ud_parser'}-{datetime.datetime.now():%Y-%m-%d_%H%M%S}")
    _train(folder, trainer, splits, flags)
    _write_log(folder, ["Dev,", "Test,"] if "dev" in splits else ["Test,"])


def run_udpipe2(arguments: Sequence[str], progress: Progress) -> None:
    """Train or predict as UDPipe 2's `udpipe2.py` does with these arguments."""
    flags = udpipe2_parser().parse_args(arguments)
    folder = Path(flags.model)
    mode = (flags.predict or "").lower()
    # UDPipe 2 can correct tags and lemmas with a dictionary of the tool MorphoDiTa. We cannot, so a command line that
    # names one is accepted only in the modes that would not use it.
    without_dictionary = "no_morphodita" in mode or "no_tagging" in mode
    if flags.morphodita and not without_dictionary:
        raise InputError("--morphodita cannot be honoured: MorphoDiTa dictionaries are not supported")
    if flags.predict:
        pipeline = _load_folder(folder, flags, without_dictionary)
        options = Options(decoding="original", tag="no_tagging" not in mode, parse="no_parsing" not in mode)
        _predict(pipeline, flags, _caches_beside(flags.predict_input or ""), options, progress)
        return

    if not flags.train:
        raise InputError("Give --train, or --predict")
    dev = list(map(_label_and_path, flags.dev))
    test = list(map(_label_and_path, flags.test))
    files = {"train": [flags.train], "dev": [path for _, path in dev], "test": [path for _, path in test]}
    has_caches = _caches_beside(flags.train)
    splits = {
        name: Split(paths, list(map(_caches_beside, paths)) if has_caches else []) for name, paths in files.items()
    }
    _train(folder, _trainer("udpipe2", flags, None, progress), splits, flags, flags.wembedding_model)
    _write_log(folder, [f"Dev {label}" for label, _ in dev] + [f"Test {label}" for label, _ in test])


def _load_checkpoints(flags: Namespace) -> Pipeline:
    """Load the models that `ud_parser --checkpoint` names, as one ensemble.

    A checkpoint of the original has no vocabularies. They are rebuilt from the training file, and checked here.
    """
    loaded = [_load_checkpoint(Path(prefix), flags) for prefix in flags.checkpoint.split(";") if prefix]
    if not loaded:
        raise InputError("--predict needs --checkpoint")
    pipeline = Pipeline([model for model, _ in loaded], _hardware(flags))
    for number, (model, sentences) in enumerate(loaded):
        if sentences:
            require_fit(model, pipeline.start()[number], sentences)
    return pipeline


def _load_checkpoint(prefix: Path, flags: Namespace) -> tuple[Model, list[Sentence]]:
    """Return a model, and the training sentences that its vocabularies were rebuilt from, if they had to be."""
    # Scripts name `LOGDIR/checkpoint-inference-last` even where we have trained one of our models into LOGDIR.
    # A folder with the file CONFIG holds a model of ours, and a file `.index` belongs to a checkpoint of the original.
    for folder in (prefix, prefix.parent):
        if (folder / CONFIG).exists() and not Path(f"{prefix}.index").exists():
            return load_model(folder), []
    return future_model(prefix, vars(flags), f"{flags.basename}-ud-train.conllu", _hardware(flags))


def _load_folder(folder: Path, flags: Namespace, without_dictionary: bool) -> Pipeline:
    """Load the model that `udpipe2` is given, which may be one of the original's or one of ours."""
    if (folder / OPTIONS).exists() and not (folder / CONFIG).exists():
        model = udpipe2_model(folder, _hardware(flags), without_dictionary)
    else:
        refuse_whole_release(folder)
        model = load_model(folder)
    if flags.single_root is not None:
        network = replace(model.config.network, single_root=bool(flags.single_root))
        model = replace(model, config=replace(model.config, network=network))
    return Pipeline([model], _hardware(flags))


def _predict(pipeline: Pipeline, flags: Namespace, caches: Sequence[str], options: Options, progress: Progress) -> None:
    """Annotate `--predict_input`. A flag that contradicts the shape of a trained network is an error."""
    if not flags.predict_input:
        raise InputError("--predict needs --predict_input")
    given = hyperparameters(vars(flags))
    if given.get("parse") == 0:  # Any model can leave out parsing.
        options = replace(options, parse=False)
        del given["parse"]
    for model in pipeline.models:
        for name, trained in vars(model.config.network).items():
            if name not in NOT_IN_WEIGHTS and given.get(name, trained) != trained:
                raise InputError(f"--{name} {given[name]} cannot be honoured: {model.name} has {trained}")
    formats = Formats(input="conllu", encoding=flags.encoding)
    tasks = plan_files([flags.predict_input], flags.predict_output, formats, [caches] if caches else [])
    predict_files(pipeline, tasks, options, formats, overwrite=flags.overwrite, progress=progress)


def _trainer(preset: str, flags: Namespace, initial: Model | None, progress: Progress) -> Trainer:
    """Set up the training of a preset. Neither original program trains a tokenizer."""
    return Trainer(
        preset=resolve_preset(preset, hyperparameters(vars(flags)), initial),
        hardware=_hardware(flags),
        initial=initial,
        tokenizer=NO_TOKENIZER,
        progress=progress,
    )


def _train(folder: Path, trainer: Trainer, splits: dict[str, Split], flags: Namespace, encoder: str = "") -> None:
    """Train a model, and save it in the folder.

    `encoder` is the value of UDPipe 2's `--wembedding_model`. It names the encoder of caches that do not name theirs.
    """
    # Scripts often prepare the folder, with tokenizers or a log of their own, so only a model there is an obstacle.
    # These names show a model of ours, an unfinished training of ours, and the models of the two original programs.
    holds_model = any((folder / name).exists() for name in (CONFIG, UNFINISHED, OPTIONS, "checkpoint"))
    overwrite = flags.overwrite or not holds_model
    resume = flags.resume or (not overwrite and is_interrupted(folder))
    require_free(folder, overwrite or resume)
    single_root = trainer.preset.network.single_root
    treebanks = read_splits(splits, initial=trainer.initial, encoding=flags.encoding, single_root=single_root)
    warn_of_likely_mistakes(treebanks, partial=False)
    trainer = replace(trainer, input_names={name: split.paths for name, split in splits.items()})
    with open_data(treebanks, [], trainer.hardware, initial=trainer.initial) as data:
        if len(data.records) == 1 and not data.records[0].kind:  # There is one encoder, and its caches do not name it.
            data = replace(data, records=(wembedding_record(encoder, data.records[0].dim),))
        trainer.train(folder, data, resume=resume, overwrite=overwrite)


def _write_log(folder: Path, labels: Sequence[str]) -> None:
    """Write the file `log`, from which the original's scripts read scores. Each dev and test file has a label."""
    lines = []
    for epoch in record.read(folder)["history"]:
        for label, scores in zip(labels, [*epoch["dev"].values(), *epoch["test"].values()], strict=True):
            figures = ", ".join(f"{metric}: {100 * value:.2f}" for metric, value in scores.items())
            lines.append(f"{label} epoch {epoch['epoch_in_stage']}, lr {epoch['rate']}, {figures}\n")
    write_text(folder / "log", "".join(lines))


def _caches_beside(path: str) -> list[str]:
    """Find the caches of a file as UDPipe 2 does, by the pattern `FILE*.npz`."""
    return sorted(glob.glob(f"{glob.escape(path)}*.npz"))  # noqa: PTH207


def _label_and_path(argument: str) -> tuple[str, str]:
    """Split `[LABEL:]FILE`. The name of an existing file may have a colon of its own."""
    label, colon, path = argument.partition(":")
    return (label, path) if colon and not Path(argument).exists() else ("", argument)


def _hardware(flags: Namespace) -> Hardware:
    """Limit the threads to `--threads`. As in TensorFlow, 0 sets no limit."""
    return Hardware(threads=min(flags.threads, available_cores()) if flags.threads > 0 else None)
