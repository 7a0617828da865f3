import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from udpipe_future import InputError, read, sample
from udpipe_future.features.word_vectors import WordVectors
from udpipe_future.pipeline.folder import load_model, require_free, save_model, writing_model
from udpipe_future.pipeline.pipeline import Pipeline


@pytest.fixture
def full(model, tmp_path):
    """A folder with every kind of file."""
    extras = {"word_vectors": WordVectors(["a", "b"], np.eye(2)), "consistent_feats": np.eye(3, dtype=bool)}
    with writing_model(tmp_path / "full"):
        save_model(dataclasses.replace(load_model(model), **extras), tmp_path / "full")
    return tmp_path / "full"


def test_any_cut_off_changed_or_missing_file_is_named(full):
    files = load_model(full).files
    assert len(files) == 10
    for path in files:
        whole = path.read_bytes()
        changed = whole.replace(b"64", b"-64") if path.name == "config.json" else whole[:-3] + b"7" + whole[-2:]
        for damaged in (whole[:-10], changed, None):
            path.unlink(missing_ok=True)
            if damaged:
                path.write_bytes(damaged)
            with pytest.raises(InputError, match=path.name):
                load_model(full)
        path.write_bytes(whole)


def test_a_newer_model_is_refused_and_new_line_ends_are_not(full):
    config = (full / "config.json").read_bytes()
    (full / "config.json").write_bytes(config.replace(b"\n", b"\r\n"))
    assert load_model(full).word_vectors.dim == 2
    (full / "config.json").write_bytes(config.replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(InputError, match="format version 3"):
        load_model(full)


def test_a_kill_at_any_step_of_replacing_a_model_leaves_a_whole_one(model, full, tmp_path, monkeypatch):
    new, real, seen = load_model(model), Path.replace, set()

    def replace_after_a_copy(self, target):
        seen.add(load_model(shutil.copytree(full, tmp_path / f"killed-{next(numbers)}")).checksum)
        return real(self, target)

    numbers, old = iter(range(100)), load_model(full).checksum
    monkeypatch.setattr(Path, "replace", lambda a, b: (replace_after_a_copy if full in a.parents else real)(a, b))
    with writing_model(full, overwrite=True):
        save_model(new, full)
    assert seen == {old, new.checksum}
    assert not (full / "word_vectors.npy").exists()


def test_only_a_folder_without_anyones_work_is_free(tmp_path):
    with writing_model(tmp_path / "m") as work:
        (work / "model").mkdir()
        require_free(tmp_path / "m", overwrite=False)
        (work / "checkpoint.npz").touch()
        with pytest.raises(InputError, match="already exists"):
            require_free(tmp_path / "m", overwrite=False)


def test_a_link_in_a_folder_cannot_take_another_models_files(full, tmp_path):
    (tmp_path / "thief/unfinished").mkdir(parents=True)
    (tmp_path / "thief/unfinished/model").symlink_to(full)
    with pytest.raises(InputError, match="not a model"):
        load_model(tmp_path / "thief")
    assert (full / "weights.npz").exists()


def test_weights_that_give_nan_are_an_error_and_no_annotation(model):
    broken = load_model(model)
    broken.weights["word_embedding/embeddings"][broken.vocabularies.forms.id("dog")] = np.nan
    sentences = read(sample.TEST)
    first = next(sentence for sentence in sentences if "dog" in sentence.forms)
    with pytest.raises(InputError, match=rf"{first.comment('sent_id')}\): .* gives NaN"):
        Pipeline([broken])([first, *(sentence for sentence in sentences if "dog" not in sentence.forms)])


def test_a_model_that_is_half_moved_is_read_in_place_and_finished_by_the_next_writer(full):
    expected = load_model(full).checksum
    (full / "unfinished/model").mkdir(parents=True)
    for name in ("config.json", "weights.npz"):
        (full / name).rename(full / "unfinished/model" / name)
    before = sorted(full.rglob("*"))
    assert load_model(full).checksum == expected
    assert sorted(full.rglob("*")) == before
    with writing_model(full, overwrite=True):
        pass
    assert load_model(full).checksum == expected
    assert not (full / "unfinished").exists()


def test_the_config_can_be_corrected_by_hand_and_is_validated(full):
    config = (full / "config.json").read_text()
    (full / "config.json").write_text(config.replace('"single_root": true', '"single_root": false'))
    assert not load_model(full).config.network.single_root
    (full / "config.json").write_text(config.replace('"single_root": true', '"single_root": "one"'))
    with pytest.raises(InputError, match=r"config\.json .*network\.single_root"):
        load_model(full)
