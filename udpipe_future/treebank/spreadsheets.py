"""Undoing the quotes that a spreadsheet puts around cells when it saves CoNLL-U or vertical text."""

import itertools
import re
from collections.abc import Iterable, Iterator

# Such a line proves that a spreadsheet saved the file. In CoNLL-U, no comment, ID or FEATS starts with a quote.
QUOTED_CONLLU = re.compile(r'"#|"[0-9]|[^\t#]*\t(?:[^\t]*\t){4}"[^\t]*=')
# In vertical text, the word is a quoted quote or comma, or the next column is quoted too.
QUOTED_VERTICAL = re.compile(r'"(?:""|,)"(?:\t|$)|"[^\t"]+"\t"')
_QUOTED_CELL = re.compile(r'(?<![^\t\ufeff])"((?:[^"\t]|"")+)"(?![^\t\n])')
_MAX_WAITING_LINES = 200


def without_cell_quotes(lines: Iterable[str], proof: re.Pattern[str]) -> Iterator[str]:
    """Yield the lines, unquoted from the first sentence in which a line matches `proof`.

    A word may really be in quotes, so such a line waits for the rest of its sentence to tell.
    """
    lines = iter(lines)
    waiting: list[str] = []
    for line in lines:
        if not waiting and '"' not in line:
            yield line
            continue
        waiting.append(line)
        if '"' in line and proof.match(line):
            yield from map(_unquoted, itertools.chain(waiting, lines))
            return
        if line.isspace() or len(waiting) == _MAX_WAITING_LINES:
            yield from waiting
            waiting = []
    yield from waiting


def _unquoted(line: str) -> str:
    return _QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), line)
