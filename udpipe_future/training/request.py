"""What a user asks `train` to do. The command line and Python both hand their options to `TrainingRequest.of`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from udpipe_future.support.hardware import Device, Precision
from udpipe_future.support.validation import PositiveCount, as_list, as_path, as_paths, validated
from udpipe_future.treebank.formats import InputFormat


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """The fields are the keywords of `udpipe_future.train`, which describes them. Only `train.py` reads this class."""

    train: list[str] = field(default_factory=list)
    dev: list[str] = field(default_factory=list)
    preset: str | None = None
    contextual: list[str] = field(default_factory=list)
    # A cache is a file of precomputed contextual vectors. Each CoNLL-U file has a list of them, one for each encoder.
    train_cache: list[list[str]] = field(default_factory=list)
    dev_cache: list[list[str]] = field(default_factory=list)
    word_vectors: str | None = None
    variant: list[str] = field(default_factory=list)
    tokenizer: str | None = None
    init: str | None = None
    text: list[str] = field(default_factory=list)
    teacher: str | None = None
    input: InputFormat | None = None
    partial: bool = False
    folds: Annotated[int, Meta(ge=2)] | None = None
    resume: bool = False
    overwrite: bool = False
    language: str | None = None
    encoding: str = "utf-8"
    device: Device = "auto"
    threads: PositiveCount | None = None
    precision: Precision = "auto"
    hyperparameters: dict[str, Any] = field(default_factory=dict)  # All other options; `Preset` validates them.

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "TrainingRequest":
        """Validate the options. None means the default, and one value may stand where a list is expected."""
        names = {each.name for each in dataclasses.fields(cls)}
        own: dict[str, Any] = {}
        hyperparameters = {}
        for name, value in options.items():
            if value is None:
                continue
            if name not in names:
                hyperparameters[name] = value
            elif name in ("train", "dev", "text"):
                own[name] = as_paths(name, value)
            elif name in ("train_cache", "dev_cache"):
                own[name] = [as_paths(name, caches) for caches in as_list(value)]
            elif name in ("word_vectors", "tokenizer", "init", "teacher"):
                own[name] = as_path(name, value)
            else:
                own[name] = as_list(value) if name in ("contextual", "variant") else value
        return dataclasses.replace(validated(cls, own), hyperparameters=hyperparameters)
