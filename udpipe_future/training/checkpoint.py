"""Checkpoints, from which a training resumes exactly, and the weights of its best epoch so far.

We write the variables ourselves, because Keras's own formats lose the state of dropout's random numbers.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.network.network import Network
from udpipe_future.support.errors import unreadable
from udpipe_future.support.files import replacing

FILE = "checkpoint.npz"
BEST_FILE = "epoch-{}.npz"  # The name has the number of the best epoch, which counts from 1.


@dataclass
class TrainingState:
    """Everything that changes during a training, and the folder where it is saved."""

    folder: Path
    network: Network
    variables: Sequence[Any]  # These are the variables of the network and of its optimizer.
    history: list[dict[str, Any]] = field(default_factory=list)  # Each finished epoch has its loss and scores here.
    best_epoch: int | None = None  # It counts from 1, and stays None unless an epoch is chosen on dev data.

    def save(self) -> None:
        """Write the checkpoint of the last epoch, and also that epoch's weights if it is the best so far.

        The weights of an earlier best epoch are deleted last, because the previous checkpoint still refers to them.
        """
        if self.best_epoch == len(self.history):
            self._write(BEST_FILE.format(self.best_epoch), self.network.variables)
        numbered = {f"variable/{number}": variable for number, variable in enumerate(self.variables)}
        self._write(FILE, {"state": json.dumps([self.history, self.best_epoch]), **numbered})
        for path in self.folder.glob(BEST_FILE.format("*")):
            if path.name != BEST_FILE.format(self.best_epoch):
                path.unlink()

    def restore(self) -> None:
        """Load the checkpoint. If there is none, the state stays that of a new run."""
        for leftover in self.folder.glob(".partial-*.npz"):  # A run that was killed while saving leaves these.
            leftover.unlink()
        if (path := self.folder / FILE).exists():
            with unreadable(path, "a checkpoint of this training"), np.load(path) as archive:
                for number, variable in enumerate(self.variables):
                    variable.assign(archive[f"variable/{number}"])
                self.history, self.best_epoch = json.loads(archive["state"].item())

    def go_back_to_best(self) -> None:
        """Put the weights of the best epoch into the network."""
        path = self.folder / BEST_FILE.format(self.best_epoch)
        with unreadable(path, "the weights of an epoch"), np.load(path) as weights:
            self.network.set_weights(weights)

    def _write(self, name: str, arrays: Mapping[str, Any]) -> None:
        with replacing(self.folder / name) as temporary:
            np.savez(temporary, **arrays)
