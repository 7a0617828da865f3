"""From a recipe to its jobs. It needs neither the data nor the network."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.pipeline.options import Options
from udpipe_future.support.errors import InputError
from udpipe_future.support.resume import differences
from udpipe_future.treebank.formats import format_by_suffix

from .. import paper
from ..recipe import Recipe, Row
from ..results import Result, read_result, result_path
from . import steps
from .sources import Sources
from .workspace import Workspace


class Plan:
    def __init__(self, recipe: Recipe, sources: Sources, work: Path, results: Path) -> None:
        self.recipe, self.sources, self.workspace, self.results = recipe, sources, Workspace(work), results
        self.files: set[Path] = set()  # Those that must exist before it can run.
        self.dumps: set[str] = set()
        self.embedders: list[EmbedderRequest] = []
        for code in recipe.treebanks:
            for name, row in recipe.rows.items():
                if code in row.treebanks:
                    _Cell(self, name, row, paper.treebank(code)).add_jobs(results.absolute())

    def missing_files(self) -> list[str]:
        return sorted(str(path) for path in self.files if not path.is_file())

    def outdated(self) -> Iterator[tuple[Path, list[str]]]:
        """Each result that will be made again, and what has changed since."""
        for job in self.workspace.jobs.values():
            if isinstance(job.step, steps.Score) and job.receipt.exists() and not job.is_done:
                yield job.receipt, _changes(job.receipt, job.step.known)

    def fetched(self) -> "Plan":
        """The plan once its public data is at hand, which changes the jobs' keys."""
        if not self.missing_files():
            return self
        for code in self.recipe.treebanks:
            self.sources.fetch_treebank(code)
        for edition in sorted(self.dumps):
            self.sources.fetch_dump(edition)
        plan = Plan(self.recipe, self.sources, self.workspace.folder, self.results)
        if missing := plan.missing_files():
            raise InputError("\n".join([f"{self.recipe.name} needs files that are not there:", *missing[:20]]))
        return plan


def _changes(receipt: Path, wanted: Result) -> list[str]:
    try:
        results = read_result(receipt), wanted
    except InputError as error:
        if not error.__cause__:  # A newer release's result is not ours to replace.
            raise
        return ["the file itself, which is damaged"]
    before, now = (
        {"seed": each.seed, **each.settings, **{f"{role} file": digest for role, digest in each.data.items()}}
        for each in results
    )
    return list(differences(before, now)) or ["an embedder's files"]


