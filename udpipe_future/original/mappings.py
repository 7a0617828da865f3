"""Reading the vocabularies of a UDPipe 2 model from its `mappings.pickle`, without letting the pickle run code.

`udpipe2.py` calls this when it imports a model. The file is a pickled `UDPipe2Dataset`, the class in which UDPipe 2
holds its training data. The attributes with an underscore that are read below are those of that class.
"""

import pickle
from pathlib import Path
from typing import Any

from udpipe_future.features.vocabulary import RESERVED, Vocabularies, Vocabulary
from udpipe_future.support.errors import unreadable

# UDPipe 2 keeps a "factor", which is a vocabulary, for each CoNLL-U column after ID.
_FACTORS = ("FORMS", "LEMMAS", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_FACTORS_WITH_CLASSES = ("UPOS", "XPOS", "FEATS", "LEMMAS", "DEPREL")


def read_mappings(path: Path) -> tuple[Vocabularies, int]:
    """Return the model's vocabularies, and the width of its contextual vectors, which is 0 if it reads none."""
    with unreadable(path, "the mappings of a UDPipe 2 model"), path.open("rb") as stream:
        dataset = _MappingsUnpickler(stream).load()
        factors = dict(zip(_FACTORS, dataset._factors, strict=True))
        vocabularies = Vocabularies(
            forms=_vocabulary(factors["FORMS"].words),
            characters=_vocabulary(factors["FORMS"].alphabet),
            classes={name: _vocabulary(factors[name].words) for name in _FACTORS_WITH_CLASSES},
            # These are the names of the treebanks that share the model, in the order of their ids.
            variants=tuple(sorted(dataset._variant_map, key=dataset._variant_map.get)),
            allow_copy=bool(dataset._lr_allow_copy),  # Whether lemma rules may copy characters of the form.
        )
        return vocabularies, int(dataset._embeddings_size or 0)


def _vocabulary(values: list[str]) -> Vocabulary:
    """Convert a list of UDPipe 2. It starts with `<pad>`, `<unk>` and `<root>`, which `Vocabulary` adds itself."""
    return Vocabulary(values[len(RESERVED) :])


class _Record:
    """This class stands in for the two classes that the pickle names. It only receives their attributes."""


def _nested_class(owner: object, name: str) -> type:
    """Stand in for `getattr`, through which the pickle reaches the nested class `UDPipe2Dataset._Factor`."""
    if owner is not _Record or name != "_Factor":
        raise pickle.UnpicklingError(f"its pickle asks for the attribute {name!r}, which is not allowed")
    return _Record


class _MappingsUnpickler(pickle.Unpickler):
    """This unpickler replaces the two names that a real `mappings.pickle` imports, and refuses all others."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("udpipe2_dataset", "UDPipe2Dataset"):
            return _Record
        if (module, name) == ("builtins", "getattr"):
            return _nested_class
        raise pickle.UnpicklingError(f"its pickle names {module}.{name}, which is not allowed")
