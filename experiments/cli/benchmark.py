"""The command `benchmark`, which measures the speed and memory of our commands, beside other programs.

A task is one of our commands, such as `predict`, and `timing/tasks.py` lists them. A peer is another program that does
the same task. A cache is an NPZ file with precomputed contextual vectors. `timing/benchmark.py` does the measuring.
"""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from udpipe_future.cli.options import Encoding, Threads, repeatable
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware

from ..timing.tasks import CACHE_OPTIONS, TASKS

if TYPE_CHECKING:
    from ..timing.benchmark import Timing

log = logging.getLogger(__name__)

TASKS_HELP = f"all, or some of these, joined by commas: {', '.join(TASKS)}."
PEER_HELP = (
    "A command to time beside ours. In it, {input} is the CoNLL-U file, {text} its raw text, {cache} its cache, "
    "{base} the base name of both for UDPipe-Future, {work} a scratch folder, and {threads} the thread count."
)
HEADER = ["task", "command", "words", "seconds", "words/s", "times peer 1", "peak MiB", "cores busy"]


def benchmark(
    tasks: Annotated[str, typer.Argument(metavar="TASKS", help=TASKS_HELP)],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A treebank file.")],
    model: Annotated[str | None, typer.Option("--model", metavar="MODEL", help="The model to predict with.")] = None,
    embedder: Annotated[str, typer.Option(help="The embedder for the task embed.")] = "bert",
    cache: Annotated[Path | None, typer.Option(metavar="NPZ", help="The file's cache, for train and predict.")] = None,
    options: Annotated[
        list[str] | None,
        repeatable("--options", "TEXT", "Further options for our command. Each TEXT is timed separately."),
    ] = None,
    peer: Annotated[list[str] | None, repeatable("--peer", "COMMAND", PEER_HELP)] = None,
    copies: Annotated[
        list[int] | None, repeatable("--copies", "N", "Run ours on this many copies of the file; 1 and 10 by default.")
    ] = None,
    rounds: Annotated[
        int, typer.Option(min=1, help="Run each command this many times, and keep its quickest run.")
    ] = 1,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Measure speed and memory, beside other programs."""
    from udpipe_future.treebank.checks import read_treebanks

    from ..timing import inputs
    from ..timing.benchmark import Command, time_commands

    names = list(TASKS) if tasks == "all" else tasks.split(",")
    if unknown := [name for name in names if name not in TASKS]:
        raise InputError(f"There is no task {unknown[0]!r}; there are: {', '.join(TASKS)}")
    sizes = copies or [1, 10]
    if min(sizes) < 1:
        raise InputError("--copies must be at least 1")
    [sentences] = read_treebanks([file], encoding, single_root=False)
    if cache:
        inputs.require_own_cache(cache, sentences)
    values = {"model": model, "embedder": embedder, "cache": cache, "threads": Hardware(threads=threads).cores}
    rows: list[list[Cell]] = []
    for name in names:
        line = TASKS[name] + CACHE_OPTIONS.get(name, "") if cache else TASKS[name]
        all_lines = " ".join([line, *(peer or ())])
        if lacking := [key for key, value in values.items() if not value and f"{{{key}}}" in all_lines]:
            if tasks != "all":
                raise InputError(f"benchmark {name} needs --{lacking[0]}")
            log.warning("Leaving out %s, which needs --%s", name, lacking[0])
            continue
        log.info("Timing %s", name)
        # `embed` would compute a repeated sentence only once, so its copies must be distinct.
        texts = [inputs.copies(sentences, size, distinct=name == "embed") for size in sizes]
        # A run on one sentence measures the start-up. It comes last, since the first run may wait for a cold disk.
        start_up = sentences[:1]
        commands = {}
        for text in options or [""]:
            commands[f"ours {text}".strip()] = Command(f"{line} {_literal(text)}", [*texts, start_up])
        for number, text in enumerate(peer or (), 1):  # Peers can be far slower, so they read the file only once.
            commands[f"peer {number}"] = Command(_literal(text), [sentences, start_up])
        rows += _rows(name, list(time_commands(commands, values, cache, rounds)))
    print(Table(HEADER, rows, text_columns=2).render(), end="")


def _literal(text: str) -> str:
    """Protect the backslashes of Windows paths, which `shlex` would take for escapes."""
    return text.replace("\\", "\\\\") if os.name == "nt" else text


def _rows(task: str, timings: Sequence["Timing"]) -> Iterator[list[Cell]]:
    """Yield the table's row for each timing. Rates are compared with the first peer's on its longest text."""
    peer_rate = {timing.name: timing.words_per_second for timing in timings}.get("peer 1")
    for name, words, run, rate in timings:
        ratio = f"{rate / peer_rate:.1f}" if rate and peer_rate else None
        cores = f"{run.cpu_seconds / run.seconds:.1f}" if run.cpu_seconds else None
        yield [
            task,
            name,
            words,
            f"{run.seconds:.2f}",
            round(rate) if rate else None,
            ratio,
            run.peak_bytes // 2**20,
            cores,
        ]
