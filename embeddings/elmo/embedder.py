"""The embedder for ELMo, which loads the pretrained network and computes a vector for each word of a sentence.

The paper's ELMo vector is 512 wide, and only the character layer has that width. So that layer is the default.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from udpipe_future.features.arrays import Floats, sorted_batches
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, Forms
from udpipe_future.network import backend
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware

from ..identity import hash_files
from ..trust import require_trust

log = logging.getLogger(__name__)

HUB_URL = "https://tfhub.dev/google/elmo/3"
# Each value of the option `layer` stands for the mean of these layers. Layer 0 is the character encoder.
LAYERS = {"characters": (0,), "lstm1": (1,), "lstm2": (2,), "mean": (1, 2)}
BATCH_WORDS = 1000  # The size of a batch, with its padding.


class ElmoEmbedder:
    """It runs the ELMo module of TensorFlow Hub, or a local ELMo in that format or in AllenNLP's."""

    def __init__(self, request: EmbedderRequest, hardware: Hardware) -> None:
        options = request.with_defaults(layer="characters")
        if options["layer"] not in LAYERS:
            raise InputError(f"elmo's layer is one of {', '.join(LAYERS)}, not {options['layer']!r}")
        is_local = request.name not in ("", HUB_URL)
        if is_local:
            require_trust(request)
        self._layers = LAYERS[options["layer"]]
        self._placement = backend.start(hardware)  # This configures TensorFlow, so it must precede its import.
        from .bilm import BiLM
        from .hub import HubModule, download_module

        folder = Path(request.name).resolve() if is_local else download_module(HUB_URL, request.download)
        if not folder.is_dir():
            raise InputError(f"There is no folder {request.name}")
        with unreadable(folder, "ELMo in the format of TensorFlow Hub or AllenNLP"), backend.placed(self._placement):
            reader = HubModule if (folder / "saved_model.pb").exists() else BiLM
            self._model = reader(folder, max(self._layers))
            [probe] = self.embed([["a"]])  # One word shows how wide the vectors are.
        self.record = EmbedderRecord(
            kind=request.kind,
            name=str(folder) if is_local else HUB_URL,
            options=options,
            weights=hash_files(self._model.files),
            dim=probe.shape[1],
        )
        log.info("Embedding with %s on %s", self.record.argument, "the GPU" if self._placement.on_gpu else "the CPU")

    def embed(self, sentences: Sequence[Forms]) -> list[Floats]:
        """Return an array [words, dim] for each sentence."""
        results: dict[int, Floats] = {}
        for batch in sorted_batches(list(map(len, sentences)), BATCH_WORDS, max_padded=BATCH_WORDS):
            with backend.placed(self._placement):
                states = self._model([sentences[index] for index in batch])
                padded = np.mean([states[layer] for layer in self._layers], axis=0)  # [sentences, longest, dim]
            results |= {index: rows[: len(sentences[index])] for index, rows in zip(batch, padded, strict=True)}
        return [results[index] for index in range(len(sentences))]
