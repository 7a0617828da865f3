"""What happens around the steps of `fit`."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError
from udpipe_future.support.progress import Progress
from udpipe_future.training.checkpoint import TrainingState
from udpipe_future.training.dev import DevSet, overall
from udpipe_future.training.schedule import Schedule

log = logging.getLogger(__name__)
Logs = dict[str, Any]


class FollowSchedule(keras.callbacks.Callback):
    """Sets each step's learning rate, and reports progress."""

    def __init__(self, schedule: Schedule, first_step: int, progress: Progress) -> None:
        super().__init__()
        self.schedule, self.progress = schedule, progress
        self.step = self.first_step = first_step

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self.model.optimizer.learning_rate.assign(self.schedule.rate(self.step))
        if self.step > self.first_step:  # The first step includes tracing, which would spoil the estimate.
            self.progress("training batches", self.step, self.schedule.steps)
        self.step += 1

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.progress("training batches", self.step, self.schedule.steps)


class EndOfEpoch(keras.callbacks.Callback):
    """Scores the sets under `dev` and `test`, remembers the best weights on the former, and saves a checkpoint."""

    def __init__(
        self,
        trained: Model,
        scored: Mapping[str, Sequence[DevSet]],
        schedule: Schedule,
        state: TrainingState,
        keep_best: bool,
    ) -> None:
        super().__init__()
        self.trained, self.scored, self.schedule = trained, scored, schedule
        self.state, self.keep_best = state, keep_best

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self.started = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        if not math.isfinite(logs["loss"]):
            self.model.stop_training = True  # The epoch ends at once, in the error below.

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        state, seconds = self.state, time.monotonic() - self.started
        if not (math.isfinite(logs["loss"]) and all(np.isfinite(each).all() for each in self.model.trainable_weights)):
            raise InputError(
                f"Training diverged in epoch {epoch + 1}, with a loss of {logs['loss']}. Try a lower rate in "
                "--epochs, or --clip_gradient. The last good checkpoint is kept."
            )
        scores = {split: {each.name: each.scores(self.trained) for each in sets} for split, sets in self.scored.items()}
        in_stage, rate = self.schedule.stage_epochs()[epoch]
        entry = {
            "epoch": epoch + 1,
            "epoch_in_stage": in_stage,
            "rate": rate,
            "loss": logs["loss"],
            "seconds": seconds,
        }
        state.history.append(entry | scores)
        if self.keep_best and (current := overall(scores["dev"])) is not None:
            best = overall(state.history[state.best_epoch - 1]["dev"]) if state.best_epoch else None
            if best is None or current >= best:
                state.best_epoch = epoch + 1
        state.save()

        head = f"Epoch {epoch + 1}/{self.schedule.epochs}, loss {logs['loss']:.3f}"
        for name, each in (named := scores["dev"] | scores["test"]).items():
            log.info("%s, %s: %s", head, name, " ".join(f"{m} {100 * value:.2f}" for m, value in each.items()))
        if not named:
            log.info("%s", head)


class TensorBoardLog(keras.callbacks.Callback):
    """Each epoch's losses, learning rate and dev scores. Must follow `EndOfEpoch`.

    TensorFlow's own writer cannot open every path, and has its own exceptions for a full disk.
    """

    def __init__(self, folder: Path, state: TrainingState) -> None:
        super().__init__()
        self.path, self.state = folder / f"events.out.tfevents.{int(time.time())}", state

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        values = {f"train/{name}": value for name, value in logs.items()}
        values["train/learning_rate"] = self.model.optimizer.learning_rate.numpy()
        for name, scores in self.state.history[-1]["dev"].items():
            values |= {f"{name}/{metric}": value for metric, value in scores.items()}
        summary = {"value": [{"tag": name, "simple_value": value} for name, value in values.items()]}
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("ab") as stream:
            RecordWriter(stream).write(
                Event(wall_time=time.time(), step=epoch + 1, summary=summary).SerializeToString()
            )
