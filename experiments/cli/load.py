from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.options import Encoding


def load_test(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A treebank file, whose sentences are sent.")],
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="Running servers of your own, timed in turn.")],
    clients: Annotated[int, typer.Option(min=1, help="Requests under way at a time.")] = 16,
    seconds: Annotated[float, typer.Option(min=0.1, help="The length of each timing.")] = 30,
    encoding: Encoding = "utf-8",
) -> None:
    """Measure the throughput and latency of REST servers."""
    from udpipe_future.evaluation.tables import Cell, Table
    from udpipe_future.treebank.checks import read_treebanks

    from ..timing.load import time_server

    [sentences] = read_treebanks([file], encoding, single_root=False)
    rows: list[list[Cell]] = [
        [url, name, f"{rate:.1f}", round(words), round(1000 * median), round(1000 * slow)]
        for url in urls
        for name, rate, words, median, slow in time_server(url, sentences, clients, seconds)
    ]
    print(Table(["server", "load", "sentences/s", "words/s", "median ms", "99% ms"], rows, 2).render(), end="")
