"""Choosing the device and the precision with which torch (PyTorch) runs a pretrained encoder.

The parser is written in TensorFlow, but BERT and Flair are run by torch. The precision is the number format of their
matrix multiplications: float32, or the faster and less exact bfloat16 and int8.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware, keep_freed_memory

if TYPE_CHECKING:
    import torch


class TorchSettings(NamedTuple):
    """The device and the precision that the user's choice of hardware results in on this machine."""

    device: "torch.device"
    matmul_dtype: "torch.dtype"  # Only matrix multiplications use it. Everything else is computed in float32.
    int8: bool  # Whether the multiplications that tolerate it use 8-bit integers instead.
    description: str  # It completes the log message "Embedding with ... on".


def configure_libraries(hardware: Hardware) -> None:
    """Set the environment variables that transformers, flair and torch read when they are imported."""
    os.environ.setdefault("USE_TF", "0")  # Otherwise they would spend seconds on importing TensorFlow.
    # By default, torch's idle threads keep spinning for 5 ms, and so take the cores from the parser.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("RAYON_NUM_THREADS", str(hardware.cores))  # These threads split words into subwords.


@functools.cache
def _first_process() -> int:
    """Return the id of the process that first used torch. The cache keeps that id in a child after `fork`.

    Such a child would wait for ever for torch's threads, which it has not inherited. So it computes on one thread.
    """
    import torch

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
    return os.getpid()


def start(hardware: Hardware, may_reduce_precision: bool, prefers_int8: bool = False) -> TorchSettings:
    """Prepare torch for the hardware.

    On a CPU that has the instructions, the precision `auto` means bfloat16 if `may_reduce_precision` is set.
    It means int8 if `prefers_int8` is set.
    """
    import torch

    keep_freed_memory()
    threads = hardware.cores if os.getpid() == _first_process() else 1
    torch.set_num_threads(threads)
    torch.backends.cudnn.allow_tf32 = False  # Otherwise an LSTM on a GPU would keep only 10 bits of each float32.
    if hardware.device == "gpu" and not torch.cuda.is_available():
        raise InputError('torch finds no GPU. Install its CUDA build, or leave out `device="gpu"`.')
    on_gpu = hardware.device != "cpu" and torch.cuda.is_available()
    # VNNI is the name of the x86 instructions that multiply 8-bit integers.
    has_int8 = not on_gpu and any(map(torch.cpu.get_capabilities().get, ("avx512_vnni", "avx_vnni")))
    int8 = has_int8 and (hardware.precision == "int8" or (hardware.precision == "auto" and prefers_int8))
    reduced = hardware.precision == "bfloat16" if on_gpu else hardware.uses_bfloat16(may_reduce_precision)
    dtype = "bfloat16" if reduced else "float32"
    where = f"the GPU ({torch.cuda.get_device_name()}" if on_gpu else f"the CPU ({threads} threads"
    description = f"{where}, int8 and {dtype})" if int8 else f"{where}, {dtype})"
    return TorchSettings(torch.device("cuda" if on_gpu else "cpu"), getattr(torch, dtype), int8, description)


def run_on_each_core(work: Callable[[list[int]], None], batches: Sequence[list[int]]) -> None:
    """Work on several batches at once, each with one of torch's threads. A lone batch gets all the threads."""
    import torch

    threads = torch.get_num_threads()
    if len(batches) == 1:
        work(batches[0])
        return
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            list(pool.map(work, batches))
    finally:
        torch.set_num_threads(threads)  # The workers have also changed the default for threads that start later.


@contextlib.contextmanager
def memory_errors() -> Iterator[None]:
    """Raise Python's usual MemoryError if torch runs out of a GPU's memory in the block."""
    try:
        yield
    except RuntimeError as error:
        # We compare the name, because torch may be missing or not yet imported.
        if type(error).__name__ == "OutOfMemoryError":
            raise MemoryError("torch ran out of it on the GPU.") from None
        raise
