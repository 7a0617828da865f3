"""Timing whole commands, ours and a peer's, in one run.

Each command runs on one sentence and on whole files. The difference leaves start-up out, and needs no
cooperation from the peer.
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
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from udpipe_future.support.errors import InputError, needs_extra
from udpipe_future.treebank.sentence import Sentence

from .inputs import Inputs, copies

PLACEHOLDER = re.compile(r"\{([a-z]+)\}")
MIN_SHARE_OF_START_UP = 0.1  # A smaller difference from the start-up is noise, and gives no rate.


class Command(NamedTuple):
    text: str
    sizes: Sequence[int]  # In copies of the file. It always runs on one sentence too.
    distinct: bool = False


class Run(NamedTuple):
    seconds: float
    peak_bytes: int = 0
    cpu_seconds: float = 0


class Timing(NamedTuple):
    words: int
    run: Run
    words_per_second: float | None  # Without start-up.


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    sentences: Sequence[Sentence]
    cache: Path | None
    given: Mapping[str, object]  # The values of those placeholders that are no input files.
    rounds: int

    def lacks(self, command: str) -> list[str]:
        """The options without which it cannot run."""
        known = {**self.given, "cache": self.cache}
        return [f"--{name}" for name in PLACEHOLDER.findall(command) if name in known and not known[name]]

    def time(self, commands: Mapping[str, Command]) -> Iterator[tuple[str, Timing]]:
        """The commands take turns, and each keeps its quickest round."""
        runs: dict[str, dict[int, Run]] = {name: {} for name in commands}  # By words.
        for _ in range(self.rounds):
            for name, command in commands.items():
                whole = (copies(self.sentences, size, command.distinct) for size in command.sizes)
                for sentences in (*whole, self.sentences[:1]):  # Last, since the very first may read a cold disk.
                    words, run = sum(len(s.words) for s in sentences), self._run(command.text, sentences)
                    runs[name][words] = min(run, runs[name].get(words, run))
        for name, own in runs.items():
            least, start_up = min(own.items())
            for words, run in sorted(own.items()):
                spent = run.seconds - start_up.seconds
                is_clear = spent > MIN_SHARE_OF_START_UP * start_up.seconds
                yield name, Timing(words, run, (words - least) / spent if is_clear else None)

    def _run(self, command: str, sentences: Sequence[Sentence]) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            inputs = Inputs(Path(folder), sentences, self.cache)
            files = {name for name in PLACEHOLDER.findall(command) if callable(vars(Inputs).get(name))}
            values = {**self.given, **{name: getattr(inputs, name)() for name in files}}
            arguments = [PLACEHOLDER.sub(lambda m: str(values.get(m[1], m[0])), word) for word in shlex.split(command)]
            return _measure(arguments, Path(folder) / ".messages")


def _measure(arguments: Sequence[str], log: Path) -> Run:
    with needs_extra("experiments"):
        import psutil

    sizes, ended = [0], threading.Event()

    def watch(pid: int) -> None:
        while not ended.wait(0.02 if len(sizes) < 50 else 0.2):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                sizes.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))

    before, start = os.times(), time.perf_counter()
    with log.open("wb") as stream, subprocess.Popen(arguments, stdout=stream, stderr=stream) as child:
        threading.Thread(target=watch, args=(child.pid,), daemon=True).start()
    seconds, after = time.perf_counter() - start, os.times()
    ended.set()
    if child.returncode:
        last_lines = log.read_text(encoding="utf-8", errors="replace")[-1000:]
        raise InputError(f"{shlex.join(arguments)} failed with status {child.returncode}:\n{last_lines}")
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return Run(seconds, max(sizes), used)
