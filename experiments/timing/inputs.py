"""This module makes the files that a timed command reads.

`benchmark.py` times our commands and other programs, among them the originals UDPipe-Future and UDPipe 2. Each command
line names its files by placeholders such as `{input}`. A cache is an NPZ file with precomputed contextual vectors.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from udpipe_future.features.contextual.cache import Cache, write_cache
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import write_text
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text


def write_inputs(folder: Path, sentences: Sequence[Sentence], cache: Path | None) -> dict[str, object]:
    """Write the sentences in each form that a command may read, and return the paths by their placeholders' names.

    The files have the names that the original programs look for. Those need a test file too, which gets one sentence.
    If the sentences are several copies of one file, `cache` is that file's, and its vectors are repeated to match.
    """
    base = folder / "xx_data"
    paths = {"input": f"{base}-ud-train.conllu", "text": f"{base}.txt", "cache": f"{base}-train.npz"}
    write_text(paths["input"], format_conllu(sentences))
    write_text(paths["text"], original_text(sentences))
    write_text(f"{base}-ud-test.conllu", format_conllu(sentences[:1]))
    if cache:
        _repeat_cache(cache, Path(paths["cache"]), len(sentences))
        _repeat_cache(cache, Path(f"{base}-test.npz"), 1)
        shutil.copy(paths["cache"], f"{paths['input']}.npz")  # UDPipe 2 looks here, and UDPipe-Future at the others.
    return {"work": folder, "base": base, **paths}


def require_own_cache(path: Path, sentences: Sequence[Sentence]) -> None:
    """Refuse a cache that cannot be repeated along with these sentences."""
    with Cache(path) as cache:
        if not cache.record.kind:
            raise InputError(f"{path} was not made by `udpipe-future embed`")
        cache.require_made_for(sentences, sentences[0].source)


def _repeat_cache(source: Path, target: Path, sentences: int) -> None:
    with Cache(source) as cache:
        hashes = cache.hashes
        numbers = (number % len(cache) for number in range(sentences))
        write_cache(target, cache.record, target.stem, ((hashes[number], cache[number]) for number in numbers))


def copies(sentences: Sequence[Sentence], count: int, distinct: bool) -> list[Sentence]:
    """Return `count` copies of the sentences.

    With `distinct`, each sentence after the first copy has its last word replaced by the number of its copy.
    """
    result = list(sentences)
    for number in range(1, count):
        for sentence in sentences:
            result.append(sentence.copy())
            if distinct:
                result[-1].words[-1].form = str(number)
    return result
