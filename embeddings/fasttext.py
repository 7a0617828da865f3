"""FastText vectors: training them as the paper did, and reading the formats that they come in."""

import contextlib
import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError, needs_extra, unreadable
from udpipe_future.support.files import writing
from udpipe_future.support.reading import read_lines

from .fasttext_settings import FastTextSettings

# Each thread initializes a tenth of the matrix. With fewer, the rest is whatever was in memory.
MIN_THREADS = 10
NEGATIVE_SAMPLES = 10
LARGEST = float(np.finfo(np.float32).max)
SPACE_IN_A_WORD = "\u00a0"  # FastText would split at a plain one.

Rows = Iterator[tuple[str, Floats]]


def train_vectors(sentences: Iterable[list[str]], output: Path, settings: FastTextSettings) -> None:
    _library()  # A missing extra is found before the hours of tokenizing.
    with _scratch(output) as folder:
        corpus = Path(folder) / "corpus.txt"
        with corpus.open("w", encoding="utf-8", newline="\n") as stream:
            for forms in sentences:
                stream.write(" ".join(form.replace(" ", SPACE_IN_A_WORD) for form in forms) + "\n")
        call_in_child(_train, corpus, output, settings)  # The library cannot be interrupted.


def convert_vectors(source: Path, output: Path, max_words: int | None, encoding: str = "utf-8") -> None:
    if source.suffix == ".npz":
        vectors = WordVectors.read_npz(source)
        WordVectors(vectors.words[:max_words], vectors.table[:max_words]).write_npz(output)
    elif source.suffix == ".bin":
        library = _library()
        with unreadable(source, "a FastText model"):
            model = library.load_model(_native(source))
        _write(_rows_of(model), output, max_words)
    else:
        _write(_read_text_vectors(source, encoding), output, max_words)


def _train(corpus: Path, output: Path, settings: FastTextSettings) -> None:
    try:
        model = _library().train_unsupervised(
            _native(corpus), model="skipgram", dim=settings.dim, minCount=settings.min_count, epoch=settings.epochs,
            neg=NEGATIVE_SAMPLES, bucket=settings.buckets, thread=max(settings.threads, MIN_THREADS), verbose=0,
        )  # fmt: skip
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"FastText could not train on this text, with --min-count {settings.min_count}: {error}"
        ) from None
    _write(
        ((word.replace(SPACE_IN_A_WORD, " "), row) for word, row in _rows_of(model)),
        output,
        settings.max_words,
    )


def _rows_of(model: Any) -> Rows:
    """Commonest first."""
    return ((word, model.get_word_vector(word)) for word in model.get_words(on_unicode_error="replace"))


def _read_text_vectors(path: Path, encoding: str) -> Rows:
    """word2vec's text format. Its first line, with the count and the width, is optional."""
    count, dim, rows = None, 0, 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        line = line.replace("\t", " ").rstrip(" \n")
        if not line:
            continue
        if not dim:
            fields = line.split()
            if len(fields) == 2 and all(re.fullmatch("[0-9]{1,9}", field) for field in fields):
                count, dim = map(int, fields)
                continue
            dim = len(fields) - 1
        word, *values = line.rsplit(" ", dim)
        try:
            row = np.array(values, np.float64)
        except ValueError as error:
            raise InputError(f"{path}:{number}: expected a word and {dim} numbers: {error}") from None
        # A word may hold spaces, but one that ends in a number is more likely a row that is too long.
        if (
            not word
            or re.search(r" [-+]?[0-9.]+(e[-+]?[0-9]+)?$", word)
            or len(row) != dim
            or not dim
            or not np.abs(row).max() <= LARGEST
        ):
            raise InputError(f"{path}:{number}: expected a word and {dim or 'its'} finite numbers, separated by spaces")
        rows += 1
        yield word, row
    if not rows or count not in (None, rows):
        raise InputError(f"{path} has {rows} vectors" + (f", but its first line promises {count}" if count else ""))


def _write(rows: Rows, output: Path, max_words: int | None) -> None:
    """Through the disk, so the table is never in memory."""
    with _scratch(output) as folder:
        words, path = [], Path(folder) / "table"
        with path.open("wb") as stream:
            for word, row in itertools.islice(rows, max_words):
                words.append(word)
                stream.write(row.astype(np.float32).tobytes())
        WordVectors(words, np.memmap(path, np.float32, "r").reshape(len(words), -1)).write_npz(output)


@contextlib.contextmanager
def _scratch(output: Path) -> Iterator[str]:
    """Beside the output, since the system's temporary folder may be too small for a corpus."""
    output.parent.mkdir(parents=True, exist_ok=True)
    # After an error the table is still mapped, and Windows's refusal to delete it would hide that error.
    scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=output.parent, ignore_cleanup_errors=True)
    with writing(output), scratch as folder:
        yield folder


def _native(path: Path) -> bytes:
    """A name as the C++ library opens it."""
    return str(path).encode("mbcs") if os.name == "nt" else os.fsencode(path)


def _library() -> Any:
    with needs_extra("fasttext"):
        import fasttext

    return fasttext
