"""Continuing from a trained model."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.features.vocabulary import CLASSES, UNKNOWN, Vocabularies, count_features
from udpipe_future.pipeline.annotation import Options
from udpipe_future.pipeline.model import Model
from udpipe_future.training.dev import filled_columns, predict
from udpipe_future.training.examples import Example
from udpipe_future.treebank.sentence import EMPTY

log = logging.getLogger(__name__)


def with_lacking_columns(initial: Model, examples: Sequence[Example]) -> list[Example]:
    """Fill the columns that the data lacks throughout with the initial model's own annotation.

    Leaving out their loss would not be enough: the shared layers would drift away from under them.
    """
    present = filled_columns(examples, initial.columns)
    never_learned = [
        CLASSES[name] for name, known in initial.vocabularies.classes.items() if known.real_values == [EMPTY]
    ]
    lacking = [column for column in initial.columns if column not in present + never_learned]
    if not lacking:
        return list(examples)
    log.info("The data has no %s, so the model goes on learning its own", ", ".join(lacking).upper())
    readable = [example.within(initial.vocabularies.variants) for example in examples]
    filled = []
    for example, guess in zip(examples, predict(initial, readable, Options(keep_given=True)), strict=True):
        sentence = example.sentence.copy()
        for word, guessed in zip(sentence.words, guess.words, strict=True):
            for column in lacking:
                setattr(word, column, getattr(guessed, column))
        filled.append(dataclasses.replace(example, sentence=sentence))
    return filled


def extended_model(initial: Model, vocabularies: Vocabularies) -> Model:
    """Each new form, character and class starts as a copy of `<unk>`, so at first nothing changes."""
    old, weights = initial.vocabularies, dict(initial.weights)

    def grow(name: str, before: int, after: int, axis: int = 0, like: int = UNKNOWN) -> None:
        if name in weights:
            weights[name] = np.take(weights[name], [*range(before), *[like] * (after - before)], axis)

    grow("word_embedding/embeddings", len(old.forms), len(vocabularies.forms))
    grow("character_embedding/embeddings", len(old.characters), len(vocabularies.characters))
    grow("variant_embedding/embeddings", len(old.variants), len(vocabularies.variants), like=0)
    sizes = {name: (len(old.classes[name]), len(classes)) for name, classes in vocabularies.classes.items()}
    for name, (before, after) in sizes.items():
        grow(f"{name}_embedding/embeddings", before, after)
        grow(f"{name}_output/kernel", before, after, axis=1)
        grow(f"{name}_output/bias", before, after)
    before, after = (count_features(each.feature_ids()) for each in (old, vocabularies))
    grow("feature_output/kernel", before, after, axis=1)
    grow("feature_output/bias", before, after)
    _grow_label_kernel(weights, *sizes["DEPREL"])

    table = initial.consistent_feats
    if table is not None:  # The table knows nothing against the new values.
        table = np.pad(
            table, [(0, sizes[name][1] - sizes[name][0]) for name in ("UPOS", "FEATS")], constant_values=True
        )
    return dataclasses.replace(
        initial, vocabularies=vocabularies, stored_weights=weights, consistent_feats=table, training=True
    )


def _grow_label_kernel(weights: Arrays, before: int, after: int) -> None:
    if (kernel := weights.get("label_biaffine/kernel")) is not None:
        blocks = np.split(kernel, before, axis=1)
        weights["label_biaffine/kernel"] = np.concatenate([*blocks, *[blocks[UNKNOWN]] * (after - before)], axis=1)
