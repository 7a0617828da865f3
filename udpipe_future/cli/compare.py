"""The command `compare`, which shows where two annotations of one text differ."""

import json
from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.options import Encoding, SingleRoot
from udpipe_future.support.files import require_not_inputs, write_text
from udpipe_future.support.terminal import escape_controls
from udpipe_future.treebank.checks import read_treebanks


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A CoNLL-U file.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another annotation of the same text.")],
    gold: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also test which is better, and by how much.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page that draws the differences.")] = None,
    show: Annotated[int, typer.Option(min=0, help="Differing sentences to print.")] = 5,
    single_root: SingleRoot = 1,
    encoding: Encoding = "utf-8",
) -> None:
    """Show where two annotations agree and differ."""
    from udpipe_future.evaluation import comparison

    paths = [a, b, gold] if gold else [a, b]
    # The output "-" is standard output, which the shell may have redirected to one of the input files.
    require_not_inputs([html, "-"], paths)
    first, second, *reference = read_treebanks(paths, encoding, bool(single_root))
    result = comparison.compare(first, second)
    tables = [result.table()]
    against_gold = {}
    if reference:
        from udpipe_future.evaluation.significance import differences_table, paired_bootstrap

        differences = paired_bootstrap(reference[0], first, second)
        tables.append(differences_table(differences))
        against_gold["metrics"] = {metric: each._asdict() for metric, each in differences.items()}
    if html:
        from udpipe_future.evaluation.html import comparison_page

        write_text(html, comparison_page(result, (a, b), tables))

    if as_json:
        print(escape_controls(json.dumps(against_gold | result.to_json(), indent=2, ensure_ascii=False)))
        return
    for table in tables:
        print(table.render())
    rest = f"; here are the first {show}" if 0 < show < len(result.differing) else ""
    print(f"{len(result.differing)} of {result.passages} sentences differ{rest}.")
    for passage in result.differing[:show]:
        print(f"\n{escape_controls(passage.first[0].place())}\n{passage.table().render()}", end="")
