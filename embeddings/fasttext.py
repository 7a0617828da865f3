"""FastText vectors: training them as the paper did, and reading the formats that they come in.

They are the paper's pretrained word embeddings (WE). Both ways end in an NPZ file, NumPy's archive of arrays, with the
words and the table of their vectors. Training reads that file through `features/word_vectors.py`.
"""

import contextlib
import itertools
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from udpipe_future.features.arrays import Floats
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError, needs_extra, unreadable
from udpipe_future.support.files import without_compression, writing
from udpipe_future.support.reading import read_lines

from .fasttext_settings import FastTextSettings

log = logging.getLogger(__name__)

# Each of FastText's threads initializes a tenth of the matrix. With fewer threads, the rest would be random memory.
MIN_THREADS = 10
NEGATIVE_SAMPLES = 10  # Skip-gram contrasts each true context word with this many random words.
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
SPACE_IN_A_WORD = "\u00a0"  # This is a no-break space. FastText would split the word at a plain one.
# A file is refused as being in another encoding if its undecodable words pass both this number and this share.
UNDECODABLE_WORDS = 10
UNDECODABLE_SHARE = 0.001

Rows = Iterator[tuple[str, Floats]]  # Each word with its vector.


def train_vectors(sentences: Iterable[list[str]], output: Path, settings: FastTextSettings) -> None:
    """Train skip-gram vectors on the sentences, and save them as an NPZ file."""
    _import_fasttext()  # If the library is not installed, the user should hear so before the hours of tokenizing.
    with _scratch_folder(output) as folder:
        corpus = folder / "corpus.txt"
        with corpus.open("w", encoding="utf-8", newline="\n") as stream:
            for forms in sentences:
                stream.write(" ".join(form.replace(" ", SPACE_IN_A_WORD) for form in forms) + "\n")
        call_in_child(_train, corpus, output, settings)  # In our own process, Ctrl-C could not stop the library.


def convert_vectors(source: Path, output: Path, max_words: int | None, encoding: str = "utf-8") -> None:
    """Save the first `max_words` vectors of a `.vec`, `.bin` or NPZ file as an NPZ file."""
    if source.suffix.lower() == ".npz":
        vectors = WordVectors.read_npz(source)
        WordVectors(vectors.words[:max_words], vectors.table[:max_words]).write_npz(output)
    elif without_compression(source).suffix.lower() == ".bin":
        _write(_rows_of(_load_model(source, output)), output, max_words)
    else:
        _write(_read_text_vectors(source, encoding), output, max_words)


def _train(corpus: Path, output: Path, settings: FastTextSettings) -> None:
    try:
        model = _import_fasttext().train_unsupervised(
            _native_name(corpus),
            model="skipgram",
            dim=settings.dim,
            minCount=settings.min_count,
            epoch=settings.epochs,
            neg=NEGATIVE_SAMPLES,
            bucket=settings.buckets,
            thread=max(settings.threads, MIN_THREADS),
            verbose=0,
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"FastText could not train on this text, with `min_count={settings.min_count}`: {error}"
        ) from None
    rows = ((word.replace(SPACE_IN_A_WORD, " "), vector) for word, vector in _rows_of(model))
    _write(rows, output, settings.max_words)


def _load_model(path: Path, output: Path) -> Any:
    """Load FastText's binary format. The library reads only plain files, so a compressed one is unpacked first."""
    with _scratch_folder(output) as folder, unreadable(path, "a FastText model"):
        plain = path
        if path != without_compression(path):
            plain = folder / "model.bin"
            with xopen(path, "rb") as compressed, writing(plain), plain.open("wb") as stream:
                shutil.copyfileobj(compressed, stream)
        return _import_fasttext().load_model(_native_name(plain))


def _rows_of(model: Any) -> Rows:
    """Yield the words of a FastText model with their vectors, the commonest word first."""
    return ((word, model.get_word_vector(word)) for word in model.get_words(on_unicode_error="replace"))


def _read_text_vectors(path: Path, encoding: str) -> Rows:
    """Read word2vec's text format. Its first line, with the number of words and the width, is optional."""
    promised = None  # The number of words according to the first line.
    dim = rows = undecodable = 0
    # Published files have a few words that were cut off in the middle of a character, so those are let through.
    for number, line in enumerate(read_lines(path, encoding, errors="replace"), 1):
        line = line.replace("\t", " ").rstrip(" \n")
        if not line:
            continue
        if not dim:
            if header := re.fullmatch(" *([0-9]{1,9}) +([0-9]{1,9})", line):
                promised, dim = map(int, header.groups())
                continue
            dim = len(re.findall(" +", line))
        rows += 1
        undecodable += "\ufffd" in line  # This character replaces the bytes that could not be decoded.
        if undecodable > max(UNDECODABLE_WORDS, UNDECODABLE_SHARE * (promised or rows)):
            raise InputError(
                f"{path}:{number}: the file is not {encoding.upper()}. Name its encoding with `encoding=`."
            )
        yield _parse_row(line, dim, f"{path}:{number}")
    if not rows or promised not in (None, rows):
        promise = f", but its first line promises {promised}" if promised else ""
        raise InputError(f"{path} has {rows} vectors{promise}")
    if undecodable:
        log.warning("%d words of %s are not %s, and no form will match them.", undecodable, path, encoding.upper())


def _parse_row(line: str, dim: int, place: str) -> tuple[str, Floats]:
    """Split a line into its word and its vector."""
    word, *values = line.rsplit(" ", dim)
    try:
        vector = np.array(values, np.float64)
    except ValueError as error:
        raise InputError(f"{place}: expected a word and {dim} numbers: {error}") from None
    # A word may hold spaces, but one that ends in a number more likely means that the row is too long.
    is_word = word and not re.search(r" [-+]?[0-9.]+(e[-+]?[0-9]+)?$", word)
    if not (is_word and len(vector) == dim > 0 and np.abs(vector).max() <= LARGEST_FLOAT32):
        raise InputError(f"{place}: expected a word and {dim or 'its'} finite numbers, separated by spaces")
    return word, vector


def _write(rows: Rows, output: Path, max_words: int | None) -> None:
    """Save the first rows as an NPZ file. The table is collected on the disk, so it is never in memory."""
    with _scratch_folder(output) as folder:
        words = []
        with (folder / "table").open("wb") as stream:
            for word, vector in itertools.islice(rows, max_words):
                words.append(word)
                stream.write(vector.astype(np.float32).tobytes())
        table = np.memmap(folder / "table", np.float32, "r").reshape(len(words), -1)
        WordVectors(words, table).write_npz(output)
        del table  # Windows cannot delete a file that is mapped.


@contextlib.contextmanager
def _scratch_folder(output: Path) -> Iterator[Path]:
    """Make a temporary folder beside the output, since the system's own may be too small for a corpus."""
    output.parent.mkdir(parents=True, exist_ok=True)
    # After an error the table is still mapped, and Windows's refusal to delete it would hide that error.
    scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=output.parent, ignore_cleanup_errors=True)
    with writing(output), scratch as folder:
        yield Path(folder)


def _native_name(path: Path) -> bytes:
    """Return the path as the bytes with which the C++ library can open it."""
    return str(path).encode("mbcs") if os.name == "nt" else os.fsencode(path)


def _import_fasttext() -> Any:
    with needs_extra("fasttext"):
        import fasttext

    return fasttext
