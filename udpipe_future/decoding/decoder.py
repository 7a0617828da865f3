"""Filling in words' columns from log-probabilities."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from udpipe_future.decoding.tree import best_tree
from udpipe_future.features import lemma_rules
from udpipe_future.features.arrays import Floats
from udpipe_future.features.vocabulary import CLASSES, RESERVED, Vocabularies
from udpipe_future.treebank.sentence import EMPTY, Word, nfc

ROOT_RELATION, UNSPECIFIED_RELATION = "root", "dep"
OVERRIDING = 1e5  # Outweighs any log-probabilities, yet gives way where no tree would remain.


def average(log_probs: Sequence[Floats]) -> Floats:
    """An ensemble's opinion: the log of its mean probabilities."""
    if len(log_probs) == 1:
        return log_probs[0]
    mean: Floats = np.logaddexp.reduce(log_probs, axis=0, dtype=np.float64) - math.log(len(log_probs))
    return mean


@dataclass(frozen=True, kw_only=True)
class Decoder:
    """Writes only where a column is `_`. Where a word has a `confidence`, notes each value's probability."""

    vocabularies: Vocabularies
    single_root: bool = True
    consistent_feats: NDArray[np.bool_] | None = None  # [UPOS, FEATS], true for the pairs that UD allows.
    original: bool = False  # Make the original's choices, even where they break the annotation.
    empty_lemmas: bool = False  # Among those, UDPipe-Future writes an empty lemma, and UDPipe 2 the form.

    def tags(self, words: Sequence[Word], output: str, log_probs: Floats) -> None:
        """UPOS, XPOS, FEATS or LEMMAS from [words, classes]. UPOS must come before FEATS."""
        scores = self._without_reserved(log_probs)
        if output == "FEATS" and self.consistent_feats is not None:
            upos = [self.vocabularies.classes["UPOS"].id(word.upos) for word in words]
            scores = scores - OVERRIDING * ~self.consistent_feats[upos].astype(bool)
        self._fill(words, output, scores, log_probs)

    def heads(self, words: Sequence[Word], log_probs: Floats) -> None:
        """One sentence's tree from [words, 1 + words]. Heads that are given must allow a tree."""
        scores = log_probs.astype(np.float64)
        fixed = {row: word.head for row, word in enumerate(words) if word.head is not None}
        if self.original and self.single_root and not fixed:
            fixed[int(log_probs[:, 0].argmax())] = 0  # The original picks the root before the rest of the tree.
        for row, word in enumerate(words):
            if row in fixed:
                scores[row] = -np.inf
                scores[row, fixed[row]] = 0
            elif word.deprel != EMPTY and self._has_root_relation:
                scores[row, 0] += OVERRIDING if _is_root(word.deprel) else -OVERRIDING
        for word, head, row in zip(words, best_tree(scores, self.single_root).tolist(), log_probs, strict=True):
            word.head = head
            if word.confidence is not None:
                word.confidence["head"] = math.exp(row[head])

    def relations(self, words: Sequence[Word], log_probs: Floats) -> None:
        scores = self._without_reserved(log_probs)
        if not self.original:
            values = self.vocabularies.classes["DEPREL"].values
            scores[:, [value == EMPTY for value in values]] = -np.inf
            if self._has_root_relation:
                on_root = np.array([word.head == 0 for word in words])
                scores[on_root[:, None] != np.array([_is_root(value) for value in values])] = -np.inf
        self._fill(words, "DEPREL", scores, log_probs)

    @property
    def _has_root_relation(self) -> bool:
        """Schemes other than UD's, such as Prague's, name the root's relation otherwise."""
        return any(map(_is_root, self.vocabularies.classes["DEPREL"].values))

    def _without_reserved(self, log_probs: Floats) -> Floats:
        scores = log_probs.copy()
        if not self.original:
            scores[:, : len(RESERVED)] = -np.inf
        return scores

    def _fill(self, words: Sequence[Word], output: str, scores: Floats, log_probs: Floats) -> None:
        column, classes = CLASSES[output], self.vocabularies.classes[output]
        for row, (word, best) in enumerate(zip(words, scores.argmax(axis=1).tolist(), strict=True)):
            if getattr(word, column) != EMPTY:
                best = classes.id(self.vocabularies.class_of(word, output))
            elif output == "LEMMAS":
                best, word.lemma = self._lemma(nfc(word.form), best, scores[row])
            elif scores[row, best] > -np.inf:
                setattr(word, column, classes.values[best])
            elif output == "DEPREL":  # The training data had no relation that could stand here.
                word.deprel = ROOT_RELATION if word.head == 0 else UNSPECIFIED_RELATION
            if word.confidence is not None:
                word.confidence[column] = math.exp(log_probs[row, best])

    def _lemma(self, form: str, best: int, scores: Floats) -> tuple[int, str]:
        rules = self.vocabularies.classes["LEMMAS"].values
        if self.original:
            rule = lemma_rules.parse(rules[best])
            lemma = rule.apply(form) if rule else form
            return best, lemma if lemma or self.empty_lemmas else form
        if lemma := _fitting_lemma(rules[best], form):
            return best, lemma
        for other in np.argsort(-scores, kind="stable").tolist():
            if lemma := _fitting_lemma(rules[other], form):
                return other, lemma
        return 0, form.strip() or EMPTY


@functools.lru_cache(maxsize=1 << 14)
def _fitting_lemma(text: str, form: str) -> str:
    rule = lemma_rules.parse(text)
    return nfc(rule.apply(form)).strip() if rule and rule.fits(form) else ""


def _is_root(relation: str) -> bool:
    return relation.partition(":")[0] == ROOT_RELATION
