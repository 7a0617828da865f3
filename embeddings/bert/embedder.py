"""A word's vector is the mean over some layers, and then over its subwords."""

import functools
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from udpipe_future.features.arrays import Floats, sorted_batches
from udpipe_future.features.contextual.attention import COLUMNS_PER_HEAD
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, Forms
from udpipe_future.support.errors import InputError, needs_extra, unreadable
from udpipe_future.support.hardware import Hardware

from .. import torch_runtime
from ..identity import hash_files
from .config import EncoderConfig, import_transformers, read_config
from .files import defining_files, locate
from .subwords import Ids, Splitter

if TYPE_CHECKING:
    from .encoders import Encoder

log = logging.getLogger(__name__)

MULTILINGUAL = "google-bert/bert-base-multilingual-uncased"
BY_LANGUAGE = {
    "en": "google-bert/bert-base-uncased",
    "zh": "google-bert/bert-base-chinese",
    "ja": "google-bert/bert-base-chinese",
}
DEPTH_FOR_SUGGESTIONS = 12  # The layers that presets suggest were chosen for base models, which are this deep.
MAX_POSITIONS = 512
BATCH_SUBWORDS = {"cpu": 1024, "cuda": 32768}  # On a CPU, so many stay in its cache.
UNKNOWN_SHARE, UNKNOWN_SAMPLE = 0.1, 50  # Warn past this share of unknown subwords, among at least so many.


class _Loaded(NamedTuple):
    splitter: Splitter
    encoder: "Encoder"
    unknown_id: int | None
    batch_subwords: int


