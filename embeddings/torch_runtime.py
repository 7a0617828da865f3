"""Where, and how precisely, torch computes."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware, keep_freed_memory

if TYPE_CHECKING:
    import torch


class Placement(NamedTuple):
    device: "torch.device"
    products: "torch.dtype"
    description: str
    int8: bool = False  # For those products that bear it.


def configure_libraries(hardware: Hardware) -> None:
    """Call it before importing transformers or flair."""
    os.environ.setdefault("USE_TF", "0")  # They would spend seconds importing it.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # Idle threads would keep the cores from the parser for 5 ms.
    os.environ.setdefault("RAYON_NUM_THREADS", str(hardware.cores))


def start(hardware: Hardware, may_reduce_precision: bool) -> Placement:
    import torch

    keep_freed_memory()
    torch.set_num_threads(hardware.cores)
    torch.backends.cudnn.allow_tf32 = False  # Or float32 would have only 10 bits in a GPU's LSTM.
    if hardware.device == "gpu" and not torch.cuda.is_available():
        raise InputError("torch finds no GPU. Install its CUDA build, or leave out --device gpu.")
    on_gpu = hardware.device != "cpu" and torch.cuda.is_available()
    has, int8 = {} if on_gpu else torch.cpu.get_capabilities(), hardware.precision == "int8"
    if int8 and not (has.get("avx512_vnni") or has.get("avx_vnni")):
        raise InputError("--precision int8 needs an x86 CPU with VNNI instructions")
    reduced = hardware.precision == "bfloat16" if on_gpu else hardware.uses_bfloat16(may_reduce_precision)
    precision = "bfloat16" if reduced else "float32"
    where = f"the GPU ({torch.cuda.get_device_name()}" if on_gpu else f"the CPU ({hardware.cores} threads"
    description = f"{where}, {'int8 and ' * int8}{precision})"
    return Placement(torch.device("cuda" if on_gpu else "cpu"), getattr(torch, precision), description, int8)


@contextlib.contextmanager
def memory_errors() -> Iterator[None]:
    """Running out of a GPU's memory becomes Python's usual error."""
    try:
        yield
    except RuntimeError as error:
        if type(error).__name__ == "OutOfMemoryError":  # By name, since torch may be missing or not yet loaded.
            raise MemoryError("torch ran out of it on the GPU.") from None
        raise
