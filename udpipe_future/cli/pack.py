"""The command `pack`, which turns a model's folder into one file. `pipeline/packing.py` does the work."""

from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.options import ModelArgument, Overwrite, repeatable


def pack(
    model: ModelArgument,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The file to write, such as hu.udpf.")],
    licence: Annotated[
        list[str] | None,
        repeatable("--licence", "FILE", "The terms of use. By default, the LICENSE files beside the training data."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make one file to share, with the model, its card and its licence."""
    from udpipe_future.pipeline.packing import pack_model

    pack_model(model, output, licence or (), overwrite)
