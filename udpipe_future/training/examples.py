"""Training sentences with their cached vectors, and the stream of batches."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats
from udpipe_future.features.batches import NO_TARGET, with_word_dropout
from udpipe_future.features.contextual.cache import Cache, joined, sentence_hash
from udpipe_future.features.vocabulary import CLASSES, UNKNOWN
from udpipe_future.pipeline.model import Model
from udpipe_future.training.config import TrainingConfig
from udpipe_future.treebank.limits import MAX_FORM_CHARACTERS
from udpipe_future.treebank.sentence import Sentence

HELD_OUT_ONE_IN = 10
MIN_SENTENCES_TO_HOLD_OUT = 100  # With fewer, a tenth is too noisy to choose by and too dear to lose.


@dataclass(frozen=True, slots=True)
class Example:
    sentence: Sentence
    caches: Sequence[Cache] = ()
    index: int = 0  # In the caches.

    def cut(self, length: int) -> "Example":
        """To so many words, and to no more characters than one word may have, since each takes memory in a batch."""
        ends = itertools.accumulate(len(word.form) for word in self.sentence.words)
        length = min(length, sum(end <= MAX_FORM_CHARACTERS for end in ends))
        if len(self.sentence.words) == length:
            return self
        sentence = dataclasses.replace(self.sentence, words=self.sentence.words[:length], other_lines=[])
        return dataclasses.replace(self, sentence=sentence)

    def within(self, variants: Sequence[str]) -> "Example":
        """For a model that may not know this sentence's variant."""
        if self.sentence.variant in variants:
            return self
        return dataclasses.replace(self, sentence=dataclasses.replace(self.sentence, variant=variants[0]))


def count_words(examples: Sequence[Example]) -> int:
    return sum(len(example.sentence.words) for example in examples)


def vectors_of(examples: Sequence[Example]) -> list[Floats] | None:
    if not examples[0].caches:
        return None
    return [joined([cache[e.index] for cache in e.caches])[: len(e.sentence.words)] for e in examples]


def bucket(example: Example, buckets: int, salt: str = "") -> int:
    """By a hash of the forms, so it survives edits of labels and of other sentences, and twins share it."""
    return int(sentence_hash([salt, *example.sentence.forms]), 16) % buckets


def hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Training and dev examples. The latter are none if the treebank is too small."""
    parts: tuple[list[Example], list[Example]] = [], []
    for example in examples:
        parts[bucket(example, HELD_OUT_ONE_IN) == 0].append(example)
    return parts if len(examples) >= MIN_SENTENCES_TO_HOLD_OUT and parts[0] else (examples, [])


def batch_of(model: Model, examples: Sequence[Example], partial: bool = False) -> tuple[Arrays, Arrays]:
    """The inputs and the targets of the model's `trainer`."""
    sentences = [example.sentence for example in examples]
    inputs = model.featurizer.inputs(sentences, vectors_of(examples))
    targets = model.featurizer.targets(sentences, model.config.network.outputs, partial)
    for name in targets.keys() & CLASSES.keys():  # A teacher may give a class that the treebank does not have.
        targets[name][targets[name] == UNKNOWN] = NO_TARGET
    if "HEAD" in targets:
        inputs["heads"] = np.maximum(targets["HEAD"], 0)  # Any head will do where the relation adds no loss.
    return {name: inputs[name] for name in model.network.models.trainer.input}, targets


def batch_stream(
    model: Model, examples: Sequence[Example], config: TrainingConfig, partial: bool, first_step: int
) -> Iterator[tuple[Arrays, Arrays]]:
    """Endless shuffled passes. A batch depends only on the seed and its number, so training resumes exactly."""
    steps_per_pass = math.ceil(len(examples) / config.batch_size)
    first_pass, skipped = divmod(first_step, steps_per_pass)
    for number in itertools.count(first_pass):
        order = np.random.default_rng([config.seed, number]).permutation(len(examples))
        for step in range(skipped if number == first_pass else 0, steps_per_pass):
            chosen = order[step * config.batch_size : (step + 1) * config.batch_size]
            inputs, targets = batch_of(model, [examples[index] for index in chosen], partial)
            noisy = with_word_dropout(
                inputs,
                np.random.default_rng([config.seed, number, 1 + step]),
                words=config.word_dropout,
                characters=config.char_dropout,
                contextual=config.word_dropout if config.drop_contextual else 0,
            )
            yield noisy, targets
