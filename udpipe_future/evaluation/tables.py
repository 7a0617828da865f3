"""Tables for terminals, spreadsheets and papers. Users' words stay text in all of them."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

TableFormat = Literal["table", "tsv", "latex", "markdown"]
Cell = str | int | float | None  # A float is a share, and is shown as a percentage.

_LATEX = {ord(character): f"\\{character}" for character in "&%$#_{}"} | {
    ord(character): f"\\text{name}{{}}"
    for character, name in zip(
        "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
    )
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1  # So many, from the left, are aligned as text; the rest as numbers.

    def render(self, kind: TableFormat = "table") -> str:
        return {"table": self._plain, "tsv": self._tsv, "latex": self._latex, "markdown": self._markdown}[kind]()

    def to_json(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def texts(self) -> list[list[str]]:
        return [list(map(_text, row)) for row in (self.header, *self.rows)]

    def _plain(self) -> str:
        rows = self.texts()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust] * self.text_columns + [str.rjust] * len(widths)
        lines = [
            "  ".join(align(text, width) for align, text, width in zip(aligns, row, widths, strict=False)).rstrip()
            for row in (rows[0], ["-" * width for width in widths], *rows[1:])
        ]
        return "\n".join(lines) + "\n"

    def _tsv(self) -> str:
        def inert(cell: Cell) -> str:
            is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
            return "'" * is_formula + _text(cell)

        stream = io.StringIO()
        csv.writer(stream, "excel-tab", lineterminator="\n").writerows(
            map(inert, row) for row in (self.header, *self.rows)
        )
        return stream.getvalue()

    def _markdown(self) -> str:
        header, *rows = ([escape_markdown(text) for text in row] for row in self.texts())
        rule = ["---" if column < self.text_columns else "---:" for column in range(len(header))]
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))

    def _latex(self) -> str:
        lines = (" & ".join(map(escape_latex, row)) + r" \\" for row in self.texts())
        # The braces stop a line break from reading a leading `[` or `*` as its own argument.
        header, *rows = ("{}" * line.startswith(("[", "*")) + line for line in lines)
        start = r"\begin{tabular}{" + ("l" * self.text_columns).ljust(len(self.header), "r") + "}"
        return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def escape_latex(text: str) -> str:
    return text.translate(_LATEX)


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|&$~]|\b_|_\b", r"\\\g<0>", text)


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{100 * cell:.2f}" if isinstance(cell, float) else str(cell)
