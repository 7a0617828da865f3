"""Saving and loading a model, which on the disk is a folder of plain data. `docs/formats.md` describes its files.

A new model is first written whole into a staging subfolder. Then the old `config.json` is deleted, and the new files
move into place, with `config.json` last. If a kill interrupts that move, readers take the remaining files from the
staging folder, and the next writer finishes the move. So the folder always holds one whole model.

A *packed* model is the same files in one ZIP archive; see `packing.py`. A model's *graphs* are its network exported
for ONNX Runtime. Its *variants* are the treebanks that it was trained on.
"""

import contextlib
import dataclasses
import functools
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from udpipe_future.features.contextual.statistics import VectorStatistics
from udpipe_future.features.vocabulary import Vocabularies
from udpipe_future.features.word_vectors import TABLE_FILE, WORDS_FILE, WordVectors
from udpipe_future.network.config import NOT_IN_WEIGHTS
from udpipe_future.network.parts import part_names
from udpipe_future.pipeline.locations import hint_at_codes, local_path, ready_code
from udpipe_future.pipeline.migrations import migrated
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.support.errors import InputError, require_known_version, unreadable
from udpipe_future.support.files import PathLike, move_into_place, printable, remove, write_text
from udpipe_future.support.resume import discard_work, partial_work, work_folder

FORMAT_NAME = "udpipe-future model"
FORMAT_VERSION = 2

CONFIG = "config.json"
VOCABULARIES = "vocabularies.json"
WEIGHTS = "weights.npz"
GRAPH = "{}.onnx"  # The name is that of one part of the network.
STATISTICS = "vector_statistics.npy"
FEATS_TABLE = "consistent_feats.npy"
TOKENIZER = "tokenizer-{}.npz"  # The number is that of the first variant that uses it.
UDPIPE1_TOKENIZER = "tokenizer-{}.udpipe"  # The number is the variant's.
NOTICE = "NOTICE"
TRAINING_RECORD = "training.json"
LOGS = "logs"
UNFINISHED = "unfinished"  # This subfolder holds the work of a running or interrupted job.
STAGING = f"{UNFINISHED}/model"
# An archive may unpack to at most this many times its size, so that a small file cannot fill the memory. Our own
# archives are hardly compressed, since weights do not shrink.
MAX_EXPANSION = 20

File = Path | zipfile.Path

# A model may lack these files, and must not inherit them from the model that it replaces.
_OPTIONAL_FILES = (
    GRAPH.format("character_encoder"),
    GRAPH.format("labeller"),
    STATISTICS,
    FEATS_TABLE,
    TOKENIZER.format("[0-9]*"),
    UDPIPE1_TOKENIZER.format("[0-9]*"),
    WORDS_FILE,
    TABLE_FILE,
    NOTICE,
    TRAINING_RECORD,
)


def load_model(name: PathLike) -> Model:
    """Read the model that a user has named; see `locations.py`. A missing or damaged file is an error that names it."""
    model = _read_folder_or_archive(local_path(name), name)
    ready = ready_code(name)
    if not (ready and ready.variant):
        return model
    config = dataclasses.replace(model.config, default_variant=ready.variant)
    # The variant changes the predictions, so a resumed job must be able to tell `de` from `fr` by the checksum.
    return dataclasses.replace(
        model, config=config, is_variant_named=True, checksum=f"{model.checksum}-{ready.variant}"
    )


def _read_folder_or_archive(path: Path, name: PathLike) -> Model:
    """Read the model at `path`, which messages call `name`."""
    if path.is_file():
        with unreadable(name, "a packed model"), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_EXPANSION * path.stat().st_size:
                raise InputError(f"{name} is not a packed model: it would expand over {MAX_EXPANSION} times")
            if CONFIG not in archive.namelist():
                raise InputError(f"{name} is not a packed model: it has no {CONFIG}")
            model = _read_model(lambda file: zipfile.Path(archive, file), str(name))
        return dataclasses.replace(model, files=[path])
    if not holds_model(path):
        raise InputError(f"{name} is not a model: {_why_not_a_model(path)}{hint_at_codes(name)}")
    return _read_model(lambda file: _locate(path, file), str(name))


