"""The command `import`. The module's name has an underscore because `import` is a keyword of Python.

The command converts a model that one of the original programs has trained. `original/importing.py` does the work.
"""

from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.options import DeviceOption, Encoding, Language, Overwrite, Threads, repeatable, split_caches
from udpipe_future.support.hardware import Hardware


def import_(
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A *.model folder of UDPipe 2, or the logdir of a UDPipe-Future run."),
    ],
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder to write.")],
    variant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The default treebank of a UDPipe 2 model that several treebanks share."),
    ] = None,
    train: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file that a UDPipe-Future checkpoint was trained on.")
    ] = None,
    word_vectors: Annotated[
        Path | None, typer.Option(metavar="NPZ", help="The word vectors that the checkpoint was trained with.")
    ] = None,
    train_cache: Annotated[
        str | None,
        typer.Option(metavar="NPZ", help="The training file's caches. They let the model recognize wrong caches."),
    ] = None,
    contextual: Annotated[
        list[str] | None,
        repeatable("--contextual", "EMBEDDER", "The embedders of the model's contextual vectors, in their order."),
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
    from udpipe_future.original.importing import ImportOptions, import_model

    options = ImportOptions(
        train=train,
        word_vectors=word_vectors,
        train_cache=split_caches([train_cache])[0] if train_cache else (),
        encoding=encoding,
        variant=variant,
        without_dictionary=without_dictionary,
        contextual=contextual or (),
        language=language,
        tokenizer=tokenizer,
        hardware=Hardware(device=device, threads=threads),
    )
    import_model(source, model, options, overwrite)
