import numpy as np
import pytest

from udpipe_future.features.word_vectors import TABLE_FILE, WORDS_FILE, WordVectors
from udpipe_future.support.errors import InputError


def test_look_up_tries_the_form_then_its_lower_case():
    vectors = WordVectors(["a", "B", "b", "a", "e\u0301"], np.float32([[1], [2], [3], [4], [5]]))
    assert vectors.look_up(["A", "B", "b", "x", "é"])[:, 0].tolist() == [4, 2, 3, 0, 5]


def test_the_originals_file_is_read_and_tables_are_memory_mapped(shared, tmp_path):
    path = shared / "golden/future/vectors.npz"
    WordVectors.read_npz(path).write_npz(tmp_path / "ours.npz")
    ours = WordVectors.read_npz(tmp_path / "ours.npz")
    ours.save(tmp_path)
    with np.load(path, allow_pickle=True) as original:
        for vectors in (ours, WordVectors.load(tmp_path / WORDS_FILE, tmp_path / TABLE_FILE)):
            assert isinstance(vectors.table, np.memmap)
            assert vectors.words == original["words"].tolist()
            np.testing.assert_array_equal(vectors.table, original["embeddings"])


def test_compressed_files_and_string_arrays_are_read(tmp_path):
    np.savez_compressed(tmp_path / "v.npz", words=np.array(["a"]), embeddings=np.float32([[1, 2]]))
    assert WordVectors.read_npz(tmp_path / "v.npz").look_up(["a"]).tolist() == [[1, 2]]


def test_a_pickle_cannot_call_anything(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.savez(tmp_path / "v.npz", words=np.array([Marker()]), embeddings=np.ones((1, 2)))
    with pytest.raises(InputError, match="open, which is not allowed"):
        WordVectors.read_npz(tmp_path / "v.npz")
    assert not (tmp_path / "ran").exists()


def test_nan_is_refused(tmp_path):
    np.savez(tmp_path / "v.npz", words=np.array(["a", "b"]), embeddings=np.float32([[1], [np.nan]]))
    with pytest.raises(InputError, match="'b' is not finite"):
        WordVectors.read_npz(tmp_path / "v.npz")
