"""The original's two command lines, translated into our training and prediction."""

import argparse
import dataclasses
import datetime
import glob
from collections.abc import Sequence
from pathlib import Path

from udpipe_future.network.config import NOT_IN_WEIGHTS
from udpipe_future.original.arguments import future_parser, hyperparameters, udpipe2_parser
from udpipe_future.original.fit_check import require_fit
from udpipe_future.original.future import future_model
from udpipe_future.original.udpipe2 import OPTIONS, udpipe2_model, wembedding_record
from udpipe_future.pipeline.annotation import Options
from udpipe_future.pipeline.corpus import predict_corpus
from udpipe_future.pipeline.corpus_plan import plan_corpus
from udpipe_future.pipeline.folder import CONFIG, UNFINISHED, load_model
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.pipeline.prediction import Predictor, Settings
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import write_text
from udpipe_future.support.hardware import Hardware, available_cores
from udpipe_future.support.progress import Progress
from udpipe_future.training import record
from udpipe_future.training.job import Job
from udpipe_future.training.tokenizers import NO_TOKENIZER
from udpipe_future.training.train import train_model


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

    files = {split: f"{flags.basename}-ud-{split}.conllu" for split in ("train", "dev", "test")}
    present = {split: [path] if split != "dev" or Path(path).exists() else [] for split, path in files.items()}
    own = {
        split: [[f"{prefix}-{split}.npz" for prefix in caches]] if caches and present[split] else [] for split in files
    }
    job = Job(
        train=present["train"], dev=present["dev"], test=present["test"],
        train_caches=own["train"], dev_caches=own["dev"], test_caches=own["test"],
        preset="paper", init=models[0] if models else None, word_vectors=None if models else flags.embeddings,
    )  # fmt: skip
    name = f"{flags.exp or 'ud_parser'}-{datetime.datetime.now():%Y-%m-%d_%H%M%S}"
    labels = ["Dev,"] * len(job.dev) + ["Test,"]
    _train(Path(flags.logdir or Path("logs", name)), job, flags, labels, progress)


def run_udpipe2(arguments: Sequence[str], progress: Progress) -> None:
    flags = udpipe2_parser().parse_args(arguments)
    folder, mode = Path(flags.model), (flags.predict or "").lower()
    without_dictionary = "no_morphodita" in mode or "no_tagging" in mode
    if flags.morphodita and not without_dictionary:
        raise InputError("--morphodita cannot be honoured: MorphoDiTa dictionaries are not supported")
    if flags.predict:
        if (folder / CONFIG).exists() or not (folder / OPTIONS).exists():
            model = load_model(folder, _hardware(flags))
        else:
            model = udpipe2_model(folder, _hardware(flags), without_dictionary)
        options = Options(decoding="original", tag="no_tagging" not in mode, parse="no_parsing" not in mode)
        _predict([model], flags, _caches_beside(flags.predict_input or ""), options, progress)
        return

    if not flags.train:
        raise InputError("Give --train, or --predict")
    dev, test = ([_labelled(source) for source in sources] for sources in (flags.dev, flags.test))
    job = Job(
        train=[flags.train], dev=[path for _, path in dev], test=[path for _, path in test], preset="udpipe2",
        assumed_embedder=wembedding_record(flags.wembedding_model, 768),
    )  # fmt: skip
    if _caches_beside(flags.train):
        caches = [[_caches_beside(str(path)) for path in paths] for paths in (job.train, job.dev, job.test)]
        job = dataclasses.replace(job, train_caches=caches[0], dev_caches=caches[1], test_caches=caches[2])
    labels = [f"Dev {label}" for label, _ in dev] + [f"Test {label}" for label, _ in test]
    _train(folder, job, flags, labels, progress)


def _future_checkpoint(prefix: Path, flags: argparse.Namespace) -> Model:
    """Scripts name `LOGDIR/checkpoint-inference-last`, also where LOGDIR is now one of our models."""
    for folder in (prefix, prefix.parent):
        if (folder / CONFIG).exists() and not Path(f"{prefix}.index").exists():
            return load_model(folder, _hardware(flags))
    train = f"{flags.basename}-ud-train.conllu"
    model, sentences = future_model(prefix, vars(flags), train, flags.embeddings, _hardware(flags), flags.encoding)
    require_fit(model, sentences)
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
    for model in models:
        network = model.config.network
        for name, value in hyperparameters(vars(flags)).items():
            is_choice = name in NOT_IN_WEIGHTS or (name, value) == ("parse", 0)
            if not is_choice and getattr(network, name, value) != value:
                raise InputError(f"--{name} {value} cannot be honoured: {model.name} has {getattr(network, name)}")
        if getattr(flags, "single_root", None) is not None:
            network = dataclasses.replace(network, single_root=flags.single_root)
            model.config = dataclasses.replace(model.config, network=network)
    options = dataclasses.replace(options, parse=options.parse and flags.parse != 0)
    settings = Settings(options=options, input="conllu", encoding=flags.encoding)
    plan = plan_corpus([flags.predict_input], flags.predict_output, [caches] if caches else [], settings)
    predict_corpus(Predictor(Pipeline(models), settings), plan, progress)


def _train(folder: Path, job: Job, flags: argparse.Namespace, labels: Sequence[str], progress: Progress) -> None:
    """Also writes the original's `log`, which its scripts read scores from."""
    job = dataclasses.replace(
        job,
        hyperparameters=hyperparameters(vars(flags)),
        hardware=_hardware(flags),
        tokenizer=NO_TOKENIZER,
        encoding=flags.encoding,
    )
    # Scripts often prepare the folder, with tokenizers or a log of their own.
    holds_model = any((folder / name).exists() for name in (CONFIG, UNFINISHED, OPTIONS, "checkpoint"))
    train_model(folder, job, resume=flags.resume, overwrite=flags.overwrite or not holds_model, progress=progress)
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
