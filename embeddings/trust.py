"""The rule that loading a trained parser cannot by itself make us run someone else's code.

A trained model names the encoder whose vectors it reads, and that name can be a local path. But loading Flair's files
or ELMo's can run any code: the first are pickles, and a TensorFlow Hub module is a program. So we load such local files
only if the user names them.
"""

from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.support.errors import InputError


def require_trust(request: EmbedderRequest) -> None:
    """Refuse a request that comes from a model's file and not from the user."""
    if not request.trusted:
        raise InputError(
            f"The model uses the local files {request.name}, which can run code when loaded. "
            f'If you trust them, name them yourself: `contextual="{request.kind}:{request.name}"`'
        )
