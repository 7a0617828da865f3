"""The network's outputs: the six CoNLL-U columns that a model can predict.

Each `Output` states what is particular to its column, so that other code can treat all of them alike.
"""

import itertools
import operator
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from udpipe_future.treebank.sentence import EMPTY, Sentence, Word


@dataclass(frozen=True, eq=False)
class Output:
    """One thing that a model predicts for every word."""

    name: str  # Its name in the original UDPipe, which the hyperparameter `tags` and a model's files use.
    column: str  # The attribute of `Word` that holds the value. It is also the key in `Word.confidence`.
    confidence_key: str  # The attribute of MISC that holds the probability of a predicted value.
    metric: str  # The CoNLL 2018 metric that scores it.
    component: Literal["tagger", "parser"]
    blank: str | None = EMPTY  # The value of a word that is not annotated.

    def read(self, word: Word) -> Any:
        """Return the word's value: a string, or a number for HEAD."""
        return getattr(word, self.column)

    def write(self, word: Word, value: Any) -> None:
        """Set the word's value."""
        setattr(word, self.column, value)

    def read_all(self, words: Iterable[Word]) -> list[Any]:
        """Return the value of each word. This is several times faster than calling `read` on each."""
        return list(map(operator.attrgetter(self.column), words))

    def write_all(self, words: Iterable[Word], values: Iterable[Any]) -> None:
        """Give each word its value. This is several times faster than calling `write` on each."""
        list(map(setattr, words, itertools.repeat(self.column), values))

    def is_blank(self, word: Word) -> bool:
        """Tell whether the word has `_` in this column."""
        return bool(self.read(word) == self.blank)

    def is_gap(self, word: Word) -> bool:
        """Tell whether a `_` stands for an unknown value, in data that is only partly annotated.

        The exception is the FEATS of a word that has a UPOS, since such a word may really have no features.
        """
        return self.is_blank(word) and not (self is FEATS and word.upos != EMPTY)


UPOS = Output("UPOS", "upos", "UposConf", "UPOS", "tagger")
XPOS = Output("XPOS", "xpos", "XposConf", "XPOS", "tagger")
FEATS = Output("FEATS", "feats", "FeatsConf", "UFeats", "tagger")
LEMMAS = Output("LEMMAS", "lemma", "LemmaConf", "Lemmas", "tagger")
HEAD = Output("HEAD", "head", "HeadConf", "UAS", "parser", blank=None)
DEPREL = Output("DEPREL", "deprel", "DeprelConf", "LAS", "parser")

# Outputs are decoded in this order, since FEATS may depend on UPOS, and DEPREL depends on HEAD.
OUTPUTS = {output.name: output for output in (UPOS, XPOS, FEATS, LEMMAS, HEAD, DEPREL)}


def names_in(component: str) -> tuple[str, ...]:
    """Return the names of the tagger's or the parser's outputs."""
    return tuple(name for name, output in OUTPUTS.items() if output.component == component)


def annotated_outputs(sentences: Collection[Sentence], outputs: Iterable[Output]) -> list[Output]:
    """Return those of the outputs for which at least one word has a value."""
    return [
        output
        for output in outputs
        if not all(output.is_blank(word) for sentence in sentences for word in sentence.words)
    ]
