"""Chooses and starts the runtime for a model's network: ONNX Runtime on a CPU, and TensorFlow on a GPU.

Each of the two libraries is imported only when it is chosen.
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

NVIDIA_DRIVER_FILES = ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1")  # The second is that of Linux under Windows.


def start_runtime(
    config: NetworkConfig,
    sizes: Sizes,
    weights: Arrays,
    graphs: Mapping[str, bytes],
    hardware: Hardware,
    name: str,
) -> Runtime:
    """Start the network of the model that messages call `name`. If it has no `graphs`, they are exported on demand."""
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
    if backend.is_inherited() or not importlib.util.find_spec("tensorflow"):
        return False
    if hardware.precision == "bfloat16" and hardware.uses_bfloat16(by_default=False):
        return True
    # Only TensorFlow knows whether it can use the GPU, but loading it to ask takes seconds.
    return hardware.device == "auto" and _may_have_gpu() and backend.start(hardware).on_gpu


def _may_have_gpu() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(Path(file).exists() for file in NVIDIA_DRIVER_FILES)
