"""How much the server accepts: in one request, and in all the requests that are under way.

The *queue* means all the requests that have been admitted and are not yet fully answered.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

QUEUED_BODIES = 8  # The bodies in the queue may have this many times `Limits.body_bytes` together.


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits that the server's operator can choose."""

    body_bytes: int = 4 << 20  # One request's body may have this many bytes, which is 4 MiB.
    sentence_words: int = 1000
    requests: int = 256  # This many requests may be under way at once.
    stall_seconds: float = 60  # A client has this long to send its body, or to take the next piece of its reply.


class Busy(Exception):
    """The queue has no room for the request."""


class Admission:
    """It counts the requests under way and their bytes. It has no lock, so only the event loop's thread may use it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.requests = 0
        self._bytes = 0

    @contextlib.contextmanager
    def admit(self) -> Iterator[Callable[[int], None]]:
        """Hold a place in the queue, and yield the function that counts the request's bytes as they arrive."""
        own_bytes = 0

        def count_bytes(size: int) -> None:
            nonlocal own_bytes
            own_bytes += size
            self._bytes += size
            # A request of up to 1% of the largest size is exempt, so short ones get in when long ones fill the queue.
            if self._bytes > QUEUED_BODIES * self.limits.body_bytes and own_bytes > self.limits.body_bytes // 100:
                raise Busy

        if self.requests >= self.limits.requests:
            raise Busy
        self.requests += 1
        try:
            yield count_bytes
        finally:
            self.requests -= 1
            self._bytes -= own_bytes
