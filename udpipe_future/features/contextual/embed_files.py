"""Embedding CoNLL-U files into caches."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.contextual.embedder import Embedder, EmbedderRequest, Forms, forms_for, load_embedder
from udpipe_future.features.contextual.update import update_cache
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import (
    STANDARD_STREAM,
    PathLike,
    display_name,
    is_stream,
    names_folder,
    require_not_inputs,
    without_compression,
)
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.names import language_of

log = logging.getLogger(__name__)


def embed_files(
    request: EmbedderRequest,
    files: Sequence[PathLike],
    output: PathLike | None,
    *,
    hardware: Hardware,
    dtype: str = "float16",
    encoding: str = "utf-8",
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    caches = _cache_paths(files, output)
    embedders: dict[str | None, Embedder] = {}
    for file, cache in zip(files, caches, strict=True):
        language = None if request.name else request.language or language_of(file)
        if language not in embedders:
            new = load_embedder(dataclasses.replace(request, language=language), hardware)
            embedders[language] = next((e for e in embedders.values() if e.record.identity == new.record.identity), new)
        if cache.exists() and not overwrite:
            _require_own(cache, embedders[language])
        before = cache.exists() and cache.stat().st_mtime_ns
        computed = update_cache(
            cache,
            embedders[language],
            _reader(file, encoding, request),
            display_name(file),
            dtype=dtype,
            progress=progress,
        )
        log.info(
            "%s: %s",
            cache,
            "up to date" if cache.stat().st_mtime_ns == before else f"embedded {computed} sentences",
        )
    return caches


def _cache_paths(files: Sequence[PathLike], output: PathLike | None) -> list[Path]:
    """By default `FILE.npz`, where UDPipe 2 looks for it."""
    if str(output) == STANDARD_STREAM:
        raise InputError("A cache cannot go to standard output; give -o a file")
    if output and len(files) == 1 and not names_folder(output):
        caches = [Path(output)]
    elif STANDARD_STREAM in map(str, files):
        raise InputError("Standard input must be the only input, and needs -o with a file's name")
    elif output and Path(output).suffix == ".npz":
        raise InputError(f"Several files need a folder as their output, not {output}")
    else:
        caches = [Path(output or Path(file).parent, f"{without_compression(file).name}.npz") for file in files]
    for number, (file, cache) in enumerate(zip(files, caches, strict=True)):
        if not is_stream(file) and not Path(file).exists():
            raise InputError(f"{file}: No such file or directory")
        if cache in caches[:number]:
            raise InputError(f"{files[caches.index(cache)]} and {file} would both be written to {cache}")
    require_not_inputs(caches, files)
    return caches


def _require_own(path: Path, embedder: Embedder) -> None:
    """Another embedder's cache may be hours of work."""
    try:
        with Cache(path) as cache:
            record = cache.record
    except InputError as error:
        raise InputError(f"{error}. --overwrite replaces it.") from None
    if not record or record.identity != embedder.record.identity:
        holds = record or "vectors of an unknown embedder"
        raise InputError(f"{path} holds {holds}, not {embedder.record}. Choose another -o, or give --overwrite.")


def _reader(file: PathLike, encoding: str, request: EmbedderRequest) -> Callable[[], Iterable[Forms]]:
    def read() -> Iterable[Forms]:
        return (forms_for(sentence, request.options) for sentence in read_conllu(file, encoding))

    return list(read()).copy if is_stream(file) else read
