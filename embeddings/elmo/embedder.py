"""The paper's ELMo vector is 512 wide, which only the character layer is. So that is the default."""

import logging
from collections.abc import Sequence
from pathlib import Path

from udpipe_future.features.arrays import Floats, sorted_batches
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, Forms
from udpipe_future.network import backend
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware

from ..identity import hash_files
from ..trust import require_trust
from .hub import HUB_URL, HubModule, download_module

log = logging.getLogger(__name__)

# The levels that each choice averages: 0 is the character layer.
LAYERS = {"characters": (0,), "lstm1": (1,), "lstm2": (2,), "mean": (1, 2)}
BATCH_WORDS = 1000


class ElmoEmbedder:
    def __init__(self, request: EmbedderRequest, hardware: Hardware) -> None:
        options = request.with_defaults(layer="characters")
        if options["layer"] not in LAYERS:
            raise InputError(f"elmo's layer is one of {', '.join(LAYERS)}, not {options['layer']!r}")
        is_local = request.name not in ("", HUB_URL)
        if is_local:
            require_trust(request)
        folder = Path(request.name).resolve() if is_local else download_module(request.download)
        if not folder.is_dir():
            raise InputError(f"There is no folder {request.name}")
        self._levels, self._placement = LAYERS[options["layer"]], backend.start(hardware)
        from .bilm import BiLM

        with unreadable(folder, "ELMo in the format of TensorFlow Hub or AllenNLP"), backend.placed(self._placement):
            self._model = HubModule(folder) if (folder / "saved_model.pb").exists() else BiLM(folder)
            [probe] = self.embed([["a"]])
        self.record = EmbedderRecord(
            kind=request.kind,
            name=str(folder) if is_local else HUB_URL,
            options=options,
            weights=hash_files(self._model.files),
            dim=probe.shape[1],
        )
        log.info(
            "Embedding with %s on %s",
            self.record.argument,
            "the GPU" if self._placement.on_gpu else "the CPU",
        )

    def embed(self, sentences: Sequence[Forms]) -> list[Floats]:
        import tensorflow as tf

        results: dict[int, Floats] = {}
        for batch in sorted_batches(list(map(len, sentences)), BATCH_WORDS, max_padded=BATCH_WORDS):
            with backend.placed(self._placement):
                levels = self._model.levels([sentences[index] for index in batch], max(self._levels))
                padded = tf.reduce_mean([levels[level] for level in self._levels], axis=0).numpy()
            results |= {index: rows[: len(sentences[index])] for index, rows in zip(batch, padded, strict=True)}
        return [results[index] for index in range(len(sentences))]
