"""A comparison as one HTML page that needs nothing else."""

from collections.abc import Sequence
from html import escape

from udpipe_future.evaluation.alignment import ROOT, Side
from udpipe_future.evaluation.comparison import Comparison, Passage
from udpipe_future.evaluation.tables import Table
from udpipe_future.treebank.sentence import Word
from udpipe_future.treebank.svg import Tree, trees_svg

MAX_PASSAGES = 1000  # A browser slows down with more.

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Comparison of two annotations</title>
<style>
body { font: 15px/1.4 sans-serif; margin: 1.5rem; color: #1f2328; background: white; overflow-wrap: anywhere }
table { border-collapse: collapse; margin: 1rem 2rem 1rem 0; display: inline-table; vertical-align: top }
th, td { padding: .1rem .6rem; text-align: right; border-bottom: 1px solid #d1d9e0 }
th:first-child, td:first-child { text-align: left }
section { border-top: 1px solid #d1d9e0; margin-top: 1.5rem }
h2 { font-size: 1rem }
.trees { overflow-x: auto }
</style>
"""


def comparison_page(comparison: Comparison, names: Sequence[str], tables: Sequence[Table]) -> str:
    differing = comparison.differing
    parts = [
        _HEAD,
        "<h1>Comparison of two annotations</h1>",
        f"<p>A, drawn above: <code>{escape(names[0])}</code><br>B, drawn below: <code>{escape(names[1])}</code></p>",
        *map(_table, tables),
        f"<p>{len(differing)} of {comparison.passages} sentences differ. Differences are red and underlined.</p>",
        *map(_section, differing[:MAX_PASSAGES]),
    ]
    if len(differing) > MAX_PASSAGES:
        parts.append(f"<p>Only the first {MAX_PASSAGES} are drawn; <code>--json</code> lists them all.</p>")
    return "\n".join([*parts, "</html>\n"])


def _section(passage: Passage) -> str:
    changes, sides = list(passage.changes()), (passage.alignment.first, passage.alignment.second)
    marks = [{(c.first, c.column) for c in changes}, {(c.second, c.column) for c in changes}]
    trees = [
        Tree(_as_one_sentence(side), {(index, column) for index, column in own if index is not None}, slots)
        for side, own, slots in zip(sides, marks, _slots(passage), strict=True)
    ]
    return (
        f"<section><h2>{escape(passage.first[0].place())}</h2><div class=trees>{trees_svg(*trees)}</div>"
        f"<details><summary>All differences</summary>{_table(passage.table())}</details></section>"
    )


def _as_one_sentence(side: Side) -> list[Word]:
    words = [word.copy() for word in side.words]
    for word, head in zip(words, side.heads, strict=True):
        word.head = None if head is None else 0 if head == ROOT else head + 1
    return words


def _slots(passage: Passage) -> tuple[list[int], list[int]]:
    """Places at which aligned words stand above one another."""
    alignment = passage.alignment
    ends = len(alignment.first.words), len(alignment.second.words)
    slots: tuple[list[int], list[int]] = [], []
    free = 0
    for pair in (*sorted(alignment.pairs.items()), ends):
        shared = free + max(index - len(own) for index, own in zip(pair, slots, strict=True))
        for index, own in zip(pair, slots, strict=True):
            own += [*range(free, free + index - len(own)), shared]
        free = shared + 1
    return slots[0][:-1], slots[1][:-1]


def _table(table: Table) -> str:
    header, *rows = table.texts()
    cells = [
        [f"<th>{escape(text)}" for text in header],
        *([f"<td>{escape(text)}" for text in row] for row in rows),
    ]
    return f"<table>{''.join('<tr>' + ''.join(row) for row in cells)}</table>"
