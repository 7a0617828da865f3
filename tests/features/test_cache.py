import dataclasses
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest

from udpipe_future.features.contextual import store
from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.contextual.embedder import EmbedderRecord, EmbedderRequest
from udpipe_future.features.contextual.update import update_cache
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.sentence import Sentence

TEXT = [["a", "bb"], ["ccc"], ["a", "bb"], ["dddd", "e", "e"]]


class Lengths:
    """Embeds a word as its length, and notes what it is asked."""

    record = EmbedderRecord(kind="lengths", name="", options={}, weights="1", dim=1)

    def __init__(self, fail_at=None):
        self.seen, self.fail_at = [], fail_at

    def embed(self, sentences):
        if self.fail_at in sentences:
            raise KeyboardInterrupt
        self.seen += sentences
        return [np.float32([[len(form)] for form in forms]) for forms in sentences]


def update(path, text=TEXT, embedder=None):
    embedder = embedder or Lengths()
    update_cache(path, embedder, text.copy, "text.conllu")
    with np.load(path) as archive:  # As the original reads it.
        assert [vectors[:, 0].tolist() for vectors in archive.values()] == [list(map(len, forms)) for forms in text]
    return embedder.seen


def test_only_new_sentences_are_computed(tmp_path):
    path = tmp_path / "c.npz"
    assert len(update(path)) == 3
    written = path.stat().st_mtime_ns
    assert update(path) == []
    assert path.stat().st_mtime_ns == written
    assert update(path, [["new"], *TEXT[1:]]) == [["new"]]


def test_other_weights_share_nothing(tmp_path):
    other = Lengths()
    other.record = msgspec.structs.replace(other.record, weights="2")
    update(tmp_path / "c.npz")
    assert len(update(tmp_path / "c.npz", embedder=other)) == 3


def test_an_interrupted_job_leaves_no_cache_and_continues(tmp_path, monkeypatch):
    monkeypatch.setattr("udpipe_future.features.contextual.update.WORDS_PER_PART", 1)
    with pytest.raises(KeyboardInterrupt):
        update(tmp_path / "c.npz", embedder=Lengths(fail_at=TEXT[3]))
    assert not (tmp_path / "c.npz").exists()
    assert update(tmp_path / "c.npz") == [TEXT[3]]
    assert not list(tmp_path.glob(".*.parts"))


def test_two_jobs_compute_one_cache_once(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(map(len, pool.map(update, [tmp_path / "c.npz"] * 4))) == [0, 0, 0, 3]


@pytest.mark.parametrize(
    ("text", "problem"),
    [([["a", "xx"], *TEXT[1:]], "sentence 1 has other words"), (TEXT[:2], "4 sentences, not 2"), (TEXT * 2, "only 4")],
)
def test_a_cache_of_another_file_is_refused_with_both_named(tmp_path, text, problem):
    update(tmp_path / "c.npz")
    sentences = [dataclasses.replace(Sentence.from_forms(forms), source="other.conllu") for forms in text]
    with Cache(tmp_path / "c.npz") as cache, pytest.raises(InputError, match=f"text.conllu.*other.conllu.*{problem}"):
        cache.require_made_for(sentences, "other.conllu")


def test_the_originals_cache_is_checked_by_its_shapes_and_values(tmp_path):
    np.savez(tmp_path / "c.npz", np.ones((2, 3)), np.ones((1, 3)), np.full((1, 3), np.nan))
    with Cache(tmp_path / "c.npz") as cache:
        cache.vectors_of(Sentence.from_forms("ab"), 0)
        with pytest.raises(InputError, match=r"\(1, 3\), not \(2, 3\)"):
            cache.vectors_of(Sentence.from_forms("ab"), 1)
        with pytest.raises(InputError, match="sentence 3 has NaN"):
            cache[2]


def test_truncated_and_newer_caches_are_refused(tmp_path):
    path = tmp_path / "c.npz"
    update(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = json.dumps(json.loads(archive.comment) | {"version": 99}).encode()
    with pytest.raises(InputError, match="version 99"):
        Cache(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"c\.npz is damaged"):
        Cache(path)


def test_the_folders_cap_spares_what_is_in_use(tiny_bert, tmp_path, monkeypatch, cli):
    monkeypatch.setenv("UDPIPE_FUTURE_CACHE", str(tmp_path))
    monkeypatch.setenv("UDPIPE_FUTURE_CACHE_GB", "0")
    request = EmbedderRequest.parse(f"bert:{tiny_bert}")
    with store.provide_caches(request, [("text.conllu", TEXT)], Hardware()) as (_, [path]):
        assert cli("cache", "clear").out == "Deleted 0; 1 are in use.\n"
        assert path.name in cli("cache", "list").out
    assert store.prune(1 << 30) == []
    assert cli("cache", "clear").out == "Deleted 1; 0 are in use.\n"
    assert not path.exists()


def test_clearing_the_folder_leaves_a_stray_file_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("UDPIPE_FUTURE_CACHE", str(tmp_path))
    (tmp_path / "vectors").mkdir()
    for name in ("stray.npz", "my-own-vectors.npz", f"{'a' * 16}-{'b' * 16}-train.conllu.npz"):
        np.savez(tmp_path / "vectors" / name, np.ones((1, 1)))
    assert cli("cache", "clear").out == "Deleted 1; 0 are in use.\n"
    assert sorted(path.name for path in tmp_path.glob("vectors/*.npz")) == ["my-own-vectors.npz", "stray.npz"]
