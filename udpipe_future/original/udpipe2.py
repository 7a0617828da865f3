"""Reading a model folder of UDPipe 2, such as those that ÚFAL releases, as one of our models.

UDPipe 2 is the released successor of the paper's code, and ÚFAL is the institute that makes it. `importing.py` saves
the result in our format, and `command_lines.py` uses it directly.

In a release, the treebanks of a language often share one folder, such as `en_all-ud-2.17-251125.model`. Each treebank
is a *variant* of that model, and has a link to the folder, such as `en_ewt-ud-2.17-251125.model`.
"""

import gzip
import json
import re
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import Vocabularies
from udpipe_future.original.arguments import DEFAULT_WEMBEDDING_MODEL, hyperparameters
from udpipe_future.original.mappings import read_mappings
from udpipe_future.original.weights import read_checkpoint
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware
from udpipe_future.training.presets import PRESETS
from udpipe_future.training.udpipe1_tokenizers import read_tokenizer
from udpipe_future.treebank.names import treebank_code

OPTIONS = "options.json"  # This file has the flags that the model was trained with.
# This file has the arguments with which UDPipe 2's server loads the model. One of them names a variant.
SERVER_ARGUMENTS = "MODEL.txt"

# UDPipe 2 gets its contextual vectors from the program wembedding_service, which has its own names for the encoders.
WEMBEDDING_MODELS = {
    DEFAULT_WEMBEDDING_MODEL: "google-bert/bert-base-multilingual-uncased",
    "robeczech-base-last4": "ufal/robeczech-base",
    "xlm-roberta-base-last4": "FacebookAI/xlm-roberta-base",
}
WEMBEDDING_DIM = 768  # All three encoders give vectors of this width.

_NOTICE = """Imported from the UDPipe 2 model {name}, whose terms still apply.
The models that ÚFAL, Charles University releases are under CC BY-NC-SA 4.0
(https://creativecommons.org/licenses/by-nc-sa/4.0/): credit them, use them only non-commercially, and share
what you derive from them alike.
"""


def udpipe2_model(folder: Path, hardware: Hardware, without_dictionary: bool = False) -> Model:
    """Read the model in the folder.

    Some models correct their tags and lemmas with a dictionary of the tool MorphoDiTa, which we cannot use. Such a
    model is refused, unless `without_dictionary` says that the user accepts the loss.
    """
    with unreadable(folder / OPTIONS, "the options of a UDPipe 2 model"):
        options = json.loads((folder / OPTIONS).read_bytes())
        network = PRESETS["udpipe2"].with_hyperparameters(hyperparameters(options)).network
    if options.get("morphodita") and not without_dictionary:
        raise InputError(
            f"{folder} corrects XPOS and lemmas with the MorphoDiTa dictionary {options['morphodita']}, which we "
            "cannot use, so those columns would be worse than the original's. To accept that, import it with "
            '`without_dictionary=True`, or run the command udpipe2 with `predict="no_morphodita"`.'
        )
    vocabularies, contextual_dim = read_mappings(folder / "mappings.pickle")
    embedder = wembedding_record(options.get("wembedding_model", DEFAULT_WEMBEDDING_MODEL), contextual_dim)
    config = ModelConfig(
        network=network,
        contextual=(embedder,) if contextual_dim else (),
        faithful=True,  # The encoder must compute exactly the vectors that UDPipe 2 computes.
        default_variant=_named_variant(folder, vocabularies.variants),
    )
    return Model(
        config=config,
        vocabularies=vocabularies,
        weights=read_checkpoint(folder / "weights", network, hardware),
        tokenizers=_read_tokenizers(folder, vocabularies.variants),
        consistent_feats=_read_feats_table(folder / "consistent_feats.table", vocabularies),
        notice=_NOTICE.format(name=folder.resolve().name) + notices_in(folder),
        name=str(folder),
    ).with_graphs()  # The ONNX graphs let the model predict without TensorFlow.


def refuse_whole_release(path: Path) -> None:
    """Explain what to do if the path, which is no model, is the archive of a whole release or its top folder."""
    advice = "pick one of the *.model folders in it, such as en_ewt-ud-2.17-251125.model"
    if path.is_file() and tarfile.is_tarfile(path):
        raise InputError(f"{path} is an archive, and not a model. Unpack it, and {advice}.")
    if any(path.glob(f"*.model/{OPTIONS}")):
        raise InputError(f"{path} is a whole release of UDPipe 2 models; {advice}.")


def wembedding_record(name: str, dim: int) -> EmbedderRecord:
    """Describe the vectors of wembedding_service's model `name`. With another name or width, the encoder is unknown."""
    if name not in WEMBEDDING_MODELS or dim != WEMBEDDING_DIM:
        return EmbedderRecord(dim=dim)
    # The service averages the last four of twelve layers, and cuts a long sentence into pieces that do not overlap.
    options = {"layers": "9-12", "windows": "disjoint"}
    return EmbedderRecord(kind="bert", name=WEMBEDDING_MODELS[name], options=options, dim=dim)


def notices_in(folder: Path) -> str:
    """Collect the credits and licences in a model's folder, and the licence of the release around it."""
    paths = [*sorted(folder.glob("LICENSE*")), folder / SERVER_ARGUMENTS]
    if folder.resolve().suffix == ".model":
        paths += sorted(folder.resolve().parent.glob("LICENSE*"))
    texts = {path.name: path.read_text(encoding="utf-8", errors="replace") for path in paths if path.is_file()}
    return "".join(f"\n{name}:\n{text}" for name, text in texts.items())


def _named_variant(folder: Path, variants: Sequence[str]) -> str | None:
    """Return the variant that the name of the folder or link starts with, or else the only one in `MODEL.txt`."""
    if (code := treebank_code(folder)) in variants:
        return code
    if not (folder / SERVER_ARGUMENTS).is_file():
        return None
    text = (folder / SERVER_ARGUMENTS).read_text(encoding="utf-8", errors="replace")
    named = set(variants).intersection(re.findall(r"[\w.-]+", text))
    return named.pop() if len(named) == 1 else None


def _read_tokenizers(folder: Path, variants: Sequence[str]) -> dict[str, bytes]:
    """Read each `VARIANT.tokenizer`. A shared model has none for a treebank that also has a model of its own."""
    # A variant's name comes from an untrusted file, so it is matched against the files, and never made into a path.
    files = {path.stem: path for path in folder.glob("*.tokenizer")}
    if len(variants) == len(files) == 1:  # The only variant may have no name.
        files = dict(zip(variants, files.values(), strict=True))
    return {variant: read_tokenizer(files[variant]) for variant in variants if variant in files}


def _read_feats_table(path: Path, vocabularies: Vocabularies) -> Any:
    """Read the boolean array [UPOS classes, FEATS classes] of the pairs that UD allows, if the model has one."""
    if not path.exists():
        return None
    with unreadable(path, "a table of UPOS by FEATS"), gzip.open(path) as stream:
        table = np.load(stream).astype(bool)
        if table.shape != (len(vocabularies.classes["UPOS"]), len(vocabularies.classes["FEATS"])):
            raise ValueError(f"its shape {table.shape} is not that of the vocabularies")
        return table
