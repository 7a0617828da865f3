"""ELMo's bidirectional language model (biLM), from the files that AllenNLP publishes: options and HDF5 weights.

The architecture is that of Peters et al. (2018). `embedder.py` uses this class for a local folder in this format.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import h5py
import tensorflow as tf

from udpipe_future.features.contextual.embedder import Forms

# A word is spelled in UTF-8 bytes, and these ids come after the 256 bytes.
SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, PADDING = range(256, 261)


class BiLM:
    """A character encoder and two layers of LSTMs. Every sentence starts from a zero state."""

    def __init__(self, folder: Path, highest_layer: int) -> None:
        self._highest_layer = highest_layer
        self.files = [_only(folder, "*options*.json"), _only(folder, "*weights*.hdf5")]
        options = json.loads(self.files[0].read_bytes())
        self._cnn = options["char_cnn"]
        self._lstm = options["lstm"]
        self._weights: dict[str, tf.Tensor] = {}

        def keep(name: str, item: object) -> None:
            if isinstance(item, h5py.Dataset):
                self._weights[name] = tf.constant(item[...], tf.float32)

        with h5py.File(self.files[1], "r") as stored:
            stored.visititems(keep)

    def __call__(self, sentences: Sequence[Forms]) -> list[tf.Tensor]:
        """Return the states [sentences, longest, dim] of each layer from 0, the character encoder, to the highest."""
        spellings: dict[tuple[int, ...], int] = {}  # Each distinct word is numbered, and encoded only once.
        marked = [
            [(SENTENCE_START,), *(tuple(form.encode()) for form in forms), (SENTENCE_END,)] for forms in sentences
        ]
        ids = tf.ragged.constant([[spellings.setdefault(word, len(spellings)) for word in words] for words in marked])
        words = tf.gather(self._encode_characters(list(spellings)), ids.to_tensor())  # [sentences, 2 + longest, dim]

        def reverse(states: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(states, ids.row_lengths(), seq_axis=1, batch_axis=0)

        layers = [words]
        forward, backward = words, reverse(words)
        for layer in range(self._highest_layer):
            forward = self._run_lstm(forward, 0, layer)
            backward = self._run_lstm(backward, 1, layer)
            layers.append(tf.concat([forward, reverse(backward)], axis=2))
        return [states[:, 1:-1] for states in layers]  # The start and the end of a sentence are not words.

    def _encode_characters(self, words: Sequence[tuple[int, ...]]) -> tf.Tensor:
        """Return [words, dim], from convolutions with max-pooling, then highway layers, and then a projection."""
        weights = self._weights
        size = self._cnn["max_characters_per_token"]
        # Each word is cut or padded to `size` ids, two of which mark its start and its end.
        ids = [[WORD_START, *word[: size - 2], WORD_END, *[PADDING] * size][:size] for word in words]
        embedded = tf.gather(weights["char_embed"], ids)
        pooled = [
            tf.reduce_max(tf.nn.conv1d(embedded, weights[f"CNN/W_cnn_{n}"][0], 1, "VALID"), axis=1)
            + weights[f"CNN/b_cnn_{n}"]
            for n in range(len(self._cnn["filters"]))
        ]
        states = {"relu": tf.nn.relu, "tanh": tf.tanh}[self._cnn["activation"]](tf.concat(pooled, axis=1))
        for n in range(self._cnn["n_highway"]):
            gate, transformed = (
                states @ weights[f"CNN_high_{n}/W_{part}"] + weights[f"CNN_high_{n}/b_{part}"]
                for part in ("carry", "transform")
            )
            states += tf.sigmoid(gate) * (tf.nn.relu(transformed) - states)
        return states @ weights["CNN_proj/W_proj"] + weights["CNN_proj/b_proj"]

    def _run_lstm(self, inputs: tf.Tensor, direction: int, layer: int) -> tf.Tensor:
        """Run an LSTM over [sentences, longest, dim]. Keras has none with a clipped cell and a clipped projection."""
        # In the weights' names, the direction 0 is forwards and 1 is backwards.
        scope = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        kernel, bias, projection = (self._weights[f"{scope}/{name}"] for name in ("W_0", "B", "W_P_0"))
        input_kernel, recurrent_kernel = kernel[: inputs.shape[2]], kernel[inputs.shape[2] :]
        cell = 0.0
        state = tf.zeros([len(inputs), projection.shape[1]])
        outputs = []
        for projected in tf.unstack(tf.tensordot(inputs, input_kernel, 1) + bias, axis=1):
            # These are the input gate, the candidate cell, the forget gate and the output gate.
            i, g, f, o = tf.split(projected + state @ recurrent_kernel, 4, axis=1)
            # The weights were trained with TensorFlow's LSTM, which adds 1 to the forget gate's bias.
            cell = _clipped(tf.sigmoid(f + 1) * cell + tf.sigmoid(i) * tf.tanh(g), self._lstm.get("cell_clip"))
            state = _clipped((tf.sigmoid(o) * tf.tanh(cell)) @ projection, self._lstm.get("proj_clip"))
            outputs.append(state)
        return tf.stack(outputs, axis=1) + (inputs if layer and self._lstm["use_skip_connections"] else 0)


def _clipped(values: tf.Tensor, limit: float | None) -> tf.Tensor:
    return tf.clip_by_value(values, -limit, limit) if limit else values


def _only(folder: Path, pattern: str) -> Path:
    """Return the one file in the folder that matches the pattern."""
    found = list(folder.glob(pattern))
    if len(found) != 1:
        raise ValueError(f"it needs saved_model.pb or one file like {pattern}, and has {len(found)}")
    return found[0]
