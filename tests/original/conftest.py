import shutil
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


@pytest.fixture
def release(bundled, tmp_path):
    """The bundled UDPipe 2 model, laid out as in ÚFAL's releases: a shared folder, and a link for each treebank."""
    paths = {name: tmp_path / f"release/{name}-ud-2.17-251125.model" for name in ("en_all", "en_plain", "en_odd")}
    shutil.copytree(bundled.udpipe2 / "model", paths["en_all"])
    for name in ("en_plain", "en_odd"):
        paths[name].symlink_to(paths["en_all"].name)
    return paths


@pytest.fixture
def imported(cli, tmp_path):
    """Import one of the original's models, and return the new folder."""

    def run(source, *options):
        folder = tmp_path / f"imported-{source.name}"
        result = cli("import", source, folder, *options)
        assert result.status == 0, result.err
        return folder

    return run