def _read_model(locate: Callable[[str], File], name: str) -> Model:
    """Read the model called `name`. `locate` finds each of its files, in a folder or in an archive."""
    with unreadable(locate(CONFIG), "a model's configuration"):
        data = json.loads(_require_plain(locate(CONFIG)).read_bytes())
        if data.get("format") != FORMAT_NAME:
            raise InputError(f"{name} is not a model of udpipe-future")
        require_known_version(name, data["version"], FORMAT_VERSION)
        config = msgspec.convert(migrated(data), ModelConfig, strict=False)
        checksums = msgspec.convert(data["crc32"], dict[str, int])
    files = [locate(CONFIG)]

    def checked(file: str) -> File:
        files.append(locate(file))
        if _crc32(files[-1]) != checksums[file]:
            raise InputError(f"{files[-1]} is damaged or was changed: its checksum differs from that in {CONFIG}")
        return files[-1]

    def array(file: str) -> Any:
        return np.load(io.BytesIO(checked(file).read_bytes()))

    with unreadable(name, "a whole model"):
        vocabularies = Vocabularies.from_json(json.loads(checked(VOCABULARIES).read_bytes()))
        tokenizers: dict[str, TokenizerModel | bytes] = {}
        own_tokenizer = functools.cache(lambda file: TokenizerModel.from_bytes(checked(file).read_bytes()))
        for number, variant in enumerate(vocabularies.variants):
            if variant in data.get("tokenizers", {}):
                tokenizers[variant] = own_tokenizer(TOKENIZER.format(int(data["tokenizers"][variant])))
            elif UDPIPE1_TOKENIZER.format(number) in checksums:
                tokenizers[variant] = checked(UDPIPE1_TOKENIZER.format(number)).read_bytes()
        word_vectors = None
        if TABLE_FILE in checksums:
            word_vectors = WordVectors.load(checked(WORDS_FILE), checked(TABLE_FILE))
        # We load the graphs only if they were made for these network settings. Version 1 of the format has no graphs,
        # and editing the settings in `config.json` makes them out of date.
        parts = part_names(config.network) if data.get("graphs_made_for") == _network_checksum(data) else []
        return Model(
            config=config,
            vocabularies=vocabularies,
            # A packed model may store its weights in float16.
            weights={key: value.astype(np.float32, copy=False) for key, value in array(WEIGHTS).items()},
            graphs={part: checked(GRAPH.format(part)).read_bytes() for part in parts},
            word_vectors=word_vectors,
            vector_statistics=VectorStatistics(*array(STATISTICS)) if STATISTICS in checksums else None,
            tokenizers=tokenizers,
            consistent_feats=array(FEATS_TABLE) if FEATS_TABLE in checksums else None,
            notice=locate(NOTICE).read_text(encoding="utf-8") if locate(NOTICE).is_file() else "",
            name=name,
            checksum=_identity(data),
            files=[file for file in files if isinstance(file, Path)],
        )


def holds_model(folder: Path) -> bool:
    """Tell whether the folder has a finished model."""
    return _locate(folder, CONFIG).exists()


def require_free(folder: Path, overwrite: bool) -> None:
    """Refuse to write a model where there is already something to lose, unless `overwrite` allows it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a model is a folder")
    content = {*folder.glob("*"), *partial_work(folder / UNFINISHED)} - {folder / UNFINISHED, folder / STAGING}
    if not overwrite and (content or holds_model(folder)):
        resume = "`resume=True` continues its training, and " if partial_work(folder / UNFINISHED) else ""
        raise InputError(f"{folder} already exists: {resume}`overwrite=True` replaces it.")


@contextlib.contextmanager
def writing_model(folder: Path, *, overwrite: bool = False, resume: bool = False) -> Iterator[Path]:
    """Lock the folder, and yield the subfolder for partial work. With `resume`, it holds an interrupted job's work."""
    require_free(folder, overwrite or (resume and (folder / UNFINISHED).exists()))
    is_new = not folder.exists()
    try:
        with work_folder(folder / UNFINISHED, folder) as work:
            _finish_move(folder)
            if not resume:
                discard_work(work)
            yield work
    finally:
        if is_new:
            with contextlib.suppress(OSError):  # This removes only the empty folder of a job that failed early.
                folder.rmdir()


