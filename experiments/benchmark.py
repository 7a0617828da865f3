"""Timing whole commands, ours and a peer's, in one run.

Each command runs on one sentence and on a whole file. The difference leaves start-up out, and needs no
cooperation from the peer.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from udpipe_future.errors import InputError, needs_extra
from udpipe_future.features.cache import Cache, checked, write_cache
from udpipe_future.treebank.checks import read_treebanks
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text

Task = Literal["train", "predict", "embed", "text"]

_OURS: dict[Task, str] = {
    "train": "train {work}/model --train {input} --preset paper --tokenizer none --epochs 1:1e-3",
    "predict": "predict {model} {input} -o {work}/output",
    "embed": "embed {model} {input} -o {work}/output.npz",
    "text": "predict {model} {text} -o {work}/output",
}


class Command(NamedTuple):
    text: str
    repeat: int = 1  # Copies of the file. A run as short as its start-up would measure mostly noise.


class Run(NamedTuple):
    seconds: float
    peak_bytes: int


class Timing(NamedTuple):
    words_per_second: float
    start_up_seconds: float
    peak_bytes: int


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    task: Task
    file: Path
    model: str  # A model's folder, or an EMBEDDER.
    cache: Path | None
    threads: int
    rounds: int

    def our_command(self, options: str) -> str:
        command = f"{shlex.quote(sys.executable)} -m udpipe_future {_OURS[self.task]} --threads {{threads}}"
        if self.task == "train":
            command += " --min_epoch_batches 1"
        if self.cache and self.task in ("train", "predict"):
            command += f" --{'train-cache' if self.task == 'train' else 'cache'} {{cache}}"
        return f"{command} {options}"

    def time(self, commands: Mapping[str, Command]) -> Iterator[tuple[str, Timing]]:
        """The commands take turns, and each keeps its quickest round."""
        [sentences] = read_treebanks([self.file], single_root=False)
        if self.cache:
            with Cache(self.cache) as cache:
                if not cache.record:
                    raise InputError(f"{self.cache} was not made by `udpipe-future embed`")
                sentences = list(checked([cache], sentences, str(self.file)))
        runs: dict[str, tuple[list[Run], list[Run]]] = {name: ([], []) for name in commands}
        for _ in range(self.rounds):
            for name, command in commands.items():
                small, whole = runs[name]
                small.append(self._run(command.text, sentences[:1]))
                whole.append(self._run(command.text, sentences * command.repeat))
                small.append(self._run(command.text, sentences[:1]))  # The very first may have read a cold disk.
        for name, (small, whole) in runs.items():
            start_up, total = min(small).seconds, min(whole)
            if total.seconds <= start_up:
                raise InputError(f"{self.file} is too small: {name} took no longer on it than on one sentence")
            words = sum(len(sentence.words) for sentence in (sentences * commands[name].repeat)[1:])
            yield name, Timing(words / (total.seconds - start_up), start_up, total.peak_bytes)

    def _run(self, command: str, sentences: Sequence[Sentence]) -> Run:
        with tempfile.TemporaryDirectory() as name:
            values = self._lay_out(Path(name), sentences) | {"model": self.model, "threads": self.threads}
            arguments = shlex.split(command)
            for key, value in values.items():
                arguments = [argument.replace(f"{{{key}}}", str(value)) for argument in arguments]
            return _measure(arguments, Path(name) / ".messages")

    def _lay_out(self, work: Path, sentences: Sequence[Sentence]) -> dict[str, object]:
        """Under the names that the original looks for. Its test file, which it must have, is one sentence."""
        files = {
            "input": work / "data-ud-train.conllu",
            "cache": work / "data-train.npz",
            "text": work / "data.txt",
        }
        files["text"].write_text(original_text(sentences), encoding="utf-8")
        for split, own in (("train", sentences), ("test", sentences[:1])):
            (work / f"data-ud-{split}.conllu").write_text(format_conllu(own), encoding="utf-8")
            if self.cache:
                with Cache(self.cache) as cache:
                    assert cache.record
                    hashes = cache.hashes
                    members = ((hashes[n % len(cache)], cache[n % len(cache)]) for n in range(len(own)))
                    write_cache(work / f"data-{split}.npz", cache.record, str(self.file), members)
        if self.cache:
            shutil.copy(files["cache"], f"{files['input']}.npz")
        return {**files, "work": work, "base": work / "data"}


def _measure(arguments: Sequence[str], log: Path) -> Run:
    with needs_extra("experiments"):
        import psutil

    peak, start = 0, time.perf_counter()
    with log.open("wb") as stream, subprocess.Popen(arguments, stdout=stream, stderr=stream) as child:
        process = psutil.Process(child.pid)
        while child.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
                child.wait(0.1)
            except (psutil.Error, subprocess.TimeoutExpired):
                continue
    if child.returncode:
        last_lines = log.read_text(encoding="utf-8", errors="replace")[-1000:]
        raise InputError(f"{shlex.join(arguments)} failed with status {child.returncode}:\n{last_lines}")
    return Run(time.perf_counter() - start, peak)
