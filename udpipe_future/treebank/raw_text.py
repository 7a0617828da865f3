"""Turning raw text into a stream of sentences, in bounded memory and with its white space recorded.

The text arrives in *pieces*, which are lines or parts of long lines. A *gap* is a run of white space and control
characters. A gap between two sentences is recorded in the MISC of the earlier sentence. If that sentence has been
tokenized before the gap arrives, the later sentence records the gap.
"""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from udpipe_future.support.reading import TEXT_PIECE_CHARACTERS
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.limits import MAX_GAP_CHARACTERS, MAX_SENTENCE_WORDS
from udpipe_future.treebank.mistaken_input import checked_as_text
from udpipe_future.treebank.sentence import EMPTY, Sentence, Word, opening_comments, with_attributes
from udpipe_future.treebank.spacing import space_attributes
from udpipe_future.treebank.tokenizer import GAP_CHARACTERS, Token, Tokenizer

BLOCK_CHARACTERS = 20_000  # A longer paragraph is tokenized in blocks.
# Where each line is a sentence, a line with more words is still split, to stay well below the limit for a sentence.
_MAX_LINE_WORDS = MAX_SENTENCE_WORDS // 5
_GAPS = re.compile(f"[{GAP_CHARACTERS}]+")


@dataclass
class _Passage:
    """The text of one sentence, up to the start of the next one."""

    text: str
    offset: int  # The text starts at this character of the whole input.
    line: int
    tokens: list[Token]  # Their positions count from the start of `text`.
    starts_paragraph: bool
    long_gap: str  # A gap that overflowed the buffer. It stands before `text`, and the tokenizer never saw it.
    ends_input: bool = False


def pieces_of(text: str) -> Iterator[str]:
    """Return a string in the pieces that `split_text` takes."""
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
    """Yield the sentences of a text, in which a blank line ends a paragraph.

    Args:
        pieces: Lines with their ends, or parts of long lines. None says that a pipe has paused.
        tokenizer: It finds the sentences, tokens and words of a paragraph.
        source: The input's name in error messages.
        by_line: Whether each line is one sentence.
        offsets: Whether tokens get `TokenRange` in MISC.
        exact_spaces: Whether MISC records all white space, or only `SpaceAfter=No`.
        id_prefix: The start of every `sent_id`.
    """
    passages = _Splitter(tokenizer, by_line).split(checked_as_text(pieces, source))
    for number, passage in enumerate(passages, 1):
        comments = opening_comments(id_prefix, number, passage.starts_paragraph)
        sentence = Sentence([], comments, source=source, line=passage.line)
        _add_tokens(sentence, passage, offsets, exact_spaces)
        yield sentence


