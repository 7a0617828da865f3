"""Choosing the words' tags, lemmas, heads and relations from the network's log-probabilities."""

import functools
import math
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from udpipe_future.decoding.tree import best_tree
from udpipe_future.features import lemma_rules
from udpipe_future.features.arrays import Floats
from udpipe_future.features.vocabulary import RESERVED, Vocabularies
from udpipe_future.treebank.outputs import DEPREL, FEATS, HEAD, LEMMAS, UPOS, Output
from udpipe_future.treebank.sentence import EMPTY, Word, nfc

ROOT_RELATION = "root"
UNSPECIFIED_RELATION = "dep"
PENALTY = 1e5  # It outweighs any log-probabilities. Being finite, it gives way where no other choice remains.


def average(log_probs: Sequence[Floats]) -> Floats:
    """Combine the models of an ensemble: return the logarithm of their mean probabilities."""
    if len(log_probs) == 1:
        return log_probs[0]
    mean: Floats = np.logaddexp.reduce(log_probs, axis=0, dtype=np.float64) - math.log(len(log_probs))
    return mean


@dataclass(frozen=True, kw_only=True)
class Decoder:
    """It writes values into words, but only where they have none.

    If a word has a dictionary as its `confidence`, the probability of each of its values is put there.
    """

    vocabularies: Vocabularies
    single_root: bool = True
    consistent_feats: NDArray[np.bool_] | None = None  # [UPOS, FEATS] is true for the pairs that UD allows.
    original: bool = False  # Make the original's choices, even where they give invalid annotation.
    empty_lemmas: bool = False  # If a rule leaves nothing, UDPipe-Future writes an empty lemma, and UDPipe 2 the form.

    def tags(self, words: Sequence[Word], output: Output, log_probs: Floats, settled: Container[int] = ()) -> None:
        """Decode an output of the tagger from [words, classes]. UPOS must be decoded before FEATS.

        `settled` has the indices of the words whose `_` is a given value, and not a gap to fill.
        """
        scores = self._without_reserved(log_probs)
        if output is FEATS and self.consistent_feats is not None:
            upos_ids = [self.vocabularies.classes[UPOS.name].id(word.upos) for word in words]
            scores = scores - PENALTY * ~self.consistent_feats[upos_ids].astype(bool)
        self._write_best(words, output, scores, log_probs, settled)

    def heads(self, words: Sequence[Word], log_probs: Floats) -> None:
        """Decode the tree of one sentence from [words, 1 + words]. The heads that are given must allow a tree."""
        scores = log_probs.astype(np.float64)
        fixed = {row: word.head for row, word in enumerate(words) if word.head is not None}
        if self.original and self.single_root and not fixed:
            fixed[int(log_probs[:, 0].argmax())] = 0  # The original picks the root before the rest of the tree.
        for row, word in enumerate(words):
            if row in fixed:
                scores[row] = -np.inf
                scores[row, fixed[row]] = 0
            elif word.deprel != EMPTY and self._root_relations.any():  # A given relation says if this is the root.
                scores[row, 0] += PENALTY if _is_root(word.deprel) else -PENALTY
        heads = best_tree(scores, self.single_root).tolist()
        for row, (word, head) in enumerate(zip(words, heads, strict=True)):
            word.head = head
            if word.confidence is not None:
                word.confidence[HEAD.column] = math.exp(log_probs[row, head])

    def relations(self, words: Sequence[Word], log_probs: Floats) -> None:
        """Decode DEPREL from [words, classes], once the words have their heads."""
        scores = self._without_reserved(log_probs)
        if not self.original:
            scores[:, [value == EMPTY for value in self.vocabularies.classes[DEPREL.name].values]] = -np.inf
            if self._root_relations.any():  # Schemes other than UD's, such as Prague's, have no relation `root`.
                depends_on_root = np.array([word.head == 0 for word in words])
                scores[depends_on_root[:, None] != self._root_relations] = -np.inf
        self._write_best(words, DEPREL, scores, log_probs)

    @functools.cached_property
    def _root_relations(self) -> NDArray[np.bool_]:
        """Which classes of DEPREL are `root` or one of its subtypes."""
        return np.array([_is_root(value) for value in self.vocabularies.classes[DEPREL.name].values])

    def _without_reserved(self, log_probs: Floats) -> Floats:
        """Return a copy in which classes such as `<unk>` cannot win. The original lets them."""
        scores = log_probs.copy()
        if not self.original:
            scores[:, : len(RESERVED)] = -np.inf
        return scores

    def _write_best(
        self, words: Sequence[Word], output: Output, scores: Floats, log_probs: Floats, settled: Container[int] = ()
    ) -> None:
        """Write the class with the highest of `scores`. The confidence comes from the unconstrained `log_probs`."""
        classes = self.vocabularies.classes[output.name]
        best_ids = scores.argmax(axis=1).tolist()
        has_choice = (scores.max(axis=1) > -np.inf).tolist()
        for row, (word, best) in enumerate(zip(words, best_ids, strict=True)):
            if output.read(word) != EMPTY or row in settled:
                best = classes.id(self.vocabularies.class_of(word, output))
            elif output is LEMMAS:
                best, word.lemma = self._lemma(nfc(word.form), best, scores[row])
            elif has_choice[row]:
                output.write(word, classes.values[best])
            elif output is DEPREL:  # The training data had no relation that could stand here.
                word.deprel = ROOT_RELATION if word.head == 0 else UNSPECIFIED_RELATION
            if word.confidence is not None:
                word.confidence[output.column] = math.exp(log_probs[row, best])

    def _lemma(self, form: str, best: int, scores: Floats) -> tuple[int, str]:
        """Return the best rule that fits the form, and the lemma that it gives. Failing all, the form is the lemma."""
        rules = self.vocabularies.classes[LEMMAS.name].values
        if self.original:
            rule = lemma_rules.parse(rules[best])
            lemma = rule.apply(form) if rule else form
            return best, (lemma if lemma or self.empty_lemmas else form)
        if lemma := _fitting_lemma(rules[best], form):
            return best, lemma
        for other in np.argsort(-scores, kind="stable").tolist():
            if lemma := _fitting_lemma(rules[other], form):
                return other, lemma
        return 0, form.strip() or EMPTY


@functools.lru_cache(maxsize=1 << 14)
def _fitting_lemma(rule_text: str, form: str) -> str:
    """Return the lemma that the rule gives, or an empty string if the rule does not fit the form."""
    rule = lemma_rules.parse(rule_text)
    return nfc(rule.apply(form)).strip() if rule and rule.fits(form) else ""


def _is_root(relation: str) -> bool:
    return relation.partition(":")[0] == ROOT_RELATION
