"""Options that mean the same in every command."""

from typing import Annotated

import typer

from udpipe_future.hardware import Device, Precision

Encoding = Annotated[str, typer.Option("--encoding", help="Encoding of the input files.")]
Language = Annotated[
    str | None,
    typer.Option("--language", help="Language code, such as hu. By default, from a UD file's name."),
]
DeviceOption = Annotated[
    Device, typer.Option("--device", help="Where to compute. auto: a GPU if there is one.")
]
Threads = Annotated[
    int | None, typer.Option("--threads", min=1, help="CPU threads. By default, all available.")
]
PrecisionOption = Annotated[Precision, typer.Option("--precision", help="Precision of matrix products.")]
