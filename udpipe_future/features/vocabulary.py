"""The numbering of forms, characters and classes, which is the original's."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from udpipe_future.features import lemma_rules
from udpipe_future.treebank.sentence import EMPTY, Sentence, Word, nfc

RESERVED = ("<pad>", "<unk>", "<root>")
UNKNOWN, ROOT = 1, 2

# The original's names of the network's outputs, and the attributes of `Word` that they fill.
TAGS = {"UPOS": "upos", "XPOS": "xpos", "FEATS": "feats", "LEMMAS": "lemma"}
CLASSES = {**TAGS, "DEPREL": "deprel"}

Normalize = Callable[[str], str]


class Vocabulary:
    """Three reserved ids, then values by first occurrence. A value spelled like a reserved name is ordinary."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = [*RESERVED, *dict.fromkeys(values)]
        self._ids = {value: number for number, value in enumerate(self.real_values, len(RESERVED))}
        for value, number in list(self._ids.items()):  # An imported model may hold forms that are not in NFC.
            self._ids.setdefault(nfc(value), number)

    @property
    def real_values(self) -> list[str]:
        return self.values[len(RESERVED) :]

    def id(self, value: str) -> int:
        return self._ids.get(value, UNKNOWN)

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.values == other.values

    def extended(self, values: Iterable[str]) -> "Vocabulary":
        return Vocabulary([*self.real_values, *values])


def is_gap(word: Word, output: str) -> bool:
    """In partial annotation, whether a value is unknown. A tagged word may really have no features."""
    return getattr(word, CLASSES[output]) == EMPTY and not (output == "FEATS" and word.upos != EMPTY)


def count_features(feature_ids: Iterable[Sequence[int]]) -> int:
    return 1 + max(map(max, feature_ids))


@dataclass(frozen=True, kw_only=True)
class Vocabularies:
    forms: Vocabulary = field(default_factory=Vocabulary)
    characters: Vocabulary = field(default_factory=Vocabulary)
    classes: dict[str, Vocabulary] = field(default_factory=lambda: {name: Vocabulary() for name in CLASSES})
    variants: tuple[str, ...] = ()  # Treebanks that share the model. No ids are reserved here.
    allow_copy: bool = False

    @classmethod
    def build(
        cls,
        sentences: Sequence[Sentence],
        *,
        min_form_count: int = 1,
        partial: bool = False,
        normalize: Normalize = nfc,
    ) -> "Vocabularies":
        pairs = {
            (word.form, word.lemma)
            for sentence in sentences
            for word in sentence.words
            if not (partial and is_gap(word, "LEMMAS"))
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
        """With the sentences' new values after the known ones, which keep their ids."""
        words = [word for sentence in sentences for word in sentence.words]
        classes = {
            name: known.extended(self.class_of(w, name, normalize) for w in words if not (partial and is_gap(w, name)))
            for name, known in self.classes.items()
        }
        variants = tuple(dict.fromkeys([*self.variants, *(sentence.variant for sentence in sentences)]))
        spelled = self.with_forms((normalize(word.form) for word in words), min_form_count)
        return replace(spelled, classes=classes, variants=variants)

    def with_forms(self, forms: Iterable[str], min_count: int) -> "Vocabularies":
        counts = Counter(forms)
        frequent = (form for form, count in counts.items() if count >= min_count)
        return replace(self, forms=self.forms.extended(frequent), characters=self.characters.extended("".join(counts)))

    def class_of(self, word: Word, output: str, normalize: Normalize = nfc) -> str:
        if output == "LEMMAS":
            return lemma_rules.encode(normalize(word.form), normalize(word.lemma), self.allow_copy)
        return str(getattr(word, CLASSES[output]))

    def feature_ids(self) -> list[list[int]]:
        """The features of each FEATS class, numbered by first occurrence, so that new classes renumber none."""
        ids: dict[str, int] = {}
        return [[ids.setdefault(part, len(ids)) for part in value.split("|")] for value in self.classes["FEATS"].values]

    def to_json(self) -> dict[str, Any]:
        return {
            "forms": self.forms.real_values,
            "characters": self.characters.real_values,
            "classes": {name: vocabulary.real_values for name, vocabulary in self.classes.items()},
            "variants": self.variants,
            "allow_copy": self.allow_copy,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Vocabularies":
        return cls(
            forms=Vocabulary(data["forms"]),
            characters=Vocabulary(data["characters"]),
            classes={name: Vocabulary(data["classes"][name]) for name in CLASSES},
            variants=tuple(data["variants"]),
            allow_copy=data["allow_copy"],
        )
