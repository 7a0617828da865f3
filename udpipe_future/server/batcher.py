"""The server's scheduler, which annotates the sentences of concurrent requests together, in one thread.

A request submits its sentences in *pieces* of about `ROUND_WORDS` words or fewer; see `processing.py`. A *round* is
one call of the pipeline, on the pieces of one or several requests.

Each piece is *due* some time after it arrives, and the longer the piece, the later. The piece that is due first is
annotated first. So a short request overtakes a long one, but a long piece cannot be overtaken for ever: once it is
due, every new piece is due later.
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
DUE_SECONDS_PER_WORD = 0.005  # A piece of 1,000 words, for example, is due 5 seconds after it arrives.
# After a round, the thread pauses to gather pieces for the next. The pause is wasted if none come, so it is limited
# both in seconds and as a share of the time that the round took.
MAX_GATHERING_SECONDS = 0.04
MAX_GATHERING_SHARE = 0.2


@dataclass(eq=False)
class _Piece:
    pipeline: Pipeline
    options: Options
    sentences: Sequence[Sentence]
    words: int
    due: float  # This is a time on the monotonic clock. The piece that is due first is the most urgent.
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
        """Queue a piece, and return a future of its annotated sentences.

        Cancelling the future drops the piece, unless its round has begun.
        """
        words = sum(map(word_count, sentences))
        due = time.monotonic() + words * DUE_SECONDS_PER_WORD
        piece = _Piece(pipeline, options, sentences, words, due, Future())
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
        """Run one round after another, until the batcher is closed."""
        while not self._closed:
            # This drops the cancelled pieces, and marks the others as running, after which they cannot be cancelled.
            pieces = [piece for piece in self._next_round() if piece.future.set_running_or_notify_cancel()]
            start = time.monotonic()
            if pieces:
                self._annotate(pieces)
            round_seconds = time.monotonic() - start
            self._gather(len(pieces), min(MAX_GATHERING_SECONDS, MAX_GATHERING_SHARE * round_seconds))
            del pieces  # Otherwise the pieces would keep their model in memory while the thread waits.

    def _gather(self, served: int, seconds: float) -> None:
        """Wait up to `seconds` for as many new pieces as the last round has `served`.

        A client that has just got its answer often sends its next request at once. Waiting lets those requests share a
        round, and one full round is quicker than two half-empty ones.
        """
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
