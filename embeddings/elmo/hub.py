"""The module on TensorFlow Hub. Plain TensorFlow loads it, so the `tensorflow_hub` package is not needed."""

import logging
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from udpipe_future.features.contextual.embedder import Forms
from udpipe_future.features.contextual.store import user_folder
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import replacing
from udpipe_future.support.web import downloaded

log = logging.getLogger(__name__)

HUB_URL = "https://tfhub.dev/google/elmo/3"
_OUTPUTS = ("word_emb", "lstm_outputs1", "lstm_outputs2")


def download_module(allowed: bool) -> Path:
    folder = user_folder("models") / "elmo-3"
    with FileLock(folder.with_suffix(".lock")):
        if folder.is_dir():
            return folder
        if not allowed:
            raise InputError("ELMo has not been downloaded")
        if not hasattr(tarfile, "data_filter"):
            raise InputError("Unpacking ELMo safely takes Python 3.11.4. Name a local copy as elmo:FOLDER.")
        log.info("Downloading ELMo from %s", HUB_URL)
        try:
            with (
                downloaded(f"{HUB_URL}?tf-hub-format=compressed") as path,
                tarfile.open(path) as archive,
                replacing(folder) as temporary,
            ):
                archive.extractall(temporary, filter="data")
        except (InputError, tarfile.TarError, EOFError) as error:
            raise InputError(
                f"ELMo could not be had from {HUB_URL}: {error}\nTo use a local copy, name the embedder as elmo:FOLDER."
            ) from None
    return folder


class HubModule:
    def __init__(self, folder: Path) -> None:
        import tensorflow as tf

        self.files = [folder / "saved_model.pb", *sorted(folder.glob("variables/variables.*"))]
        self._module = tf.saved_model.load(str(folder))

    def levels(self, sentences: Sequence[Forms], highest: int) -> list[Any]:
        """[sentences, longest, dim] for each level up to the highest."""
        import tensorflow as tf

        longest = max(map(len, sentences))
        tokens = tf.constant([[*forms, *[""] * (longest - len(forms))] for forms in sentences])
        outputs = self._module.signatures["tokens"](tokens=tokens, sequence_len=tf.constant(list(map(len, sentences))))
        return [outputs[name] for name in _OUTPUTS[: highest + 1]]
