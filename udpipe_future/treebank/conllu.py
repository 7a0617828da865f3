"""Reading and writing CoNLL-U, streamed and without loss."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike, display_name
from udpipe_future.support.reading import read_lines
from udpipe_future.treebank import limits
from udpipe_future.treebank.sentence import EMPTY, MULTIWORD_TOKEN, Sentence, Word

COLUMNS = 10

_NUMBER = re.compile(r"[0-9]{1,9}")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")
# A spreadsheet puts quotes around cells with a comma or a quote. In CoNLL-U, no comment or FEATS starts with one.
_SAVED_WITH_QUOTES = re.compile(r'"#|"[0-9]|(?:[^\t#]*\t)(?:[^\t]*\t){4}"[^\t]*=')
_QUOTED_CELL = re.compile(r'(?<![^\t])"((?:[^"\t]|"")+)"(?![^\t])')

Report = Callable[[str], None]


def refuse(problem: str) -> NoReturn:
    raise InputError(problem)


def read_conllu(path: PathLike, encoding: str = "utf-8", report: Report = refuse) -> Iterator[Sentence]:
    """The sentences of a file. If `report` returns, a malformed sentence is skipped."""
    return parse_lines(read_lines(path, encoding), display_name(path), report)


def parse_conllu(text: str, source: str = "input") -> list[Sentence]:
    # Not `splitlines`, which also splits at characters that may stand in a form.
    return list(parse_lines(io.StringIO(text.removeprefix("\ufeff"), newline=None), source))


def parse_lines(lines: Iterable[str], source: str, report: Report = refuse) -> Iterator[Sentence]:
    variant, quoted = "", False
    for block, cut_off in _blocks(lines):
        if quoted := quoted or any('"' in line and _SAVED_WITH_QUOTES.match(line) for _, line in block):
            block = [(n, _QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), line)) for n, line in block]
        # Counted from the end, so that words' lines are right after comments that stood alone.
        sentence = Sentence([], source=source, line=block[-1][0] - len(block) + 1)
        problems = list(_fill(sentence, block, cut_off))
        sentence.variant = variant = sentence.comment("variant") or variant
        for line, problem in problems:
            report(f"{sentence.place(line)}: {problem}")
        if not problems:
            yield sentence


def format_sentence(sentence: Sentence) -> str:
    lines = [
        f"{w.id}\t{w.form}\t{w.lemma}\t{w.upos}\t{w.xpos}\t{w.feats}\t"
        f"{EMPTY if w.head is None else w.head}\t{w.deprel}\t{w.deps}\t{w.misc}"
        for w in sentence.words
    ]
    for before, line in reversed(sentence.other_lines):
        lines.insert(before, line)
    return "\n".join(lines) + "\n\n"


def format_conllu(sentences: Iterable[Sentence]) -> str:
    return "".join(map(format_sentence, sentences))


def _blocks(lines: Iterable[str]) -> Iterator[tuple[list[tuple[int, str]], bool]]:
    """Each sentence's numbered lines, and whether the reading ends at a limit. Lone comments join the next one."""
    block: list[tuple[int, str]] = []
    size, has_tokens = 0, False
    for number, line in enumerate(lines, 1):
        line = line.removeprefix("\ufeff")  # Joining files with `cat` leaves byte order marks in the middle.
        if line and not line.isspace():
            block.append((number, line := line.rstrip("\n")))
            size, has_tokens = size + len(line), has_tokens or not line.startswith(("#", '"#'))
            if size > limits.MAX_BLOCK_CHARACTERS or len(block) > limits.MAX_BLOCK_LINES:
                yield block, True
                return
        elif has_tokens:
            yield block, False
            block, size, has_tokens = [], 0, False
    if block:
        yield block, False


def _fill(sentence: Sentence, block: list[tuple[int, str]], cut_off: bool) -> Iterator[tuple[int, str]]:
    """Put the lines into the sentence, and yield what is wrong with them."""
    words, expected = sentence.words, 1
    token_end = token_line = 0
    for number, line in block:
        if line[0] == "#":
            sentence.other_lines.append((len(words), line.rstrip("\t")))  # Spreadsheets pad with tabs.
            continue
        cells = line.split("\t")
        if len(cells) > COLUMNS and not "".join(cells[COLUMNS:]).strip():
            del cells[COLUMNS:]
        if len(cells) != COLUMNS:
            hint = "; columns are separated by tabs" if len(cells) == 1 or "  " in line else ""
            yield number, f"expected {COLUMNS} columns, found {len(cells)}{hint}"
            expected = 0  # The line's ID is unknown, so any next one will do.
            continue
        if not cells[1]:
            yield number, "FORM is empty"
        elif len(cells[1]) > limits.MAX_FORM_CHARACTERS:
            yield number, f"FORM is longer than the limit of {limits.MAX_FORM_CHARACTERS:,} characters"
        # No column may have a space at its edge, so one there is a slip of the hand. FORM is never changed.
        if "" in cells or " " in line:
            cells = [cell if column == 1 else cell.strip(" ") or EMPTY for column, cell in enumerate(cells)]

        id_, form, lemma, upos, xpos, feats, head, deprel, deps, misc = cells
        if _NUMBER.fullmatch(id_):
            if expected and int(id_) != expected:
                hint = "; is the blank line before this sentence missing?" if id_ == "1" else ""
                hint = "; is there a blank line inside the sentence?" if expected == 1 else hint
                yield number, f"expected word ID {expected}, found {id_}{hint}"
            expected = int(id_) + 1
            parent = int(head) if _NUMBER.fullmatch(head) else None
            if parent is None and head != EMPTY:
                yield number, f"HEAD must be a word's number, 0 or _, not {head!r:.40}"
            words.append(Word(int(id_), form, lemma, upos, xpos, feats, parent, deprel, deps, misc))
            continue
        if span := MULTIWORD_TOKEN.fullmatch(id_):
            first, last = int(span[1]), int(span[2])
            if first <= token_end or last < first or (expected and first != expected):
                yield number, f"the multiword token {id_} does not cover the words that follow it"
            token_end, token_line = last, number
        elif not _EMPTY_NODE.fullmatch(id_):
            hint = "; has a spreadsheet reformatted it?" if any(map(str.isdigit, id_)) else ""
            yield number, f"ID must be like 3, 3-4 or 3.1, not {id_!r:.40}{hint}"
            expected = 0
        sentence.other_lines.append((len(words), "\t".join(cells)))

    if cut_off:
        most = f"{limits.MAX_BLOCK_LINES:,} lines or {limits.MAX_BLOCK_CHARACTERS:,} characters"
        yield block[0][0], f"the sentence is longer than the limit of {most}, so the file is read no further"
    elif problem := limits.size_problem(words):
        yield block[0][0], problem
    elif 0 < expected <= token_end:
        yield token_line, f"the multiword token ends at word {token_end}, past the end of the sentence"
    elif expected and not words:
        yield block[0][0], "these lines belong to no sentence: no word follows them"