class _Splitter:
    """Collects pieces in a buffer, and tokenizes it at the end of a paragraph or when it is full."""

    def __init__(self, tokenizer: Tokenizer, by_line: bool) -> None:
        self._tokenizer = tokenizer
        self._by_line = by_line
        self._buffer = ""
        self._offset = 0  # This and the line say where the buffer starts in the input.
        self._line = 1
        self._long_gap = ""
        self._starts_paragraph = True

    def split(self, pieces: Iterable[str | None]) -> Iterator[_Passage]:
        """Yield the passages. The latest is held back, since the gap at the end of the input may belong to it."""
        waiting: list[_Passage] = []
        line_is_blank = True
        has_words = False
        for piece in pieces:
            if piece is None:
                yield from waiting
                waiting = []
            if not piece:
                continue
            self._buffer += piece
            if not _GAPS.fullmatch(piece):
                line_is_blank = False
                has_words = True
            ends_line = piece[-1] in "\r\n"
            ends_sentence = ends_line and (line_is_blank or self._by_line)
            is_full = len(self._buffer) >= BLOCK_CHARACTERS
            if has_words and (ends_sentence or is_full):
                waiting += self._tokenize(is_complete=ends_sentence)
                has_words = bool(self._buffer)
                yield from waiting[:-1]
                waiting = waiting[-1:]
            elif is_full:
                # The buffer is all white space, so we move it out, except for one character. We keep one character
                # more than MISC can record, so that `spacing.py` notices when a gap is too long.
                self._long_gap = (self._long_gap + self._remove(len(self._buffer) - 1))[: MAX_GAP_CHARACTERS + 1]
            if ends_line:
                self._starts_paragraph |= line_is_blank
                line_is_blank = True
        waiting += self._tokenize(is_complete=True)
        if waiting:
            waiting[-1].text += self._long_gap + self._buffer
            waiting[-1].ends_input = True
        yield from waiting

    def _tokenize(self, is_complete: bool) -> list[_Passage]:
        """Take the sentences out of the buffer. Unless `is_complete`, the last one stays, since it may go on."""
        sentences = self._tokenizer.split(self._buffer)
        if self._by_line:
            line = [token for sentence in sentences for token in sentence]
            sentences = list(chunks(line, lambda token: len(token.words) or 1, _MAX_LINE_WORDS))
        ends = [*(tokens[0].start for tokens in sentences[1:]), len(self._buffer)]
        if sentences and not is_complete:
            last = sentences[-1]
            # The last sentence waits for more text, unless it has already grown to two blocks.
            if len(self._buffer) - last[0].start < 2 * BLOCK_CHARACTERS:
                sentences.pop()
            elif last[-1].end == len(self._buffer):  # An endless sentence ends here, but its last token may go on.
                ends[-1] = last.pop().start

        passages = []
        for tokens, (start, end) in zip(sentences, itertools.pairwise([0, *ends]), strict=False):
            passage = _Passage(
                offset=self._offset,
                line=self._line,
                text=self._remove(end - start),
                tokens=[Token(token.start - start, token.end - start, token.words) for token in tokens],
                starts_paragraph=self._starts_paragraph,
                long_gap=self._long_gap,
            )
            passages.append(passage)
            self._starts_paragraph = False
            self._long_gap = ""
        return passages

    def _remove(self, length: int) -> str:
        """Remove the start of the buffer, and return it."""
        text = self._buffer[:length]
        self._buffer = self._buffer[length:]
        self._offset += length
        self._line += text.count("\n")
        return text


def _add_tokens(sentence: Sentence, passage: _Passage, offsets: bool, exact_spaces: bool) -> None:
    """Add the comment `text`, the multiword tokens and the words."""
    text = passage.text
    tokens = passage.tokens
    sentence.other_lines.append((0, "# text = " + _GAPS.sub(" ", text[tokens[0].start : tokens[-1].end])))
    next_starts = [*(token.start for token in tokens[1:]), len(text)]
    for token, next_start in zip(tokens, next_starts, strict=True):
        count = len(sentence.words)
        written = text[token.start : token.end]
        form = _GAPS.sub(" ", written)
        span = (passage.offset + token.start, passage.offset + token.end)
        after = text[token.end : next_start]
        if exact_spaces:
            before = "" if count else passage.long_gap + text[: token.start]
            attributes = space_attributes(before, written, form, after)
            if passage.ends_input and token.end == len(text):
                # UD forbids `SpaceAfter=No` before a new document, and another text may follow in the same file.
                # An empty `SpacesAfter` also says that no space follows, and the validator accepts it.
                del attributes["SpaceAfter"]
                attributes["SpacesAfter"] = ""
        else:  # This is the original server's `normalized_spaces`, whose output we keep to.
            attributes = {} if after else {"SpaceAfter": "No"}
        if offsets:
            attributes["TokenRange"] = f"{span[0]}:{span[1]}"
        misc = with_attributes(EMPTY, attributes) if attributes else EMPTY
        if token.words:
            cells = [f"{count + 1}-{count + len(token.words)}", form, *[EMPTY] * 7, misc]
            sentence.other_lines.append((count, "\t".join(cells)))
            sentence.words += [Word(id_, part, span=span) for id_, part in enumerate(token.words, count + 1)]
        else:
            sentence.words.append(Word(count + 1, form, misc=misc, span=span))
