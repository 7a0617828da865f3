"""How the command line shows messages and progress. Both go to standard error."""

import contextlib
import logging
import re
import sys
import time
from collections.abc import Iterator
from datetime import timedelta

from udpipe_future.support.progress import Progress
from udpipe_future.support.terminal import escape_controls
from udpipe_future.training.config import HYPERPARAMETERS

SECONDS_BETWEEN_LOGGED_UPDATES = 30


def for_terminal(message: str) -> str:
    """Prepare one of the library's messages for the terminal.

    The library names options as Python keywords in backticks, such as `input="text"`. They become flags, such as
    `--input text`. Control characters are escaped, since the terminal would take them for commands.
    """

    def as_flag(match: re.Match[str]) -> str:
        name, value = match[1], match[2].strip('"')
        # Flags have hyphens, but those of hyperparameters keep the underscores that they have in the original UDPipe.
        flag = name if name in HYPERPARAMETERS else name.replace("_", "-")
        return f"--{flag}" if value in ("", "True") else f"--{flag} {value}"

    return re.sub(r"`([a-z_0-9]+)=([^`\n]*)`", as_flag, escape_controls(message))


class MessageHandler(logging.Handler):
    """It writes to the current `sys.stderr`, which a progress bar redirects to keep messages above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the message, after "warning:" or "error:" if it is one."""
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + for_terminal(record.getMessage()), file=sys.stderr, flush=True)


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield the function that shows progress: as bars on a terminal, and as an occasional line in a log file."""
    if not sys.stderr.isatty():
        yield _LoggedProgress()
        return

    from rich import progress as bars
    from rich.console import Console

    columns = [
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    ]
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=300,  # The remaining time is estimated from this many of the latest seconds.
    ) as display:

        def update(task: str, done: int, total: int | None) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(task, completed=done, total=total)
            display.update(tasks[task], completed=done, total=total, visible=done != total)

        yield update


class _LoggedProgress:
    """It reports a task's progress and its remaining time as a line of text, now and then."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}  # Each task has the time and the count of its first update.
        self._logged = time.monotonic()

    def __call__(self, task: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        started, done_at_start = self._starts.setdefault(task, (now, done))
        if now - self._logged < SECONDS_BETWEEN_LOGGED_UPDATES or done == done_at_start:
            return
        self._logged = now
        message = f"{task}: {done:,}"
        if total:
            left = (now - started) / (done - done_at_start) * (total - done)
            message += f" of {total:,}, {timedelta(seconds=round(left))} left"
        print(message, file=sys.stderr, flush=True)
