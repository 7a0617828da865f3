"""Fine-tuning: continuing from a trained model, on data that may have new values or lack whole columns.

The *initial* model is the trained one that the user names with `init=`. `trainer.py` calls these functions to prepare
that model and the data, and then trains as usual.
"""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.features.vocabulary import UNKNOWN, Vocabularies, count_features
from udpipe_future.network.config import NOT_IN_WEIGHTS, NetworkConfig
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.training.dev import predict
from udpipe_future.training.examples import Example
from udpipe_future.treebank.outputs import annotated_outputs
from udpipe_future.treebank.sentence import EMPTY

log = logging.getLogger(__name__)


def require_same_shape(initial: Model, network: NetworkConfig) -> None:
    """Refuse hyperparameters that the initial model's weights would not fit."""
    for name, value in vars(initial.config.network).items():
        if name not in NOT_IN_WEIGHTS and getattr(network, name) != value:
            raise InputError(f"`{name}=` cannot change with `init=`: in {initial.name} it is {value}")


def with_lacking_columns(initial: Model, examples: Sequence[Example], hardware: Hardware) -> list[Example]:
    """Fill the columns that the data lacks throughout with the initial model's own annotation.

    Leaving out the loss of those columns would not be enough. The shared layers would change, and the model would
    forget how to predict them.
    """
    present = annotated_outputs([example.sentence for example in examples], initial.outputs)
    never_learned = [name for name, classes in initial.vocabularies.classes.items() if classes.real_values == [EMPTY]]
    lacking = [output for output in initial.outputs if output not in present and output.name not in never_learned]
    if not lacking:
        return list(examples)
    log.info("The data has no %s, so the model goes on learning its own", ", ".join(output.name for output in lacking))
    pipeline = Pipeline([initial], hardware)
    # The parser runs only if HEAD or DEPREL is lacking. It then keeps the given values, so that the relations that it
    # predicts belong to the gold arcs.
    needs_parser = any(output.component == "parser" for output in lacking)
    guesses = predict(pipeline, examples, Options(keep_given=needs_parser, parse=needs_parser))
    filled = []
    for example, guess in zip(examples, guesses, strict=True):
        sentence = example.sentence.copy()
        for word, guessed in zip(sentence.words, guess.words, strict=True):
            for output in lacking:
                output.write(word, output.read(guessed))
        filled.append(dataclasses.replace(example, sentence=sentence))
    return filled


def extended_model(initial: Model, vocabularies: Vocabularies) -> Model:
    """Grow the model to larger vocabularies. A new form, character or class starts with the weights of `<unk>`."""
    old = initial.vocabularies
    weights = dict(initial.weights)

    def grow(name: str, before: int, after: int, axis: int = 0, like: int = UNKNOWN) -> None:
        """Lengthen an axis of a weight, if the network has that weight, by repeating the item at `like`."""
        if name in weights:
            weights[name] = np.take(weights[name], [*range(before), *[like] * (after - before)], axis)

    grow("word_embedding/embeddings", len(old.forms), len(vocabularies.forms))
    grow("character_embedding/embeddings", len(old.characters), len(vocabularies.characters))
    # A variant is one of the treebanks that share the model. A new variant starts as a copy of the default one.
    default_variant = old.variants.index(initial.default_variant)
    grow("variant_embedding/embeddings", len(old.variants), len(vocabularies.variants), like=default_variant)
    sizes = {name: (len(old.classes[name]), len(classes)) for name, classes in vocabularies.classes.items()}
    for name, (before, after) in sizes.items():
        grow(f"{name}_embedding/embeddings", before, after)
        grow(f"{name}_output/kernel", before, after, axis=1)
        grow(f"{name}_output/bias", before, after)
    # These weights score single features, such as `Case=Nom`, of which the FEATS classes consist.
    before, after = count_features(old.feature_ids()), count_features(vocabularies.feature_ids())
    grow("feature_output/kernel", before, after, axis=1)
    grow("feature_output/bias", before, after)
    _grow_label_kernel(weights, *sizes["DEPREL"])

    # An imported model may have a table [UPOS, FEATS] of the pairs that it may predict. We allow every new pair.
    table = initial.consistent_feats
    if table is not None:
        added = [(0, after - before) for before, after in (sizes["UPOS"], sizes["FEATS"])]
        table = np.pad(table, added, constant_values=True)
    # The ONNX graphs were exported for the old sizes, so they are dropped.
    return dataclasses.replace(initial, vocabularies=vocabularies, weights=weights, graphs={}, consistent_feats=table)


def _grow_label_kernel(weights: Arrays, before: int, after: int) -> None:
    """Add the new relations to the kernel that labels arcs. It is [dim, relations × dim], a square block for each."""
    if (kernel := weights.get("label_biaffine/kernel")) is not None:
        blocks = np.split(kernel, before, axis=1)
        weights["label_biaffine/kernel"] = np.concatenate([*blocks, *[blocks[UNKNOWN]] * (after - before)], axis=1)
