"""The command `load-test`, which times running REST servers."""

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
    from udpipe_future.evaluation.tables import Table
    from udpipe_future.treebank.checks import read_treebanks

    from ..timing.load import HEADER, time_server

    [sentences] = read_treebanks([file], encoding, single_root=False)
    rows = [row for url in urls for row in time_server(url, sentences, clients, seconds)]
    print(Table(HEADER, rows, text_columns=2).render(), end="")
