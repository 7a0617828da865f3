"""A model as a folder of plain data. `config.json` arrives last, and its presence means a whole model."""

import contextlib
import json
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.features.vocabulary import Vocabularies
from udpipe_future.features.word_vectors import TABLE_FILE, WORDS_FILE, WordVectors
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.support.errors import InputError, require_known_version, unreadable
from udpipe_future.support.files import PathLike, printable, write_text
from udpipe_future.support.hardware import Hardware

FORMAT_NAME, FORMAT_VERSION = "udpipe-future model", 1
CONFIG, VOCABULARIES, WEIGHTS = "config.json", "vocabularies.json", "weights.npz"
FEATS_TABLE, NOTICE, TOKENIZER = "consistent_feats.npy", "NOTICE", "tokenizer-{}.udpipe"
UNFINISHED = "unfinished"  # The subfolder of a job that has yet to deliver its model.
STAGED = "model"  # In that, the new model's files.


def save_model(model: Model, folder: Path, notes: Mapping[str, str] | None = None) -> None:
    """A model that is already there stays until all of the new one is on the disk. `notes` are further files."""
    staging = folder / UNFINISHED / STAGED
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)

    write_text(staging / VOCABULARIES, json.dumps(model.vocabularies.to_json(), ensure_ascii=False))
    for number, variant in enumerate(model.vocabularies.variants):
        if variant in model.tokenizers:
            (staging / TOKENIZER.format(number)).write_bytes(model.tokenizers[variant])
    if model.consistent_feats is not None:
        np.save(staging / FEATS_TABLE, model.consistent_feats)
    if model.word_vectors:
        model.word_vectors.save(staging)
    np.savez(staging / WEIGHTS, **model.weights)
    checksums = {path.name: _crc32(path) for path in sorted(staging.iterdir())}
    config = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **model.config.to_json(), "crc32": checksums}
    texts = {NOTICE: printable(model.notice), **(notes or {})}
    for name in filter(texts.get, texts):
        write_text(staging / name, texts[name])
    write_text(staging / CONFIG, json.dumps(config | {"checksum": _checksum(config)}, indent=2) + "\n")

    (folder / CONFIG).unlink(missing_ok=True)
    deliver(folder)
    for pattern in (FEATS_TABLE, NOTICE, WORDS_FILE, TABLE_FILE, TOKENIZER.format("[0-9]*")):
        for path in folder.glob(pattern):
            if path.name not in checksums and not texts.get(path.name):
                path.unlink()


def deliver(folder: Path) -> None:
    """Move a whole staged model into its place. If its job is killed midway, the next to come finishes the move."""
    staging = folder / UNFINISHED / STAGED
    is_own = not (staging.is_symlink() or staging.parent.is_symlink())  # Or a folder could take others' files.
    if is_own and (staging / CONFIG).exists() and not (folder / CONFIG).exists():
        for path in sorted(staging.iterdir(), key=lambda path: path.name == CONFIG):
            with contextlib.suppress(FileNotFoundError):  # Another process is doing the same.
                path.replace(folder / path.name)


def load_model(path: PathLike, hardware: Hardware | None = None, arrays: bool = True) -> Model:
    """Without its `arrays`, a model is quick to read, and can only be described."""
    folder = Path(path)
    config, checksums, checksum = _read_config(folder)

    def checked(name: str) -> Path:
        if _crc32(folder / name) != checksums[name]:
            raise InputError(f"{folder / name} is damaged or was changed: its checksum differs from {CONFIG}'s")
        return folder / name

    with unreadable(folder, "a whole model"):
        vocabularies = Vocabularies.from_json(json.loads(checked(VOCABULARIES).read_bytes()))
        names = {variant: TOKENIZER.format(number) for number, variant in enumerate(vocabularies.variants)}
        model = Model(
            config=config,
            vocabularies=vocabularies,
            tokenizers={variant: checked(name).read_bytes() for variant, name in names.items() if name in checksums},
            notice=(folder / NOTICE).read_text(encoding="utf-8") if (folder / NOTICE).exists() else "",
            hardware=hardware or Hardware(),
            name=str(folder),
            checksum=checksum,
            files=[folder / name for name in (CONFIG, *checksums)],
        )
        if arrays:
            with np.load(checked(WEIGHTS)) as weights:
                model.stored_weights = dict(weights)
            if TABLE_FILE in checksums:
                model.word_vectors = WordVectors.load(checked(WORDS_FILE), checked(TABLE_FILE))
            if FEATS_TABLE in checksums:
                model.consistent_feats = np.load(checked(FEATS_TABLE))
        return model


def _read_config(folder: Path) -> tuple[ModelConfig, dict[str, int], str]:
    """With the other files' checksums, and its own."""
    deliver(folder)
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} is not a model: {_why_not(folder)}")
    with unreadable(folder / CONFIG, "a model's configuration"):
        data = json.loads((folder / CONFIG).read_bytes())
        if data.get("format") != FORMAT_NAME:
            raise InputError(f"{folder} is not a model of udpipe-future")
        require_known_version(folder, data["version"], FORMAT_VERSION)
        if (checksum := data.pop("checksum")) != _checksum(data):
            raise InputError(f"{folder / CONFIG} is damaged or was changed: it does not have its own checksum")
        return ModelConfig.from_json(data), dict(data["crc32"]), checksum


def _checksum(config: Mapping[str, Any]) -> str:
    """Of its values, so that it survives new line ends."""
    return f"{zlib.crc32(json.dumps(config, sort_keys=True).encode()):08x}"


def _crc32(path: Path) -> int:
    """Several times faster than a hash, which matters for a gigabyte of word vectors."""
    if path.exists() and not path.is_file():  # A link to a device would never end.
        raise InputError(f"{path} is not a plain file")
    value = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def _why_not(folder: Path) -> str:
    if not folder.is_dir():
        return "there is no such folder"
    if (folder / UNFINISHED).exists():
        return "the job that writes it has not finished. Running that again continues it."
    if (folder / "options.json").exists() or (folder / "cmd").exists():
        return "it is the original's. `udpipe-future import` converts it."
    return f"it has no {CONFIG}"
