"""This module formats tables for terminals, spreadsheets and papers.

Cells may hold words from users' files, so each format escapes whatever it would take for markup or a command.
"""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from udpipe_future.support.terminal import escape_controls

TableFormat = Literal["table", "tsv", "latex", "markdown"]
Cell = str | int | float | None  # A float is a share from 0 to 1, and is shown as a percentage.


@dataclass(frozen=True)
class Table:
    """A header, and rows that have as many cells."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1  # This many columns at the start are aligned to the left, and the others to the right.

    def render(self, kind: TableFormat = "table") -> str:
        """Return the table as text that ends with a line break."""
        return {"table": self._plain, "tsv": self._tsv, "latex": self._latex, "markdown": self._markdown}[kind]()

    def to_json(self) -> list[dict[str, Cell]]:
        """Return each row as a dictionary, with the shares as they are."""
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def texts(self, escape: Callable[[str], str] = str) -> list[list[str]]:
        """Return the text of each cell, with the header as the first row."""
        return [[escape(_text(cell)) for cell in row] for row in (self.header, *self.rows)]

    def _alignments(self, left: str, right: str) -> list[str]:
        return [left if column < self.text_columns else right for column in range(len(self.header))]

    def _plain(self) -> str:
        from tabulate import tabulate  # Importing it would slow down the start of every command.

        return (
            tabulate(self.texts(), "firstrow", colalign=self._alignments("left", "right"), disable_numparse=True) + "\n"
        )

    def _tsv(self) -> str:
        stream = io.StringIO()
        writer = csv.writer(stream, "excel-tab", lineterminator="\n")
        writer.writerows(map(_spreadsheet_text, row) for row in (self.header, *self.rows))
        return stream.getvalue()

    # Markdown and LaTeX are not left to tabulate, which pads their cells, so one new row would change every line.
    def _markdown(self) -> str:
        header, *rows = self.texts(escape_markdown)
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, self._alignments("---", "---:"), *rows))

    def _latex(self) -> str:
        # The braces stop the previous row's `\\` from reading a leading `[` or `*` as its own argument.
        header, *rows = (re.sub(r"^(?=[\[*])", "{}", " & ".join(row)) + r" \\" for row in self.texts(escape_latex))
        start = r"\begin{tabular}{" + "".join(self._alignments("l", "r")) + "}"
        return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def escape_latex(text: str) -> str:
    """Escape the characters that have a meaning in LaTeX."""
    from tabulate import LATEX_ESCAPE_RULES

    return text.translate(str.maketrans(LATEX_ESCAPE_RULES | {"|": r"\textbar{}"}))


def escape_markdown(text: str) -> str:
    """Escape the characters that have a meaning in Markdown. An underscore inside a word has none."""
    return re.sub(r"[\\`*<>\[\]|&$~]|\b_|_\b", r"\\\g<0>", text)


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    return f"{100 * cell:.2f}" if isinstance(cell, float) else escape_controls(str(cell))


def _spreadsheet_text(cell: Cell) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{_text(cell)}" if is_formula else _text(cell)
