"""Laying out a dependency tree as arcs over its words, for the drawings in a terminal and in SVG."""

from typing import NamedTuple

MAX_LEVELS = 40  # Higher arcs share the top level, so a drawing grows only linearly with the sentence.


class Arc(NamedTuple):
    """A dependency between two words, which are counted from 0."""

    dependent: int
    head: int
    level: int  # The lowest level is 1. An arc lies above the shorter arcs that it overlaps.


def lay_out_arcs(heads: list[int | None]) -> list[Arc]:
    """Return the arcs for CoNLL-U's HEAD column. The root, a missing head and an impossible one have no arc."""
    # Each pair has the indices of a dependent and its head. HEAD counts words from 1, and the indices from 0.
    pairs = [(word, head - 1) for word, head in enumerate(heads) if head and head <= len(heads) and head - 1 != word]
    arcs = []
    heights = [0] * len(heads)  # This is the highest level so far between each word and the next.
    # Short arcs are placed first, so that longer ones pass over them.
    for word, head in sorted(pairs, key=lambda pair: abs(pair[0] - pair[1])):
        left, right = sorted((word, head))
        level = min(max(heights[left:right]) + 1, MAX_LEVELS)
        heights[left:right] = [level] * (right - left)
        arcs.append(Arc(word, head, level))
    return arcs
