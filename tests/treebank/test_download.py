import shutil

import pytest

from udpipe_future.support.errors import InputError
from udpipe_future.treebank.download import repository_of

NAME = "UD_Lithuanian-HSE"


@pytest.fixture
def download(cli, shared, web_server, tmp_path):
    """Serves the treebank as GitHub would, after a change to its folder or to the archive's bytes."""
    address, served = web_server

    def run(change_folder=lambda folder: None, change_archive=bytes, release="2.3"):
        folder = shutil.copytree(shared / "ud/2.3" / NAME, tmp_path / f"{NAME}-r2.3", copy_function=shutil.copyfile)
        folder.chmod(0o755)
        change_folder(folder)
        archive = served / shutil.make_archive(served / f"2.3-{NAME}", "gztar", tmp_path, folder.name)
        archive.write_bytes(change_archive(archive.read_bytes()))
        shutil.rmtree(folder)
        url = address + "/{release}-{treebank}.tar.gz"
        return cli("download", "lt_hse", "--release", release, "-o", tmp_path / "ud", "--url", url)

    return run


def test_a_treebank_arrives_with_its_licence(download, shared, tmp_path):
    assert download().out == f"{tmp_path / 'ud' / NAME}\n"
    ours, theirs = (
        {path.name: path.read_bytes() for path in (root / NAME).iterdir()}
        for root in (tmp_path / "ud", shared / "ud/2.3")
    )
    assert ours == theirs
    assert "already exists" in download().err


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"release": "2.4"}, "404"),
        ({"change_archive": lambda data: data[:-5]}, "damaged"),
        ({"change_folder": lambda folder: (folder / "LICENSE.txt").unlink()}, "lacks a licence"),
        (
            {"change_folder": lambda folder: (folder / "lt_hse-ud-dev.conllu").write_text("<html>")},
            "lt_hse-ud-dev.conllu:1",
        ),
    ],
)
def test_a_bad_download_leaves_nothing(download, tmp_path, fault, message):
    assert message in download(**fault).err
    assert not list(tmp_path.glob("ud/*"))


def test_codes_are_looked_up_by_release(shared):
    for path in shared.glob("ud/*/*/*-test.conllu"):
        assert repository_of(path.name.partition("-")[0], path.parts[-3]) == path.parent.name
    with pytest.raises(InputError, match="Did you mean hu_szeged"):
        repository_of("hu_seged", "2.3")
    with pytest.raises(InputError, match=r"not in release 2\.3"):
        repository_of("lt_alksnis", "2.3")


@pytest.mark.parametrize("parts", [("c", "l", "m", "v"), ("a-1", "a-2", "b-1", "b-2")])
def test_a_training_set_in_parts_is_joined(download, shared, tmp_path, parts):
    whole = (shared / "ud/2.3" / NAME / "lt_hse-ud-train.conllu").read_bytes()

    def split(folder):
        (folder / "lt_hse-ud-train.conllu").unlink()
        for part, text in zip(parts, whole.split(b"\n\n", 3), strict=True):
            (folder / f"lt_hse-ud-train-{part}.conllu").write_bytes(text)

    assert download(split).status == 0
    [joined] = tmp_path.glob("ud/*/*train*")
    assert joined.name == "lt_hse-ud-train.conllu"
    assert joined.read_bytes() == whole
