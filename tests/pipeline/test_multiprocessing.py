"""A pipeline that has already worked goes on working in child processes."""

import multiprocessing
import subprocess
import sys

import pytest

from udpipe_future import sample

SCRIPT = """
import multiprocessing, sys
import udpipe_future

def annotate(nlp, file):
    return (nlp or inherited)(udpipe_future.read(file) * 3).conllu()  # This makes several batches.

if __name__ == "__main__":
    method, model, file, precision = sys.argv[1:]
    inherited = udpipe_future.load(model, threads=2, precision=precision)
    expected = annotate(inherited, file)
    pipelines = [inherited, None if method == "fork" else inherited]  # One is pickled, and one may be inherited.
    with multiprocessing.get_context(method).Pool(1) as pool:
        results = pool.starmap_async(annotate, [(nlp, file) for nlp in pipelines]).get(timeout=120)
    assert results == [expected, expected]
"""


def run(method, model, folder, precision="auto"):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"needs {method}")
    (folder / "script.py").write_text(SCRIPT)
    command = [sys.executable, folder / "script.py", method, model, sample.TRAIN, precision]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_gives_what_its_parent_does(model, tmp_path, method):
    run(method, model, tmp_path)


def test_a_pipeline_that_has_used_tensorflow_works_after_fork(model, tmp_path):
    run("fork", model, tmp_path, precision="bfloat16")


def test_an_encoder_works_after_fork(cli, tiny, tiny_bert, tmp_path):
    assert cli("train", tmp_path / "m", "--train", sample.TEST, "--contextual", f"bert:{tiny_bert}", *tiny).status == 0
    run("fork", tmp_path / "m", tmp_path)
