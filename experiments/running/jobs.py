"""A job is one step of an experiment, with a folder of its own. The files in that folder tell its state.

For example, one job trains a model and another scores it. `steps.py` has the kinds of step. A job is run by `local.py`
on this machine, or by `slurm.py` on a cluster. It is done once it has written its receipt, a small JSON file.
"""

import contextlib
import json
import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import write_text
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.resume import is_locked, locked

# These are names of files in a job's folder.
LOG = "log"
FAILED = "failed"  # This empty file exists if the last attempt failed.
SLURM_ID = "slurm-id"

State = Literal["done", "running", "queued", "failed", "interrupted", "waiting"]


class Step:
    """What a job does. Each kind of step is a dataclass, whose fields are all that decides its output."""

    uses_gpu = False  # This tells whether the step can make use of a GPU.

    def run(self, folder: Path, hardware: Hardware) -> dict[str, Any] | None:
        """Write the output into the folder, which may hold an interrupted run's files. Return data for the receipt."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Job:
    """A step, with its place on the disk and the jobs whose outputs it reads."""

    name: str
    key: str  # This is a hash of the step's settings and of its input files.
    folder: Path
    step: Step
    needs: tuple["Job", ...]
    receipt: Path  # This JSON file is written last, and holds the key. A scoring job's receipt is its result.

    @property
    def is_done(self) -> bool:
        """Whether the receipt exists and comes from a job with the same key."""
        with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            return bool(json.loads(self.receipt.read_bytes())["key"] == self.key)
        return False

    @property
    def slurm_id(self) -> str:
        """The id under which the job was last submitted to Slurm, or an empty string."""
        return self._read(SLURM_ID).strip()

    def state(self, slurm_queue: Collection[str]) -> State:
        """Tell the job's state, given the ids that are in Slurm's queue."""
        if self.is_done:
            return "done"
        if is_locked(self.folder):
            return "running"
        if self.slurm_id in slurm_queue:
            return "queued"
        if (self.folder / FAILED).exists():
            return "failed"
        return "interrupted" if (self.folder / LOG).exists() or self.slurm_id else "waiting"

    def describe(self, state: State) -> str:
        """Name the job and its state, and quote the end of its log."""
        count = 5 if state in ("failed", "interrupted") else 1
        return "\n    ".join([f"{state}: {self.name} ({self.folder})", *self._read(LOG).splitlines()[-count:]])

    def execute(self, hardware: Hardware) -> bool:
        """Run the step in a child process, and tell whether the job is done. A failure is logged, and not raised."""
        with locked(self.folder, self.name, wait=True):
            if self.is_done:  # Another run has done it while we waited for the lock.
                return True
            (self.folder / FAILED).unlink(missing_ok=True)
            try:
                if undone := [job.name for job in self.needs if not job.is_done]:
                    raise InputError(f"It needs {', '.join(undone)}, which did not finish")
                content = call_in_child(_run_logged, self.step, self.folder, hardware) or {}
                content["key"] = self.key
                # A line for each key keeps results readable. With `indent`, every number would get a line.
                lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in content.items())
                write_text(self.receipt, "{\n" + ",\n".join(lines) + "\n}\n")
            except (InputError, OSError, MemoryError) as error:
                with (self.folder / LOG).open("a", encoding="utf-8") as log:
                    log.write(f"error: {error}\n")
                (self.folder / FAILED).touch()
                return False
        return True

    def _read(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def still_to_do(jobs: Collection[Job]) -> list[Job]:
    """List the unfinished jobs that a missing final output depends on.

    An output is final if no other job reads it. So a deleted model is not trained again, as long as the results that
    came from it exist. In `jobs`, each job must come after those that it needs.
    """
    intermediate = {need for job in jobs for need in job.needs}
    wanted = set(jobs) - intermediate
    to_do = []
    for job in reversed(list(jobs)):
        if job in wanted and not job.is_done:
            wanted.update(job.needs)
            to_do.append(job)
    return to_do[::-1]


def _run_logged(step: Step, folder: Path, hardware: Hardware) -> dict[str, Any] | None:
    """Run the step in the child process, with its messages going to the job's log."""
    handler = logging.FileHandler(folder / LOG, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("udpipe_future").handlers = [handler]
    return step.run(folder, hardware if step.uses_gpu else Hardware(device="cpu", threads=hardware.threads))
