"""Hashing the files of a pretrained encoder, such as BERT.

Stored vectors and trained parsers keep this hash. By it they recognize their encoder, wherever its files lie.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from udpipe_future.support.files import file_digest


def hash_files(paths: Iterable[Path]) -> str:
    """Return one hash of the files' contents. It depends on their order, but not on their names."""
    return hashlib.sha256("".join(map(_hash_file, paths)).encode()).hexdigest()


def _hash_file(path: Path) -> str:
    stored = path.resolve()
    # Hugging Face's cache names large files by their SHA-256. Taking the name saves a second at each start.
    if stored.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", stored.name):
        return stored.name
    return file_digest(path)
