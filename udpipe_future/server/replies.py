"""The bodies of successful replies."""

import contextlib
import json
from collections.abc import AsyncGenerator, Iterable
from typing import Any

from udpipe_future.server.catalogue import Entry
from udpipe_future.support.errors import InputError
from udpipe_future.support.version import VERSION
from udpipe_future.treebank.formats import CONFIDENCE_KEYS
from udpipe_future.treebank.sentence import Sentence, Word, attributes_of
from udpipe_future.treebank.svg import Tree, trees_svg

ACKNOWLEDGEMENTS = ["https://arxiv.org/abs/1908.07448"]
LOW_CONFIDENCE = 0.7
MAX_DRAWN_WORDS = 10_000


async def as_json(results: AsyncGenerator[str], entry: Entry, with_comments: bool) -> AsyncGenerator[str]:
    """The object is closed only after the last piece, so a reply that broke off is not valid JSON."""
    comments = {"generator": f"udpipe-future {VERSION}", "udpipe_model": entry.name}
    comments |= {"udpipe_model_licence": entry.licence} if entry.licence else {}
    header = "".join(f"# {key} = {value}\n" for key, value in comments.items()) * with_comments
    opening = json.dumps({"model": entry.name, "acknowledgements": ACKNOWLEDGEMENTS, "result": ""}).removesuffix('"}')
    async with contextlib.aclosing(results):
        async for text in results:
            yield opening + json.dumps(text and header + text, ensure_ascii=False)[1:-1]
            opening = header = ""
    yield '"}\n'


async def at_once(text: str) -> AsyncGenerator[str]:
    yield text


def drawings(sentences: Iterable[Sentence]) -> str:
    """For the page, as JSON: each sentence's tree and its words, with the columns that are in doubt."""
    drawn, words = [], 0
    for sentence in sentences:
        if (words := words + len(sentence.words)) > MAX_DRAWN_WORDS:
            raise InputError(f"At most {MAX_DRAWN_WORDS:,} words are drawn at a time.")
        rows = list(map(_row, sentence.words))
        marks = {(index, column) for index, row in enumerate(rows) for column in row["doubts"]}
        text = sentence.comment("text") or " ".join(word.form for word in sentence.words)
        drawn.append({"text": text, "svg": trees_svg(Tree(sentence.words, marks)), "words": rows})
    return json.dumps(drawn, ensure_ascii=False)


def _row(word: Word) -> dict[str, Any]:
    misc, doubts = attributes_of(word.misc), {}
    for column, key in CONFIDENCE_KEYS.items():
        with contextlib.suppress(KeyError, ValueError):
            if 0 <= (confidence := float(misc[key])) < LOW_CONFIDENCE:
                doubts[column] = confidence
    return {column: getattr(word, column) for column in ("id", "form", *CONFIDENCE_KEYS)} | {"doubts": doubts}
