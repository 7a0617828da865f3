"""Tools for iterators that are too long to hold, or that may pause."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

IDLE_SECONDS = 0.1  # An input that gives nothing for this long has paused.


def in_background(items: Iterable[T], ahead: int) -> Iterator[T | None]:
    """Read up to `ahead` items in advance, in another thread, and yield None at the start of each pause.

    On a None, the consumer can process the items that it has collected, and need not wait for a slow pipe to fill
    a whole batch.
    """
    messages: queue.Queue[tuple[str, Any]] = queue.Queue(ahead)
    abandoned = threading.Event()  # It is set when the consumer stops reading.

    def produce() -> None:
        try:
            for item in items:
                messages.put(("item", item))
                if abandoned.is_set():
                    return
            messages.put(("end", None))
        except BaseException as error:
            messages.put(("error", error))

    threading.Thread(target=produce, daemon=True).start()
    try:
        while True:
            try:
                kind, content = messages.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                yield None
                kind, content = messages.get()
            if kind == "end":
                return
            if kind == "error":
                raise content
            yield content
    finally:
        abandoned.set()
        with contextlib.suppress(queue.Empty):
            messages.get_nowait()  # This frees a producer that is waiting for room in the queue.


def chunks(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Group consecutive items. A chunk ends as soon as the sizes of its items add up to the limit."""
    chunk: list[T] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if total >= limit:
            yield chunk
            chunk = []
            total = 0
    if chunk:
        yield chunk
