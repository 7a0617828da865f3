"""The command `evaluate`, which scores a system's output against gold annotation."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from udpipe_future.cli.options import Encoding, SingleRoot, Threads, Treebanks, treebank_names
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import require_not_inputs
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.terminal import escape_controls

if TYPE_CHECKING:
    from udpipe_future.evaluation.scores import Scores

log = logging.getLogger(__name__)


def evaluate(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="A CoNLL-U file, or a folder such as a UD release.")],
    system: Annotated[Path, typer.Argument(metavar="SYSTEM", help="A file, or a folder of outputs.")],
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    output_format: Annotated[
        Literal["table", "tsv", "json", "latex"], typer.Option("--format", help="How to print the scores.")
    ] = "table",
    breakdown: Annotated[bool, typer.Option("--breakdown", help="Also show where the errors are.")] = False,
    train: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The training file, for --breakdown. By default, the one beside GOLD."),
    ] = None,
    split: Annotated[Literal["train", "dev", "test"], typer.Option(help="Which files of a UD release.")] = "test",
    treebanks: Treebanks = None,
    single_root: SingleRoot = 1,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Print the CoNLL 2018 scores of a file or a folder."""
    from udpipe_future.evaluation.breakdown import Breakdown, breakdown_tables
    from udpipe_future.evaluation.folders import pair_files, score_pairs
    from udpipe_future.evaluation.report import Scoring, report_on
    from udpipe_future.evaluation.scores import official_table, scores_table

    # The output "-" is standard output, which the shell may have redirected to one of the input files.
    require_not_inputs(["-"], [gold, system, train])
    scoring = Scoring(encoding=encoding, single_root=bool(single_root), breakdown=breakdown, train=train)
    kind = "json" if as_json else output_format
    problems: dict[str, str] = {}  # A treebank may have one, as a phrase such as "left out, because...".
    if gold.is_dir() and system.is_dir():
        pairs = pair_files(gold, system, split, treebank_names(treebanks))
        require_not_inputs(["-"], (path for pair in pairs for path in pair))
        result = score_pairs(pairs, scoring, Hardware(threads=threads).cores)
        table = result.table()
        problems = result.problems
        details = breakdown_tables(sum((report.breakdown for report in result.reports.values()), Breakdown()))
        data = {
            "treebanks": {name: _json(report.scores) for name, report in result.reports.items()},
            "macro_average": {metric: {"f1": value} for metric, value in result.macro_average().items()},
            "count": len(result.reports),
            "problems": problems,
        }
    elif gold.exists() and system.exists() and (gold.is_dir() or system.is_dir()):
        raise InputError(f"Give two files or two folders, not {gold} and {system}")
    else:
        report = report_on(scoring.read(gold), scoring.read(system), scoring)
        table = scores_table(report.scores)
        details = breakdown_tables(report.breakdown)
        data = _json(report.scores)

    if kind == "json":
        if breakdown:
            data["breakdown"] = {name: each.to_json() for name, each in details.items()}
        print(escape_controls(json.dumps(data, indent=2, ensure_ascii=False)))
    else:
        is_official = kind == "table" and not gold.is_dir()
        first = official_table(report.scores) + "\n" if is_official else table.render(kind)
        print(first, *(each.render(kind) for each in details.values()), sep="\n", end="")
    for name, problem in problems.items():
        log.error("%s is %s", name, problem)
    raise typer.Exit(1 if problems else 0)


def _json(scores: "Scores") -> dict[str, Any]:
    return {metric: score.to_json() for metric, score in scores.items()}
