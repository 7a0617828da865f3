"""The paper's Figures 2 and 3, and learning curves."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from .. import paper, recipe
from .summary import Summary, error_reduction

PLOTTED = ("UPOS", "Lemmas", "UAS", "LAS")
AXIS_LABELS = {"wikipedia": "compressed size of the Wikipedia (MB)", "training words": "words of training data"}
MARKERS, MAX_NAMED_POINTS, MAX_CURVE_PANELS = "os^Dv", 10, 12


def figures_of(summary: Summary) -> Iterator[tuple[str, Figure]]:
    """Those for which there are results."""
    for name, wanted in summary.recipe.figures.items():
        if figure := _gains(summary, wanted):
            yield name, figure
    if figure := _learning_curves(summary):
        yield "learning-curves", figure


def _gains(summary: Summary, wanted: recipe.Figure) -> Figure | None:
    series = {row: points for row in wanted.rows if (points := _points(summary, row, wanted.by))}
    if not series:
        return None
    figure = Figure((8, 6), layout="constrained")
    for metric, axes in zip(PLOTTED, figure.subplots(2, 2, sharex=True).flat, strict=True):
        for number, (row, points) in enumerate(series.items()):
            own = {code: (size, 100 * gain[metric]) for code, (size, gain) in points.items() if metric in gain}
            _scatter(axes, own, f"{row} against {summary.baseline_of(row)}", number)
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set(title=metric, xscale="log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 100 * low else (1,)))
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.tick_params("x", which="minor", labelbottom=False)  # Over a narrow range their labels would collide.
        axes.margins(0.12)
    figure.supxlabel(AXIS_LABELS[wanted.by])
    figure.supylabel("relative error reduction (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def _points(summary: Summary, row: str, by: str) -> dict[str, tuple[float, paper.F1]]:
    baseline, points = row in summary.results and summary.baseline_of(row), {}
    for code, [result, *_] in summary.results[row].items() if baseline else ():
        size = paper.treebank(code).wikipedia_mb if by == "wikipedia" else result.training_words
        if baseline and size and code in summary.results[baseline]:
            points[code] = size, error_reduction(summary.average(baseline, [code]), summary.average(row, [code]))
    return points


def _scatter(axes: Axes, points: dict[str, tuple[float, float]], label: str, number: int) -> None:
    """With the least-squares line."""
    sizes, gains = np.array(list(points.values())).reshape(-1, 2).T
    colour = f"C{number}"
    axes.scatter(sizes, gains, 16, colour, marker=MARKERS[number % len(MARKERS)], label=plain(label))
    if len(set(sizes)) > 2:
        ends = np.array([sizes.min(), sizes.max()])
        axes.plot(ends, np.polyval(np.polyfit(np.log(sizes), gains, 1), np.log(ends)), colour, linewidth=1)
    for code, point in points.items() if len(points) <= MAX_NAMED_POINTS and not number else ():
        axes.annotate(code, point, (0, 4), textcoords="offset points", fontsize=7, ha="center")


def _learning_curves(summary: Summary) -> Figure | None:
    """Of each row's first seed, on the first treebanks."""
    curved = [results[0] for own in summary.results.values() for results in own.values() if results[0].curve]
    codes = list(dict.fromkeys(result.treebank for result in curved))[:MAX_CURVE_PANELS]
    if not codes:
        return None
    columns, rows, lines = min(len(codes), 3), list(summary.results), {}
    figure = Figure((max(6, 3.4 * columns), 1.3 + 2.8 * math.ceil(len(codes) / columns)), layout="constrained")
    for number, code in enumerate(codes, 1):
        axes = figure.add_subplot(math.ceil(len(codes) / columns), columns, number, title=code)
        axes.xaxis.set_major_formatter(EngFormatter())
        for result in (result for result in curved if result.treebank == code):
            words = np.linspace(0, result.words_read or 0, len(result.curve) + 1)[1:]
            rank = rows.index(result.row)
            style = {"color": colormaps["tab10"](rank % 10), "linestyle": "-" if rank < 10 else "--", "marker": "."}
            [lines[plain(result.row)]] = axes.plot(words, 100 * np.array(result.curve), **style)  # type: ignore[arg-type]
    figure.supxlabel("words read in training")
    figure.supylabel("dev LAS")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    return figure


def plain(text: str) -> str:
    """Matplotlib would read `$` as the start of a formula."""
    return text.replace("$", r"\$")
