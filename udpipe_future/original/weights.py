"""Converting the variables of the original's TensorFlow 1 checkpoint into the weights of our Keras network.

"The original" is either UDPipe-Future, the paper's code, or its successor UDPipe 2. Both name their variables alike.
Our names are those of the layers in `network/architecture.py`.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats
from udpipe_future.network import backend
from udpipe_future.network.config import TAGS_READ_BY_PARSER, NetworkConfig
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware

# In these tables, our name comes first and the original's second.
_DIRECTIONS = {"forward": "fw", "backward": "bw"}
_BIAFFINE_VARIABLES = {
    "arc_biaffine/dependent_bias": "head_deps_bias",
    "arc_biaffine/head_bias": "head_roots_bias",
    "arc_biaffine/kernel": "head_biaffine",
    "label_biaffine/dependent_bias": "deprel_deps_bias",
    "label_biaffine/head_bias": "deprel_roots_bias",
    "label_biaffine/kernel": "deprel_biaffine",
}
# Variables whose names end like this hold the state of the optimizer, which our model does not need.
_OPTIMIZER_SUFFIXES = ("Adam", "Adam_1", "_power", "global_step")


def read_checkpoint(prefix: Path, config: NetworkConfig, hardware: Hardware) -> Arrays:
    """Return a checkpoint's weights under our names. Refuse one whose variables are not those that `config` implies."""
    if not Path(f"{prefix}.index").is_file():
        raise InputError(f"There is no checkpoint {prefix}: {prefix.name}.index is missing")
    backend.load_tensorflow(hardware)
    import tensorflow as tf

    with unreadable(prefix, "a TensorFlow 1 checkpoint"):
        reader = tf.train.load_checkpoint(os.fsencode(prefix))
        names = [name for name in reader.get_variable_to_shape_map() if not name.endswith(_OPTIMIZER_SUFFIXES)]
        variables = {name: reader.get_tensor(name) for name in names}
    problem = f"{prefix} was not trained with these options"
    try:
        weights = _take_weights(variables, config)
    except (KeyError, ValueError) as error:
        raise InputError(f"{problem}: a variable is missing or has another shape ({error})") from None
    if variables:
        raise InputError(f"{problem}: they have no use for its variable {min(variables)}")
    return weights


def _take_weights(variables: Arrays, config: NetworkConfig) -> Arrays:
    """Convert the variables that `config` needs, and remove them from `variables`, so that only unused ones remain."""
    weights = {}
    for name in ("word", "character", "variant", *TAGS_READ_BY_PARSER):
        if f"{name}_embeddings" in variables:
            weights[f"{name}_embedding/embeddings"] = variables.pop(f"{name}_embeddings")

    for ours, theirs, cell in _recurrent_layers(config):
        take = _take_lstm if cell == "LSTM" else _take_gru
        units = config.cle_dim if ours == "character_rnn" else config.rnn_cell_dim
        for direction, abbreviation in _DIRECTIONS.items():
            scope = f"{theirs}/{abbreviation}"
            kernel = take(variables, scope, "kernel")  # [inputs + units, gates * units]
            # TensorFlow 1 stacks the input's matrix on top of the state's, while Keras keeps the two apart.
            weights[f"{ours}/{direction}/kernel"] = kernel[:-units]
            weights[f"{ours}/{direction}/recurrent_kernel"] = kernel[-units:]
            weights[f"{ours}/{direction}/bias"] = take(variables, scope, "bias")

    # The original does not name its dense layers, so TensorFlow calls them `dense`, `dense_1`, `dense_2` and so on.
    for number, ours in enumerate(_dense_layers(config)):
        theirs = f"dense_{number}" if number else "dense"
        for part in ("kernel", "bias"):
            weights[f"{ours}/{part}"] = variables.pop(f"{theirs}/{part}")

    if config.parse:
        weights |= {ours: variables.pop(theirs) for ours, theirs in _BIAFFINE_VARIABLES.items()}
    return weights


def _recurrent_layers(config: NetworkConfig) -> Iterator[tuple[str, str, str]]:
    """Yield our name, the original's name and the kind of cell of each bidirectional layer."""
    yield "character_rnn", "bidirectional_rnn", "GRU"
    for ours, theirs, depth in (
        ("shared_rnn", "word-level-rnn", config.rnn_layers),
        ("tagger_rnn", "word-level-rnn-tag", config.rnn_layers_tagger),
        ("parser_rnn", "word-level-rnn-parser", config.rnn_layers_parser if config.parse else 0),
    ):
        for level in range(depth):
            yield f"{ours}_{level}", f"{theirs}-{level}", config.rnn_cell


def _dense_layers(config: NetworkConfig) -> Iterator[str]:
    """Yield our names of the dense layers, in the order in which the original creates and numbers them."""
    for tag in config.tag_names:
        yield from (f"{tag}_hidden_{level}" for level in range(config.tag_layers))
        yield f"{tag}_output"
    if config.parse:
        for stack in ("arc_dependent", "arc_head"):
            yield from (f"{stack}_hidden_{level}" for level in range(config.parser_layers))
        for stack in ("label_dependent", "label_head"):  # These always have a layer, which narrows the states.
            yield from (f"{stack}_hidden_{level}" for level in range(max(config.parser_layers, 1)))


def _take_lstm(variables: Arrays, scope: str, part: str) -> Floats:
    """Return an LSTM's kernel or bias, with its gates in Keras's order."""
    input_gate, candidate, forget_gate, output_gate = np.split(variables.pop(f"{scope}/lstm_cell/{part}"), 4, axis=-1)
    if part == "bias":
        forget_gate += 1  # The original adds this constant as it runs, and does not store it.
    return np.hstack([input_gate, forget_gate, candidate, output_gate])


def _take_gru(variables: Arrays, scope: str, part: str) -> Floats:
    """Return a GRU's kernel or bias, with its gates and its candidate joined in Keras's order."""
    reset_gate, update_gate = np.split(variables.pop(f"{scope}/gru_cell/gates/{part}"), 2, axis=-1)
    return np.hstack([update_gate, reset_gate, variables.pop(f"{scope}/gru_cell/candidate/{part}")])
