"""Trees as arcs: their layout, and their drawing in a terminal."""

from typing import NamedTuple

from udpipe_future.treebank.sentence import Sentence

MAX_LEVELS = 40  # Higher arcs share the top level, so that a drawing's size stays linear.

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOX = " ╵╷│╴╯╮┤╶╰╭├─┴┬┼"  # By the sum of the directions in which a line leaves the cell.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\ufffd")  # Words must not command the terminal.


class Arc(NamedTuple):
    dependent: int  # Both count from 0.
    head: int
    level: int  # From 1; an arc lies above the shorter ones that it overlaps.


def lay_out_arcs(heads: list[int | None]) -> list[Arc]:
    """The arcs between words, from CoNLL-U's HEAD column."""
    pairs = [(word, head - 1) for word, head in enumerate(heads) if head and head <= len(heads) and head - 1 != word]
    arcs, heights = [], [0] * len(heads)  # Over each gap between neighbours.
    for word, head in sorted(pairs, key=lambda pair: abs(pair[0] - pair[1])):
        left, right = sorted((word, head))
        level = min(max(heights[left:right]) + 1, MAX_LEVELS)
        heights[left:right] = [level] * (right - left)
        arcs.append(Arc(word, head, level))
    return arcs


def draw_tree(sentence: Sentence) -> str:
    """A word per line, in their order, with the arcs to their left."""
    from rich.cells import cell_len

    words = sentence.words
    arcs = lay_out_arcs([word.head for word in words])
    width = 2 * max((arc.level for arc in arcs), default=0) + 2
    grid = [[0] * width for _ in words]

    def line_to_word(row: int, column: int) -> None:
        grid[row][column] |= _RIGHT
        grid[row][column + 1 :] = [cell | _LEFT | _RIGHT for cell in grid[row][column + 1 :]]

    for arc in arcs:
        column, (top, bottom) = width - 2 * arc.level, sorted((arc.dependent, arc.head))
        for row in range(top, bottom + 1):
            grid[row][column] |= (_UP if row > top else 0) | (_DOWN if row < bottom else 0)
        line_to_word(top, column)
        line_to_word(bottom, column)
    for row, word in enumerate(words):
        if word.head == 0:
            line_to_word(row, 0)

    table = [[text.translate(_CONTROLS) for text in (w.form, w.deprel, w.upos, w.lemma)] for w in words]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = []
    for word, cells, texts in zip(words, grid, table, strict=True):
        padded = "  ".join(text + " " * (size - cell_len(text)) for text, size in zip(texts, widths, strict=True))
        lines.append(f"{''.join(_BOX[cell] for cell in cells)}{' ' if word.head is None else '▶'} {padded}".rstrip())
    return "\n".join(lines) + "\n"
