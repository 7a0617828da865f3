"""What the service accepts, and counting what it has under way."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

QUEUED_BODIES = 8  # The queue holds the bytes of so many bodies of the largest size.


@dataclass(frozen=True, kw_only=True)
class Limits:
    body_bytes: int = 4 << 20
    sentence_words: int = 1000
    requests: int = 256
    stall_seconds: float = 60  # For a client to send its body, or to take the next piece of its reply.


class Busy(Exception):
    pass


class Admission:
    """For the event loop's thread only."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self.requests, self._bytes = limits, 0, 0

    @contextlib.contextmanager
    def admit(self) -> Iterator[Callable[[int], None]]:
        """Yields the function that charges the request's bytes as they arrive."""
        own = 0

        def charge(size: int) -> None:
            nonlocal own
            own, self._bytes = own + size, self._bytes + size
            # Short requests get in although long ones fill the queue.
            if self._bytes > QUEUED_BODIES * self._limits.body_bytes and own > self._limits.body_bytes // 100:
                raise Busy

        if self.requests >= self._limits.requests:
            raise Busy
        self.requests += 1
        try:
            yield charge
        finally:
            self.requests, self._bytes = self.requests - 1, self._bytes - own
