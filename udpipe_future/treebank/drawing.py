"""Drawing a dependency tree in a terminal, with box-drawing characters."""

from udpipe_future.treebank.arcs import lay_out_arcs
from udpipe_future.treebank.sentence import Sentence

# A cell of the drawing is the sum of the directions in which lines leave it, and that sum is its index in `_BOX`.
_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOX = " ╵╷│╴╯╮┤╶╰╭├─┴┬┼"
# A control character in a word would be a command to the terminal.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\ufffd")


def draw_tree(sentence: Sentence) -> str:
    """Return a line for each word, with the arcs to its left and its relation, UPOS and lemma to its right."""
    from rich.cells import cell_len

    words = sentence.words
    arcs = lay_out_arcs([word.head for word in words])
    width = 2 * max((arc.level for arc in arcs), default=0) + 2  # Each level takes two columns, as does the root's.
    grid = [[0] * width for _ in words]

    def line_to_word(row: int, column: int) -> None:
        """Draw a horizontal line from this cell to the word at the end of its row."""
        grid[row][column] |= _RIGHT
        grid[row][column + 1 :] = [cell | _LEFT | _RIGHT for cell in grid[row][column + 1 :]]

    for arc in arcs:
        column = width - 2 * arc.level
        top, bottom = sorted((arc.dependent, arc.head))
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
        boxes = "".join(_BOX[cell] for cell in cells)
        arrow = " " if word.head is None else "▶"
        lines.append(f"{boxes}{arrow} {padded}".rstrip())
    return "\n".join(lines) + "\n"
