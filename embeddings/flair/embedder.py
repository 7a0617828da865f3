"""The embedder for Flair, which loads the pretrained models and computes a vector for each word of a sentence.

A word's vector joins the states of a forward and a backward character language model. Each state is taken after
its model has read the word and the space beyond it.
"""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from udpipe_future.features.arrays import Floats, sorted_batches
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest, Forms
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.hardware import Hardware

from .. import torch_runtime
from ..identity import hash_files
from ..trust import require_trust
from .library import FILES, import_flair

log = logging.getLogger(__name__)

# In these languages, names such as `cs-forward` stand for newer models than the paper's. These are the library's names
# for the paper's models, with `{}` in place of `forward` or `backward`.
PAPER_MODELS = {"bg": "bg-{}-fast", "cs": "cs-v0-{}", "nl": "nl-v0-{}", "sl": "sl-v0-{}", "sv": "sv-v0-{}"}
MAX_FORM_CHARACTERS = 256  # A longer word is cut, since each character costs a step of the LSTM.
BATCH_CHARACTERS = 8000


class FlairEmbedder:
    """It runs published or local Flair language models, and joins their vectors."""

    def __init__(self, request: EmbedderRequest, hardware: Hardware) -> None:
        options = request.with_defaults()  # Flair has no options, so this refuses any that were given.
        names = model_names(request.name or request.language or "", request.faithful)
        if any(Path(name).exists() or Path(name).name != name for name in names):
            require_trust(request)  # A name is a local path, and loading such a file can run code.
        elif not request.download:
            raise InputError("flair cannot load a published model without the right to download it")
        self._flair, where = import_flair(hardware)
        self._embeddings = [self._load(name) for name in names]
        self.record = EmbedderRecord(
            kind=request.kind,
            name=",".join(names),
            options=options,
            weights=hash_files(Path(embedding.name) for embedding in self._embeddings),
            dim=sum(embedding.embedding_length for embedding in self._embeddings),
        )
        log.info("Embedding with %s on %s", self.record.argument, where)

    @torch_runtime.memory_errors()
    def embed(self, sentences: Sequence[Forms]) -> list[Floats]:
        """Return an array [words, dim] for each sentence."""
        shortened = [[form[:MAX_FORM_CHARACTERS] for form in forms] for forms in sentences]
        results: dict[int, Floats] = {}
        lengths = [sum(map(len, forms)) + len(forms) for forms in shortened]
        for batch in sorted_batches(lengths, BATCH_CHARACTERS, max_padded=BATCH_CHARACTERS):
            states = [_word_states(embedding, [shortened[index] for index in batch]) for embedding in self._embeddings]
            results |= zip(batch, map(np.hstack, zip(*states, strict=True)), strict=True)
        return [results[index] for index in range(len(shortened))]

    @torch_runtime.memory_errors()
    def _load(self, name: str) -> Any:
        """Load one language model from a file, or by its published name."""
        if Path(name).exists():
            with unreadable(name, "a Flair language model"), torch_runtime.memory_errors():
                return self._flair.embeddings.FlairEmbeddings(name)
        try:
            return self._flair.embeddings.FlairEmbeddings(name)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The Flair model {name} is no file here, and could not be downloaded: {str(error)[:200]}\n"
                "To use local copies, name the embedder as flair:FORWARD.pt,BACKWARD.pt. "
                "`udpipe-future vectors train-flair` makes a pair from your own text."
            ) from None


def model_names(text: str, faithful: bool) -> list[str]:
    """Return the published names or absolute paths of the models that the text stands for.

    The text is a language, a folder, or names and files joined by commas. With `faithful`, a language stands for
    the models that the paper used.
    """
    if not text:
        raise InputError("flair needs a language or files: flair:LANGUAGE, flair:FOLDER or flair:FILE,FILE")
    if Path(text).is_dir() and all((Path(text) / name).is_file() for name in FILES):
        return [str((Path(text) / name).resolve()) for name in FILES]
    if re.fullmatch("[a-z]{2,3}", text):
        pattern = PAPER_MODELS[text] if faithful and text in PAPER_MODELS else text + "-{}"
        return [pattern.format("forward"), pattern.format("backward")]
    return [str(Path(name).resolve()) if Path(name).exists() else name for name in text.split(",")]


def _word_states(embedding: Any, sentences: Sequence[Forms]) -> list[Floats]:
    """Return one model's states [words, dim] for each sentence, as flair does but without an object for each word."""
    import torch

    model = embedding.lm
    marker = model.document_delimiter  # The model reads it before each sentence.
    if embedding.is_lower:
        sentences = [[form.lower() for form in forms] for forms in sentences]
    with torch.inference_mode():  # The states are [characters, sentences, dim], in the order of reading.
        states = model.get_representation(list(map(" ".join, sentences)), marker, " ", embedding.chars_per_chunk)
    order = slice(None, None, 1 if model.is_forward_lm else -1)
    # Find the position of the space that the model reads right after each word.
    spaces = [np.cumsum([len(form) + 1 for form in forms[order]])[order] + len(marker) - 1 for forms in sentences]
    return [states[places.tolist(), number].cpu().numpy() for number, places in enumerate(spaces)]
