"""Fetching a file."""

import contextlib
import http.client
import shutil
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from udpipe_future.support.errors import InputError

TIMEOUT_SECONDS = 60


@contextlib.contextmanager
def downloaded(url: str, parent: Path | None = None) -> Iterator[Path]:
    """A temporary copy, by default in the system's folder for those."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as folder:
        path = Path(folder) / "download"
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as stream:
                shutil.copyfileobj(response, stream)
                if missing := getattr(response, "length", None):
                    raise http.client.IncompleteRead(b"", missing)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(f"{url} could not be downloaded: {error}") from None
        yield path
