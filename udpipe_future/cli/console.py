"""Messages and progress, which go to standard error."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator
from datetime import timedelta

from udpipe_future.progress import Progress

SECONDS_BETWEEN_LOGGED_UPDATES = 30


class MessageHandler(logging.Handler):
    """Writes to the current `sys.stderr`, which a progress bar redirects to keep messages above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    """Bars with the time left on a terminal; in a log file, a line now and then."""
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
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=300,
    ) as display:  # fmt: skip

        def update(task: str, done: int, total: int | None) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(task, completed=done, total=total)
            display.update(tasks[task], completed=done, total=total, visible=done != total)

        yield update


class _LoggedProgress:
    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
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
