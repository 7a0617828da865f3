"""Where, and how precisely, we compute. None of this is stored in a model."""

import ctypes
import functools
import os
import platform
from dataclasses import dataclass
from typing import Literal

from udpipe_future.support.validation import PositiveCount

Device = Literal["auto", "cpu", "gpu"]
Precision = Literal["auto", "float32", "bfloat16", "int8"]

# The cluster schedulers Slurm, Grid Engine, PBS and LSF put the number of cores that they grant a job into these
# environment variables. They do not always enforce that number, so we must keep to it ourselves.
SCHEDULER_VARIABLES = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC")


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """The user's wishes for the device, the number of threads, and the precision of matrix multiplication."""

    device: Device = "auto"
    threads: PositiveCount | None = None  # None means all the cores that the process may use.
    precision: Precision = "auto"

    @property
    def cores(self) -> int:
        """The number of threads to use."""
        return self.threads or available_cores()

    @property
    def is_unconstrained(self) -> bool:
        """Whether the process may use all the cores that the system lets it run on, and there are several.

        The pipeline may then work on two chunks of input at once, since more threads cannot take more cores.
        """
        return self.cores >= _enforced_cores() > 1

    def uses_bfloat16(self, by_default: bool) -> bool:
        """Tell whether the CPU multiplies matrices in bfloat16. `by_default` is the choice for `auto`.

        The precision `int8` counts as a wish for bfloat16 too, in the computations that have no int8 version.
        """
        wanted = by_default if self.precision == "auto" else self.precision != "float32"
        return wanted and has_bfloat16()


def available_cores() -> int:
    """Count the cores that this process may use, within a container's or a scheduler's limit."""
    granted = (os.environ.get(name, "") for name in SCHEDULER_VARIABLES)
    return min([_enforced_cores(), *(int(text) for text in granted if text.isdecimal() and int(text))])


@functools.cache
def _enforced_cores() -> int:
    """Count the cores that the system lets us run on. Unlike `os`, the library loky sees a container's limit."""
    from loky import cpu_count

    return int(cpu_count())


def has_bfloat16() -> bool:
    """Tell whether the processor has instructions for bfloat16."""
    from numpy._core._multiarray_umath import __cpu_features__

    return bool(__cpu_features__.get("AVX512BF16"))


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system, only to ask for the memory again a step later."""
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # These are the options' numbers in malloc.h.
        # glibc is to keep up to 512 MB of freed heap, to grow the heap by 64 MB more than it needs, and to take
        # blocks of up to 32 MB from the heap.
        for option, megabytes in ((trim_threshold, 512), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
