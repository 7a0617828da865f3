"""The scheduler, which annotates the sentences of concurrent requests together, in one thread.

A request submits its sentences in *pieces*. A *round* is one call of the pipeline, on the pieces of several requests.
Short pieces go first, so a short request waits for one round and not for a whole long request.
"""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline, word_count
from udpipe_future.treebank.sentence import Sentence

ROUND_WORDS = 1000  # Larger rounds would annotate more words a second, but keep short requests waiting longer.
MAX_GATHERING_SECONDS = 0.04
PATIENCE_PER_WORD = 0.005  # A piece lets shorter ones pass for so many seconds a word, so none waits for ever.


@dataclass(eq=False)
class _Piece:
    pipeline: Pipeline
    options: Options
    sentences: Sequence[Sentence]
    words: int
    due: float  # The piece with the earliest such time is the most urgent.
    future: Future[list[Sentence]]


class Batcher:
    """A queue of pieces, and the thread that annotates them."""

    def __init__(self, on_round: Callable[[int], None]) -> None:
        """`on_round` is called with the number of words in each finished round."""
        self._on_round = on_round
        self._waiting: list[_Piece] = []
        self._closed = False
        self._changed = threading.Condition()  # It guards the two attributes above.
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, pipeline: Pipeline, options: Options, sentences: Sequence[Sentence]) -> Future[list[Sentence]]:
        """Queue a piece, and return its future annotation. Cancelling that drops a piece whose round has not begun."""
        words = sum(map(word_count, sentences))
        piece = _Piece(pipeline, options, sentences, words, time.monotonic() + words * PATIENCE_PER_WORD, Future())
        with self._changed:
            self._waiting.append(piece)
            self._changed.notify()
        return piece.future

    def close(self) -> None:
        """Stop the thread after its current round."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while not self._closed:
            pieces = [piece for piece in self._next_round() if piece.future.set_running_or_notify_cancel()]
            start = time.monotonic()
            if pieces:
                self._annotate(pieces)
            self._gather(len(pieces), min(MAX_GATHERING_SECONDS, (time.monotonic() - start) / 5))
            del pieces  # They would keep their model in memory while the thread waits.

    def _gather(self, served: int, seconds: float) -> None:
        """Wait briefly for the clients just served to ask again, since one full round is quicker than two halves."""
        with self._changed:
            expected = len(self._waiting) + served
            self._changed.wait_for(lambda: len(self._waiting) >= expected, seconds)

    def _next_round(self) -> list[_Piece]:
        """Take the most urgent piece from the queue, with others of the same model and options that fit beside it."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            waiting = [piece for piece in self._waiting if not piece.future.cancelled()]
            waiting.sort(key=lambda piece: piece.due)
            self._waiting = []
            chosen: list[_Piece] = []
            words = 0
            for piece in waiting:
                is_alike = piece.pipeline is waiting[0].pipeline and piece.options == waiting[0].options
                if not chosen or (is_alike and words + piece.words <= ROUND_WORDS):
                    chosen.append(piece)
                    words += piece.words
                else:
                    self._waiting.append(piece)
        return chosen

    def _annotate(self, pieces: Sequence[_Piece]) -> None:
        """Run one round, and give each piece its result or its error."""
        first = pieces[0]
        sentences = [sentence for piece in pieces for sentence in piece.sentences]
        try:
            results = iter(first.pipeline.annotate(sentences, first.options))
        except Exception as error:
            if len(pieces) == 1:
                first.future.set_exception(error)
            else:  # Each piece runs again alone, so that only the request at fault fails.
                for piece in pieces:
                    self._annotate([piece])
            return
        self._on_round(sum(map(word_count, sentences)))
        for piece in pieces:
            piece.future.set_result(list(itertools.islice(results, len(piece.sentences))))
