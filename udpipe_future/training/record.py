"""`training.json`: the exact settings of a training, and its scores."""

import dataclasses
import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError, require_known_version, unreadable
from udpipe_future.training.job import Inputs, Job
from udpipe_future.training.schedule import Schedule

FILE, FORMAT_VERSION = "training.json", 1
_FILE_OPTIONS = (
    "train", "dev", "train_caches", "dev_caches", "contextual", "word_vectors", "tokenizer", "text", "teacher",
)  # fmt: skip
_HASHED = ("data", "contextual", "word_vectors", "tokenizer", "text", "init")

Record = dict[str, Any]


def settings_of(inputs: Inputs) -> Record:
    """All that decides the model. A run is resumed only if it is unchanged."""
    caches = dict.fromkeys(cache for example in inputs.examples for cache in example.caches)
    return {
        **{name: value for name, value in vars(inputs.preset.network).items() if name != "constants"},
        **dataclasses.asdict(inputs.preset.training),
        "partial": inputs.job.partial,
        "precision": inputs.job.hardware.precision,
        "data": inputs.digests,
        "contextual": [cache.record.identity if cache.record else cache.checksum for cache in caches],
        "word_vectors": inputs.word_vectors and inputs.word_vectors.digest(),
        "tokenizer": hashlib.sha256(inputs.tokenizer).hexdigest()[:8] if inputs.tokenizer else inputs.job.tokenizer,
        "text": inputs.lesson and inputs.lesson.digests,
        "init": inputs.initial and inputs.initial.checksum,
    }


def describe(job: Job, settings: Record, words: int, taught: int, schedule: Schedule, device: str) -> Record:
    initial = job.init.name if isinstance(job.init, Model) else job.init
    return {
        "version": FORMAT_VERSION,
        "preset": job.preset,
        "settings": settings,
        "inputs": {name: getattr(job, name) for name in _FILE_OPTIONS} | {"init": initial},
        "schedule": str(schedule),
        "training_words": words,
        "taught_words": taught,
        "words_read": schedule.words,
        "device": device,
        "libraries": {name: version(name) for name in ("udpipe-future", "tensorflow", "keras", "numpy")},
    }


def text_of(record: Record) -> str:
    return json.dumps(record, indent=2, default=str) + "\n"


def read(folder: Path) -> Record:
    with unreadable(folder / FILE, "the record of a training"):
        record = dict(json.loads((folder / FILE).read_bytes()))
        require_known_version(folder / FILE, record["version"], FORMAT_VERSION)
        return record


def require_same(settings: Record, folder: Path) -> None:
    before = read(folder)["settings"]
    changes = [
        name if name in _HASHED else f"{name} (was {before.get(name)}, is {settings.get(name)})"
        for name in changed_names(before, settings)
    ]
    if changes:
        raise InputError(
            f"Cannot resume, since these differ from {folder / FILE}: {', '.join(changes)}. "
            "--overwrite, without --resume, starts anew."
        )


def changed_names(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in {**now, **before} if before.get(name) != now.get(name)]
