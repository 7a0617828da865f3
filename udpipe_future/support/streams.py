"""Running the stages of a stream side by side."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

IDLE_SECONDS = 0.1


def in_background(items: Iterable[T], ahead: int) -> Iterator[T | None]:
    """The items, made by another thread up to `ahead` in advance. None marks the start of a pause."""
    made: queue.Queue[tuple[str, Any]] = queue.Queue(ahead)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                made.put(("item", item))
                if abandoned.is_set():
                    return
            made.put(("end", None))
        except BaseException as error:
            made.put(("error", error))

    threading.Thread(target=produce, daemon=True).start()
    try:
        while True:
            try:
                kind, content = made.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                yield None
                kind, content = made.get()
            if kind == "end":
                return
            if kind == "error":
                raise content
            yield content
    finally:
        abandoned.set()
        with contextlib.suppress(queue.Empty):
            made.get_nowait()  # Frees a producer that is waiting for room.


def chunks(items: Iterable[T | None], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Consecutive items, cut off as soon as their sizes add up to the limit, or at a None."""
    chunk: list[T] = []
    total = 0
    for item in items:
        if item is not None:
            chunk.append(item)
            total += size(item)
        if chunk and (item is None or total >= limit):
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk
