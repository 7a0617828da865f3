"""The tables of a report, and the notes that say how its runs differ from the recipe."""

import statistics
from collections.abc import Iterator, Sequence

from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.support.resume import differences

from .. import paper
from ..paper import AVERAGE, F1, METRICS
from ..recipe import Recipe
from .summary import Summary, error_reduction, mean

MARK = "†"
CODES_LISTED = 10


class Tables:
    """`whole` is the recipe before any option cut it down."""

    def __init__(self, summary: Summary, whole: Recipe, source: str) -> None:
        self._summary, self._whole, self._source = summary, whole, source
        self._published = paper.published(whole.table) if source == "ours" else {}
        self._departures = {row: self._departures_of(row) for row in summary.results}

    def all(self) -> dict[str, Table]:
        tables = {
            "averages": self._averages(),
            "gains": self._gains(),
            "paper": self._paper(),
            "treebanks": self._treebanks(),
        }
        return {name: table for name, table in tables.items() if table.rows}

    def notes(self) -> Iterator[str]:
        summary, rows = self._summary, self._whole.rows
        if absent := [name for name in rows if name not in summary.results]:
            yield f"Rows without results: {', '.join(absent)}."
        found: dict[str, list[str]] = {}  # The rows that each note is true of.
        for name in summary.results:
            codes, meant = summary.averaged_over(name), rows[name]
            own = [f"{MARK} {text}, in {_listed(where)}" for text, where in self._departures[name].items()]
            if set(codes) != set(meant.treebanks):
                own.append(f"Averaged over {len(codes)} of the recipe's {len(meant.treebanks)} treebanks")
                own[-1] += f" ({_listed(codes)})" if 0 < len(codes) <= CODES_LISTED else ""
                own[-1] += ", so not comparable with the published average" * (AVERAGE in self._published_for(name))
            if codes and self._source == "ours" and (seeds := len(summary.by_seed(name, codes))) < meant.seeds:
                own.append(f"Averaged over {seeds} of the recipe's {meant.seeds} seeds")
            for text in own:
                found.setdefault(text, []).append(name)
        for text, names in found.items():
            yield f"{text}: {'all rows' if len(names) == len(summary.results) else ', '.join(names)}."
        if len({frozenset(summary.averaged_over(name)) for name in summary.results}) > 1:
            yield "The rows are averaged over different treebanks. Compare only those with the same ones."

    def _departures_of(self, row: str) -> dict[str, list[str]]:
        """Each with the treebanks that it is true of."""
        meant, found = self._whole.rows[row].settings(), dict[str, list[str]]()
        for code, results in self._summary.results[row].items():
            for result in results:
                names = differences(result.settings, meant)
                changes = [f"Unlike the recipe, {name} is {result.settings.get(name, 'not set')}" for name in names]
                for text in (*changes, *result.notes):
                    found[text] = list(dict.fromkeys([*found.get(text, ()), code]))
        return found

    def _label(self, row: str) -> str:
        return f"{row} {MARK}" if self._departures[row] else row

    def _published_for(self, row: str) -> dict[str, F1]:
        return self._published.get(self._whole.rows[row].published or row, {})

    def _averages(self) -> Table:
        summary, lines = self._summary, list[list[Cell]]()
        for name in summary.results:
            if not (codes := summary.averaged_over(name)):
                continue
            runs, published = summary.by_seed(name, codes), self._published_for(name)
            seeds = len(runs) if self._source == "ours" else None
            lines.append([self._label(name), self._source, len(codes), seeds, *_cells(average := mean(runs))])
            if len(runs) > 1:
                spread = {m: statistics.stdev(run[m] for run in runs) for m in average}
                lines.append([name, "standard deviation", len(codes), seeds, *_cells(spread)])
            if AVERAGE in published:
                count = len(self._whole.rows[name].treebanks)
                lines.append([name, "published", count, None, *_cells(published[AVERAGE])])
            elif all(code in published for code in codes):
                lines.append([name, "published", len(codes), None, *_cells(mean(published[code] for code in codes))])
        named = {row.published or name for name, row in self._whole.rows.items()}
        for name, scores in self._published.items() if lines else ():  # Other systems.
            if name not in named and AVERAGE in scores and self._whole.table == 5:
                lines.append([name, "published", len(paper.codes_in(5)), None, *_cells(scores[AVERAGE])])
        return Table(["row", "source", "treebanks", "seeds", *METRICS], lines, text_columns=2)

    def _gains(self) -> Table:
        summary, lines = self._summary, list[list[Cell]]()
        for name in summary.results:
            if not (baseline := summary.baseline_of(name)):
                continue
            if codes := [code for code in summary.averaged_over(name) if code in summary.results[baseline]]:
                gain = error_reduction(summary.average(baseline, codes), summary.average(name, codes))
                p_value = summary.p_value(baseline, name, codes)
                test = None if p_value is None else f"{p_value:.4f}"
                lines.append([self._label(name), baseline, self._source, len(codes), *_cells(gain), test])
            before, after = (self._published_for(each).get(AVERAGE) for each in (baseline, name))
            if codes and before and after:
                count = len(self._whole.rows[name].treebanks)
                lines.append([name, baseline, "published", count, *_cells(error_reduction(before, after)), None])
        return Table(["row", "against", "source", "treebanks", *METRICS, "p of LAS"], lines, text_columns=3)

    def _paper(self) -> Table:
        summary, lines = self._summary, list[list[Cell]]()
        for name, own in summary.results.items():
            published = self._published_for(name)
            gains = {c: error_reduction(published[c], summary.average(name, [c])) for c in own if c in published}
            gains |= {"mean": mean(gains.values())} if len(gains) > 1 else {}
            lines += [[self._label(name), code, *_cells(gain)] for code, gain in gains.items()]
        return Table(["row", "treebank", *METRICS], lines, text_columns=2)

    def _treebanks(self) -> Table:
        summary, lines = self._summary, list[list[Cell]]()
        for code in dict.fromkeys(code for own in summary.results.values() for code in own):
            for name in (name for name, own in summary.results.items() if code in own):
                lines.append([code, self._label(name), self._source, *_cells(summary.average(name, [code]))])
                if published := self._published_for(name).get(code):
                    lines.append([code, name, "published", *_cells(published)])
        return Table(["treebank", "row", "source", *METRICS], lines, text_columns=3)


def _cells(scores: F1) -> list[Cell]:
    return [scores.get(metric) for metric in METRICS]


def _listed(codes: Sequence[str]) -> str:
    return ", ".join(codes) if len(codes) <= CODES_LISTED else f"{len(codes)} treebanks"
