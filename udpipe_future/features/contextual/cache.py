"""Contextual vectors on disk: the original's NPZ, with one [words, dim] member per sentence.

The original reads every member as a sentence. So the embedder's record is kept in the archive's comment,
and a hash of each sentence in its member's comment.
"""

import contextlib
import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self

import msgspec
import numpy as np
from numpy.lib import format as npy

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.embedder import EmbedderRecord, Forms, forms_for
from udpipe_future.support.errors import InputError, require_known_version, unreadable
from udpipe_future.support.files import PathLike
from udpipe_future.treebank.sentence import Sentence

FORMAT_NAME, FORMAT_VERSION = "udpipe-future cache", 1
MAX_MEMBER_BYTES = 1 << 28  # Three times the longest sentence allowed, in float32 Flair vectors.


def sentence_hash(forms: Forms) -> bytes:
    return hashlib.blake2b("\t".join(forms).encode(), digest_size=12).hexdigest().encode()


def write_cache(path: Path, record: EmbedderRecord, source: str, members: Iterable[tuple[bytes, Floats]]) -> None:
    header = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "source": source}
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = json.dumps({**header, "embedder": msgspec.to_builtins(record)}).encode()
        for index, (digest, vectors) in enumerate(members):
            member = zipfile.ZipInfo(f"arr_{index}")
            member.comment = digest
            with archive.open(member, "w") as stream:
                npy.write_array(stream, vectors, allow_pickle=False)


class Cache(contextlib.AbstractContextManager["Cache"]):
    """Reads one member at a time, so a cache may be larger than memory."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.record: EmbedderRecord | None = None  # None in the original's caches.
        self.source: str | None = None
        with self._reading():
            self._archive = zipfile.ZipFile(path)
            self._members = self._archive.infolist()
            if FORMAT_NAME.encode() in self._archive.comment:
                header = json.loads(self._archive.comment)
                require_known_version(path, header["version"], FORMAT_VERSION)
                self.record, self.source = msgspec.convert(header["embedder"], EmbedderRecord), header["source"]
        self.dim = self.record.dim if self.record else self.shape(0)[1] if self._members else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def __len__(self) -> int:
        return len(self._members)

    @property
    def hashes(self) -> list[bytes]:
        return [member.comment for member in self._members]

    @property
    def checksum(self) -> int:
        return zlib.crc32(np.array([member.CRC for member in self._members], "<u4").tobytes())

    def shape(self, index: int) -> tuple[int, ...]:
        with self._reading(), self._archive.open(self._members[index]) as stream:
            return self._header(stream, index)[0]

    def _header(self, stream: IO[bytes], index: int) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        npy.read_magic(stream)
        shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
        if len(shape) != 2 or dtype.kind != "f":
            raise InputError(f"{self.path}: member {index + 1} is {dtype} of shape {shape}, not a vector per word")
        if shape[0] * shape[1] * dtype.itemsize > MAX_MEMBER_BYTES:
            raise InputError(f"{self.path}: member {index + 1} is past the limit of {MAX_MEMBER_BYTES >> 20} MiB")
        return shape, fortran_order, dtype

    def __getitem__(self, index: int) -> Floats:
        with self._reading(), self._archive.open(self._members[index]) as stream:
            shape, fortran_order, dtype = self._header(stream, index)
            content = stream.read(shape[0] * shape[1] * dtype.itemsize)
            vectors: Floats = np.ndarray(shape, dtype, content, order="F" if fortran_order else "C")
        if not np.isfinite(vectors).all():
            raise InputError(f"{self.path}: sentence {index + 1} has NaN or infinity. Compute the cache again.")
        return vectors

    def check(self, index: int, sentence: Sentence) -> None:
        """Refuse unless member `index` was made for this sentence."""
        if index >= len(self):
            problem = f"it has only {len(self)} sentences"
        elif self.record and self._members[index].comment != sentence_hash(forms_for(sentence, self.record.options)):
            problem = f"its sentence {index + 1} has other words"
        elif (shape := self.shape(index)) != (expected := (len(sentence.words), self.dim)):
            problem = f"its sentence {index + 1} has the shape {shape}, not {expected}"
        else:
            return
        raise self._mismatch(sentence.place(), problem)

    def check_length(self, sentences: int, source: str) -> None:
        if sentences != len(self):
            raise self._mismatch(source, f"it has {len(self)} sentences, not {sentences}")

    def _mismatch(self, place: str, problem: str) -> InputError:
        origin = f", made for {self.source}," if self.source else ""
        return InputError(
            f"The cache {self.path}{origin} does not fit {place}: {problem}. "
            "Make one for this file with `udpipe-future embed`."
        )

    def _reading(self) -> contextlib.AbstractContextManager[None]:
        return unreadable(self.path, "an NPZ cache")


def checked(caches: Sequence[Cache], sentences: Iterable[Sentence], source: str) -> Iterator[Sentence]:
    """Pass a file's sentences on, refusing as soon as one of its caches does not fit."""
    count = 0
    for count, sentence in enumerate(sentences, 1):
        for cache in caches:
            cache.check(count - 1, sentence)
        yield sentence
    for cache in caches:
        cache.check_length(count, source)


def joined(parts: Sequence[Floats]) -> Floats:
    """Several embedders' vectors of one sentence, side by side."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
