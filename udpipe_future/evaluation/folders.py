"""This module scores a folder of outputs against a UD release, by the rules of the CoNLL 2018 Shared Task.

A treebank whose output is missing or invalid counts as zero, and every treebank has the same weight in the average.
"""

import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

from udpipe_future.evaluation.report import Report, Scoring, report_on
from udpipe_future.evaluation.scores import METRICS, Score
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import without_compression
from udpipe_future.treebank.names import split_of, treebank_name


class FilePair(NamedTuple):
    """A treebank's gold file, and the system's output for it if there is one."""

    gold: Path
    system: Path | None


@dataclass(frozen=True)
class FolderScores:
    """The scores of many treebanks. Both dictionaries are keyed by the treebanks' names."""

    reports: dict[str, Report]  # A treebank whose gold file is unusable has no report.
    problems: dict[str, str]

    def macro_average(self) -> dict[str, float]:
        """Average F1 over the treebanks. A metric that some treebank lacks has no average."""
        scores = [report.scores for report in self.reports.values()]
        shared = [metric for metric in METRICS if scores and all(metric in each for each in scores)]
        return {metric: statistics.fmean(each[metric].f1 for each in scores) for metric in shared}

    def table(self) -> Table:
        """Return a row of F1 scores for each treebank, and one for their average."""
        f1 = {name: {metric: s.f1 for metric, s in report.scores.items()} for name, report in self.reports.items()}
        f1[f"macro average of {len(f1)}"] = self.macro_average()
        rows: list[list[Cell]] = [[name, *map(values.get, METRICS)] for name, values in f1.items()]
        return Table(["treebank", *METRICS], rows)


def pair_files(gold: Path, system: Path, split: str, treebanks: Sequence[str]) -> list[FilePair]:
    """Find the gold files of the split, for the named treebanks or else for all, and the output for each."""
    outputs = _conllu_files(system)
    return [FilePair(path, _output_for(path, outputs)) for path in _gold_files(gold, split, treebanks)]


def score_pairs(pairs: Sequence[FilePair], scoring: Scoring, cores: int) -> FolderScores:
    """Score the pairs, with a child process on each core if there are several."""
    shares = _equal_shares(pairs, min(cores, len(pairs)))
    if len(shares) == 1:
        return _score_share(scoring, pairs)
    with ThreadPool(len(shares)) as pool:  # Each thread only waits for its child.
        parts = pool.map(functools.partial(call_in_child, _score_share, scoring), shares)
    return FolderScores(
        dict(sorted(item for part in parts for item in part.reports.items())),
        dict(sorted(item for part in parts for item in part.problems.items())),
    )


def _equal_shares(pairs: Sequence[FilePair], count: int) -> list[list[FilePair]]:
    """Divide the work evenly: from the largest pair to the smallest, each joins the share that has the fewest bytes."""
    sizes = {pair: sum(path.stat().st_size for path in pair if path and path.exists()) for pair in pairs}
    shares: list[list[FilePair]] = [[] for _ in range(count)]
    for pair in sorted(pairs, key=sizes.__getitem__, reverse=True):
        min(shares, key=lambda share: sum(map(sizes.__getitem__, share))).append(pair)
    return shares


def _score_share(scoring: Scoring, pairs: Sequence[FilePair]) -> FolderScores:
    """Score one process's share of the pairs. An unusable file is noted as a problem, and stops nothing."""
    result = FolderScores({}, {})
    for pair in pairs:
        name = treebank_name(pair.gold)
        try:
            gold = scoring.read(pair.gold)
        except InputError as error:
            result.problems[name] = f"left out, because the gold file is unusable: {error}"
            continue
        try:
            if not pair.system:
                raise InputError("no system file")
            result.reports[name] = report_on(gold, scoring.read(pair.system), scoring)
        except InputError as error:
            first_problem = str(error).partition("\n")[0]
            result.reports[name] = Report(dict.fromkeys(METRICS, Score()))
            result.problems[name] = f"counted as zero: {first_problem}"
    return result


def _conllu_files(folder: Path) -> list[Path]:
    """List the CoNLL-U files at any depth, apart from hidden ones. Links to folders are followed only at the top."""
    linked = [path for path in folder.iterdir() if path.is_symlink() and path.is_dir()]
    return sorted(
        path
        for top in (folder, *linked)
        for path in top.rglob("*.conllu*")
        if without_compression(path).suffix == ".conllu"
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _gold_files(folder: Path, split: str, treebanks: Sequence[str]) -> list[Path]:
    """List one file for each treebank. If no file's name tells its split, the folder is not UD, and all files count."""
    found = _conllu_files(folder)
    if any(map(split_of, found)):
        found = [path for path in found if split_of(path) == split]
    files: dict[str, Path] = {}
    matched = set()
    for path in found:
        name = treebank_name(path)
        aliases = {name, path.parent.name, path.parent.name.removeprefix("UD_")}
        if treebanks and aliases.isdisjoint(treebanks):
            continue
        matched |= aliases
        if name in files:
            raise InputError(f"{files[name]} and {path} are both {name}. Give the folder of one release.")
        files[name] = path
    if missing := [name for name in treebanks if name not in matched]:
        raise InputError(f"{folder} has no {split} file of {', '.join(missing)}")
    if not files:
        raise InputError(f"{folder} has no CoNLL-U files of the {split} split")
    return sorted(files.values(), key=treebank_name)


def _output_for(gold: Path, outputs: Sequence[Path]) -> Path | None:
    """Find the one output that is named after the gold file's treebank, and not after another split."""
    name = treebank_name(gold)
    candidates = {
        path.resolve(): path  # A link to a candidate is not a second candidate.
        for path in outputs
        if treebank_name(path) == name and split_of(path) in (None, split_of(gold))
    }
    if len(candidates) > 1:
        listed = " and ".join(map(str, candidates.values()))
        raise InputError(f"{listed} could each be the output for {name}. Give the folder of one run.")
    return next(iter(candidates.values()), None)
