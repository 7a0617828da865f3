"""Where, and how precisely, torch computes."""

import os
from typing import TYPE_CHECKING, NamedTuple

from udpipe_future.errors import InputError
from udpipe_future.hardware import Hardware, keep_freed_memory

if TYPE_CHECKING:
    import torch


class Placement(NamedTuple):
    device: "torch.device"
    products: "torch.dtype"
    description: str


def configure_libraries(hardware: Hardware) -> None:
    """Call it before importing transformers or flair."""
    os.environ.setdefault("USE_TF", "0")  # They would spend seconds importing it.
    os.environ.setdefault("RAYON_NUM_THREADS", str(hardware.cores))


def start(hardware: Hardware, may_reduce_precision: bool) -> Placement:
    import torch

    keep_freed_memory()
    torch.set_num_threads(hardware.cores)
    if hardware.device == "gpu" and not torch.cuda.is_available():
        raise InputError("torch finds no GPU. Install its CUDA build, or leave out --device gpu.")
    on_gpu = hardware.device != "cpu" and torch.cuda.is_available()
    precision = hardware.precision
    if precision == "auto":
        is_fast = not on_gpu and torch.cpu.get_capabilities().get("avx512_bf16", False)
        precision = "bfloat16" if may_reduce_precision and is_fast else "float32"
    where = f"the GPU ({torch.cuda.get_device_name()}" if on_gpu else f"the CPU ({hardware.cores} threads"
    return Placement(torch.device("cuda" if on_gpu else "cpu"), getattr(torch, precision), f"{where}, {precision})")
