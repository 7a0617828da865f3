"""From the variables of a TensorFlow 1 checkpoint to ours."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.network import backend
from udpipe_future.network.config import TAGS_READ_BY_PARSER, NetworkConfig
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware

_STACKS = {"shared": "word-level-rnn", "tagger": "word-level-rnn-tag", "parser": "word-level-rnn-parser"}
_EMBEDDINGS = ("word", "character", "variant", *TAGS_READ_BY_PARSER)
_BIAFFINE = {"dependent_bias": "deps_bias", "head_bias": "roots_bias", "kernel": "biaffine"}


def read_checkpoint(prefix: Path, config: NetworkConfig, hardware: Hardware) -> Arrays:
    if not Path(f"{prefix}.index").is_file():
        raise InputError(f"There is no checkpoint {prefix}: {prefix.name}.index is missing")
    backend.load_tensorflow(hardware)
    import tensorflow as tf

    with unreadable(prefix, "a TensorFlow 1 checkpoint"):
        reader = tf.train.load_checkpoint(os.fsencode(prefix))
        variables = {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
    try:
        weights = dict(_converted(variables, config))
    except (KeyError, ValueError) as error:
        raise InputError(f"{prefix} was not trained with these options: it lacks or misfits {error}") from None
    if left := sorted(name for name in variables if not name.endswith(("Adam", "Adam_1", "_power", "global_step"))):
        raise InputError(f"{prefix} was not trained with these options: they have no use for {left[0]}")
    return weights


def _converted(variables: Arrays, config: NetworkConfig) -> Iterator[tuple[str, np.ndarray]]:
    """Takes each variable out of `variables` as it is used."""
    for name in _EMBEDDINGS:
        if f"{name}_embeddings" in variables:
            yield f"{name}_embedding/embeddings", variables.pop(f"{name}_embeddings")

    depths = (config.rnn_layers, config.rnn_layers_tagger, config.rnn_layers_parser if config.parse else 0)
    recurrent = [("character_rnn", "bidirectional_rnn", "GRU")] + [
        (f"{ours}_rnn_{level}", f"{theirs}-{level}", config.rnn_cell)
        for (ours, theirs), depth in zip(_STACKS.items(), depths, strict=True)
        for level in range(depth)
    ]
    for (ours, theirs, cell), (direction, short) in itertools.product(
        recurrent, (("forward", "fw"), ("backward", "bw"))
    ):
        kernel, bias = (_lstm if cell == "LSTM" else _gru)(variables, f"{theirs}/{short}")
        units = len(bias) // (4 if cell == "LSTM" else 3)
        yield f"{ours}/{direction}/kernel", kernel[:-units]
        yield f"{ours}/{direction}/recurrent_kernel", kernel[-units:]
        yield f"{ours}/{direction}/bias", bias

    for number, layer in enumerate(_dense_layers(config)):  # The original numbers them as it makes them.
        for part in ("kernel", "bias"):
            yield f"{layer}/{part}", variables.pop(f"dense_{number}/{part}" if number else f"dense/{part}")
    for (ours, theirs), (part, suffix) in itertools.product((("arc", "head"), ("label", "deprel")), _BIAFFINE.items()):
        if config.parse:
            yield f"{ours}_biaffine/{part}", variables.pop(f"{theirs}_{suffix}")


def _dense_layers(config: NetworkConfig) -> Iterator[str]:
    for tag in config.tag_names:
        yield from (f"{tag}_hidden_{level}" for level in range(config.tag_layers))
        yield f"{tag}_output"
    for stack in ("arc_dependent", "arc_head", "label_dependent", "label_head") if config.parse else ():
        depth = max(config.parser_layers, stack.startswith("label"))
        yield from (f"{stack}_hidden_{level}" for level in range(depth))


def _lstm(variables: Arrays, scope: str) -> tuple[np.ndarray, np.ndarray]:
    """Input, candidate, forget, output → Keras's order. The original adds 1 to the forget gate as it runs."""
    i, g, f, o = np.split(variables.pop(f"{scope}/lstm_cell/kernel"), 4, axis=1)
    bias_i, bias_g, bias_f, bias_o = np.split(variables.pop(f"{scope}/lstm_cell/bias"), 4)
    return np.hstack([i, f, g, o]), np.hstack([bias_i, bias_f + 1, bias_g, bias_o])


def _gru(variables: Arrays, scope: str) -> tuple[np.ndarray, np.ndarray]:
    """Reset, update, and the candidate apart → update, reset, candidate."""

    def joined(part: str) -> np.ndarray:
        reset, update = np.split(variables.pop(f"{scope}/gru_cell/gates/{part}"), 2, axis=-1)
        return np.hstack([update, reset, variables.pop(f"{scope}/gru_cell/candidate/{part}")])

    return joined("kernel"), joined("bias")
