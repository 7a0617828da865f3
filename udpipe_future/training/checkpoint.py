"""All that an exact resume needs. Keras's own formats lose the dropout counters."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.errors import unreadable
from udpipe_future.features.arrays import Arrays
from udpipe_future.files import replacing

FILE = "checkpoint.npz"


@dataclass
class TrainingState:
    history: list[dict[str, Any]] = field(default_factory=list)  # An item for each finished epoch.
    best_epoch: int | None = None
    best_weights: Arrays = field(default_factory=dict)

    def save(self, folder: Path, variables: Sequence[Any]) -> None:
        arrays: dict[str, Any] = {f"variable/{number}": variable for number, variable in enumerate(variables)}
        arrays |= {f"best/{name}": value for name, value in self.best_weights.items()}
        with replacing(folder / FILE) as temporary:
            np.savez(temporary, state=json.dumps([self.history, self.best_epoch]), **arrays)

    @classmethod
    def restore(cls, folder: Path, variables: Sequence[Any]) -> "TrainingState":
        """Assigns to the variables. Without a checkpoint, the state is that of a new run."""
        for leftover in folder.glob(f".partial-*-{FILE}"):
            leftover.unlink()
        if not (folder / FILE).exists():
            return cls()
        with unreadable(folder / FILE, "a checkpoint of this training"), np.load(folder / FILE) as archive:
            for number, variable in enumerate(variables):
                variable.assign(archive[f"variable/{number}"])
            best = {name.removeprefix("best/"): archive[name] for name in archive if name.startswith("best/")}
            history, best_epoch = json.loads(archive["state"].item())
            return cls(history, best_epoch, best)
