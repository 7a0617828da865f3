"""One job: its state on the disk, and doing it in a process of its own."""

import contextlib
import json
import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from filelock import FileLock

from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import write_text
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.resume import is_locked

RECEIPT, LOG, FAILED, LOCK, SLURM_ID = "done.json", "log", "failed", "lock", "slurm-id"

State = Literal["done", "running", "queued", "failed", "interrupted", "waiting"]


class Step(Protocol):
    """A dataclass whose fields are all that decides its output."""

    uses_gpu: ClassVar[bool]

    def run(self, folder: Path, hardware: Hardware) -> dict[str, Any] | None:
        """It may find an interrupted run's files in the folder. What it returns goes into the job's receipt."""


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    key: str
    folder: Path
    step: Step
    needs: tuple["Job", ...]
    receipt: Path  # Written last.

    @property
    def is_done(self) -> bool:
        with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            return bool(json.loads(self.receipt.read_bytes())["key"] == self.key)
        return False

    @property
    def slurm_id(self) -> str | None:
        return (self.folder / SLURM_ID).read_text().strip() if (self.folder / SLURM_ID).exists() else None

    def state(self, in_queue: Collection[str] = ()) -> State:
        if self.is_done:
            return "done"
        if not self.folder.exists():
            return "waiting"
        if is_locked(self.folder):
            return "running"
        if self.slurm_id in in_queue:
            return "queued"
        if (self.folder / FAILED).exists():
            return "failed"
        return "interrupted" if (self.folder / LOG).exists() or self.slurm_id else "waiting"

    def last_lines(self, count: int = 5) -> list[str]:
        log = self.folder / LOG
        return log.read_text(encoding="utf-8", errors="replace").splitlines()[-count:] if log.exists() else []

    def execute(self, hardware: Hardware) -> bool:
        """Whether it is now done. A failure is recorded, and not raised."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / LOCK):
            if self.is_done:
                return True
            (self.folder / FAILED).unlink(missing_ok=True)
            try:
                if undone := [job.name for job in self.needs if not job.is_done]:
                    raise InputError(f"It needs {', '.join(undone)}, which did not finish")
                content = call_in_child(_run_logged, self.step, self.folder, hardware) or {}
                lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in (content | {"key": self.key}).items())
                write_text(self.receipt, "{\n" + ",\n".join(lines) + "\n}\n")
            except (InputError, OSError, MemoryError) as error:
                with (self.folder / LOG).open("a", encoding="utf-8") as log:
                    log.write(f"error: {error}\n")
                (self.folder / FAILED).touch()
                return False
        return True


def _run_logged(step: Step, folder: Path, hardware: Hardware) -> dict[str, Any] | None:
    handler = logging.FileHandler(folder / LOG, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("udpipe_future").handlers = [handler]
    return step.run(folder, hardware if step.uses_gpu else Hardware(device="cpu", threads=hardware.threads))
