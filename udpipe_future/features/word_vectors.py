"""Frozen word vectors, such as FastText's, and their two formats on the disk.

Users give them in the format of the original UDPipe 2.0 code: an NPZ archive with the arrays `words` and `embeddings`.
A model's folder keeps them in two plain files, `WORDS_FILE` and `TABLE_FILE`.
"""

import hashlib
import json
import os
import pickle
import struct
import unicodedata
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from udpipe_future.features.arrays import Floats
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.files import PathLike, replacing
from udpipe_future.treebank.sentence import nfc

WORDS_FILE = "word_vectors.json"
TABLE_FILE = "word_vectors.npy"
ROWS_AT_ONCE = 10_000  # A table may take gigabytes, so it is checked in parts.


class WordVectors:
    """A list of words, and a table [words, dim] with a vector for each."""

    def __init__(self, words: Sequence[str], table: Floats) -> None:
        if table.ndim != 2 or len(table) != len(words) or not table.size:
            raise ValueError(f"it has {len(words)} words for a table of shape {table.shape}")
        self.words = words
        self.table = table
        self._rows = dict(zip(words, range(len(words)), strict=True))
        # Forms are looked up in Unicode's normal form NFC, so each word must also be found under that spelling.
        if not unicodedata.is_normalized("NFC", "\n".join(words)):
            for word, row in list(self._rows.items()):
                self._rows.setdefault(nfc(word), row)

    @property
    def dim(self) -> int:
        """The width of a vector."""
        return int(self.table.shape[1])

    def look_up(self, forms: Sequence[str]) -> Floats:
        """Return vectors [forms, dim]. An unknown form gets the vector of its lower case, or else zeros."""
        rows = np.array([self._rows.get(form, self._rows.get(form.lower(), -1)) for form in forms])
        return np.where(rows[:, None] >= 0, self.table[rows], 0).astype(np.float32, copy=False)

    def digest(self) -> str:
        """Return a hash of the words and the table."""
        digest = hashlib.sha256("\n".join(self.words).encode())
        digest.update(np.ascontiguousarray(self.table).data)
        return digest.hexdigest()

    def save(self, folder: Path) -> None:
        """Write the two files of a model's folder."""
        (folder / WORDS_FILE).write_text(json.dumps(self.words, ensure_ascii=False), encoding="utf-8")
        np.save(folder / TABLE_FILE, self.table)

    @classmethod
    def load(cls, words: Path | zipfile.Path, table: Path | zipfile.Path) -> "WordVectors":
        """Read the two files of a model's folder. The table is memory-mapped, unless the model is a ZIP archive."""
        # On Windows a mapped file cannot be replaced, which would keep a loaded model from being trained again.
        if isinstance(table, Path) and os.name != "nt":
            return cls(json.loads(words.read_bytes()), np.load(table, mmap_mode="r"))
        with table.open("rb") as stream:
            return cls(json.loads(words.read_bytes()), npy.read_array(stream))

    def write_npz(self, path: PathLike) -> None:
        """Write the original's format."""
        with replacing(path) as temporary, temporary.open("wb") as stream:
            # The words are an object array, as in the original. A string array would pad each word to the longest.
            np.savez(stream, words=np.array(self.words, dtype=object), embeddings=self.table)

    @classmethod
    def read_npz(cls, path: PathLike) -> "WordVectors":
        """Read the original's format, without running any code that its pickled words may hold."""
        hint = "an NPZ of word vectors, as `udpipe-future vectors convert` makes"
        with unreadable(path, hint), zipfile.ZipFile(path) as archive:
            with archive.open("words.npy") as stream:
                words = _read_words(stream)
            vectors = cls(words, _map_table(path, archive, archive.getinfo("embeddings.npy")))
        for start in range(0, len(words), ROWS_AT_ONCE):
            finite = np.isfinite(vectors.table[start : start + ROWS_AT_ONCE]).all(axis=1)
            if not finite.all():
                raise InputError(f"{path}: the vector of {words[start + finite.argmin()]!r} is not finite")
        return vectors


class _ArrayUnpickler(pickle.Unpickler):
    """This unpickler can build arrays and nothing else, so a file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        if module in ("numpy.core.multiarray", "numpy._core.multiarray") and name == "_reconstruct":
            return super().find_class("numpy._core.multiarray", name)
        raise pickle.UnpicklingError(f"its pickle names {module}.{name}, which is not allowed")


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Read the shape, the order and the type of an array in NumPy's format."""
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    return read(stream)


def _read_words(stream: IO[bytes]) -> list[str]:
    _, _, dtype = _read_header(stream)
    if dtype.hasobject:
        words = _ArrayUnpickler(stream).load()
    else:
        stream.seek(0)
        words = npy.read_array(stream)
    return [word.decode() if isinstance(word, bytes) else str(word) for word in words]


def _map_table(path: PathLike, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Floats:
    """Memory-map the table if it is not compressed. NumPy itself would read a member of an NPZ into memory."""
    if member.compress_type != zipfile.ZIP_STORED:
        with archive.open(member) as packed:
            return npy.read_array(packed)
    with Path(path).open("rb") as stream:
        stream.seek(member.header_offset)
        # A member's ZIP header has 30 bytes, and ends with the lengths of two fields that lie between it and the data.
        name_length, extras_length = struct.unpack("<26xHH", stream.read(30))
        stream.seek(name_length + extras_length, os.SEEK_CUR)
        shape, fortran_order, dtype = _read_header(stream)
        if dtype.kind != "f":
            raise ValueError(f"its vectors are of type {dtype}")
        return np.memmap(path, dtype, "r", stream.tell(), shape, "F" if fortran_order else "C")
