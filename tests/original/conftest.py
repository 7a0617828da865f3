from pathlib import Path
from typing import NamedTuple

import pytest


class Reference(NamedTuple):
    """A folder of the original programs' checkpoints and outputs, with the treebank that they were made from."""

    folder: Path
    code: str
    train: Path
    test: Path

    @property
    def future(self):
        return self.folder / "future"

    @property
    def udpipe2(self):
        return self.folder / "udpipe2"


@pytest.fixture(scope="session")
def bundled():
    """The reference files that come with the repository."""
    folder = Path(__file__).parents[1] / "reference"
    return Reference(folder, "en_tiny", folder / "en_tiny-ud-train.conllu", folder / "en_tiny-ud-test.conllu")


@pytest.fixture(scope="session")
def golden(shared, treebank):
    """The larger reference files, which were made from a UD treebank and lie outside the repository."""
    return Reference(shared / "golden", "lt_hse", treebank("lt_hse", "train"), treebank("lt_hse", "test"))


@pytest.fixture(scope="session", params=["bundled", "golden"])
def reference(request):
    """Each of the two sets of reference files in turn."""
    return request.getfixturevalue(request.param)
