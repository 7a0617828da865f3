"""This module plots the accuracy of several systems against their speed, for `experiment plot`."""

import math
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.reading import read_tsv

from .figures import MARKERS, plain


def tradeoff_figure(table: Path) -> Figure:
    """Draw a panel for each treebank, from a TSV file with the columns treebank, system, LAS and words/s."""
    panels: dict[str, dict[str, tuple[float, float]]] = {}  # By treebank and then by system, it holds (speed, LAS).
    for number, row in enumerate(read_tsv(table), 1):
        with unreadable(f"{table}, row {number},", "a treebank, system, LAS and words/s between tabs"):
            point = float(row["words/s"]), float(row["LAS"])
            if not (row["treebank"] and row["system"] and all(0 < value < math.inf for value in point)):
                raise ValueError("it needs two names and two positive numbers")
            panels.setdefault(row["treebank"], {})[row["system"]] = point
    if not panels:
        raise InputError(f"{table} has no rows")
    figure = Figure((4.5 * len(panels), 3.8), layout="constrained")
    grid = figure.subplots(1, len(panels), sharex=True, squeeze=False)
    systems = list(dict.fromkeys(system for points in panels.values() for system in points))
    for axes, (treebank, points) in zip(grid.flat, panels.items(), strict=True):
        for system, point in points.items():
            number = systems.index(system)
            axes.scatter(*point, color=f"C{number}", marker=MARKERS[number % len(MARKERS)])
            axes.annotate(plain(system), point, (0, 6), textcoords="offset points", fontsize=8, ha="center")
        axes.set(title=plain(treebank), xscale="log", xlabel="words per second", ylabel="LAS")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.margins(0.17, 0.12)
        axes.grid(alpha=0.3)
    return figure
