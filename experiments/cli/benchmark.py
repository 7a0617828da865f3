from pathlib import Path
from typing import Annotated, Literal

import typer

from udpipe_future.cli.options import Threads, repeatable
from udpipe_future.errors import InputError
from udpipe_future.hardware import Hardware

PEER_HELP = (
    "A command to time beside ours. In it, {input} is the CoNLL-U file, {text} its raw text, {cache} its cache, "
    "{base} the base name of both for UDPipe-Future, {work} a scratch folder, and {threads} the thread count."
)


def benchmark(
    task: Annotated[
        Literal["train", "predict", "embed", "text"],
        typer.Argument(help="One pass of training at the paper's size, prediction, embedding, or text to trees."),
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A treebank file.")],
    model: Annotated[str | None, typer.Option(help="The model to predict with, or for embed the EMBEDDER.")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="NPZ", help="The file's cache, for train and predict.")] = None,
    options: Annotated[
        list[str] | None, repeatable("--options", "TEXT", "Further options of ours; each is a row.")
    ] = None,
    peer: Annotated[list[str] | None, repeatable("--peer", "COMMAND", PEER_HELP)] = None,
    repeat: Annotated[
        int, typer.Option(min=1, help="Give our commands so many copies of the file, to run longer.")
    ] = 1,
    rounds: Annotated[int, typer.Option(min=1, help="Repeat all, and keep each command's quickest.")] = 1,
    threads: Threads = None,
) -> None:
    """Measure words per second without start-up, beside other programs."""
    from udpipe_future.evaluation.tables import Table

    from ..benchmark import Benchmark, Command

    if not model and task in ("predict", "text"):
        raise InputError(f"benchmark {task} needs --model")
    if repeat > 1 and task == "embed":
        raise InputError("embed computes a repeated sentence only once, so --repeat would flatter it")
    cores = Hardware(threads=threads).cores
    plan = Benchmark(task=task, file=file, model=model or "bert", cache=cache, threads=cores, rounds=rounds)
    commands = {f"ours {text}".strip(): Command(plan.our_command(text), repeat) for text in options or [""]}
    commands |= {f"peer {number}": Command(command) for number, command in enumerate(peer or (), 1)}
    timings = dict(plan.time(commands))
    reference = timings.get("peer 1")
    rows = [
        [
            name,
            round(speed),
            reference and f"{speed / reference.words_per_second:.1f}",
            f"{start_up:.1f}",
            peak >> 20,
        ]
        for name, (speed, start_up, peak) in timings.items()
    ]
    print(Table(["command", "words/s", "times peer 1", "start-up s", "peak MiB"], rows).render(), end="")
