"""The command `check`, which lists the problems of CoNLL-U files."""

import logging
from typing import Annotated

import typer

from udpipe_future.cli.console import for_terminal
from udpipe_future.cli.options import Encoding, SingleRoot
from udpipe_future.support.files import display_name
from udpipe_future.treebank.checks import read_checked

log = logging.getLogger(__name__)


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="CoNLL-U files; - is standard input.")],
    encoding: Encoding = "utf-8",
    single_root: SingleRoot = 1,
) -> None:
    """List every problem of CoNLL-U files, with its place."""
    problems = 0

    def report(problem: str) -> None:
        nonlocal problems
        problems += 1
        print(for_terminal(problem))

    for file in files:
        earlier = problems
        sentences = words = 0
        for sentence in read_checked(file, report, encoding, bool(single_root)):
            sentences += 1
            words += len(sentence.words)
        summary = f"{sentences:,} sentences, {words:,} words, no problems"
        log.info("%s: %s", display_name(file), summary if problems == earlier else f"{problems - earlier} problem(s)")
    raise typer.Exit(1 if problems else 0)
