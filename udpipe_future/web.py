"""Fetching a file."""

import contextlib
import http.client
import shutil
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from udpipe_future.errors import InputError

TIMEOUT_SECONDS = 60


@contextlib.contextmanager
def downloaded(url: str) -> Iterator[Path]:
    """A temporary copy."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "download"
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as stream:
                shutil.copyfileobj(response, stream)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(f"{url} could not be downloaded: {error}") from None
        yield path
