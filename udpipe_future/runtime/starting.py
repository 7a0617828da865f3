"""Chooses and starts the runtime for a model's network: ONNX Runtime on a CPU, and TensorFlow on a GPU.

A runtime is the object that computes the network's scores (see `protocol.py`). TensorFlow also serves on a CPU if the
precision bfloat16 is asked for. Each of the two libraries is imported only when it is chosen.
"""

import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path

from udpipe_future.features.arrays import Arrays
from udpipe_future.network import backend
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.runtime.exporting import export_on_demand
from udpipe_future.runtime.protocol import Runtime
from udpipe_future.support.hardware import Hardware

NVIDIA_DRIVER_FILES = ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1")  # On Linux, and on WSL under Windows.


def start_runtime(
    config: NetworkConfig,
    sizes: Sizes,
    weights: Arrays,
    graphs: Mapping[str, bytes],
    hardware: Hardware,
    name: str,
) -> Runtime:
    """Start the network of the model that error messages call `name`.

    `graphs` has the ONNX graph of each part of the network. If it is empty and ONNX Runtime is chosen, they are made.
    """
    if uses_tensorflow(hardware):
        placement = backend.start(hardware)
        from udpipe_future.network.network import Network

        return Network(config, sizes, placement, weights)

    from udpipe_future.runtime.onnx import OnnxRuntime

    graphs = graphs or export_on_demand(config, sizes)
    return OnnxRuntime(config, sizes, graphs, weights, "int8" if hardware.precision == "int8" else "float32", name)


def uses_tensorflow(hardware: Hardware) -> bool:
    """Tell whether the network must run in TensorFlow, which alone has the GPU and bfloat16."""
    if hardware.device == "gpu":
        return True
    # TensorFlow cannot run if it is not installed, or if this process was forked after TensorFlow had started.
    if backend.is_inherited() or not importlib.util.find_spec("tensorflow"):
        return False
    if hardware.precision == "bfloat16" and hardware.uses_bfloat16(by_default=False):
        return True
    # Only TensorFlow knows whether it can use the GPU, but loading it to ask takes seconds.
    return hardware.device == "auto" and _may_have_gpu() and backend.start(hardware).on_gpu


def _may_have_gpu() -> bool:
    """Tell whether NVIDIA's driver is installed and the user has not hidden the GPUs, without loading TensorFlow."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(Path(file).exists() for file in NVIDIA_DRIVER_FILES)
