"""A result: the scores of one row, treebank and seed, with all that made them. It is one small JSON file."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from udpipe_future.support.errors import require_known_version, unreadable

from .paper import F1

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Result:
    row: str
    treebank: str
    scores: F1
    seed: int = 0  # Of an ensemble's first model.
    version: int = FORMAT_VERSION
    key: str = ""  # Of the job that made it.
    settings: dict[str, Any] = field(default_factory=dict)  # As the recipe gave them.
    notes: list[str] = field(default_factory=list)  # Inputs that were left out or substituted.
    data: dict[str, str] = field(default_factory=dict)  # The SHA-256 of each input file.
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    embedders: list[str] = field(default_factory=list)
    libraries: dict[str, str] = field(default_factory=dict)
    device: str = ""
    training_words: int | None = None
    taught_words: int = 0
    words_read: int | None = None
    seconds: float | None = None  # Of the training steps.
    curve: list[float] = field(default_factory=list)  # Dev LAS after each epoch.
    # The numerator and the denominator of LAS in each sentence, for tests of significance.
    las_counts: list[list[int]] = field(default_factory=list)


def result_path(folder: Path, row: str, treebank: str, run: int) -> Path:
    """Row names that are not safe as file names are told apart by a hash."""
    name = re.sub(r"[^A-Za-z0-9+-]", "_", row)[:60]
    if name != row:
        name += "-" + hashlib.sha256(row.encode()).hexdigest()[:4]
    return folder / treebank / f"{name}.{run + 1}.json"


def read_result(path: Path) -> Result:
    with unreadable(path, "an experiment's result"):
        data = json.loads(path.read_bytes())
        require_known_version(path, data["version"], FORMAT_VERSION)
        return Result(**data)
