"""These tests check which runtime a model gets, and where its graphs come from."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from udpipe_future import load, sample
from udpipe_future.network import backend
from udpipe_future.pipeline.folder import load_model
from udpipe_future.runtime import exporting, starting
from udpipe_future.support import hardware
from udpipe_future.support.hardware import Hardware

VERSION_1 = Path(__file__).parents[1] / "formats/version1/model"


def modules_and_threads_after_starting(folder, precision):
    """Start a model in a new process, and return the modules that it imported and the number of its threads."""
    script = f"""
import os, sys, udpipe_future
udpipe_future.load({str(folder)!r}, device="cpu", precision={precision!r}).start()
print(len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 1, *sys.modules)
"""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    threads, *modules = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).split()
    return modules, int(threads)


@pytest.fixture
def exports(monkeypatch, tmp_path):
    """Give the test an empty cache folder, and count the exports on demand, which run in this process to save time."""
    monkeypatch.setenv("UDPIPE_FUTURE_CACHE", str(tmp_path / "cache"))
    call = mock.Mock(side_effect=lambda function, *arguments: function(*arguments))
    monkeypatch.setattr(exporting, "call_in_child", call)
    return call


def test_a_cpu_needs_no_tensorflow_and_starts_no_telemetry(model):
    for folder, precision in ((model, "auto"), (VERSION_1, "float32")):
        modules, threads = modules_and_threads_after_starting(folder, precision)
        assert "onnxruntime" in modules
        assert not {"tensorflow", "keras", "onnx"} & set(modules)
        assert threads == 1


@pytest.mark.parametrize(("asked", "used"), [("auto", "int8"), ("float32", "float32")])
def test_a_new_model_predicts_in_int8_unless_the_user_objects(model, asked, used):
    [runtime] = load(model, device="cpu", precision=asked).start()
    assert runtime.description == f"the CPU (ONNX Runtime, {used})"


def test_a_faithful_model_predicts_in_float32_unless_the_user_objects(cli, tiny, tmp_path):
    assert cli("train", tmp_path / "m", "--preset", "paper", "--train", sample.TEST, *tiny).status == 0
    for asked, used in (("auto", "float32"), ("int8", "int8")):
        [runtime] = load(tmp_path / "m", device="cpu", precision=asked).start()
        assert runtime.description == f"the CPU (ONNX Runtime, {used})"


def test_a_model_of_format_1_keeps_the_precision_that_it_had():
    [runtime] = load(VERSION_1, device="cpu").start()
    assert runtime.description.endswith("bfloat16)" if hardware.has_bfloat16() else "float32)")


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_bfloat16_runs_in_tensorflow_where_the_processor_has_it(monkeypatch, has_bfloat16):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda: has_bfloat16)
    assert starting.uses_tensorflow(Hardware(device="cpu", precision="bfloat16")) == has_bfloat16


@pytest.mark.parametrize(
    ("device", "has_driver", "visible", "tensorflow_finds_it", "asks", "uses_gpu"),
    [
        ("auto", False, "0", True, False, False),
        ("auto", True, "0", True, True, True),
        ("auto", True, "0", False, True, False),
        ("auto", True, "-1", True, False, False),
        ("cpu", True, "0", True, False, False),
    ],
)
def test_tensorflow_is_asked_for_a_gpu_only_if_there_may_be_one(
    monkeypatch, tmp_path, device, has_driver, visible, tensorflow_finds_it, asks, uses_gpu
):
    start = mock.Mock(return_value=mock.Mock(on_gpu=tensorflow_finds_it))
    monkeypatch.setattr(backend, "start", start)
    monkeypatch.setattr(starting, "NVIDIA_DRIVER_FILES", [tmp_path if has_driver else tmp_path / "missing"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert starting.uses_tensorflow(Hardware(device=device)) == uses_gpu
    assert start.called == asks


def test_a_folder_of_format_1_is_exported_once_and_never_changed(exports, tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "model")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for _ in range(2):
        load(folder, device="cpu", precision="float32")
    assert exports.call_count == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before

    [kept] = (tmp_path / "cache/graphs").iterdir()
    kept.write_bytes(kept.read_bytes().replace(b"Sigmoid", b"Tanh   ", 1))
    load(folder, device="cpu", precision="float32")
    assert exports.call_count == 2


def test_a_cache_folder_that_cannot_be_written_only_slows_the_start(exports, tmp_path, caplog):
    (tmp_path / "cache").touch()
    load(VERSION_1, device="cpu", precision="float32")
    assert "cannot be kept" in caplog.text


def test_stored_graphs_are_used_until_a_setting_that_they_depend_on_is_edited(model, exports, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    config = json.loads((folder / "config.json").read_bytes())
    for change, count in (({"single_root": False}, 0), ({"activation": "gelu"}, 1)):
        (folder / "config.json").write_text(json.dumps(config | {"network": config["network"] | change}))
        load(folder, device="cpu").start()
        assert exports.call_count == count


def test_the_same_network_always_gives_the_same_graphs(model):
    loaded = load_model(model)
    assert dataclasses.replace(loaded, graphs={}).with_graphs().graphs == loaded.graphs