class BertEmbedder:
    def __init__(self, request: EmbedderRequest, hardware: Hardware) -> None:
        torch_runtime.configure_libraries(hardware)
        name = request.name or BY_LANGUAGE.get(request.language or "", MULTILINGUAL)
        if not request.name:
            log.info("bert is %s, the paper's model for %s", name, request.language or "an unnamed language")
        with needs_extra("bert"):
            self._folder = locate(name, request.revision, request.download)
        self._hardware, self._faithful, self._warned = hardware, request.faithful, False
        with unreadable(name, "a Hugging Face encoder"):
            config = read_config(self._folder)
        options = _complete_options(request, config)
        depth, self._dim, heads = config.depth, config.dim, config.attention_heads
        self._layers = _parse_layers(options["layers"], 0, depth) or list(range(depth + 1))[-4:]
        self._watched = _parse_layers(options["attention"], 1, depth)
        options |= {"layers": _format_layers(self._layers), "attention": _format_layers(self._watched)}
        is_local = Path(name).is_dir()
        self.record = EmbedderRecord(
            kind=request.kind,
            name=str(self._folder.resolve()) if is_local else name,
            revision=None if is_local else self._folder.name,
            options={name: value for name, value in options.items() if value},
            weights=hash_files(defining_files(self._folder)),
            dim=self._dim + len(self._watched) * heads * COLUMNS_PER_HEAD,
            attention_heads=len(self._watched) * heads,
        )

    @torch_runtime.memory_errors()
    def embed(self, sentences: Sequence[Forms]) -> list[Floats]:
        if not sentences:
            return []
        loaded = self._loaded
        import torch

        from .attention import WordAttention

        subwords = loaded.splitter.subwords(sentences)
        self._warn_of_unknown_script([id_ for words in subwords for ids in words for id_ in ids])
        # A word without subwords keeps its zeros.
        results: list[Floats] = [np.zeros((len(forms), self.record.dim), np.float32) for forms in sentences]
        windows = [(n, window) for n, words in enumerate(subwords) for window in loaded.splitter.windows(words)]
        for batch in sorted_batches([len(window.ids) for _, window in windows], loaded.batch_subwords):
            chosen = [windows[index][1] for index in batch]
            attention = WordAttention(chosen) if self._watched else None
            with torch.inference_mode():
                encoded = loaded.encoder([window.ids for window in chosen], attention.add if attention else None)
                states, attended = encoded.cpu().numpy(), attention.rows() if attention else None
            for place, (number, window) in enumerate(windows[index] for index in batch):
                counts = np.diff(window.bounds)
                rows = results[number][window.first_word : window.first_word + len(counts)]
                if len(words := np.flatnonzero(counts)):
                    sums = np.add.reduceat(states[: window.bounds[-1]], np.take(window.bounds, words))
                    rows[words, : self._dim] = sums / (counts[words, None] * len(self._layers))
                if attended:
                    rows[:, self._dim :] = attended[place][: len(rows)]
                states = states[len(window.ids) :]
        return results

    @functools.cached_property
    def _loaded(self) -> _Loaded:
        transformers = import_transformers()
        from .encoders import make_encoder

        placement = torch_runtime.start(self._hardware, may_reduce_precision=not self._faithful)
        log.info("Embedding with %s on %s", self.record.argument, placement.description)
        with unreadable(self.record.name, "a Hugging Face encoder"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
            # The attention is named here, since config.json could name a kernel to be downloaded and run.
            model, loading = transformers.AutoModel.from_pretrained(
                self._folder,
                trust_remote_code=False,
                attn_implementation="eager",
                dtype="float32",
                output_loading_info=True,
            )
        if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
            raise InputError(f"{self.record.name} lacks weights, such as {missing[0]}")
        # RoBERTa numbers its positions from after the padding id.
        reserved = 1 + getattr(getattr(model, "embeddings", None), "padding_idx", -1)
        positions = min(MAX_POSITIONS, getattr(model.config, "max_position_embeddings", MAX_POSITIONS) - reserved)
        splitter = Splitter(tokenizer, positions, overlap=self.record.options["windows"] == "overlapping")
        encoder = make_encoder(model.requires_grad_(False), self._layers, placement, self._watched)
        if placement.int8:
            encoder([next(splitter.windows(words)).ids for words in _calibration_sentences(tokenizer.vocab_size)])
        return _Loaded(splitter, encoder, tokenizer.unk_token_id, BATCH_SUBWORDS[placement.device.type])

    def _warn_of_unknown_script(self, ids: Ids) -> None:
        unknown = ids.count(self._loaded.unknown_id) if self._loaded.unknown_id is not None else 0
        if not self._warned and len(ids) >= UNKNOWN_SAMPLE and unknown > UNKNOWN_SHARE * len(ids):
            self._warned = True
            log.warning(
                "%.0f%% of the subwords are unknown to %s, which may not know this script. Try another encoder.",
                100 * unknown / len(ids),
                self.record.name,
            )


def _calibration_sentences(vocabulary: int) -> list[list[Ids]]:
    """Random subwords, half of them from the commonest. They stand for no language, and are always the same."""
    rng = np.random.RandomState(0)
    return [rng.randint(size, size=(30, 1)).tolist() for size in [vocabulary, min(vocabulary, 12_000)] * 16]


def _complete_options(request: EmbedderRequest, config: EncoderConfig) -> dict[str, str]:
    """Return the user's options, completed by a preset's if those suit the encoder, and then by our defaults."""
    windows = "disjoint" if request.faithful else "overlapping"
    defaults = {"layers": "", "windows": windows, "attention": "", "blanks": ""}
    if config.is_like_bert and config.depth == DEPTH_FOR_SUGGESTIONS:
        defaults |= request.suggested_options
    options = request.with_defaults(**defaults)
    if options["blanks"] not in ("", "token"):
        raise InputError(f"bert's option blanks takes only token, not {options['blanks']!r}")
    if options["windows"] not in ("disjoint", "overlapping"):
        raise InputError(f"bert's windows are disjoint or overlapping, not {options['windows']!r}")
    return options


def _parse_layers(text: str, lowest: int, depth: int) -> list[int]:
    if not text:
        return []
    spans = [re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part) for part in text.split(",")]
    bounds = [(int(span[1]), int(span[2] or span[1])) for span in spans if span]
    if len(bounds) < len(spans) or not all(lowest <= first <= last <= depth for first, last in bounds):
        start = lowest or "0 (the embeddings)"
        raise InputError(f"Layers are written like 6-8 or 4,8, from {start} to {depth}, not {text!r}")
    return sorted({layer for first, last in bounds for layer in range(first, last + 1)})


def _format_layers(layers: list[int]) -> str:
    is_range = 1 < len(layers) == layers[-1] - layers[0] + 1
    return f"{layers[0]}-{layers[-1]}" if is_range else ",".join(map(str, layers))