class _Cell:
    """One row on one treebank."""

    def __init__(self, plan: Plan, name: str, row: Row, treebank: paper.Treebank) -> None:
        self.plan, self.name, self.row, self.treebank, self.code = plan, name, row, treebank, treebank.code
        self.notes: list[str] = []
        self.data: dict[str, str] = {}
        self.train = self._read("train", plan.sources.file(self.code, "train"))
        self.gold = self._read(row.split, plan.sources.file(self.code, row.split))
        dev = plan.sources.file(self.code, "dev")
        self.dev = self._read("dev", dev) if dev.is_file() else None
        self.vectors, self.requests, self.taught = self._vectors(), self._requests(), self._taught()

    def model(self, seed: int) -> Path:
        learned_from = [self.train, self.dev] if self.dev else [self.train]
        folders = [self._embed(request, learned_from, "") for request in self.requests]
        step = steps.Train(
            train=self.train,
            dev=self.dev,
            train_caches=[folder / f"{self.train.name}.npz" for folder in folders],
            dev_caches=[folder / f"{self.dev.name}.npz" for folder in folders] if self.dev else [],
            vectors=self.vectors,
            taught=self.taught,
            preset=self.row.preset,
            hyperparameters={**self.row.hyperparameters, "seed": seed},
        )
        return self.plan.workspace.add(f"train {self.code}", step, f"{self.name}, seed {seed}") / steps.MODEL

    def add_jobs(self, results: Path) -> None:
        row, add, input_ = self.row, self.plan.workspace.add, self._input()
        of_input = [self._embed(request, [input_], row.split) / f"{input_.name}.npz" for request in self.requests]
        for run in range(row.seeds):
            seed = row.resolved().training.seed + run * row.ensemble
            step = steps.Score(
                models=[self.model(seed + member) for member in range(row.ensemble)],
                input=input_,
                caches=of_input,
                gold=self.gold,
                options=Options(decoding=row.decoding),  # type: ignore[arg-type]
                known=Result(
                    row=self.name, treebank=self.code, seed=seed, scores={}, settings=row.settings(),
                    notes=self.notes, data=self.data,
                ),
            )  # fmt: skip
            receipt = result_path(results, self.name, self.code, run)
            add(f"score {self.code} {self.plan.recipe.name}", step, f"{self.name}, seed {seed}", receipt)

    def _tokenizer(self) -> Path:
        if given := self._given("tokenizer"):
            return given
        return (
            self.plan.workspace.add(f"tokenizer {self.code}", steps.TrainTokenizer(self.train, self.dev))
            / steps.TOKENIZER
        )

    def _vectors(self) -> Path | None:
        add, edition = self.plan.workspace.add, self.treebank.wikipedia
        if not self.row.fasttext:
            return None
        if ready := self._given("vectors"):
            return add(f"vectors {self.treebank.language}", steps.MakeVectors(ready, None)) / steps.VECTORS
        if not (corpus := self._given("corpus")):
            if not edition:
                self.notes.append("No FastText, since the language has no Wikipedia")
                return None
            self._substitute("corpus", "FastText is trained on Wikipedia")
            self.plan.dumps.add(edition)
            corpus = self._read("corpus", self.plan.sources.dump(edition))
        return add(f"vectors {self.code}", steps.MakeVectors(corpus, self._tokenizer())) / steps.VECTORS

    def _taught(self) -> Path | None:
        if not self.row.teacher:
            return None
        if not (text := self._given("text")):
            raise InputError(
                f"The row {self.name} has a teacher and no text. Give it as in --set text=corpora/{{language}}.txt"
            )
        add, row = self.plan.workspace.add, self.plan.recipe.rows[self.row.teacher]
        teacher = _Cell(self.plan, self.row.teacher, row, self.treebank).model(row.resolved().training.seed)
        held_out = [self.plan.sources.file(self.code, split) for split in ("dev", "test")]
        tokenizer = None if format_by_suffix(text) == "conllu" else self._tokenizer()
        words = add(f"text {self.code}", steps.PrepareText(text, tokenizer, list(filter(Path.is_file, held_out))))
        return add(f"teach {self.code}", steps.Teach(teacher, words / steps.INPUT)) / steps.PREDICTED

    def _input(self) -> Path:
        step = steps.PrepareInput(self._given("segmented") or self.gold, None)
        if self.row.input == "text" and not self.row.segmented:
            self._substitute("segmented", "A tokenizer splits the text anew")
            step = steps.PrepareInput(self.gold, self._tokenizer())
        return self.plan.workspace.add(f"input {self.code}", step) / steps.INPUT

    def _requests(self) -> list[EmbedderRequest]:
        preset, requests = self.row.resolved(), []
        for text in self.row.contextual or preset.encoders:
            request = preset.request(text, self.treebank.language)
            if text == "flair" and not self.treebank.has_flair:
                self.notes.append("No Flair, since the paper had no model of the language")
                continue
            requests.append(dataclasses.replace(request, language=None) if request.name else request)
        self.plan.embedders += [request for request in requests if request not in self.plan.embedders]
        return requests

    def _embed(self, request: EmbedderRequest, files: list[Path], detail: str) -> Path:
        local = [Path(name) for name in request.name.split(",") if name and Path(name).exists()]
        described = f"{request.kind}:{request.name}".rstrip(":")
        step = steps.Embed(request, files, local)
        return self.plan.workspace.add(f"embed {self.code}", step, f"{described} {detail}")

    def _given(self, setting: str) -> Path | None:
        pattern: str = getattr(self.row, setting)
        path = Path(pattern.replace("{code}", self.code).replace("{language}", self.treebank.language))
        return self._read(setting, path) if pattern else None

    def _read(self, role: str, path: Path) -> Path:
        self.plan.files.add(path := path.absolute())
        self.data[role] = self.plan.workspace.digest(path)
        return path

    def _substitute(self, setting: str, what: str) -> None:
        if original := self.plan.recipe.originals.get(setting):
            self.notes.append(f"{what}, as a substitute for {original}")
