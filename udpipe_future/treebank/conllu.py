"""Reading and writing CoNLL-U as a stream. A file that is read and written again comes back unchanged."""

import functools
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn

from udpipe_future.support.files import PathLike, display_name
from udpipe_future.support.reading import BYTE_ORDER_MARK, read_lines
from udpipe_future.treebank import limits
from udpipe_future.treebank.mistaken_input import FormatError
from udpipe_future.treebank.sentence import EMPTY, MULTIWORD_TOKEN, Sentence, Word
from udpipe_future.treebank.spreadsheets import QUOTED_CONLLU, without_cell_quotes

COLUMNS = 10

_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")

# A reader calls this with the message of each problem. If the call returns, the reader skips the sentence and goes on.
Report = Callable[[str], None]
# A block holds the lines of one sentence, each with its number in the file.
_Block = list[tuple[int, str]]


def refuse(problem: str) -> NoReturn:
    """Raise the problem as an error. This is the `Report` that stops at the first problem."""
    raise FormatError(problem)


def read_conllu(path: PathLike, encoding: str = "utf-8", report: Report = refuse) -> Iterator[Sentence]:
    """Yield the sentences of a file, or of standard input if the path is `-`."""
    return parse_lines(read_lines(path, encoding), display_name(path), report)


def parse_conllu(text: str, source: str = "input") -> list[Sentence]:
    """Return the sentences of a string. Error messages call the string `source`."""
    # `str.splitlines` would also split at characters that may stand in a form.
    return list(parse_lines(io.StringIO(text, newline=None), source))


def parse_lines(lines: Iterable[str], source: str, report: Report = refuse) -> Iterator[Sentence]:
    """Yield each sentence as soon as its lines have come. Error messages call the input `source`."""
    variant = ""
    for block, is_too_long in _blocks(without_cell_quotes(lines, QUOTED_CONLLU)):
        # We count back from the last line, because blank lines may stand between the comments.
        sentence = Sentence([], source=source, line=block[-1][0] - len(block) + 1)
        problems = list(_fill(sentence, block, is_too_long))
        # A comment `# variant = NAME` names the treebank of this sentence and the following ones.
        variant = sentence.comment("variant") or variant
        sentence.variant = variant
        for line, problem in problems:
            # In UTF-16 that is read as UTF-8, one of the first two characters is usually a NUL.
            hint = "; is the file UTF-16 without a byte order mark?" if "\0" in block[0][1][:2] else ""
            report(f"{sentence.place(line)}: {problem}{hint}")
        if not problems:
            yield sentence


def format_sentence(sentence: Sentence) -> str:
    """Return a sentence as CoNLL-U, with the blank line that ends it."""
    lines = [
        f"{w.id}\t{w.form}\t{w.lemma}\t{w.upos}\t{w.xpos}\t{w.feats}\t"
        f"{EMPTY if w.head is None else w.head}\t{w.deprel}\t{w.deps}\t{w.misc}"
        for w in sentence.words
    ]
    # Inserting the last line first keeps the positions of the earlier ones valid.
    for words_before, line in reversed(sentence.other_lines):
        lines.insert(words_before, line)
    return "\n".join(lines) + "\n\n"


def format_conllu(sentences: Iterable[Sentence]) -> str:
    """Return sentences as the text of a CoNLL-U file."""
    return "".join(map(format_sentence, sentences))


def _blocks(lines: Iterable[str]) -> Iterator[tuple[_Block, bool]]:
    """Yield each sentence's lines, and whether they exceed a limit on size, after which we stop reading.

    Comments that no word follows join the next sentence.
    """
    block: _Block = []
    size = 0
    has_tokens = False
    for number, line in enumerate(lines, 1):
        # Joining files with `cat` leaves byte order marks in the middle.
        line = line.removeprefix(BYTE_ORDER_MARK).rstrip("\n")
        if line and not line.isspace():
            block.append((number, line))
            size += len(line)
            has_tokens = has_tokens or line[0] != "#"
            if size > limits.MAX_BLOCK_CHARACTERS or len(block) > limits.MAX_BLOCK_LINES:
                yield block, True
                return
        elif has_tokens:
            yield block, False
            block = []
            size = 0
            has_tokens = False
    if block:
        yield block, False


