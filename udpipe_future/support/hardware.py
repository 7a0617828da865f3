"""Where and how the computing is done. None of it is part of a model."""

import ctypes
import functools
import os
import platform
from dataclasses import dataclass
from typing import Literal, get_args

from udpipe_future.support.errors import InputError

Device = Literal["auto", "cpu", "gpu"]
Precision = Literal["auto", "float32", "bfloat16", "int8"]

# Of Slurm, Grid Engine, PBS and LSF, which do not always enforce what they grant.
SCHEDULER_VARIABLES = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC")


@dataclass(frozen=True, kw_only=True)
class Hardware:
    device: Device = "auto"
    threads: int | None = None  # None: all that the process may use.
    precision: Precision = "auto"  # Of matrix products.

    def __post_init__(self) -> None:
        for name, allowed in (("device", get_args(Device)), ("precision", get_args(Precision))):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} is one of {', '.join(allowed)}, not {getattr(self, name)!r}")
        if self.threads is not None and self.threads < 1:
            raise InputError(f"threads must be at least 1, not {self.threads}")

    @property
    def cores(self) -> int:
        return self.threads or available_cores()

    @property
    def is_unconstrained(self) -> bool:
        """Whether stages may run side by side, each with all its threads, without taking more cores than allowed."""
        return self.cores >= _enforced_cores() > 1

    def uses_bfloat16(self, by_default: bool) -> bool:
        """On the CPU."""
        return has_bfloat16() and (by_default if self.precision == "auto" else self.precision != "float32")


def available_cores() -> int:
    """The cores that this process may use, within a container's or a scheduler's limit."""
    granted = (os.environ.get(name, "") for name in SCHEDULER_VARIABLES)
    return min([_enforced_cores(), *(int(text) for text in granted if text.isdecimal() and int(text))])


@functools.cache
def _enforced_cores() -> int:
    from loky import cpu_count

    return int(cpu_count())


def has_bfloat16() -> bool:
    from numpy._core._multiarray_umath import __cpu_features__

    return bool(__cpu_features__.get("AVX512BF16"))


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system, only to fault it in again a step later."""
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # From malloc.h.
        for option, megabytes in ((trim_threshold, 512), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
