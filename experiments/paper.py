"""The paper's treebanks and its published scores."""

import functools
from pathlib import Path
from typing import NamedTuple

from udpipe_future.support.reading import read_tsv

METRICS = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "MLAS", "BLEX")
AVERAGE = ""  # In place of a treebank's code.

F1 = dict[str, float]  # By metric, from 0 to 1.


class Treebank(NamedTuple):
    code: str
    wikipedia: str  # Its language's edition; empty if there is none.
    wikipedia_mb: float | None
    has_flair: bool
    tables: str

    @property
    def language(self) -> str:
        return self.code.partition("_")[0]


@functools.cache
def manifest() -> dict[str, Treebank]:
    return {
        row["code"]: Treebank(
            row["code"], row["wikipedia"], float(row["wikipedia_mb"] or 0) or None, row["flair"] == "yes", row["tables"]
        )
        for row in read_tsv(Path(__file__).with_name("treebanks.tsv"))
    }


def treebank(code: str) -> Treebank:
    """One that is not the paper's is like the others of its language. A new language is taken to have all inputs."""
    language = code.partition("_")[0]
    alike = next((each for each in manifest().values() if each.language == language), None)
    return manifest().get(code) or (alike or Treebank(code, language, None, True, ""))._replace(code=code, tables="")


def codes_in(table: int) -> list[str]:
    return [code for code, each in manifest().items() if str(table) in each.tables]


def published(table: int | None) -> dict[str, dict[str, F1]]:
    """By row, then by treebank or `AVERAGE`."""
    rows: dict[str, dict[str, F1]] = {}
    for line in read_tsv(Path(__file__).with_name("published.tsv")):
        if line["table"] == str(table):
            rows.setdefault(line["row"], {})[line["treebank"]] = {m: float(line[m]) / 100 for m in METRICS if line[m]}
    return rows
