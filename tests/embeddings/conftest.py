import pytest

from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.support.hardware import Hardware


@pytest.fixture(scope="session")
def load():
    """Build the embedder that a text such as `bert:FOLDER@layers=1` names. It computes in float32 by default."""

    def build(text, precision="float32", faithful=False):
        return load_embedder(EmbedderRequest.parse(text, faithful=faithful), Hardware(precision=precision))

    return build
