"""This module times whole commands, ours and those of a peer, which is another program for the same task.

Each command runs on one sentence and on whole files. The difference between the times leaves the start-up out, and
needs no cooperation from the peer.
"""

import contextlib
import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from udpipe_future.support.errors import InputError, needs_extra
from udpipe_future.treebank.sentence import Sentence

from .inputs import write_inputs

MIN_SHARE_OF_START_UP = 0.1  # If a run is not longer than the start-up by this share, the difference is only noise.


class Command(NamedTuple):
    """A command line with placeholders such as `{input}`, and the texts to time it on. The last is one sentence."""

    line: str
    texts: Sequence[Sequence[Sentence]]


class Run(NamedTuple):
    """What one run of a command took."""

    seconds: float
    peak_bytes: int = 0
    cpu_seconds: float = 0


class Timing(NamedTuple):
    """A command's quickest run on one text. The rate excludes the start-up, and is None if the run was too short."""

    name: str
    words: int
    run: Run
    words_per_second: float | None


def time_commands(
    commands: Mapping[str, Command], values: Mapping[str, object], cache: Path | None, rounds: int
) -> Iterator[Timing]:
    """Time the commands in turns, `rounds` times over.

    `values` fills in the placeholders that do not stand for an input file. `cache` has the texts' contextual vectors.
    """
    quickest: dict[str, dict[int, Run]] = {name: {} for name in commands}  # The inner keys are numbers of words.
    for _ in range(rounds):
        for name, command in commands.items():
            for sentences in command.texts:
                with tempfile.TemporaryDirectory() as folder:
                    files = write_inputs(Path(folder), sentences, cache)
                    run = _measure(_arguments(command.line, {**values, **files}), Path(folder, ".messages"))
                words = sum(len(sentence.words) for sentence in sentences)
                quickest[name][words] = min(run, quickest[name].get(words, run))
    for name, runs in quickest.items():
        fewest_words, start_up = min(runs.items())
        for words, run in sorted(runs.items()):
            seconds = run.seconds - start_up.seconds
            is_clear = seconds > MIN_SHARE_OF_START_UP * start_up.seconds
            yield Timing(name, words, run, (words - fewest_words) / seconds if is_clear else None)


def _arguments(line: str, values: Mapping[str, object]) -> list[str]:
    """Split the line before filling it in, so that a path with spaces stays one argument. Unknown names stay."""
    return [re.sub(r"\{(\w+)\}", lambda name: str(values.get(name[1], name[0])), word) for word in shlex.split(line)]


def _measure(arguments: Sequence[str], log: Path) -> Run:
    """Run a command, while a thread samples the memory of all its processes together."""
    with needs_extra("experiments"):
        import psutil

    sizes = [0]
    ended = threading.Event()

    def watch(pid: int) -> None:
        # A short run needs frequent samples. They then get rarer, since each takes a millisecond from a busy core.
        while not ended.wait(min(0.01 * len(sizes), 0.2)):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                sizes.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))

    before = os.times()
    start = time.perf_counter()
    with log.open("wb") as stream, subprocess.Popen(arguments, stdout=stream, stderr=stream) as child:
        threading.Thread(target=watch, args=(child.pid,), daemon=True).start()
    seconds = time.perf_counter() - start
    after = os.times()
    ended.set()
    if child.returncode:
        last_lines = log.read_text(encoding="utf-8", errors="replace")[-1000:]
        raise InputError(f"{shlex.join(arguments)} failed with status {child.returncode}:\n{last_lines}")
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Run(seconds, max(sizes), cpu_seconds)
