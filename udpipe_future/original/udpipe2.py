"""A model folder of the released UDPipe 2 as one of our models."""

import gzip
import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import RESERVED, Vocabularies, Vocabulary
from udpipe_future.original.arguments import DEFAULT_WEMBEDDING_MODEL, hyperparameters
from udpipe_future.original.weights import read_checkpoint
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware
from udpipe_future.training.presets import PRESETS
from udpipe_future.training.tokenizers import read_tokenizer

OPTIONS = "options.json"
WEMBEDDING_MODELS = {
    DEFAULT_WEMBEDDING_MODEL: "google-bert/bert-base-multilingual-uncased",
    "robeczech-base-last4": "ufal/robeczech-base",
    "xlm-roberta-base-last4": "FacebookAI/xlm-roberta-base",
}
_FACTORS = ("FORMS", "LEMMAS", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_NOTICE = """Imported from the UDPipe 2 model {name}, whose terms still apply.
The models that ÚFAL, Charles University releases are under CC BY-NC-SA 4.0
(https://creativecommons.org/licenses/by-nc-sa/4.0/): credit them, use them only non-commercially, and share
what you derive from them alike.
"""


def udpipe2_model(folder: Path, hardware: Hardware, without_dictionary: bool = False) -> Model:
    with unreadable(folder / OPTIONS, "the options of a UDPipe 2 model"):
        options = json.loads((folder / OPTIONS).read_bytes())
        network = PRESETS["udpipe2"].with_hyperparameters(hyperparameters(options)).network
    if options.get("morphodita") and not without_dictionary:
        raise InputError(
            f"{folder} corrects XPOS and lemmas with the MorphoDiTa dictionary {options['morphodita']}, which we "
            "cannot use, so those columns would be worse than the original's. To accept that, give `import` "
            "--without-dictionary, or give `udpipe2` --predict no_morphodita."
        )
    vocabularies, width = _read_mappings(folder / "mappings.pickle")
    # A variant's name comes from the pickle, so it is matched against the files, and never made into a path.
    files = {path.stem: path for path in folder.glob("*.tokenizer")}
    if len(vocabularies.variants) == 1 and len(files) == 1:
        files = dict(zip(vocabularies.variants, files.values(), strict=True))
    embedder = wembedding_record(options.get("wembedding_model", DEFAULT_WEMBEDDING_MODEL), width)
    return Model(
        config=ModelConfig(
            network=network, contextual=(embedder or EmbedderRecord(dim=width),) if width else (), faithful=True
        ),
        vocabularies=vocabularies,
        tokenizers={name: read_tokenizer(files[name]) for name in vocabularies.variants if name in files},
        consistent_feats=_read_feats_table(folder / "consistent_feats.table", vocabularies),
        notice=_NOTICE.format(name=folder.resolve().name) + notices_in(folder),
        weights=read_checkpoint(folder / "weights", network, hardware),
        name=str(folder),
    )


def wembedding_record(name: str, width: int) -> EmbedderRecord | None:
    """What a model of wembedding_service computes, if it is one and the width is its."""
    if name not in WEMBEDDING_MODELS or width != 768:
        return None
    options = {"layers": "9-12", "windows": "disjoint"}
    return EmbedderRecord(kind="bert", name=WEMBEDDING_MODELS[name], options=options, weights="", dim=width)


def notices_in(folder: Path) -> str:
    """The credits in a model's folder, and the licence there or in the archive around it."""
    paths = [*sorted(folder.glob("LICENSE*")), *folder.glob("MODEL.txt")]
    if folder.resolve().suffix == ".model":
        paths += sorted(folder.resolve().parent.glob("LICENSE*"))
    texts = {path.name: path.read_text(encoding="utf-8", errors="replace") for path in paths if path.is_file()}
    return "".join(f"\n{name}:\n{text}" for name, text in texts.items())


class _Dataset:
    """Inert stand-ins for the two classes that the pickle names."""


class _Factor:
    pass


def _nested_class(owner: object, name: str) -> type:
    if owner is not _Dataset or name != "_Factor":
        raise pickle.UnpicklingError(f"its pickle asks for the attribute {name!r}, which is not allowed")
    return _Factor


class _MappingsUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("udpipe2_dataset", "UDPipe2Dataset"):
            return _Dataset
        if (module, name) == ("builtins", "getattr"):  # Protocol 3 reaches a nested class through it.
            return _nested_class
        raise pickle.UnpicklingError(f"its pickle names {module}.{name}, which is not allowed")


def _read_mappings(path: Path) -> tuple[Vocabularies, int]:
    with unreadable(path, "the mappings of a UDPipe 2 model"), path.open("rb") as stream:
        data = vars(_MappingsUnpickler(stream).load())
        factors = dict(zip(_FACTORS, data["_factors"], strict=True))

        def vocabulary(values: list[str]) -> Vocabulary:
            return Vocabulary(values[len(RESERVED) :])

        vocabularies = Vocabularies(
            forms=vocabulary(factors["FORMS"].words),
            characters=vocabulary(factors["FORMS"].alphabet),
            classes={name: vocabulary(factors[name].words) for name in Vocabularies().classes},
            variants=tuple(sorted(data["_variant_map"], key=data["_variant_map"].get)),
            allow_copy=bool(data["_lr_allow_copy"]),
        )
        return vocabularies, int(data["_embeddings_size"] or 0)


def _read_feats_table(path: Path, vocabularies: Vocabularies) -> Any:
    if not path.exists():
        return None
    with unreadable(path, "a table of UPOS by FEATS"), gzip.open(path) as stream:
        table = np.load(stream).astype(bool)
        if table.shape != (len(vocabularies.classes["UPOS"]), len(vocabularies.classes["FEATS"])):
            raise ValueError(f"its shape {table.shape} is not that of the vocabularies")
        return table
