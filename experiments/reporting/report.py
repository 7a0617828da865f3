"""This module writes a report as a folder: one page in Markdown, each table as TSV and LaTeX, and the figures.

It serves `experiment report`. The content comes from `tables.py` and `figures.py`.
"""

from pathlib import Path

from udpipe_future.evaluation.tables import Table, escape_latex, escape_markdown
from udpipe_future.support.errors import needs_extra
from udpipe_future.support.files import replacing, write_text

from .tables import ReportTables


def write_report(content: ReportTables, folder: Path) -> str:
    """Write all files of the report, and return its Markdown."""
    with needs_extra("experiments"):
        from .figures import figures_of

    notes = list(content.notes())
    footnotes = "".join(f"\\par{{\\footnotesize {escape_latex(note)}}}\n" for note in notes)
    write_text(folder / "notes.tsv", Table(["note"], [[note] for note in notes]).render("tsv"))
    parts = [f"# {escape_markdown(content.whole.title)}\n", "".join(f"- {escape_markdown(note)}\n" for note in notes)]
    for name, caption, table in (
        ("averages", "Macro averages of F1", content.averages()),
        ("gains", "Relative error reduction of the averages, in percent", content.against_baselines()),
        ("paper", "Relative error reduction against the paper, in percent", content.against_paper()),
        ("treebanks", "Each treebank", content.by_treebank()),
    ):
        if table.rows:
            parts += [f"## {caption}\n", table.render("markdown")]
            write_text(folder / f"{name}.tsv", table.render("tsv"))
            write_text(folder / f"{name}.tex", table.render("latex") + footnotes)
    for name, figure in figures_of(content.summary):
        if figure:
            for suffix in ("png", "pdf"):
                with replacing(folder / f"{name}.{suffix}") as temporary:
                    figure.savefig(temporary, dpi=130)
            parts.append(f"![{name}]({name}.png)\n")
    markdown = "\n".join(filter(None, parts))
    write_text(folder / "report.md", markdown)
    return markdown
