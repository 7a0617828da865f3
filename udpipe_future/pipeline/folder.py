"""A model as a folder of plain data. `config.json` is written last, and its presence means a whole model."""

import io
import json
import shutil
import zlib
from pathlib import Path

import numpy as np

from udpipe_future.errors import InputError, unreadable
from udpipe_future.features.vocabulary import Vocabularies
from udpipe_future.features.word_vectors import TABLE_FILE, WORDS_FILE, WordVectors
from udpipe_future.files import PathLike
from udpipe_future.hardware import Hardware
from udpipe_future.pipeline.model import Model, ModelConfig

FORMAT_NAME, FORMAT_VERSION = "udpipe-future model", 1
CONFIG, VOCABULARIES, WEIGHTS = "config.json", "vocabularies.json", "weights.npz"
FEATS_TABLE, NOTICE, TOKENIZER = "consistent_feats.npy", "NOTICE", "tokenizer-{}.udpipe"
UNFINISHED = "unfinished"  # The subfolder of a job that has yet to deliver its model.


def save_model(model: Model, folder: Path) -> None:
    """A model that is already there stays whole until all of the new one is on the disk."""
    staging = folder / UNFINISHED / "model"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)

    small = {VOCABULARIES: json.dumps(model.vocabularies.to_json(), ensure_ascii=False).encode()}
    for number, variant in enumerate(model.vocabularies.variants):
        if variant in model.tokenizers:
            small[TOKENIZER.format(number)] = model.tokenizers[variant]
    if model.consistent_feats is not None:
        np.save(table := io.BytesIO(), model.consistent_feats)
        small[FEATS_TABLE] = table.getvalue()
    for name, content in small.items():
        (staging / name).write_bytes(content)
    if model.notice:
        (staging / NOTICE).write_text(model.notice, encoding="utf-8")
    if model.word_vectors:
        model.word_vectors.save(staging)
    np.savez(staging / WEIGHTS, **model.weights)
    config = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        **model.config.to_json(),
        "word_vectors": model.word_vectors is not None,
        "crc32": {name: zlib.crc32(content) for name, content in small.items()},
    }
    (staging / CONFIG).write_text(json.dumps(config, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    for name in (CONFIG, FEATS_TABLE, NOTICE, WORDS_FILE, TABLE_FILE, TOKENIZER.format("[0-9]*")):
        for stale in folder.glob(name):
            stale.unlink()
    for path in sorted(staging.iterdir(), key=lambda path: path.name == CONFIG):
        path.replace(folder / path.name)
    staging.rmdir()


def load_model(path: PathLike, hardware: Hardware | None = None) -> Model:
    folder = Path(path)
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} is not a model: {_why_not(folder)}")
    with unreadable(folder / CONFIG, "a model's configuration"):
        data = json.loads((folder / CONFIG).read_bytes())
        if data.get("format") != FORMAT_NAME:
            raise InputError(f"{folder} is not a model of udpipe-future")
        if data["version"] > FORMAT_VERSION:
            raise InputError(f"{folder} has format version {data['version']}; upgrade udpipe-future to read it")
        config, checksums, has_word_vectors = (
            ModelConfig.from_json(data),
            dict(data["crc32"]),
            data["word_vectors"],
        )

    def read(name: str) -> bytes:
        content = (folder / name).read_bytes()
        if zlib.crc32(content) != checksums[name]:
            raise InputError(f"{folder / name} is damaged or was changed: its checksum differs from {CONFIG}'s")
        return content

    with unreadable(folder / WEIGHTS, "an NPZ of weights"), np.load(folder / WEIGHTS) as archive:
        weights = dict(archive)
        checksum = zlib.crc32(repr([data, [member.CRC for member in archive.zip.infolist()]]).encode())
    with unreadable(folder, "a whole model"):
        vocabularies = Vocabularies.from_json(json.loads(read(VOCABULARIES)))
        names = {variant: TOKENIZER.format(number) for number, variant in enumerate(vocabularies.variants)}
        return Model(
            config=config,
            vocabularies=vocabularies,
            word_vectors=WordVectors.load(folder) if has_word_vectors else None,
            tokenizers={variant: read(name) for variant, name in names.items() if name in checksums},
            consistent_feats=np.load(io.BytesIO(read(FEATS_TABLE))) if FEATS_TABLE in checksums else None,
            notice=(folder / NOTICE).read_text(encoding="utf-8") if (folder / NOTICE).exists() else "",
            stored_weights=weights,
            hardware=hardware or Hardware(),
            name=str(folder),
            checksum=f"{checksum:08x}",
        )


def _why_not(folder: Path) -> str:
    if not folder.is_dir():
        return "there is no such folder"
    if (folder / UNFINISHED).exists():
        return "its training has not finished. `train --resume` continues it."
    if (folder / "options.json").exists() or (folder / "cmd").exists():
        return "it is the original's. `udpipe-future import` converts it."
    return f"it has no {CONFIG}"
