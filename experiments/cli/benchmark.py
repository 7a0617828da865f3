import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from udpipe_future.cli.options import Encoding, Threads, repeatable
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware

from ..timing.tasks import CACHE_OPTIONS, EMBEDDING, TASKS, UNSIZED

if TYPE_CHECKING:
    from ..timing.benchmark import Benchmark, Command

log = logging.getLogger(__name__)

TASKS_HELP = (
    f"all, or some of these, joined by commas: {', '.join(TASKS)}. "
    "Or step, for the share of the processor's matrix rate that training reaches."
)
PEER_HELP = (
    "A command to time beside ours. In it, {input} is the CoNLL-U file, {text} its raw text, {cache} its cache, "
    "{base} the base name of both for UDPipe-Future, {work} a scratch folder, and {threads} the thread count."
)
HEADER = ["task", "command", "words", "seconds", "words/s", "times peer 1", "peak MiB", "cores busy"]


def benchmark(
    tasks: Annotated[str, typer.Argument(metavar="TASKS", help=TASKS_HELP)],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A treebank file.")],
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="The model to predict with.")] = None,
    embedder: Annotated[str, typer.Option(help="The one to embed with.")] = "bert",
    original: Annotated[Path | None, typer.Option(metavar="DIR", help="A UDPipe 2 model to import.")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="NPZ", help="The file's cache, for train and predict.")] = None,
    options: Annotated[
        list[str] | None, repeatable("--options", "TEXT", "Further options of ours; each is a row.")
    ] = None,
    peer: Annotated[list[str] | None, repeatable("--peer", "COMMAND", PEER_HELP)] = None,
    copies: Annotated[
        list[int] | None, repeatable("--copies", "N", "Run ours on so many copies of the file; 1 and 10 by default.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Repeat all, and keep each command's quickest.")] = 1,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Measure speed and memory, beside other programs."""
    from udpipe_future.treebank.checks import read_treebanks

    from ..timing.benchmark import Benchmark, Command

    if tasks == "step":
        print(_step_table(file, cache, threads).render(), end="")
        return
    names = list(TASKS) if tasks == "all" else tasks.split(",")
    if unknown := [name for name in names if name not in TASKS]:
        raise InputError(f"There is no task {unknown[0]!r}; `benchmark --help` lists them")
    if min(sizes := copies or [1, 10]) < 1:
        raise InputError("--copies must be at least 1")
    [sentences] = read_treebanks([file], encoding, single_root=False)
    if cache:
        from udpipe_future.features.contextual.cache import Cache

        with Cache(cache) as opened:
            if not opened.record.kind:
                raise InputError(f"{cache} was not made by `udpipe-future embed`")
            opened.require_made_for(sentences, str(file))
    given = {"model": model, "embedder": embedder, "original": original, "threads": Hardware(threads=threads).cores}
    plan, rows = Benchmark(sentences=sentences, cache=cache, given=given, rounds=rounds), list[list[Cell]]()
    for name in names:
        line = TASKS[name] + (f" {CACHE_OPTIONS[name]} {{cache}}" if cache and name in CACHE_OPTIONS else "")
        if lacking := plan.lacks(" ".join([line, *(peer or ())])):
            if tasks != "all":
                raise InputError(f"benchmark {name} needs {lacking[0]}")
            log.warning("Leaving out %s, which needs %s", name, lacking[0])
            continue
        log.info("Timing %s", name)
        own = [] if name in UNSIZED else sizes
        commands = {
            f"ours {text}".strip(): Command(f"{line} {_literal(text)}", own, name in EMBEDDING)
            for text in options or [""]
        }
        commands |= {f"peer {n}": Command(_literal(text), [1] * bool(own)) for n, text in enumerate(peer or (), 1)}
        rows += _rows(name, plan, commands)
    print(Table(HEADER, rows, text_columns=2).render(), end="")


def _literal(text: str) -> str:
    """On Windows a backslash is part of a path, and no escape."""
    return text.replace("\\", "\\\\") if os.name == "nt" else text


def _rows(task: str, plan: "Benchmark", commands: Mapping[str, "Command"]) -> Iterator[list[Cell]]:
    timings = list(plan.time(commands))
    reference = dict(timings).get("peer 1")
    for name, (words, run, rate) in timings:
        ratio = (
            f"{rate / reference.words_per_second:.1f}" if rate and reference and reference.words_per_second else None
        )
        yield [
            task, name, None if task in UNSIZED else words, f"{run.seconds:.2f}", round(rate) if rate else None, ratio,
            run.peak_bytes >> 20, f"{run.cpu_seconds / run.seconds:.1f}" if run.cpu_seconds else None,
        ]  # fmt: skip


def _step_table(file: Path, cache: Path | None, threads: int | None) -> Table:
    from udpipe_future.support.hardware import has_bfloat16

    from ..timing.step import time_steps

    machines = [Hardware(device="cpu", threads=threads, precision=each) for each in ("float32", "bfloat16")]
    rows: list[list[Cell]] = [
        [precision, round(words), round(flops / 1e9), round(peak / 1e9), flops / peak]
        for precision, words, flops, peak in (time_steps(file, cache, each) for each in machines[: 1 + has_bfloat16()])
    ]
    return Table(["precision", "words/s", "GFLOPS", "peak GFLOPS", "share"], rows)
