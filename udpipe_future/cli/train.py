"""The command `train`, which only declares the options. `training/train.py` does the work.

A *preset* is a named set of defaults for the hyperparameters. An *embedder* computes contextual vectors with a
pretrained encoder such as BERT, and a *cache* is a file of such vectors.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from udpipe_future.cli.console import show_progress
from udpipe_future.cli.options import (
    DeviceOption,
    Encoding,
    InputOption,
    Language,
    Overwrite,
    PrecisionOption,
    PresetName,
    Threads,
    repeatable,
    split_caches,
)
from udpipe_future.training.config import HYPERPARAMETERS
from udpipe_future.training.presets import PRESETS


def _defaults(name: str) -> str:
    """Describe a hyperparameter's value in the default preset, and in those presets where it differs."""
    shown: dict[str, str] = {}
    for preset in PRESETS.values():
        value = {**vars(preset.network), **vars(preset.training)}[name]
        # A preset has None for a value that is fitted to the training data.
        text = "fitted" if value is None else str(HYPERPARAMETERS[name].type(value))
        if text != shown.get("standard"):
            shown[preset.name] = text
    return "; ".join(f"{preset}: {text}" for preset, text in shown.items())


def _with_hyperparameters(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command an option for each hyperparameter in `training/config.py`, with the help text from there.

    Typer builds the options from a function's signature, so we replace `**hyperparameters` in the signature by one
    keyword for each. Their default is None, which leaves the value to the preset.
    """
    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                field.type | None,
                typer.Option(f"--{name}", help=f"{field.help}  [{_defaults(name)}]"),
            ],
        )
        for name, field in HYPERPARAMETERS.items()
    ]
    command.__dict__["__signature__"] = inspect.Signature([*own, *added])
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return command


@_with_hyperparameters
def train(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder to write.")],
    train: Annotated[
        list[str] | None, repeatable("--train", "FILE", "Training data in CoNLL-U. With --teacher, it is optional.")
    ] = None,
    dev: Annotated[list[str] | None, repeatable("--dev", "FILE", "Data to score after each epoch.")] = None,
    preset: Annotated[
        PresetName | None,
        typer.Option(
            help="Defaults for the options below. best: the most accurate, with XLM-R and BERT; compact: the fastest; "
            "multilingual: one model for many treebanks; paper and udpipe2: the original's. The default is standard, "
            "but transfer with --init multilingual."
        ),
    ] = None,
    contextual: Annotated[
        list[str] | None,
        repeatable(
            "--contextual",
            "EMBEDDER",
            "An embedder such as bert, whose vectors are cached first. With --train-cache, it says what the caches "
            "hold. With --teacher or --init, it is a local copy of that model's encoder. The preset transfer adds "
            "any other as a further input.",
        ),
    ] = None,
    train_cache: Annotated[
        list[str] | None,
        repeatable(
            "--train-cache",
            "NPZ",
            "The cached vectors of the n-th --train. A comma joins the caches of several embedders.",
        ),
    ] = None,
    dev_cache: Annotated[
        list[str] | None, repeatable("--dev-cache", "NPZ", "The cached vectors of the n-th --dev.")
    ] = None,
    word_vectors: Annotated[
        Path | None, typer.Option(metavar="NPZ", help="Frozen vectors, such as FastText's.")
    ] = None,
    variant: Annotated[
        list[str] | None, repeatable("--variant", "NAME", "The treebank's name for the n-th --train.")
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="A .udpipe file to use, udpipe1 to train one, or none. By default ours is trained."
        ),
    ] = None,
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Continue from this model.")] = None,
    text: Annotated[
        list[str] | None,
        repeatable("--text", "FILE", "Further text for --teacher to annotate, or CoNLL-U that a model has annotated."),
    ] = None,
    teacher: Annotated[str | None, typer.Option(metavar="MODEL", help="A better model to learn from.")] = None,
    input: InputOption = None,
    partial: Annotated[bool, typer.Option("--partial", help="Take `_` for an unknown value, and skip it.")] = False,
    folds: Annotated[
        int | None,
        typer.Option(min=2, help="Cross-validate in this many parts, and list likely annotation errors."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue after the last finished epoch.")] = False,
    overwrite: Overwrite = False,
    language: Language = None,
    encoding: Encoding = "utf-8",
    device: DeviceOption = "auto",
    threads: Threads = None,
    precision: PrecisionOption = "auto",
    **hyperparameters: Any,
) -> None:
    """Train a tokenizer, tagger, lemmatizer and parser."""
    from udpipe_future.training.folds import format_suspects
    from udpipe_future.training.request import TrainingRequest
    from udpipe_future.training.train import train_model

    # The parameters above are named like the request's fields, so we pass them on together.
    options = context.params | {"train_cache": split_caches(train_cache), "dev_cache": split_caches(dev_cache)}
    del options["model"]
    with show_progress() as progress:
        suspects = train_model(model, TrainingRequest.of(options), progress)
    if folds:
        print(format_suspects(suspects), end="")
