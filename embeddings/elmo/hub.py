"""Getting and running an ELMo module in the format of TensorFlow Hub."""

import hashlib
import logging
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from udpipe_future.features.contextual.embedder import Forms
from udpipe_future.features.contextual.store import user_folder
from udpipe_future.support.errors import InputError, needs_extra

log = logging.getLogger(__name__)

_OUTPUTS = ("word_emb", "lstm_outputs1", "lstm_outputs2")  # These are the module's names for layers 0, 1 and 2.


def download_module(url: str, allowed: bool) -> Path:
    """Return the folder of the module, which is downloaded only the first time."""
    hub = _import_hub()
    # The library's default is the system's temporary folder, which is often emptied and which other users can write.
    cache = os.environ.setdefault("TFHUB_CACHE_DIR", str(user_folder("models")))
    if not Path(cache, hashlib.sha1(url.encode()).hexdigest()).is_dir():  # The library names it by this hash.
        if not allowed:
            raise InputError("ELMo has not been downloaded")
        log.info("Downloading ELMo from %s", url)
    try:
        return Path(hub.resolve(url))
    except Exception as error:  # The library passes on the errors of HTTP, of tarfile and of TensorFlow.
        raise InputError(
            f"ELMo could not be downloaded from {url}: {error}\nTo use a local copy, name the embedder as elmo:FOLDER."
        ) from None


class HubModule:
    """It runs ELMo up to the highest wanted layer, through `tokens`, the module's function for tokenized text."""

    def __init__(self, folder: Path, highest_layer: int) -> None:
        self.files = [folder / "saved_model.pb", *sorted(folder.glob("variables/variables.*"))]
        self._module = _import_hub().load(str(folder))  # The signature's variables live only as long as the module.
        signature = self._module.signatures["tokens"]
        wanted = _OUTPUTS[: highest_layer + 1]
        if hasattr(signature, "prune"):
            # The published module is a TensorFlow 1 graph. We cut off the layers above, which take most of its time.
            inputs = {tensor.dtype: tensor for tensor in signature.inputs[:2]}
            outputs = [signature.structured_outputs[name] for name in wanted]
            self._run = signature.prune([inputs[tf.string], inputs[tf.int32]], outputs)
        else:
            self._run = lambda tokens, lengths: [*map(signature(tokens=tokens, sequence_len=lengths).get, wanted)]

    def __call__(self, sentences: Sequence[Forms]) -> list[tf.Tensor]:
        """Return the states [sentences, longest, dim] of each layer from 0, the character encoder, to the highest."""
        tokens = tf.ragged.constant([list(forms) for forms in sentences], row_splits_dtype=tf.int32)
        return list(self._run(tokens.to_tensor(""), tokens.row_lengths()))


def _import_hub() -> Any:
    with needs_extra("elmo"), warnings.catch_warnings(action="ignore"):  # It warns that pkg_resources is deprecated.
        import tensorflow_hub

    return tensorflow_hub
