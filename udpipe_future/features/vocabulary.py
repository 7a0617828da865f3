"""The numbering of forms, characters and output classes.

The ids are assigned as in the original UDPipe 2.0 code, so that its trained weights can be imported. An *output* is a
predicted column of CoNLL-U, such as UPOS, and its *classes* are the values that the network chooses among.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from udpipe_future.features import lemma_rules
from udpipe_future.features.arrays import Ints
from udpipe_future.treebank.outputs import FEATS, HEAD, LEMMAS, OUTPUTS, Output
from udpipe_future.treebank.sentence import Sentence, Word, nfc

RESERVED = ("<pad>", "<unk>", "<root>")
UNKNOWN = RESERVED.index("<unk>")
ROOT = RESERVED.index("<root>")

# We compare forms in Unicode's composed normal form, NFC. Only the import of the original's checkpoints passes another
# function, because the original numbered the forms as they were written.
Normalize = Callable[[str], str]


class Vocabulary:
    """A numbering of strings. The `RESERVED` names come first, and the values follow in the order of first occurrence.

    A word that happens to be spelled like a reserved name, such as `<unk>`, gets an ordinary id of its own.
    """

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = [*RESERVED, *dict.fromkeys(values)]
        self._ids = {value: number for number, value in enumerate(self.real_values, len(RESERVED))}
        for value, number in list(self._ids.items()):  # An imported model may hold forms that are not in NFC.
            self._ids.setdefault(nfc(value), number)

    @property
    def real_values(self) -> list[str]:
        """The values after the reserved ones."""
        return self.values[len(RESERVED) :]

    def id(self, value: str) -> int:
        """Return the value's id, or `UNKNOWN`."""
        return self._ids.get(value, UNKNOWN)

    def ids(self, values: Iterable[str]) -> list[int]:
        """Return the id of each value. This is several times faster than calling `id` on each."""
        return list(map(self._ids.get, values, itertools.repeat(UNKNOWN)))

    def character_ids(self, text: str) -> Ints:
        """Return the id of each character of the text. This is several times faster than `ids`."""
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        ids: Ints = self._id_of_code_point.take(code_points, mode="clip")
        return ids

    @functools.cached_property
    def _id_of_code_point(self) -> Ints:
        """The characters' ids by code point. The last entry is `UNKNOWN`, and stands for all higher code points."""
        ids = {ord(value): number for value, number in self._ids.items() if len(value) == 1}
        table = np.full(max(ids, default=0) + 2, UNKNOWN, np.int32)
        table[list(ids)] = list(ids.values())
        return table

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.values == other.values

    def extended(self, values: Iterable[str]) -> "Vocabulary":
        """Return a copy with the new values at its end."""
        return Vocabulary([*self.real_values, *values])


def count_features(feature_ids: Iterable[Sequence[int]]) -> int:
    """Count the distinct features in the result of `Vocabularies.feature_ids`."""
    return 1 + max(map(max, feature_ids))


def _empty_classes() -> dict[str, Vocabulary]:
    """Return an empty vocabulary for each output but HEAD, which chooses among words and so has no classes."""
    return {name: Vocabulary() for name, output in OUTPUTS.items() if output is not HEAD}


@dataclass(frozen=True, kw_only=True)
class Vocabularies:
    """All that a model has numbered in its training data."""

    forms: Vocabulary = field(default_factory=Vocabulary)
    characters: Vocabulary = field(default_factory=Vocabulary)
    classes: dict[str, Vocabulary] = field(default_factory=_empty_classes)  # The key is the output's name.
    variants: tuple[str, ...] = ()  # The treebanks that share the model. No ids are reserved here.
    allow_copy: bool = False  # Whether the edit scripts of lemma rules may copy characters.

    @classmethod
    def build(
        cls,
        sentences: Sequence[Sentence],
        *,
        min_form_count: int = 1,
        partial: bool = False,
        normalize: Normalize = nfc,
    ) -> "Vocabularies":
        """Number the values of training sentences. With `partial`, a `_` for a missing annotation is not a value."""
        pairs = {
            (word.form, word.lemma)
            for sentence in sentences
            for word in sentence.words
            if not (partial and LEMMAS.is_gap(word))
        }
        allow_copy = lemma_rules.copying_helps((normalize(form), normalize(lemma)) for form, lemma in pairs)
        empty = cls(allow_copy=allow_copy)
        return empty.extended(sentences, min_form_count=min_form_count, partial=partial, normalize=normalize)

    def extended(
        self,
        sentences: Sequence[Sentence],
        *,
        min_form_count: int = 1,
        partial: bool = False,
        normalize: Normalize = nfc,
    ) -> "Vocabularies":
        """Return a copy with the sentences' new values after the known ones, which keep their ids."""
        words = [word for sentence in sentences for word in sentence.words]
        classes = {}
        for name, known in self.classes.items():
            output = OUTPUTS[name]
            annotated = (word for word in words if not (partial and output.is_gap(word)))
            classes[name] = known.extended(self.class_of(word, output, normalize) for word in annotated)
        variants = tuple(dict.fromkeys([*self.variants, *(sentence.variant for sentence in sentences)]))
        with_forms = self.with_forms((normalize(word.form) for word in words), min_form_count)
        return replace(with_forms, classes=classes, variants=variants)

    def with_forms(self, forms: Iterable[str], min_count: int) -> "Vocabularies":
        """Return a copy that also has the forms seen at least `min_count` times, and the characters of all forms."""
        counts = Counter(forms)
        frequent = (form for form, count in counts.items() if count >= min_count)
        return replace(self, forms=self.forms.extended(frequent), characters=self.characters.extended("".join(counts)))

    def class_of(self, word: Word, output: Output, normalize: Normalize = nfc) -> str:
        """Return the class that the network must choose for the word. For a lemma, it is the rule that yields it."""
        if output is LEMMAS:
            return lemma_rules.encode(normalize(word.form), normalize(word.lemma), self.allow_copy)
        return str(output.read(word))

    def feature_ids(self) -> list[list[int]]:
        """List, for each FEATS class, the ids of its single features, such as `Case=Nom`.

        The features are numbered as they occur, so adding classes does not change the id of any feature.
        """
        ids: dict[str, int] = {}
        return [
            [ids.setdefault(feature, len(ids)) for feature in value.split("|")]
            for value in self.classes[FEATS.name].values
        ]

    def to_json(self) -> dict[str, Any]:
        """Return the content of a model's `vocabularies.json`."""
        return {
            "forms": self.forms.real_values,
            "characters": self.characters.real_values,
            "classes": {name: vocabulary.real_values for name, vocabulary in self.classes.items()},
            "variants": self.variants,
            "allow_copy": self.allow_copy,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Vocabularies":
        """Read what `to_json` returned. The file lists its own outputs, so a new output breaks no saved model."""
        return cls(
            forms=Vocabulary(data["forms"]),
            characters=Vocabulary(data["characters"]),
            classes={name: Vocabulary(values) for name, values in data["classes"].items()},
            variants=tuple(data["variants"]),
            allow_copy=data["allow_copy"],
        )
