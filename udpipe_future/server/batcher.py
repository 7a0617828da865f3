"""Annotating the sentences of concurrent requests together, in one thread."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline, word_count
from udpipe_future.treebank.sentence import Sentence

ROUND_WORDS = 1000  # A short request waits for at most the round that is under way.
MAX_GATHERING_SECONDS = 0.04
PATIENCE_PER_WORD = 0.005  # Seconds for which a piece lets shorter ones pass. Being finite, it starves none.


@dataclass(eq=False)
class _Piece:
    pipeline: Pipeline
    options: Options
    sentences: Sequence[Sentence]
    words: int
    due: float
    future: Future[list[Sentence]] = field(default_factory=Future)


class Batcher:
    def __init__(self, on_round: Callable[[int], None]) -> None:
        """`on_round` is told each round's words."""
        self._waiting: list[_Piece] = []
        self._changed, self._closed, self._on_round = threading.Condition(), False, on_round
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, pipeline: Pipeline, options: Options, sentences: Sequence[Sentence]) -> Future[list[Sentence]]:
        """Cancelling the future drops the piece, unless its round has begun."""
        words = sum(map(word_count, sentences))
        piece = _Piece(pipeline, options, sentences, words, time.monotonic() + words * PATIENCE_PER_WORD)
        with self._changed:
            self._waiting.append(piece)
            self._changed.notify()
        return piece.future

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while not self._closed:
            pieces = [piece for piece in self._next_round() if piece.future.set_running_or_notify_cancel()]
            start = time.monotonic()
            self._annotate(pieces)
            self._gather(len(pieces), min(MAX_GATHERING_SECONDS, (time.monotonic() - start) / 5))
            del pieces  # Or they would keep their model in memory.

    def _gather(self, served: int, seconds: float) -> None:
        """Clients that were just answered often ask again at once, and one full round is quicker than two halves."""
        with self._changed:
            expected = len(self._waiting) + served
            self._changed.wait_for(lambda: len(self._waiting) >= expected, seconds)

    def _next_round(self) -> list[_Piece]:
        """The most urgent piece, and the others for its model and options that fit beside it."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            waiting = sorted((piece for piece in self._waiting if not piece.future.cancelled()), key=lambda p: p.due)
            chosen: list[_Piece] = []
            self._waiting, words = [], 0
            for piece in waiting:
                alike = (piece.pipeline, piece.options) == (waiting[0].pipeline, waiting[0].options)
                if not chosen or (alike and words + piece.words <= ROUND_WORDS):
                    chosen.append(piece)
                    words += piece.words
                else:
                    self._waiting.append(piece)
        return chosen

    def _annotate(self, pieces: Sequence[_Piece]) -> None:
        if not pieces:
            return
        pipeline, sentences = pieces[0].pipeline, [sentence for piece in pieces for sentence in piece.sentences]
        try:
            results = iter(pipeline.annotate(sentences, pieces[0].options))
        except Exception as error:
            if len(pieces) == 1:
                pieces[0].future.set_exception(error)
                return
            for piece in pieces:  # One request's fault must not be the others'.
                self._annotate([piece])
            return
        self._on_round(sum(piece.words for piece in pieces))
        for piece in pieces:
            piece.future.set_result(list(itertools.islice(results, len(piece.sentences))))
