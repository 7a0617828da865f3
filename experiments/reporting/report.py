"""A report as a folder of files."""

from pathlib import Path

from udpipe_future.evaluation.tables import Table, escape_latex, escape_markdown
from udpipe_future.support.errors import needs_extra
from udpipe_future.support.files import replacing, write_text

from ..recipe import Recipe
from .summary import Summary
from .tables import Tables

CAPTIONS = {
    "averages": "Macro averages of F1",
    "gains": "Relative error reduction of the averages, in percent",
    "paper": "Relative error reduction against the paper, in percent",
    "treebanks": "Each treebank",
}


def write_report(summary: Summary, whole: Recipe, source: str, folder: Path) -> str:
    """Returns its Markdown."""
    with needs_extra("experiments"):
        from .figures import figures_of

    content = Tables(summary, whole, source)
    tables, notes = content.all(), list(content.notes())
    parts = [f"# {escape_markdown(whole.title)}\n", "".join(f"- {escape_markdown(note)}\n" for note in notes)]
    for name, table in tables.items():
        parts += [f"## {CAPTIONS[name]}\n", table.render("markdown")]
        write_text(folder / f"{name}.tsv", table.render("tsv"))
        footnotes = "".join(f"\\par{{\\footnotesize {escape_latex(note)}}}\n" for note in notes)
        write_text(folder / f"{name}.tex", table.render("latex") + footnotes)
    write_text(folder / "notes.tsv", Table(["note"], [[note] for note in notes]).render("tsv"))
    for name, figure in figures_of(summary):
        for suffix in ("png", "pdf"):
            with replacing(folder / f"{name}.{suffix}") as temporary:
                figure.savefig(temporary, dpi=130)
        parts.append(f"![{name}]({name}.png)\n")
    write_text(folder / "report.md", markdown := "\n".join(filter(None, parts)))
    return markdown
