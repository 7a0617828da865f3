"""The examples of a training, and how they are split into training and dev data, shuffled and batched.

An *example* is a sentence together with the place of its contextual vectors. Those lie in *caches*, which are files
with one frozen encoder's vectors for one CoNLL-U file. A word's *row* has its vectors from all the caches side by side.
"""

import dataclasses
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats
from udpipe_future.features.batches import NO_TARGET, with_word_dropout
from udpipe_future.features.contextual.cache import Cache, sentence_hash
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.contextual.rows import joined
from udpipe_future.features.contextual.sources import VectorSource
from udpipe_future.features.vocabulary import UNKNOWN
from udpipe_future.pipeline.model import Model
from udpipe_future.training.config import TrainingConfig
from udpipe_future.treebank.limits import MAX_FORM_CHARACTERS
from udpipe_future.treebank.sentence import Sentence

HELD_OUT_ONE_IN = 10  # Where dev data is needed and there is none, about one sentence in this many is held out.
MIN_SENTENCES_TO_HOLD_OUT = 100  # With fewer, a tenth is too noisy to choose an epoch by, and too valuable to lose.
SENTENCES_SAMPLED = 500  # The mean and spread of the contextual vectors are estimated on at most this many sentences.

Batch = tuple[Arrays, Arrays]  # The network's inputs and its targets.


@dataclass(frozen=True, slots=True)
class Example:
    """A sentence, the caches of its file, and its index in them."""

    sentence: Sentence
    caches: Sequence[Cache] = ()
    index: int = 0

    def vectors(self) -> Floats:
        """Read the sentence's contextual rows [words, columns]. The caches were checked when they were opened."""
        # A truncated sentence has fewer words than its caches have rows.
        return joined([cache[self.index] for cache in self.caches])[: len(self.sentence.words)]

    def truncated(self, max_words: int) -> "Example":
        """Cut the sentence to at most `max_words` words and `MAX_FORM_CHARACTERS` characters, to bound its memory.

        The second limit is that of a single form, so the first word always stays.
        """
        ends = itertools.accumulate(len(word.form) for word in self.sentence.words)
        length = min(max_words, sum(end <= MAX_FORM_CHARACTERS for end in ends))
        if len(self.sentence.words) == length:
            return self
        sentence = dataclasses.replace(self.sentence, words=self.sentence.words[:length], other_lines=[])
        return dataclasses.replace(self, sentence=sentence)


class FromExamples(VectorSource):
    """The vectors of any selection of examples, which may come from several files."""

    def __init__(self, examples: Sequence[Example], records: tuple[EmbedderRecord, ...]) -> None:
        self._examples = examples
        self.name = f"the cache of {examples[0].sentence.source}"
        self.records = records

    def vectors(self, sentences: Sequence[Sentence], first: int) -> list[Floats]:
        """Read the vectors of `sentences`, which are copies of the examples from the index `first` on."""
        return [example.vectors() for example in self._examples[first : first + len(sentences)]]


def count_words(examples: Sequence[Example]) -> int:
    """Count the words of all the examples."""
    return sum(len(example.sentence.words) for example in examples)


def sample_rows(examples: Sequence[Example]) -> Floats:
    """Return the contextual rows [words, columns] of some hundreds of evenly spread examples."""
    step = math.ceil(len(examples) / SENTENCES_SAMPLED)
    return np.concatenate([example.vectors() for example in examples[::step]])


def forms_hash(example: Example, salt: str = "") -> int:
    """Return a number by which to split data. Another `salt` gives an independent split.

    The number depends only on the forms, so a sentence stays in its part when its annotation is corrected.
    """
    return int(sentence_hash([salt, *example.sentence.forms]), 16)


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Split examples into training and dev ones. A small treebank gives no dev examples."""
    train = [example for example in examples if forms_hash(example) % HELD_OUT_ONE_IN]
    dev = [example for example in examples if not forms_hash(example) % HELD_OUT_ONE_IN]
    if len(examples) < MIN_SENTENCES_TO_HOLD_OUT or not train:
        return list(examples), []
    return train, dev


def batch_of(model: Model, examples: Sequence[Example], input_names: Collection[str], partial: bool = False) -> Batch:
    """Return the named inputs and the targets of one batch. With `partial`, a `_` in the annotation adds no loss."""
    sentences = [example.sentence for example in examples]
    vectors = [example.vectors() for example in examples] if model.config.contextual else None
    inputs = model.featurizer.inputs(sentences, vectors)
    targets = model.featurizer.targets(sentences, model.config.network.outputs, partial)
    for name in targets.keys() & model.vocabularies.classes.keys():
        # Text that another model has annotated (see `silver.py`) may have classes that the treebank lacks.
        targets[name][targets[name] == UNKNOWN] = NO_TARGET
    if "HEAD" in targets:
        # In training, the network predicts the relations of the gold arcs. A word without a gold head adds no loss,
        # so its negative `NO_TARGET` can become the root, 0.
        inputs["heads"] = np.maximum(targets["HEAD"], 0)
    return {name: inputs[name] for name in input_names}, targets


def batch_stream(
    model: Model,
    examples: Sequence[Example],
    input_names: Collection[str],
    config: TrainingConfig,
    partial: bool,
    first_step: int,
) -> Iterator[Batch]:
    """Yield batches without end, from the batch number `first_step` on. Each pass over the data is shuffled anew.

    A batch and its word dropout depend only on the seed and the batch's number, so a training resumes exactly.
    """
    steps_per_pass = math.ceil(len(examples) / config.batch_size)
    first_pass, skipped = divmod(first_step, steps_per_pass)
    for number in itertools.count(first_pass):
        order = np.random.default_rng([config.seed, number]).permutation(len(examples))
        for step in range(skipped if number == first_pass else 0, steps_per_pass):
            chosen = order[step * config.batch_size : (step + 1) * config.batch_size]
            inputs, targets = batch_of(model, [examples[index] for index in chosen], input_names, partial)
            noisy = with_word_dropout(
                inputs,
                np.random.default_rng([config.seed, number, 1 + step]),
                words=config.word_dropout,
                characters=config.char_dropout,
                contextual=config.word_dropout if config.drop_contextual else 0,
            )
            yield noisy, targets
