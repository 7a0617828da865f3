"""The command `download`, which fetches a Universal Dependencies treebank."""

from pathlib import Path
from typing import Annotated

import typer


def download(
    treebank: Annotated[
        str, typer.Argument(metavar="TREEBANK", help="A code such as hu_szeged, or UD_Hungarian-Szeged.")
    ],
    release: Annotated[str, typer.Option(help="The UD release. The paper used 2.3.")] = "2.18",
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="Where to put the treebank's folder.")
    ] = Path(),
    url: Annotated[
        str | None, typer.Option(help="A mirror's .tar.gz, with {treebank} and {release} in its address.")
    ] = None,
) -> None:
    """Get a Universal Dependencies treebank.

    The command checks its files, joins a training set that comes in parts, and prints the folder.
    The treebank's licence is in that folder.
    """
    from udpipe_future.treebank.download import ARCHIVE_URL, download_treebank

    print(download_treebank(treebank, release, output, url or ARCHIVE_URL))