def _fill(sentence: Sentence, block: _Block, is_too_long: bool) -> Iterator[tuple[int, str]]:
    """Put the lines into the sentence, and yield each problem with the number of its line."""
    words = sentence.words
    next_id = 1  # We expect this word ID next. After an unreadable line it is 0, which accepts any ID.
    # These are the last word ID and the line number of the latest multiword token.
    multiword_end = multiword_line = 0
    for number, line in block:
        if line[0] == "#":
            sentence.other_lines.append((len(words), line.rstrip("\t")))  # Spreadsheets pad lines with tabs.
            continue
        cells = line.split("\t")
        if len(cells) < COLUMNS or (len(cells) > COLUMNS and "".join(cells[COLUMNS:]).strip()):
            hint = "; columns are separated by tabs" if len(cells) == 1 or "  " in line else ""
            yield number, f"expected {COLUMNS} columns, found {len(cells)}{hint}"
            next_id = 0
            continue
        if not cells[1]:
            yield number, "FORM is empty"
        elif len(cells[1]) > limits.MAX_FORM_CHARACTERS:
            yield number, f"FORM is longer than the limit of {limits.MAX_FORM_CHARACTERS:,} characters"
        if " " in line or not all(cells) or len(cells) > COLUMNS:
            # A space at the edge of a column is a slip of the hand, but FORM is never changed.
            cells = [cell if column == 1 else cell.strip(" ") or EMPTY for column, cell in enumerate(cells[:COLUMNS])]

        id_, form, lemma, upos, xpos, feats, head, deprel, deps, misc = cells
        if (word_id := _number(id_)) is not None:
            if next_id and word_id != next_id:
                hint = "; is the blank line before this sentence missing?" if word_id == 1 else ""
                hint = "; is there a blank line inside the sentence?" if next_id == 1 else hint
                yield number, f"expected word ID {next_id}, found {id_}{hint}"
            next_id = word_id + 1
            head_id = _number(head)
            if head_id is None and head != EMPTY:
                yield number, f"HEAD must be a word's number, 0 or _, not {head!r:.40}"
            words.append(Word(word_id, form, lemma, upos, xpos, feats, head_id, deprel, deps, misc))
            continue
        if span := MULTIWORD_TOKEN.fullmatch(id_):
            first, last = map(int, span.groups())
            if first <= multiword_end or last < first or (next_id and first != next_id):
                yield number, f"the multiword token {id_} does not cover the words that follow it"
            multiword_end = last
            multiword_line = number
        elif not _EMPTY_NODE.fullmatch(id_):
            hint = "; has a spreadsheet reformatted it?" if any(map(str.isdigit, id_)) else ""
            yield number, f"ID must be like 3, 3-4 or 3.1, not {id_!r:.40}{hint}"
            next_id = 0
        sentence.other_lines.append((len(words), "\t".join(cells)))

    first_line = block[0][0]
    if is_too_long:
        most = f"{limits.MAX_BLOCK_LINES:,} lines or {limits.MAX_BLOCK_CHARACTERS:,} characters"
        yield first_line, f"the sentence is longer than the limit of {most}, so the file is read no further"
    elif problem := limits.size_problem(words):
        yield first_line, problem
    elif 0 < next_id <= multiword_end:
        yield multiword_line, f"the multiword token ends at word {multiword_end}, past the end of the sentence"
    elif next_id and not words:
        yield first_line, "these lines belong to no sentence: no word follows them"


@functools.lru_cache(maxsize=1024)
def _number(cell: str) -> int | None:
    """Return the number in an ID or HEAD cell, or None. A file has few distinct ones, so they are cached."""
    return int(cell) if re.fullmatch("[0-9]{1,9}", cell) else None
