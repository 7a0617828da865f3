"""A workspace is the folder that jobs work in. It names each job by a hash, so that equal work is done only once.

A job is one step of an experiment, such as training one model (see `jobs.py`). Its key is the hash of the step's
settings and inputs. When one of those changes, the job gets a new key and a new folder, and so is run again.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec

from udpipe_future.support.files import file_digest, write_text

from .jobs import Job, Step


class Workspace:
    """The jobs of one command, and the hashes of their input files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.jobs: dict[Path, Job] = {}  # The keys are the jobs' folders. Each job comes after those that it needs.
        self._digests_file = self.folder / "digests.json"
        self._digests = json.loads(self._digests_file.read_bytes()) if self._digests_file.exists() else {}

    def add(self, name: str, step: Step, detail: str = "", receipt: Path | None = None) -> Path:
        """Add a job for the step, unless an equal one is there, and return the job's folder.

        Every `Path` among the step's fields is an input. If it lies in another job's folder, the new job needs that
        job, and its key depends on that job's key. Otherwise its key depends on the file's content.

        `name` starts the folder's name, and `detail` is added to it only in messages. `receipt` is the file that marks
        the job as done, which by default lies in the job's folder.
        """
        needs: dict[Path, Job] = {}

        def describe(value: Any) -> Any:
            """Return what stands for the value in the hashed JSON, and collect the jobs that make the inputs."""
            if not isinstance(value, Path):
                return msgspec.to_builtins(value)
            if maker := self.jobs.get(value) or self.jobs.get(value.parent):
                needs[maker.folder] = maker
                return [maker.key, value.relative_to(maker.folder).as_posix()]
            return self.digest(value)

        described = json.dumps([type(step).__name__, vars(step)], default=describe, sort_keys=True)
        key = hashlib.sha256(described.encode()).hexdigest()[:16]
        # Before the data is fetched, the keys of two treebanks are equal, so the name must tell their folders apart.
        folder = self.folder / "jobs" / f"{name.replace(' ', '-')}-{key}"
        job = Job(f"{name} {detail}".strip(), key, folder, step, tuple(needs.values()), receipt or folder / "done.json")
        self.jobs.setdefault(folder, job)
        return folder

    def digest(self, path: Path) -> str:
        """Hash a file or a folder. A missing one gives an empty string.

        Large files take minutes to read, so a hash is reused while the file's size and times stay the same.
        """
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.rglob("*")))
            return hashlib.sha256("".join(map(self.digest, files)).encode()).hexdigest()
        if not path.is_file():
            return ""
        status = path.stat()
        stamp = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if stamp not in self._digests:
            self._digests[stamp] = file_digest(path)
        return str(self._digests[stamp])

    def remember_digests(self) -> None:
        """Save the files' hashes, so that later commands need not read the files again."""
        write_text(self._digests_file, json.dumps(self._digests))
