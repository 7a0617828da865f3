from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.options import (
    DeviceOption,
    Encoding,
    Language,
    Overwrite,
    Threads,
    repeatable,
    split_caches,
)
from udpipe_future.support.hardware import Hardware


def import_(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A UDPipe 2 model, or UDPipe-Future's logdir.")],
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder to write.")],
    train: Annotated[Path | None, typer.Option(metavar="FILE", help="A Future checkpoint's training file.")] = None,
    word_vectors: Annotated[Path | None, typer.Option(metavar="NPZ", help="Its word vectors, if it had any.")] = None,
    train_cache: Annotated[
        str | None,
        typer.Option(metavar="NPZ", help="The training file's caches, for a sharper check of the fit."),
    ] = None,
    contextual: Annotated[
        list[str] | None, repeatable("--contextual", "EMBEDDER", "What made its caches, in their order.")
    ] = None,
    tokenizer: Annotated[Path | None, typer.Option(metavar="FILE", help="A .udpipe tokenizer to add.")] = None,
    without_dictionary: Annotated[
        bool,
        typer.Option("--without-dictionary", help="Accept a model whose MorphoDiTa dictionary we cannot use."),
    ] = False,
    overwrite: Overwrite = False,
    language: Language = None,
    encoding: Encoding = "utf-8",
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """Convert a model of UDPipe-Future or UDPipe 2."""
    from udpipe_future.original.importing import Supplements, import_model

    given = Supplements(
        train=train,
        train_caches=split_caches([train_cache])[0] if train_cache else (),
        word_vectors=word_vectors,
        contextual=contextual or (),
        tokenizer=tokenizer,
        without_dictionary=without_dictionary,
        language=language,
        encoding=encoding,
        hardware=Hardware(device=device, threads=threads),
    )
    import_model(source, model, given, overwrite)
