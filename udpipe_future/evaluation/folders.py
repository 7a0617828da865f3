"""Scoring a folder of outputs against a UD release, as in the shared task."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from udpipe_future.evaluation.breakdown import Breakdown
from udpipe_future.evaluation.report import Report, Scoring, report_on
from udpipe_future.evaluation.scores import METRICS, Score
from udpipe_future.evaluation.tables import Cell, Table
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import without_compression
from udpipe_future.treebank.names import split_of, treebank_name


@dataclass(frozen=True)
class Row:
    report: Report | None  # None if the gold file is unusable, which is no fault of the system's.
    problem: str | None = None


@dataclass(frozen=True)
class FolderScores:
    rows: dict[str, Row]

    @property
    def reports(self) -> dict[str, Report]:
        return {name: row.report for name, row in self.rows.items() if row.report}

    @property
    def problems(self) -> dict[str, str]:
        return {name: row.problem for name, row in self.rows.items() if row.problem}

    def macro_average(self) -> dict[str, float]:
        """Of F1. A metric that some treebank lacks has no average."""
        scores = [report.scores for report in self.reports.values()]
        shared = [metric for metric in METRICS if scores and all(metric in each for each in scores)]
        return {metric: statistics.fmean(each[metric].f1 for each in scores) for metric in shared}

    def breakdown(self) -> Breakdown:
        total = Breakdown()
        for report in self.reports.values():
            total.counts.update(report.breakdown.counts)
        return total

    def table(self) -> Table:
        f1 = {name: {metric: s.f1 for metric, s in report.scores.items()} for name, report in self.reports.items()}
        f1[f"macro average of {len(f1)}"] = self.macro_average()
        rows: list[list[Cell]] = [[name, *map(values.get, METRICS)] for name, values in f1.items()]
        return Table(["treebank", *METRICS], rows)


def score_folders(
    gold: Path,
    system: Path,
    scoring: Scoring,
    *,
    split: str = "test",
    treebanks: Sequence[str] = (),
    cores: int = 1,
) -> FolderScores:
    gold_files, outputs = _gold_files(gold, split, treebanks), _conllu_files(system)
    names = sorted(gold_files, key=lambda name: -gold_files[name].stat().st_size)  # Large ones first pack best.
    jobs = [gold_files[name] for name in names], [_outputs_for(gold_files[name], outputs) for name in names]
    if min(cores, len(names)) > 1:
        from loky import (
            ProcessPoolExecutor,
        )  # Unlike the standard one, it does not rerun the caller's script.

        with ProcessPoolExecutor(min(cores, len(names))) as pool:
            rows = list(pool.map(_score_pair, *jobs, [scoring] * len(names)))
    else:
        rows = list(map(_score_pair, *jobs, [scoring] * len(names)))
    return FolderScores(dict(sorted(zip(names, rows, strict=True))))


def _score_pair(gold_file: Path, outputs: Sequence[Path], scoring: Scoring) -> Row:
    try:
        gold = scoring.read(gold_file)
    except InputError as error:
        return Row(None, f"left out, because the gold file is unusable: {error}")
    try:
        if len(outputs) != 1:
            raise InputError(f"these all match it: {', '.join(map(str, outputs))}" if outputs else "no system file")
        return Row(report_on(gold, scoring.read(outputs[0]), scoring))
    except InputError as error:
        first_problem = str(error).partition("\n")[0]
        return Row(Report(dict.fromkeys(METRICS, Score())), f"counted as zero: {first_problem}")


def _conllu_files(folder: Path) -> list[Path]:
    found = [
        path
        for inner in (folder, *(link for link in folder.iterdir() if link.is_symlink() and link.is_dir()))
        for path in inner.rglob("*.conllu*")
        if without_compression(path).suffix == ".conllu"
    ]
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def _gold_files(folder: Path, split: str, treebanks: Sequence[str]) -> dict[str, Path]:
    found = _conllu_files(folder)
    if any(map(split_of, found)):
        found = [path for path in found if split_of(path) == split]
    files: dict[str, Path] = {}
    matched = set()
    for path in found:
        aliases = {treebank_name(path), path.parent.name, path.parent.name.removeprefix("UD_")}
        if treebanks and not aliases.intersection(treebanks):
            continue
        matched |= aliases
        if files.setdefault(name := treebank_name(path), path) != path:
            raise InputError(f"{files[name]} and {path} are both {name}. Give the folder of one release.")
    if missing := [name for name in treebanks if name not in matched]:
        raise InputError(f"{folder} has no {split} file of {', '.join(missing)}")
    if not files:
        raise InputError(f"{folder} has no CoNLL-U files of the {split} split")
    return files


def _outputs_for(gold_file: Path, outputs: Sequence[Path]) -> list[Path]:
    """By the whole name, else by the treebank's code, unless the name says that it is another split."""
    same_name = [path for path in outputs if without_compression(path).name == without_compression(gold_file).name]
    return same_name or [
        path
        for path in outputs
        if treebank_name(path) == treebank_name(gold_file) and split_of(path) in (None, split_of(gold_file))
    ]
