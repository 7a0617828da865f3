"""Packing a model into one file to share: a ZIP archive of its folder, with a model card and the licence."""

import dataclasses
import json
import logging
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.features.arrays import Floats
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.pipeline.folder import TRAINING_RECORD, load_model, save_model, writing_model
from udpipe_future.pipeline.locations import local_path
from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.files import PathLike, replacing, require_not_inputs, writing
from udpipe_future.support.reading import read_lines
from udpipe_future.support.version import VERSION

log = logging.getLogger(__name__)

CARD = "README.md"
LICENCE = "LICENSE"
NO_LICENCE = "The author of this model has stated no licence. The terms of its training data apply to it.\n"


def pack_model(
    name: PathLike, output: Path, licences: Sequence[PathLike] = (), overwrite: bool = False, card: str = ""
) -> None:
    """Write a model as one file, with its weights in float16.

    A faithful model, which is meant to compute exactly as the original UDPipe does, keeps its float32 weights.

    The licence is made of the model's own notice and the files in `licences`. If none are given, the licence files
    that lie beside its training data are taken. The record of the training stays out, since it has the user's paths.
    Unless a model `card` is given, one is written from that record.
    """
    source = local_path(name)
    model = load_model(name)
    require_not_inputs([output], [*model.files, *licences])
    if output.exists() and not overwrite:
        raise InputError(f"{output} already exists: `overwrite=True` replaces it.")
    record: dict[str, Any] = {}
    if (source / TRAINING_RECORD).is_file():
        with unreadable(source / TRAINING_RECORD, "the record of a training"):
            record = json.loads((source / TRAINING_RECORD).read_bytes())
    training_files = [Path(path) for path in record.get("inputs", {}).get("train", ())]
    licences = licences or sorted({found for path in training_files for found in path.parent.glob("LICENSE*")})
    terms = "\n".join(filter(None, [model.notice, *("".join(read_lines(path)) for path in licences)]))
    if licences:
        log.info("The licence is taken from %s", ", ".join(map(str, licences)))
    elif not terms:
        log.warning("The file states no licence. `licence=` names the text of one.")
    model = dataclasses.replace(model if model.config.faithful else _in_float16(model), notice=terms)
    card = card or "\n".join(_card_lines(model, output.name, training_files, record)) + "\n"
    write_packed(model, output, {CARD: card, LICENCE: terms or NO_LICENCE})
    log.info("Saved %s (%.1f MB)", output, output.stat().st_size / 1e6)


def write_packed(model: Model, output: Path, texts: dict[str, str]) -> None:
    """Write the model as it is, with further text files by name. The same content always gives the same bytes."""
    with (
        replacing(output) as temporary,
        writing(output),
        tempfile.TemporaryDirectory(prefix=".partial-", dir=temporary.parent) as scratch,
        zipfile.ZipFile(temporary, "w") as archive,
    ):
        with writing_model(Path(scratch)):
            save_model(model, Path(scratch))
        # A bare `ZipInfo` has a fixed date, which keeps the archive's bytes the same from run to run.
        for name, text in texts.items():
            archive.writestr(zipfile.ZipInfo(name), text)
        for path in sorted(Path(scratch).iterdir()):
            # Only JSON is compressed. Weights would hardly shrink, and loading them would take longer.
            compression = zipfile.ZIP_DEFLATED if path.suffix == ".json" else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), compression)


def _in_float16(model: Model) -> Model:
    """Halve the model's size by rounding its weights to float16. An array with too large a value stays in float32.

    The rounded model cannot reproduce the exact results anyway, so it also gets int8, the fastest precision, as its
    default.
    """

    def halved(array: Floats) -> Floats:
        return array.astype(np.float16) if np.abs(array).max(initial=0) < np.finfo(np.float16).max else array

    vectors = model.word_vectors and WordVectors(model.word_vectors.words, halved(model.word_vectors.table))
    weights = {name: halved(array) for name, array in model.weights.items()}
    config = dataclasses.replace(model.config, default_precision="int8")
    return dataclasses.replace(model, config=config, weights=weights, word_vectors=vectors)


def _card_lines(model: Model, name: str, training_files: Sequence[Path], record: dict[str, Any]) -> Iterator[str]:
    """Yield the model card as Markdown. It says what the model does, what it needs, and how good it was on dev data."""
    yield f"# {name}\n"
    yield f"This model annotates Universal Dependencies. It was packed by udpipe-future {VERSION}.\n"
    yield f"- It predicts {', '.join(output.column.upper() for output in model.outputs)}."
    yield f"- It {'has a tokenizer for raw text' if model.tokenizers else 'has no tokenizer, so it needs words'}."
    if len(model.vocabularies.variants) > 1:
        yield f"- Its variants are {', '.join(model.vocabularies.variants)}. The default is {model.default_variant}."
    for embedder in model.config.contextual:
        yield f"- It needs this contextual input, which is not in the file: `{embedder}`."
    if record:
        files = ", ".join(f"`{path.name}`" for path in training_files) or "its data"
        yield f"- It was trained with the preset `{record['preset']}` on {record['training_words']:,} words of {files}."
        if record.get("taught_words"):
            yield f"- It also learned from {record['taught_words']:,} model-labelled words."
        for set_name, scores in record["history"][record["kept_epoch"] - 1]["dev"].items():
            figures = ", ".join(f"{metric} {100 * value:.2f}" for metric, value in scores.items())
            yield f"- Its scores in training, from gold words on the set `{set_name}`, were: {figures}."
    yield f"\nThe file {LICENCE} beside this card has the terms of use."
