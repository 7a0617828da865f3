"""Fine-tuning: continuing from a trained model, on data that may have new values or lack whole columns.

The *initial* model is the trained one that the user names with `init=`. `trainer.py` calls these functions to prepare
that model and the data, and then trains as usual.
"""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import UNKNOWN, Vocabularies, count_parts
from udpipe_future.network.config import NOT_IN_WEIGHTS, NetworkConfig, keras_name
from udpipe_future.pipeline.model import Model, ModelConfig
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.training.data import TrainingData
from udpipe_future.training.dev import predict
from udpipe_future.training.examples import Example
from udpipe_future.training.presets import Preset
from udpipe_future.treebank.names import language_of_variant
from udpipe_future.treebank.outputs import DEPREL, FEATS, annotated_outputs, output_named
from udpipe_future.treebank.sentence import EMPTY

log = logging.getLogger(__name__)


def preset_for(initial: Model, preset: Preset) -> Preset:
    """Give the preset the initial model's network. Its `encoders` are then only those that the model will gain."""
    config = initial.config
    kept = dataclasses.replace(preset, network=config.network, faithful=config.faithful, encoders=())
    if not preset.extends_initial:
        return kept
    if not config.network.rnn_layers:
        raise InputError(f"The preset {preset.name} needs shared recurrent layers, which {initial.name} lacks")
    tags = ",".join(dict.fromkeys([*config.network.tag_names, *preset.network.tag_names]))
    return dataclasses.replace(
        kept,
        network=dataclasses.replace(config.network, tags=tags, dropout=preset.network.dropout),
        encoders=preset.encoders[len(config.contextual) :] if config.contextual else (),
    )


def require_same_shape(initial: Model, network: NetworkConfig) -> None:
    """Refuse hyperparameters that the initial model's weights would not fit. The tagger may gain outputs."""
    old = initial.config.network
    # Without shared layers, the parser reads the tagger's outputs, so a further one would change its shape.
    if old.rnn_layers and set(old.tag_names) <= set(network.tag_names):
        network = dataclasses.replace(network, tags=old.tags)
    for name, value in vars(old).items():
        if name not in NOT_IN_WEIGHTS and getattr(network, name) != value:
            raise InputError(f"`{name}=` cannot change with `init=`: in {initial.name} it is {value}")


def without_unannotated_additions(initial: Model, network: NetworkConfig, examples: Sequence[Example]) -> NetworkConfig:
    """Drop each output that neither the initial model nor the data has. Many treebanks lack XPOS, for example."""
    outputs = [output_named(name) for name in network.tag_names]
    learnable = [*initial.outputs, *annotated_outputs([example.sentence for example in examples], outputs)]
    return dataclasses.replace(network, tags=",".join(output.name for output in outputs if output in learnable))


def with_lacking_columns(initial: Model, data: TrainingData, hardware: Hardware) -> list[Example]:
    """Fill the columns that the training data lacks throughout with the initial model's own annotation.

    Leaving out the loss of those columns would not be enough. The shared layers would change, and the model would
    forget how to predict them.
    """
    examples = data.train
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
    added = len(data.records) - len(initial.config.contextual)  # The initial model does not read these last caches.
    narrowed = [dataclasses.replace(each, caches=each.caches[: len(each.caches) - added]) for each in examples]
    guesses = predict(pipeline, narrowed, Options(keep_given=needs_parser, parse=needs_parser))
    filled = []
    for example, guess in zip(examples, guesses, strict=True):
        sentence = example.sentence.copy()
        for word, guessed in zip(sentence.words, guess.words, strict=True):
            for output in lacking:
                output.write(word, output.read(guessed))
        sentence.add_columns(output.file_column for output in lacking)
        filled.append(dataclasses.replace(example, sentence=sentence))
    return filled


def parent_variants(initial: Model, variants: Iterable[str], language: str | None) -> dict[str, str]:
    """Choose, for each of the variants that is new, the variant of the initial model that it starts from.

    That is the first one of its language, or else the default one. A `language` overrides the one in a variant's name.
    """
    known = initial.vocabularies.variants
    # The order lets the default variant, and then the earliest one, stand for its language.
    by_language = {language_of_variant(variant): variant for variant in (*reversed(known), initial.default_variant)}
    return {
        variant: by_language.get(language or language_of_variant(variant), initial.default_variant)
        for variant in variants
        if variant not in known
    }


