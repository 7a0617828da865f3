"""UDPipe 1's tokenizer, sentence splitter and multiword-token splitter, from `ufal.udpipe`.

The library cuts text off at a NUL and can loop on a stray CR, so it only ever sees text that we cleaned.
"""

import dataclasses
import re
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import ufal.udpipe

from udpipe_future.support.errors import InputError
from udpipe_future.treebank import native
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.limits import MAX_FORM_CHARACTERS
from udpipe_future.treebank.sentence import Sentence, nfc

# White space and control characters: what stands between words, and never in a FORM but as a plain space.
GAP_CHARACTERS = r"\s\x00-\x1f\x7f-\x9f\ufeff"
_GAP = re.compile(f"[{GAP_CHARACTERS}]")


class Token(NamedTuple):
    start: int
    end: int
    words: tuple[str, ...] = ()  # Those of a multiword token.


class Tokenizer:
    def __init__(self, data: bytes | None, name: str = "") -> None:
        """Without data, it is the library's generic one, which has only rules."""
        self._new = ufal.udpipe.InputFormat.newGenericTokenizerInputFormat
        if data is None:
            return
        with tempfile.TemporaryDirectory() as folder:  # The library loads only from a path.
            (Path(folder) / "model").write_bytes(data)
            model = ufal.udpipe.Model.load(str(Path(folder) / "model"))
        if not model or not model.newTokenizer(""):
            raise InputError(f"{name} is not a UDPipe 1 model with a tokenizer")
        self._new = model.newTokenizer

    def split(self, text: str) -> list[list[Token]]:
        """The sentences of one paragraph. Every character outside a gap is in exactly one token."""
        cleaned, places = _composed(_GAP.sub(" ", text))
        tokenizer, found = self._new("ranges;normalized_spaces"), ufal.udpipe.Sentence()
        tokenizer.setText(cleaned)
        sentences = []
        while tokenizer.nextSentence(found):
            tokens = [piece for token in _tokens(found) for piece in _placed(token, cleaned, places)]
            sentences += [tokens] if tokens else []
        return sentences


def train_tokenizer(train: Sequence[Sentence], dev: Sequence[Sentence], options: str) -> bytes:
    error, nothing = ufal.udpipe.ProcessingError(), ufal.udpipe.Trainer.NONE
    data = ufal.udpipe.Trainer.train(
        "morphodita_parsito", _native(train), _native(dev), options, nothing, nothing, error
    )
    if error.occurred():
        raise InputError(f"The tokenizer could not be trained: {error.message}")
    return bytes(data)


def _tokens(found: ufal.udpipe.Sentence) -> Iterator[Token]:
    words, multiword = list(found.words), {token.idFirst: token for token in found.multiwordTokens}
    number = 1
    while number < len(words):
        token = multiword.get(number, words[number])
        parts = tuple(word.form for word in words[number : token.idLast + 1]) if number in multiword else ()
        yield Token(token.getTokenRangeStart(), token.getTokenRangeEnd(), parts)
        number += len(parts) or 1


def _placed(token: Token, cleaned: str, places: Sequence[int]) -> Iterator[Token]:
    """The token without spaces at its edges, at its place in the user's text, and cut up if it is endless."""
    for start in range(token.start, token.end, MAX_FORM_CHARACTERS // 4):
        piece = cleaned[start : min(start + MAX_FORM_CHARACTERS // 4, token.end)]
        first, last = places[start + len(piece) - len(piece.lstrip())], places[start + len(piece.rstrip())]
        if first < last:
            # UD allows no space in a multiword token, and a piece of one does not have all of its words.
            is_multiword = token.words and len(piece) == token.end - token.start and " " not in piece.strip()
            yield Token(first, last, token.words if is_multiword else ())


def _composed(text: str) -> tuple[str, Sequence[int]]:
    """The text in NFC, and where each of its characters, and its end, is in the text as given."""
    if unicodedata.is_normalized("NFC", text):
        return text, range(len(text) + 1)
    composed, places, start = [], [], 0
    for end in range(1, len(text) + 1):
        cluster, following = text[start:end], text[end : end + 1]
        joins = following and (
            unicodedata.combining(following) or nfc(cluster + following) != nfc(cluster) + nfc(following)
        )
        if not joins or cluster == " " or len(cluster) == 4:
            composed.append(nfc(cluster))
            places += [start] * len(composed[-1])
            start = end
    return "".join(composed), [*places, len(text)]


def _native(sentences: Sequence[Sentence]) -> ufal.udpipe.Sentences:
    """Only what a tokenizer learns from: forms, multiword tokens, spaces and paragraphs."""
    plain = [
        dataclasses.replace(
            sentence.blanked(),
            other_lines=[item for item in sentence.other_lines if re.match(r"# new(par|doc)|[0-9]+-", item[1])],
        )
        for sentence in sentences
    ]
    converted = ufal.udpipe.Sentences()
    for found in native.read(nfc(format_conllu(plain)), "conllu", f"For the tokenizer, {plain and plain[0].source}"):
        converted.append(found)
    return converted
