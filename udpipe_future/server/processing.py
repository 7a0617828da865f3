"""Turning a request's parameters into its annotated result, piece by piece.

A *piece* is a run of sentences with about `ROUND_WORDS` words. The `Batcher` annotates the pieces of all requests in
*rounds*, each of which is one call of the pipeline.
"""

import asyncio
import collections
from collections.abc import AsyncGenerator, Iterator

from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline, word_count
from udpipe_future.server import protocol_formats
from udpipe_future.server.batcher import ROUND_WORDS, Batcher
from udpipe_future.server.catalogue import Catalogue
from udpipe_future.server.parameters import Parameters
from udpipe_future.support.errors import InputError
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.sentence import Sentence

# A request keeps this many pieces in the batcher, so its next piece is already waiting when a round ends.
PIECES_AHEAD = 2


class Task:
    """The work that one request asks for.

    Call `read` first and then `results`. `read` checks the whole input, because a request cannot be refused once its
    reply has begun.
    """

    def __init__(self, parameters: Parameters, catalogue: Catalogue) -> None:
        self._parameters = parameters
        self._catalogue = catalogue
        self.entry = catalogue.find(parameters.get("model"))
        self.output_format = parameters.get("output", "conllu")
        self._writer = protocol_formats.Writer(self.output_format)
        steps = parameters.keys() & self.entry.components  # As in UDPipe 2, a step that the model lacks is skipped.
        self._options = Options(
            tag="tagger" in steps,
            parse="parser" in steps,
            confidence="confidence" in parameters,
            variant=self.entry.variant or None,
        )
        self._pieces: collections.deque[list[Sentence]] = collections.deque()
        self.pipeline: Pipeline | None = None  # It stays None if there is nothing to predict.
        self.characters = 0  # The protocol reports the total length of the forms.
        self.names_a_model = False  # It is True if the input is the output of a UDPipe server.

    async def read(self, max_words: int) -> None:
        """Read and check the input, and load the model if there is something to predict."""
        pieces = chunks(await self._sentences(), word_count, ROUND_WORDS)
        # Each piece takes its own turn in a thread, so that the reading stops when the client leaves.
        while await asyncio.to_thread(self._read_piece, pieces, max_words):
            pass
        if self._pieces and (self._options.tag or self._options.parse):
            self.pipeline = await self._catalogue.pipeline(self.entry)

    async def results(self, batcher: Batcher) -> AsyncGenerator[str]:
        """Yield the annotated pieces in the output format, and forget each one that is done."""
        under_way: collections.deque[asyncio.Future[list[Sentence]]] = collections.deque()
        try:
            while self._pieces or under_way:
                if not self.pipeline:
                    yield await asyncio.to_thread(self._writer.write, self._pieces.popleft())
                elif self._pieces and len(under_way) < PIECES_AHEAD:
                    future = batcher.submit(self.pipeline, self._options, self._pieces.popleft())
                    under_way.append(asyncio.wrap_future(future))
                else:
                    yield self._writer.write(await under_way.popleft())
            yield self._writer.finish()
        finally:
            for unfinished in under_way:
                unfinished.cancel()

    async def _sentences(self) -> Iterator[Sentence]:
        """Return a lazy reader of the parameter `data`."""
        parameters = self._parameters
        if "data" not in parameters:
            raise InputError("The parameter data is required.")
        data = parameters["data"].removeprefix("\ufeff")  # This drops a byte order mark.
        if "tokenizer" not in parameters:
            return protocol_formats.read(data, parameters.get("input", "conllu"))
        if "tokenizer" not in self.entry.components:
            raise InputError(f"The model {self.entry.name} has no tokenizer. Try input=generic_tokenizer instead.")
        pipeline = await self._catalogue.pipeline(self.entry)
        return protocol_formats.tokenize(data, pipeline.tokenizer(self._options), parameters["tokenizer"])

    def _read_piece(self, pieces: Iterator[list[Sentence]], max_words: int) -> bool:
        """Check and keep the next piece. Return False at the end of the input."""
        piece = next(pieces, None)
        if not piece:
            return False
        for sentence in piece:
            if len(sentence.words) > max_words:
                raise InputError(f"{sentence.place()}: the sentence is longer than the limit of {max_words} words.")
            self.characters += sum(map(len, sentence.forms))
            if sentence.comment("udpipe_model"):
                self.names_a_model = True
        self._writer.check(piece)
        self._pieces.append(piece)
        return True
