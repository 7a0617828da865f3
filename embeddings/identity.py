"""Hashing an encoder's files, which is how caches and models recognize it."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from udpipe_future.support.files import file_digest


def hash_files(paths: Iterable[Path]) -> str:
    return hashlib.sha256("".join(map(_hash_file, paths)).encode()).hexdigest()


def _hash_file(path: Path) -> str:
    stored = path.resolve()
    # Hugging Face's cache names large files by their SHA-256, which saves a second at each start.
    if stored.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", stored.name):
        return stored.name
    return file_digest(path)
