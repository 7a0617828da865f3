"""The rule that a model alone cannot make us load files that run code.

Flair's files are pickles, and a TensorFlow Hub module is a program. So the user must name such local files.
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
