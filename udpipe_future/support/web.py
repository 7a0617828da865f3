"""Downloading a file, with further attempts when the connection or the server fails.

The library pooch makes the attempts.
"""

import contextlib
import importlib.metadata
import logging
import tempfile
import urllib.request
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from udpipe_future.support.errors import InputError

TIMEOUT_SECONDS = 60
RETRIES = 2


@contextlib.contextmanager
def downloaded(url: str, parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary copy of the file at `url`. It lies below `parent`, or in the system's temporary folder."""
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)  # It would print its own progress to standard error.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as folder:
        # Pooch fetches files by their names in a registry. Ours has one file, and None means that it has no known hash.
        source = pooch.Pooch(folder, "", registry={"file": None}, urls={"file": url}, retry_if_failed=RETRIES)
        try:
            path = source.fetch("file", downloader=_attempt)
        except (OSError, ValueError) as error:
            raise InputError(f"{url} could not be downloaded: {error}") from None
        yield Path(path)


def _attempt(url: str, target: str, source: object) -> None:
    """Make one attempt to download `url` to the path `target`. Pooch calls this, and passes itself as `source`."""
    import pooch

    Path(target).unlink()  # Pooch created it as a private file. A new one gets the user's usual permissions.
    if not url.lower().startswith("http"):  # Pooch cannot read a mirror's `file:` address.
        urllib.request.urlretrieve(url, target)
        return
    # Wikimedia refuses clients that do not name themselves.
    version = importlib.metadata.version("udpipe-future")
    headers = {"User-Agent": f"udpipe-future/{version} (Universal Dependencies parser) pooch/{pooch.__version__}"}
    download = pooch.HTTPDownloader(
        chunk_size=1 << 20, timeout=TIMEOUT_SECONDS, headers=headers, hooks={"response": _give_up_if_refused}
    )
    download(url, target, source)


def _give_up_if_refused(response: Any, **_: object) -> None:
    """Raise a plain `OSError`, after which pooch does not try again, for an answer such as 404 that will not change."""
    if 400 <= response.status_code < 500 and response.status_code != HTTPStatus.TOO_MANY_REQUESTS:
        response.close()
        raise OSError(f"HTTP Error {response.status_code}: {response.reason}")
