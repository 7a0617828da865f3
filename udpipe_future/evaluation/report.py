"""Scoring one pair of files, with the breakdown if it is wanted."""

from dataclasses import dataclass, field
from pathlib import Path

from udpipe_future.evaluation.breakdown import Breakdown
from udpipe_future.evaluation.scores import Scores, score
from udpipe_future.support.files import PathLike
from udpipe_future.treebank.checks import read_treebanks
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.names import with_split
from udpipe_future.treebank.sentence import Sentence


@dataclass(frozen=True, kw_only=True)
class Scoring:
    encoding: str = "utf-8"
    single_root: bool = True
    breakdown: bool = False
    train: PathLike | None = None  # Tells known words from unknown. By default, the gold file's UD sibling.

    def read(self, path: PathLike) -> list[Sentence]:
        return read_treebanks([path], self.encoding, self.single_root)[0]


@dataclass(frozen=True)
class Report:
    scores: Scores
    breakdown: Breakdown = field(default_factory=Breakdown)


def report_on(gold: list[Sentence], system: list[Sentence], scoring: Scoring) -> Report:
    scores = score(gold, system)
    if not scoring.breakdown:
        return Report(scores)
    sibling = with_split(Path(gold[0].source), "train")
    train = scoring.train or (sibling if sibling and sibling.is_file() else None)
    known = {form for sentence in read_conllu(train, scoring.encoding) for form in sentence.forms} if train else None
    return Report(scores, Breakdown.of(gold, system, known))
