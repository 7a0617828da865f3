"""The folder that jobs work in. A job is named by a hash of all that decides its output, so equal work is done once."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

from udpipe_future.support.files import file_digest, write_text

from .jobs import RECEIPT, Job, Step


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.jobs: dict[Path, Job] = {}  # By their folders. Each comes after those that it needs.
        self._digests_file = self.folder / "digests.json"
        self._digests = json.loads(self._digests_file.read_bytes()) if self._digests_file.exists() else {}

    def add(self, name: str, step: Step, detail: str = "", receipt: Path | None = None) -> Path:
        """The job's folder. A path of the step's that lies in another job's folder makes it wait for that job."""
        needs: dict[Path, Job] = {}

        def describe(value: Any) -> Any:
            if not isinstance(value, Path):
                return dataclasses.asdict(value)
            if maker := self.jobs.get(value) or self.jobs.get(value.parent):
                needs[maker.folder] = maker
                return [maker.key, value.relative_to(maker.folder).as_posix()]
            return self.digest(value)

        described = json.dumps([type(step).__name__, vars(step)], default=describe, sort_keys=True)
        key = hashlib.sha256(described.encode()).hexdigest()[:16]
        # Without the data there are no hashes to tell the treebanks apart, so the name counts too.
        folder = self.folder / "jobs" / f"{name.replace(' ', '-')}-{key}"
        label = f"{name} {detail}".strip()
        self.jobs.setdefault(folder, Job(label, key, folder, step, tuple(needs.values()), receipt or folder / RECEIPT))
        return folder

    def digest(self, path: Path) -> str:
        """Remembered by size and time, since dumps and encoders take minutes to read. Empty for a missing file."""
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            return hashlib.sha256("".join(map(self.digest, files)).encode()).hexdigest()
        if not path.is_file():
            return ""
        status = path.stat()
        stamp = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if stamp not in self._digests:
            self._digests[stamp] = file_digest(path)
        return str(self._digests[stamp])

    def remember_digests(self) -> None:
        write_text(self._digests_file, json.dumps(self._digests))
