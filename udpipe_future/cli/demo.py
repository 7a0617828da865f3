"""The command `demo`, which trains and tries a small model on the sample treebank that comes with the package."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from udpipe_future import api, sample
from udpipe_future.cli.console import show_progress
from udpipe_future.treebank.drawing import draw_tree

SENTENCE = "The clever baker carried a basket behind the old mill."


def demo(
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="MODEL", help="Keep the model here.")] = None,
) -> None:
    """Train, score and try a small model on a sample."""
    from udpipe_future.evaluation.scores import official_table

    with tempfile.TemporaryDirectory() as scratch, show_progress() as progress:
        nlp = api.train(output or Path(scratch) / "model", sample.TRAIN, progress=progress, **sample.SMALL_NETWORK)
        gold = api.read(sample.TEST)
        scores = api.evaluate(gold, nlp(gold))
        sentence = nlp(SENTENCE)[0]
    print(f"Scores on {len(gold)} unseen sentences of the sample, which is made up, easy and model-labelled:\n")
    print(f"{official_table(scores)}\n\n{SENTENCE}\n\n{draw_tree(sentence)}", end="")
