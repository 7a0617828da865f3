"""The record of which files in an output folder we wrote, and from what.

It lets a second run skip the finished files, and it keeps that run from destroying anything. Without `overwrite`, a
file is replaced only if we wrote it, nobody has edited it, and nothing but its input has changed since.

A *job* is the making of one output by `predict`. Its description lists the input, the model and the options; see
`_describe` in `files.py`.
"""

import contextlib
import json
import logging
from collections import defaultdict
from pathlib import Path

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import file_digest, writing
from udpipe_future.support.resume import Description, differences

log = logging.getLogger(__name__)

FILE = ".finished"  # Each line is JSON: an output's name, and the description of its job with the output's hash.


class Journal:
    """The journal of one output folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # `_jobs[name][hash]` is the job that gave this output this content. An output's newest job comes last.
        self._jobs: dict[str, dict[str, Description]] = defaultdict(dict)
        with contextlib.suppress(FileNotFoundError):
            for line in (folder / FILE).read_bytes().splitlines():
                with contextlib.suppress(ValueError):  # A kill may have cut a line short.
                    name, job = json.loads(line)
                    self._jobs[name][job.pop("output")] = job

    def record(self, output: Path, finished: Path, job: Description) -> None:
        """Note a finished file just before it becomes `output`, so that no kill leaves a file of ours unrecorded."""
        entry = [self._name(output), {**job, "output": file_digest(finished)}]
        with writing(self._folder / FILE), (self._folder / FILE).open("a", encoding="utf-8") as stream:
            stream.write("\n" + json.dumps(entry))

    def should_write(self, output: Path, job: Description, overwrite: bool) -> bool:
        """Tell whether the job is to write `output`. Raise an error if the file there is wrong, but must stay."""
        if not output.exists():
            return True
        jobs = self._jobs[self._name(output)]
        if not jobs:
            if overwrite:
                return True
            raise InputError(f"{output} was not written by udpipe-future. `overwrite=True` replaces it.")
        digest = file_digest(output)
        is_edited = digest not in jobs
        # An edited file matches none of our hashes, so we compare with the newest job that wrote it.
        changes = differences(jobs.get(digest, list(jobs.values())[-1]), job).keys()
        if not changes and not is_edited:
            log.info("%s is up to date", output)
            return False
        change = f"a change of {', '.join(changes)}" if changes else "an edit"
        if overwrite or (not is_edited and changes <= {"input", "cache"}):
            log.info("%s is made again, for %s", output, change)
            return True
        # An input folder may mix encodings, and the user then runs once with each. A later run must not fail on the
        # files that an earlier one has read. An edited file whose job has not changed is kept in the same way.
        if changes <= {"encoding"}:
            reason = "has been edited" if is_edited else "was read in another encoding"
            log.warning("%s %s, and is kept. `overwrite=True` makes it again.", output, reason)
            return False
        edited = "has been edited, and " if is_edited else ""
        raise InputError(f"{output} {edited}is out of date, for {change}. `overwrite=True` makes it again.")

    def _name(self, output: Path) -> str:
        return output.relative_to(self._folder).as_posix()
