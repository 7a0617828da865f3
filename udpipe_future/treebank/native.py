"""Sentences as `ufal.udpipe` holds them. It cuts text off at a NUL and can loop on a CR, so it never sees either."""

import re
from collections.abc import Iterator, Sequence

import ufal.udpipe

from udpipe_future.support.errors import InputError
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.sentence import Sentence


def read(text: str, input_format: str, source: str) -> Iterator[ufal.udpipe.Sentence]:
    """The format must not come from a user: its options can name files."""
    reader, error = ufal.udpipe.InputFormat.newInputFormat(input_format), ufal.udpipe.ProcessingError()
    reader.setText(re.sub(r"[\x00\r]", "\ufffd", text))
    while reader.nextSentence(found := ufal.udpipe.Sentence(), error):
        yield found
    if error.occurred():
        raise InputError(f"{source}: {error.message}")


def converted(sentences: Sequence[Sentence]) -> Iterator[ufal.udpipe.Sentence]:
    return read(format_conllu(sentences), "conllu", sentences[0].source if sentences else "")
