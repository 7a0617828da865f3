"""This module reads and scores one pair of files, and adds the breakdown of errors if that is wanted."""

from dataclasses import dataclass, field
from pathlib import Path

from udpipe_future.evaluation.breakdown import Breakdown, count_breakdown
from udpipe_future.evaluation.scores import Scores, score
from udpipe_future.support.files import PathLike
from udpipe_future.treebank.checks import read_treebanks
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.names import with_split
from udpipe_future.treebank.sentence import Sentence


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The options of `evaluate` that apply to each pair of files."""

    encoding: str = "utf-8"
    single_root: bool = True
    breakdown: bool = False
    # The breakdown calls a word known if this file has it. The default is the UD training file beside the gold one.
    train: PathLike | None = None

    def read(self, path: PathLike) -> list[Sentence]:
        """Read a CoNLL-U file, and refuse it if its format or its trees are invalid."""
        return read_treebanks([path], self.encoding, self.single_root)[0]


@dataclass(frozen=True)
class Report:
    """The result for one pair of files. The breakdown is empty unless it was asked for."""

    scores: Scores
    breakdown: Breakdown = field(default_factory=Breakdown)


def report_on(gold: list[Sentence], system: list[Sentence], scoring: Scoring) -> Report:
    """Score a system's annotation against the gold one."""
    scores = score(gold, system)
    if not scoring.breakdown:
        return Report(scores)
    sibling = with_split(Path(gold[0].source), "train")
    train = scoring.train or (sibling if sibling and sibling.is_file() else None)
    known = {form for sentence in read_conllu(train, scoring.encoding) for form in sentence.forms} if train else None
    return Report(scores, count_breakdown(gold, system, known))
