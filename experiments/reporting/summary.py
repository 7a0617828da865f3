"""A recipe's results, averaged over treebanks and seeds."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from udpipe_future.evaluation.significance import bootstrap
from udpipe_future.support.errors import InputError

from .. import paper
from ..paper import F1, METRICS
from ..recipe import Recipe
from ..results import Result, read_result, result_path


def mean(scores: Iterable[F1]) -> F1:
    """Of the metrics that all have."""
    listed = list(scores)
    return {m: statistics.fmean(each[m] for each in listed) for m in METRICS if all(m in each for each in listed)}


def error_reduction(baseline: F1, other: F1) -> F1:
    """The share of the baseline's errors that is gone."""
    return {m: (other[m] - baseline[m]) / (1 - baseline[m]) for m in other if baseline.get(m, 1) < 1}


@dataclass(frozen=True)
class Summary:
    recipe: Recipe
    results: dict[str, dict[str, list[Result]]]  # By row and treebank, one for each seed. None is empty.

    @classmethod
    def of_folder(cls, recipe: Recipe, folder: Path) -> "Summary":
        results: dict[str, dict[str, list[Result]]] = {}
        for name, row in recipe.rows.items():
            for code in row.treebanks:
                for path in filter(Path.exists, (result_path(folder, name, code, run) for run in range(row.seeds))):
                    results.setdefault(name, {}).setdefault(code, []).append(read_result(path))
        if not results:
            raise InputError(f"{folder} has no results of {recipe.name}. `experiment run` makes them.")
        return cls(recipe, results)

    @classmethod
    def of_paper(cls, recipe: Recipe) -> "Summary":
        published, results = paper.published(recipe.table), dict[str, dict[str, list[Result]]]()
        for name, row in recipe.rows.items():
            scores = published.get(row.published or name, {})
            own = {
                code: [Result(row=name, treebank=code, scores=scores[code], settings=row.settings())]
                for code in row.treebanks
                if code in scores
            }
            results |= {name: own} if own else {}
        if not results:
            raise InputError(f"The paper has no scores by treebank for {recipe.name}; only Table 6 has those")
        return cls(recipe, results)

    def averaged_over(self, row: str) -> list[str]:
        """Rows that are meant for the same treebanks are averaged over those that they all have."""
        meant = self.recipe.rows[row].treebanks
        peers = [own for name, own in self.results.items() if set(self.recipe.rows[name].treebanks) == set(meant)]
        return [code for code in meant if all(code in own for own in peers)]

    def by_seed(self, row: str, codes: Sequence[str]) -> list[F1]:
        """A macro average for each seed that all the treebanks have."""
        seeds = zip(*(self.results[row][code] for code in codes), strict=False)
        return [mean(result.scores for result in results) for results in seeds]

    def average(self, row: str, codes: Sequence[str]) -> F1:
        return mean(self.by_seed(row, codes))

    def baseline_of(self, row: str) -> str | None:
        baseline = self.recipe.rows[row].baseline
        return baseline if baseline != row and baseline in self.results else None

    def p_value(self, baseline: str, row: str, codes: Sequence[str]) -> float | None:
        """Of the difference in LAS. None unless both rows were scored on the same segments."""
        test_sets = []
        for code in codes:
            sides = [[result.las_counts for result in self.results[name][code]] for name in (baseline, row)]
            if len({np.shape(counts) for side in sides for counts in side}) > 1 or not sides[0][0]:
                return None
            test_sets.append(np.stack([np.mean(side, axis=0).T for side in sides], axis=1)[:, :, None])
        return bootstrap(test_sets)[0].p_value
