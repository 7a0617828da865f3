"""The choice of a device is tested with a stand-in for TensorFlow that reports two GPUs."""

import builtins
import os
import sys
from unittest import mock

import pytest

from udpipe_future.network import backend
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware

GPUS = [mock.Mock(), mock.Mock()]


@pytest.fixture
def visible_gpus(monkeypatch):
    """Make it seem that TensorFlow has not been imported yet, and return the list of the GPUs that it sees."""
    visible = list(GPUS)

    def set_visible_devices(devices, kind):
        visible[:] = devices

    tensorflow = mock.Mock()
    tensorflow.config.list_physical_devices.return_value = GPUS
    tensorflow.config.get_visible_devices.return_value = visible
    tensorflow.config.set_visible_devices = set_visible_devices
    real_import = builtins.__import__

    def import_stand_in(name, *args, **kwargs):
        return tensorflow if name == "tensorflow" else real_import(name, *args, **kwargs)

    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)
    monkeypatch.setattr(builtins, "__import__", import_stand_in)
    monkeypatch.setattr(backend, "_threads", [])
    return visible


def test_asking_for_the_cpu_hides_every_gpu_from_tensorflow_alone(visible_gpus):
    before = os.environ.get("CUDA_VISIBLE_DEVICES")
    assert not backend.start(Hardware(device="cpu")).on_gpu
    assert visible_gpus == []
    assert os.environ.get("CUDA_VISIBLE_DEVICES") == before


def test_a_later_request_for_the_gpu_is_told_why_it_is_hidden(visible_gpus):
    backend.start(Hardware(device="cpu"))
    with pytest.raises(InputError, match="Use the GPU first"):
        backend.start(Hardware(device="gpu"))
    assert not backend.start(Hardware()).on_gpu


def test_the_cpu_can_be_used_between_two_uses_of_the_gpu(visible_gpus):
    placements = [backend.start(Hardware(device=device)) for device in ("gpu", "cpu", "auto")]
    assert [placement.on_gpu for placement in placements] == [True, False, True]


def test_a_program_that_uses_tensorflow_itself_keeps_its_gpus(visible_gpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", mock.Mock(__spec__=mock.Mock()))
    assert not backend.start(Hardware(device="cpu")).on_gpu
    assert visible_gpus == GPUS