def save_model(model: Model, folder: Path, training_record: str = "") -> None:
    """Write a model, inside `writing_model`. An earlier model stays usable until all of this one is on the disk."""
    staging = folder / STAGING
    staging.mkdir(parents=True)
    write_text(staging / VOCABULARIES, json.dumps(model.vocabularies.to_json(), ensure_ascii=False))
    np.savez(staging / WEIGHTS, allow_pickle=False, **model.weights)
    for part, graph in model.with_graphs().graphs.items():
        (staging / GRAPH.format(part)).write_bytes(graph)
    tokenizer_numbers = _save_tokenizers(model, staging)
    if model.word_vectors:
        model.word_vectors.save(staging)
    if model.vector_statistics:
        np.save(staging / STATISTICS, model.vector_statistics)
    if model.consistent_feats is not None:
        np.save(staging / FEATS_TABLE, model.consistent_feats)
    checksums = {path.name: _crc32(path) for path in sorted(staging.iterdir())}

    # Prediction does not depend on these two, so they have no checksums.
    for name, text in ((NOTICE, printable(model.notice)), (TRAINING_RECORD, training_record)):
        if text:
            write_text(staging / name, text)
    config = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **msgspec.to_builtins(model.config), "crc32": checksums}
    config["tokenizers"] = tokenizer_numbers
    config["graphs_made_for"] = _network_checksum(config)
    write_text(staging / CONFIG, json.dumps(config, indent=2) + "\n")

    stale = [path for name in _OPTIONAL_FILES for path in folder.glob(name) if not (staging / path.name).exists()]
    (folder / CONFIG).unlink(missing_ok=True)
    for path in stale:
        path.unlink()
    if not training_record:
        remove_logs(folder)
    _finish_move(folder)


def _save_tokenizers(model: Model, folder: Path) -> dict[str, int]:
    """Write each tokenizer once. Return the number of the file for each variant that has one of ours."""
    files: dict[TokenizerModel, int] = {}
    numbers = {}
    for number, variant in enumerate(model.vocabularies.variants):
        tokenizer = model.tokenizers.get(variant)
        if isinstance(tokenizer, TokenizerModel):
            numbers[variant] = files.setdefault(tokenizer, number)
        elif tokenizer:
            (folder / UDPIPE1_TOKENIZER.format(number)).write_bytes(tokenizer)
    for tokenizer, number in files.items():
        (folder / TOKENIZER.format(number)).write_bytes(tokenizer.to_bytes())
    return numbers


def remove_logs(folder: Path) -> None:
    """Delete the TensorBoard logs of an earlier training, and nothing else that the user keeps beside them."""
    for path in (folder / LOGS).glob("events.out.tfevents.*"):
        path.unlink()
    with contextlib.suppress(OSError):
        (folder / LOGS).rmdir()


def _is_moving(folder: Path) -> bool:
    """Tell whether a whole new model has begun to move into place.

    A staging folder that is a symbolic link does not count, since it could point at another model's files.
    """
    is_linked = (folder / UNFINISHED).is_symlink() or (folder / STAGING).is_symlink()
    return not (folder / CONFIG).exists() and not is_linked and (folder / STAGING / CONFIG).exists()


def _locate(folder: Path, name: str) -> Path:
    """Return the path of one of the model's files, which may not have left the staging folder yet."""
    staged = folder / STAGING / name
    return staged if _is_moving(folder) and staged.exists() else folder / name


def _finish_move(folder: Path) -> None:
    """Move a whole staged model into place, and delete an incomplete one."""
    if _is_moving(folder):
        # The sorting puts `config.json` last, because its arrival marks the model as complete.
        for path in sorted((folder / STAGING).iterdir(), key=lambda path: path.name == CONFIG):
            move_into_place(path, folder / path.name)
    remove(folder / STAGING)


def _identity(config: dict[str, Any]) -> str:
    """Return a checksum of the whole model, given its configuration, which has the checksums of the other files.

    Version 1 of the format stored the result in the configuration, under a key that is therefore left out.
    """
    return _checksum({name: value for name, value in config.items() if name != "checksum"})


def _network_checksum(config: dict[str, Any]) -> str:
    """Return a checksum of those settings in a configuration that the graphs depend on."""
    return _checksum({name: value for name, value in config["network"].items() if name not in NOT_IN_WEIGHTS})


def _checksum(values: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"


def _require_plain(path: File) -> File:
    """Refuse a link to a device, whose reading would never end."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file")
    return path


def _crc32(path: File) -> int:
    """Return a file's CRC-32. It is several times faster than a hash, which matters for a gigabyte of word vectors."""
    value = 0
    with _require_plain(path).open("rb") as stream:
        while block := stream.read(1 << 20):  # We read 1 MiB at a time.
            value = zlib.crc32(block, value)
    return value


def _why_not_a_model(folder: Path) -> str:
    if not folder.is_dir():
        return "there is no such folder or file"
    if (folder / UNFINISHED).exists():
        return "the job that writes it has not finished. Running that again continues it."
    # The original programs write these files: UDPipe 2 the first, and UDPipe-Future the second.
    if (folder / "options.json").exists() or (folder / "cmd").exists():
        return "it is the original's. `udpipe-future import` converts it."
    return f"it has no {CONFIG}"
