"""Where and how the computing is done. None of it is part of a model."""

import functools
from dataclasses import dataclass
from typing import Literal

Device = Literal["auto", "cpu", "gpu"]
Precision = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True, kw_only=True)
class Hardware:
    device: Device = "auto"
    threads: int | None = None  # None: all that the process may use.
    precision: Precision = "auto"  # Of matrix products. Each stage documents what `auto` is for it.

    @property
    def cores(self) -> int:
        return self.threads or available_cores()


@functools.cache
def available_cores() -> int:
    """The cores that this process may use, within a container's or a scheduler's limit."""
    from loky import cpu_count

    return int(cpu_count())
