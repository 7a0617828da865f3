"""A batch of sentences as the network's inputs and targets.

Nothing is padded. The axis `words` runs over all words, sentence after sentence; `nodes` does too, with
each sentence's root before its words; `spellings` are the batch's distinct forms.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats, Ints
from udpipe_future.features.contextual.attention import split_attention
from udpipe_future.features.vocabulary import RESERVED, ROOT, UNKNOWN, Vocabularies, is_gap
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.treebank.sentence import Sentence, Word

NO_TARGET = -1


@dataclass(frozen=True, kw_only=True)
class Featurizer:
    vocabularies: Vocabularies
    word_vectors: WordVectors | None = None
    contextual_parts: Sequence[tuple[int, int]] = ()  # Each embedder's width and attention heads.
    max_form_len: int = 0  # Characters of a form that the network reads; 0 means all.
    contextual_float16: bool = False

    def inputs(self, sentences: Sequence[Sentence], contextual: Sequence[Floats] | None = None) -> Arrays:
        vocabularies = self.vocabularies
        lengths = _ints([len(sentence.words) for sentence in sentences])
        spellings: dict[str | None, int] = {None: 0}  # None is the root.
        nodes = [form for sentence in sentences for form in (None, *sentence.forms)]
        spelling_ids = _ints([spellings.setdefault(form, len(spellings)) for form in nodes])
        forms = [form for form in spellings if form is not None]
        spelled = [form[: self.max_form_len or None] for form in forms]
        form_ids = _ints([ROOT, *map(vocabularies.forms.id, forms)])

        inputs: Arrays = {
            "lengths": lengths,  # [sentences]
            "form_ids": form_ids[spelling_ids],  # [nodes]
            "spelling_ids": spelling_ids,  # [nodes]
            "spelling_form_ids": form_ids,  # [spellings]
            "spelling_lengths": _ints([1, *map(len, spelled)]),  # [spellings]
            "char_ids": _ints([ROOT, *map(vocabularies.characters.id, "".join(spelled))]),  # [characters]
        }
        if len(vocabularies.variants) > 1:
            variant_ids = _ints([vocabularies.variants.index(sentence.variant) for sentence in sentences])
            inputs["variant_ids"] = np.repeat(variant_ids, lengths + 1)  # [nodes]
        if self.word_vectors:
            inputs["word_vectors"] = self.word_vectors.look_up([RESERVED[ROOT], *forms])[spelling_ids]
        if contextual:
            inputs |= self._contextual(contextual)
        return inputs

    def _contextual(self, sentences: Sequence[Floats]) -> Arrays:
        root = np.zeros((1, sentences[0].shape[1]), np.float32)
        parts = [part for rows in sentences for part in (root, rows)]
        nodes = np.concatenate(parts, dtype=np.float16 if self.contextual_float16 else np.float32)
        nodes = nodes.astype(np.float32, copy=False)
        if not any(heads for _, heads in self.contextual_parts):
            return {"contextual": nodes}
        vectors, attention = split_attention(nodes, self.contextual_parts)
        attention = np.delete(attention, np.cumsum([0, *(1 + len(rows) for rows in sentences[:-1])]), axis=0)
        weights, offsets = (attention[:, :, kind].reshape(len(attention), -1) for kind in range(2))
        return {
            "contextual": vectors,  # [nodes, dim]
            "attention_weights": np.sqrt(np.abs(weights)),  # [words, heads × targets], with the weak ones lifted.
            "attention_offsets": offsets,
        }

    def targets(self, sentences: Sequence[Sentence], outputs: Collection[str], partial: bool = False) -> Arrays:
        """Each output's gold ids, [words]. `NO_TARGET` marks a word that adds no loss."""
        words = [word for sentence in sentences for word in sentence.words]
        # A head can lie past the end of a sentence that was cut to `max_sentence_len`.
        heads = _ints(
            [
                NO_TARGET if word.head is None or word.head > len(sentence.words) else word.head
                for sentence in sentences
                for word in sentence.words
            ]
        )
        targets = {
            name: heads if name == "HEAD" else _ints([self._class_id(word, name, partial) for word in words])
            for name in outputs
        }
        if "DEPREL" in targets:
            targets["DEPREL"][heads == NO_TARGET] = NO_TARGET
        return targets

    def _class_id(self, word: Word, output: str, partial: bool) -> int:
        if partial and is_gap(word, output):
            return NO_TARGET
        return self.vocabularies.classes[output].id(self.vocabularies.class_of(word, output))


def with_word_dropout(
    inputs: Arrays, rng: np.random.Generator, *, words: float, characters: float, contextual: float
) -> Arrays:
    """Hide words and characters at the given rates. Each input has its own draw, and nothing is rescaled."""
    rates = {"form_ids": words, "char_ids": characters, "word_vectors": words, "contextual": contextual}
    noisy = dict(inputs)
    for name, rate in rates.items():
        if rate and name in inputs:
            noisy[name] = inputs[name].copy()
            noisy[name][rng.random(len(noisy[name])) < rate] = UNKNOWN if name.endswith("_ids") else 0
    return noisy


def _ints(values: Sequence[int]) -> Ints:
    return np.array(values, np.int32)
