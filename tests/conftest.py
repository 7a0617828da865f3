import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from udpipe_future.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def shared():
    """The folder of treebanks, reference outputs and awkward inputs."""
    folder = Path(os.environ.get("UDPIPE_FUTURE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "golden").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs the reference data in {folder}; UDPIPE_FUTURE_SHARED names another folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UDPIPE_FUTURE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(capsys):
    """Run a command in this process, which saves importing TensorFlow again."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def program():
    """Run a command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "udpipe_future", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    return run
