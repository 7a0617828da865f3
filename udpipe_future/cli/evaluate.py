import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from udpipe_future.cli.options import Encoding, SingleRoot, Threads, Treebanks, treebank_names
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware

if TYPE_CHECKING:
    from udpipe_future.evaluation.scores import Scores

log = logging.getLogger(__name__)


def evaluate(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A CoNLL-U file, or a folder such as a UD release.")],
    system: Annotated[Path, typer.Argument(metavar="SYSTEM", help="A file, or a folder of outputs.")],
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    output_format: Annotated[Literal["table", "tsv", "json", "latex"], typer.Option("--format")] = "table",
    breakdown: Annotated[bool, typer.Option("--breakdown", help="Also show where the errors are.")] = False,
    train: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For the breakdown's known words. By default, the one beside GOLD."),
    ] = None,
    split: Annotated[Literal["train", "dev", "test"], typer.Option(help="Which files of a UD release.")] = "test",
    treebanks: Treebanks = None,
    single_root: SingleRoot = 1,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Print the CoNLL 2018 scores of a file or a folder."""
    from udpipe_future.evaluation.folders import score_folders
    from udpipe_future.evaluation.report import Scoring, report_on
    from udpipe_future.evaluation.scores import official_table, scores_table

    scoring = Scoring(encoding=encoding, single_root=bool(single_root), breakdown=breakdown, train=train)
    kind = "json" if as_json else output_format
    problems: dict[str, str] = {}
    if gold.is_dir() and system.is_dir():
        cores = Hardware(threads=threads).cores
        result = score_folders(gold, system, scoring, split=split, treebanks=treebank_names(treebanks), cores=cores)
        table, details, problems = result.table(), result.breakdown(), result.problems
        official, data = "", {
            "treebanks": {name: _json(report.scores) for name, report in result.reports.items()},
            "macro_average": {metric: {"f1": value} for metric, value in result.macro_average().items()},
            "count": len(result.reports),
            "problems": problems,
        }  # fmt: skip
    else:
        if gold.exists() and system.exists() and (gold.is_dir() or system.is_dir()):
            raise InputError(f"Give two files or two folders, not {gold} and {system}")
        report = report_on(scoring.read(gold), scoring.read(system), scoring)
        table, details = scores_table(report.scores), report.breakdown
        official, data = official_table(report.scores) + "\n", _json(report.scores)

    if kind == "json":
        extra = {"breakdown": {name: each.to_json() for name, each in details.tables().items()}} if breakdown else {}
        print(json.dumps(data | extra, indent=2, ensure_ascii=False))
    else:
        first = official if official and kind == "table" else table.render(kind)
        print(first, *(each.render(kind) for each in details.tables().values()), sep="\n", end="")
    for name, problem in problems.items():
        log.error("%s is %s", name, problem)
    raise typer.Exit(1 if problems else 0)


def _json(scores: "Scores") -> dict[str, Any]:
    return {metric: score.to_json() for metric, score in scores.items()}