def extended_model(
    initial: Model, config: ModelConfig, vocabularies: Vocabularies, parents: Mapping[str, str]
) -> Model:
    """Grow the model to larger vocabularies, and to any further encoders that `config` has.

    A new form, character or class starts with the weights of `<unk>`, and a new variant with those of its parent.
    A new encoder starts with weights of zero, so that the network at first computes what it did before.
    The layers of a new output get no weights here, and start from random ones.
    """
    old = initial.vocabularies
    weights = dict(initial.weights)

    def grow(name: str, before: int, after: int, axis: int = 0) -> None:
        """Lengthen an axis of a weight, if the network has that weight, by repeating the item of `<unk>`."""
        if name in weights:
            weights[name] = np.take(weights[name], [*range(before), *[UNKNOWN] * (after - before)], axis)

    grow("word_embedding/embeddings", len(old.forms), len(vocabularies.forms))
    grow("character_embedding/embeddings", len(old.characters), len(vocabularies.characters))
    if (embeddings := weights.get("variant_embedding/embeddings")) is not None:
        rows = [old.variants.index(parents.get(variant, variant)) for variant in vocabularies.variants]
        weights["variant_embedding/embeddings"] = embeddings[rows]
    _grow_input_kernels(weights, config.contextual[len(initial.config.contextual) :])
    sizes = {name: (len(classes), len(vocabularies.classes[name])) for name, classes in old.classes.items()}
    for name, (before, after) in sizes.items():
        grow(f"{name}_embedding/embeddings", before, after)
        grow(f"{keras_name(name)}_output/kernel", before, after, axis=1)
        grow(f"{keras_name(name)}_output/bias", before, after)
    # These weights score the parts of classes, such as the single feature `Case=Nom`.
    parts = {name: (count_parts(old.part_ids(name)), count_parts(vocabularies.part_ids(name))) for name in sizes}
    for name, (before, after) in parts.items():
        grow(f"{name}_part_embedding/embeddings", before, after)
    grow("feature_output/kernel", *parts[FEATS.name], axis=1)
    grow("feature_output/bias", *parts[FEATS.name])
    _grow_label_kernel(weights, *(parts if initial.config.network.class_dim else sizes)[DEPREL.name])

    # An imported model may have a table [UPOS, FEATS] of the pairs that it may predict. We allow every new pair.
    table = initial.consistent_feats
    if table is not None:
        added = [(0, after - before) for before, after in (sizes["UPOS"], sizes["FEATS"])]
        table = np.pad(table, added, constant_values=True)
    # The ONNX graphs were exported for the old sizes, so they are dropped.
    return dataclasses.replace(
        initial, config=config, vocabularies=vocabularies, weights=weights, graphs={}, consistent_feats=table
    )


def _grow_input_kernels(weights: Arrays, added: Sequence[EmbedderRecord]) -> None:
    """Append rows of zeros to the kernels that read the encoders. Their vectors are the last inputs of each."""
    vectors = sum(record.vector_dim for record in added)
    heads = sum(record.attention_heads for record in added)
    rows = {
        "shared_rnn_0/forward": vectors,
        "shared_rnn_0/backward": vectors,
        "pair_given": heads,
        "pair_received": heads,
    }
    for layer, count in rows.items():
        if (kernel := weights.get(f"{layer}/kernel")) is not None:
            weights[f"{layer}/kernel"] = np.pad(kernel, [(0, count), (0, 0)])


def _grow_label_kernel(weights: Arrays, before: int, after: int) -> None:
    """Add the new relations to the kernel that labels arcs. It is [dim, relations × dim], a square block for each."""
    if (kernel := weights.get("label_biaffine/kernel")) is not None:
        blocks = np.split(kernel, before, axis=1)
        weights["label_biaffine/kernel"] = np.concatenate([*blocks, *[blocks[UNKNOWN]] * (after - before)], axis=1)
