"""The command `embed`, which computes the contextual vectors of CoNLL-U files and stores them in NPZ files.

Training never changes the encoder (it is frozen), so its vectors can be computed once and read in every epoch.
"""

from typing import Annotated, Literal

import typer

from udpipe_future.cli.console import show_progress
from udpipe_future.cli.options import (
    DeviceOption,
    Encoding,
    Language,
    Overwrite,
    PrecisionOption,
    PresetName,
    Threads,
)
from udpipe_future.support.hardware import Hardware

EMBEDDER_HELP = (
    "bert, bert:NAME_OR_FOLDER, flair:LANGUAGE_OR_FILES, elmo or elmo:FOLDER. "
    "Options follow it, as in bert@layers=6-8 or elmo@layer=mean."
)


def embed(
    embedder: Annotated[str, typer.Argument(metavar="EMBEDDER", help=EMBEDDER_HELP)],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="CoNLL-U files.")],
    output: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="NPZ", help="A file or a folder. By default, FILE.npz."),
    ] = None,
    preset: Annotated[
        PresetName,
        typer.Option(help="The preset that you will train with, which supplies the embedder's default options."),
    ] = "standard",
    dtype: Annotated[Literal["float16", "float32"], typer.Option(help="How the vectors are stored.")] = "float16",
    overwrite: Overwrite = False,
    language: Language = None,
    encoding: Encoding = "utf-8",
    device: DeviceOption = "auto",
    threads: Threads = None,
    precision: PrecisionOption = "auto",
) -> None:
    """Cache a frozen encoder's vectors of CoNLL-U files."""
    from udpipe_future.features.contextual.embed_files import embed_files
    from udpipe_future.training.presets import preset_named

    request = preset_named(preset).request(embedder, language)
    hardware = Hardware(device=device, threads=threads, precision=precision)
    with show_progress() as progress:
        embed_files(
            request,
            files,
            output,
            hardware=hardware,
            dtype=dtype,
            encoding=encoding,
            overwrite=overwrite,
            progress=progress,
        )
