"""Downloading a file, with further attempts when the connection or the server fails."""

import contextlib
import importlib.metadata
import logging
import tempfile
import urllib.request
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

from udpipe_future.support.errors import InputError

TIMEOUT_SECONDS = 60
RETRIES = 2


@contextlib.contextmanager
def downloaded(url: str, parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary copy of the file at `url`. It lies below `parent`, or in the system's temporary folder."""
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)  # It would print its own progress to standard error.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as folder:
        source = pooch.Pooch(folder, "", registry={"file": None}, urls={"file": url}, retry_if_failed=RETRIES)
        try:
            path = source.fetch("file", downloader=_attempt)
        except (OSError, ValueError) as error:
            raise InputError(f"{url} could not be downloaded: {error}") from None
        yield Path(path)


def _attempt(url: str, target: str, source: object) -> None:
    """Download once. Pooch tries again after an error of `requests`, but not after a plain `OSError`."""
    import pooch
    import requests

    Path(target).unlink()  # Pooch made it private, but a download gets the user's usual permissions.
    if not url.lower().startswith("http"):  # Pooch cannot read a mirror's `file:` address.
        urllib.request.urlretrieve(url, target)
        return
    # Wikimedia refuses clients that do not name themselves.
    version = importlib.metadata.version("udpipe-future")
    agent = f"udpipe-future/{version} (Universal Dependencies parser) python-requests/{requests.__version__}"
    download = pooch.HTTPDownloader(chunk_size=1 << 20, timeout=TIMEOUT_SECONDS, headers={"User-Agent": agent})
    try:
        download(url, target, source)
    except requests.HTTPError as error:
        status = error.response.status_code
        if status < HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.TOO_MANY_REQUESTS:
            raise OSError(f"HTTP Error {status}: {error.response.reason}") from error
        raise
