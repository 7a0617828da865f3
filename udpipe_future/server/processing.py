"""From a request's parameters to its result, piece by piece."""

import asyncio
import collections
import pickle
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import dataclass

from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline, word_count
from udpipe_future.server import formats
from udpipe_future.server.batcher import ROUND_WORDS, Batcher
from udpipe_future.server.catalogue import Catalogue, Entry
from udpipe_future.server.parameters import Parameters
from udpipe_future.support.errors import InputError
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.sentence import Sentence

PIECES_AHEAD = 2  # So that the next one is waiting when a round ends.


@dataclass(frozen=True, kw_only=True)
class Task:
    """A request whose input has all been read and found good."""

    entry: Entry
    pipeline: Pipeline | None  # None if there is nothing to predict.
    options: Options
    writer: formats.Writer
    pieces: Sequence[bytes]  # Pickled by us, which is more compact than the sentences themselves.
    characters: int  # Of all forms.

    @classmethod
    async def of(cls, parameters: Parameters, catalogue: Catalogue, max_words: int) -> "Task":
        entry, writer = catalogue.find(parameters.get("model")), formats.Writer(parameters.get("output", "conllu"))
        if "data" not in parameters:
            raise InputError("The parameter data is required.")
        data = parameters["data"].removeprefix("\ufeff")
        tag, parse = (name in parameters and name in entry.components for name in ("tagger", "parser"))
        options = Options(tag=tag, parse=parse, confidence="confidence" in parameters, variant=entry.variant or None)
        if "tokenizer" not in parameters:
            sentences = formats.read(data, parameters.get("input", "conllu"))
        elif "tokenizer" in entry.components:
            tokenizer = (await catalogue.pipeline(entry)).tokenizer(options)
            sentences = formats.tokenize(data, tokenizer, parameters["tokenizer"])
        else:
            raise InputError(f"The model {entry.name} has no tokenizer. Try input=generic_tokenizer instead.")

        packed, pieces, characters = _packed(sentences, writer, max_words), [], 0
        while piece := await asyncio.to_thread(next, packed, None):  # A client that leaves ends it here.
            pieces.append(piece[0])
            characters += piece[1]
        pipeline = await catalogue.pipeline(entry) if pieces and (tag or parse) else None
        return cls(entry=entry, pipeline=pipeline, options=options, writer=writer, pieces=pieces, characters=characters)

    async def results(self, batcher: Batcher) -> AsyncGenerator[str]:
        under_way: collections.deque[asyncio.Future[list[Sentence]]] = collections.deque()
        try:
            for number, piece in enumerate(self.pieces, 1):
                if not self.pipeline:
                    yield await asyncio.to_thread(self.writer.write, pickle.loads(piece))
                    continue
                under_way.append(asyncio.wrap_future(batcher.submit(self.pipeline, self.options, pickle.loads(piece))))
                while len(under_way) >= (PIECES_AHEAD if number < len(self.pieces) else 1):
                    yield self.writer.write(await under_way.popleft())
            yield self.writer.finish()
        finally:
            for future in under_way:
                future.cancel()


def _packed(sentences: Iterator[Sentence], writer: formats.Writer, max_words: int) -> Iterator[tuple[bytes, int]]:
    for piece in chunks(sentences, word_count, ROUND_WORDS):
        for sentence in piece:
            if len(sentence.words) > max_words:
                raise InputError(f"{sentence.place()}: the sentence is longer than the limit of {max_words} words.")
        writer.check(piece)
        yield pickle.dumps(piece), sum(len(form) for sentence in piece for form in sentence.forms)
