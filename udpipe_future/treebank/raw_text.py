"""Raw text as a stream of sentences, in bounded memory and without losing a character."""

import dataclasses
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from udpipe_future.support.reading import TEXT_PIECE_CHARACTERS
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.limits import MAX_SENTENCE_WORDS
from udpipe_future.treebank.sentence import EMPTY, Sentence, Word, with_attributes
from udpipe_future.treebank.spacing import space_attributes
from udpipe_future.treebank.tokenizer import GAP_CHARACTERS, Token, Tokenizer

BLOCK_CHARACTERS = 20_000  # A longer paragraph is tokenized in blocks.
_GAPS = re.compile(f"[{GAP_CHARACTERS}]+")


@dataclass
class _Found:
    """A sentence, which owns the text up to the next one."""

    text: str
    offset: int  # Of `text`, in the whole input.
    tokens: list[Token]  # With places in `text`.
    starts_paragraph: bool


def pieces_of(text: str) -> Iterator[str]:
    """A string as `split_text` reads it."""
    stream = io.StringIO(text, newline="")
    return iter(lambda: stream.readline(TEXT_PIECE_CHARACTERS), "")


def split_text(
    pieces: Iterable[str | None],
    tokenizer: Tokenizer,
    *,
    source: str = "input",
    by_line: bool = False,
    offsets: bool = False,
    exact_spaces: bool = True,
    id_prefix: str = "",
) -> Iterator[Sentence]:
    """`pieces` are lines with their ends, or parts of long lines. None says that no more has come for now.

    A blank line ends a paragraph. With `by_line`, each line is one sentence. Without `exact_spaces`, only the
    lack of a space is recorded.
    """
    line = 1
    for number, found in enumerate(_Splitter(tokenizer, by_line).split(pieces), 1):
        sentence = _sentence(found, offsets, exact_spaces)
        comments = ["# newdoc"] * (number == 1) + ["# newpar"] * found.starts_paragraph
        comments.append(f"# sent_id = {id_prefix}{number}")
        sentence.other_lines[:0] = [(0, comment) for comment in comments]
        yield dataclasses.replace(sentence, source=source, line=line)
        line += found.text.count("\n")


class _Splitter:
    def __init__(self, tokenizer: Tokenizer, by_line: bool) -> None:
        self._tokenizer, self._by_line = tokenizer, by_line
        self._text, self._offset = "", 0  # What no sentence owns yet.
        self._starts_paragraph = True

    def split(self, pieces: Iterable[str | None]) -> Iterator[_Found]:
        held: list[_Found] = []  # The last sentence waits, since white space at the very end is its too.
        line_is_blank, has_words = True, False
        for piece in pieces:
            if piece is None:
                yield from held
                held = []
            if not piece:
                continue
            self._text += piece
            if not _GAPS.fullmatch(piece):
                line_is_blank, has_words = False, True
            ends_line = piece[-1] in "\r\n"
            ends_unit = ends_line and (line_is_blank or self._by_line)
            if has_words and (ends_unit or len(self._text) >= BLOCK_CHARACTERS):
                held += self._take(everything=ends_unit)
                has_words = bool(self._text)
                yield from held[:-1]
                held = held[-1:]
            if ends_line:
                self._starts_paragraph |= line_is_blank
                line_is_blank = True
        held += self._take(everything=True)
        if held:
            held[-1].text += self._text
        yield from held

    def _take(self, everything: bool) -> list[_Found]:
        """Unless `everything` is wanted, the last sentence stays, because more of it may follow."""
        sentences = self._tokenizer.split(self._text)
        if self._by_line:
            line = [token for sentence in sentences for token in sentence]
            sentences = list(chunks(line, lambda token: len(token.words) or 1, MAX_SENTENCE_WORDS // 5))
        bounds = [0, *(tokens[0].start for tokens in sentences[1:]), len(self._text)]
        if not everything and sentences and bounds[-1] - bounds[-2] < 2 * BLOCK_CHARACTERS:
            sentences.pop()
        found = []
        for tokens, start, end in zip(sentences, bounds, bounds[1:], strict=False):
            moved = [Token(token.start - start, token.end - start, token.words) for token in tokens]
            found.append(_Found(self._text[start:end], self._offset + start, moved, self._starts_paragraph))
            self._starts_paragraph = False
        self._text, self._offset = self._text[bounds[len(found)] :], self._offset + bounds[len(found)]
        return found


def _sentence(found: _Found, offsets: bool, exact_spaces: bool) -> Sentence:
    sentence, text, tokens = Sentence([]), found.text, found.tokens
    sentence.other_lines.append((0, "# text = " + _GAPS.sub(" ", text[tokens[0].start : tokens[-1].end])))
    for token, following in zip(tokens, [*(token.start for token in tokens[1:]), len(text)], strict=True):
        written, span = text[token.start : token.end], (found.offset + token.start, found.offset + token.end)
        form, count = _GAPS.sub(" ", written), len(sentence.words)
        attributes = space_attributes("" if count else text[: token.start], written, form, text[token.end : following])
        if not exact_spaces:
            attributes = {key: value for key, value in attributes.items() if key == "SpaceAfter"}
        if offsets:
            attributes["TokenRange"] = f"{span[0]}:{span[1]}"
        misc = with_attributes(EMPTY, attributes) if attributes else EMPTY
        if token.words:
            cells = [f"{count + 1}-{count + len(token.words)}", form, *[EMPTY] * 7, misc]
            sentence.other_lines.append((count, "\t".join(cells)))
            sentence.words += [Word(id_, part, span=span) for id_, part in enumerate(token.words, count + 1)]
        else:
            sentence.words.append(Word(count + 1, form, misc=misc, span=span))
    return sentence
