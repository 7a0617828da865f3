"""Flair's files are pickles, and TensorFlow's are programs. A model folder alone must never get one loaded."""

from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.support.errors import InputError


def require_trust(request: EmbedderRequest) -> None:
    if not request.trusted:
        raise InputError(
            f"The model uses the local files {request.name}, which can run code when loaded. "
            f"If you trust them, name them yourself: --contextual {request.kind}:{request.name}"
        )
