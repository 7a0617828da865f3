"""The kinds of job in an experiment."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from udpipe_future.embeddings.corpus import read_corpus
from udpipe_future.embeddings.fasttext import convert_vectors, train_vectors
from udpipe_future.embeddings.fasttext_settings import FastTextSettings

from udpipe_future import api
from udpipe_future.evaluation.scores import score
from udpipe_future.evaluation.significance import segment_counts
from udpipe_future.features.contextual.embed_files import embed_files
from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.features.contextual.sources import open_caches
from udpipe_future.features.word_vectors import TABLE_FILE, WORDS_FILE, WordVectors
from udpipe_future.pipeline.file_plan import FileTask
from udpipe_future.pipeline.files import predict_files
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.files import replacing, text_output, write_text
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import silent
from udpipe_future.training import record
from udpipe_future.training.request import TrainingRequest
from udpipe_future.training.silver import without_duplicates
from udpipe_future.training.tokenizers import NO_TOKENIZER, read_tokenizer, trained_tokenizer
from udpipe_future.training.train import train_model
from udpipe_future.treebank.conllu import format_conllu, format_sentence
from udpipe_future.treebank.raw_text import pieces_of, split_text
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import running_text
from udpipe_future.treebank.tokenizer import Tokenizer

from ..results import Result

TOKENIZER, VECTORS, INPUT, MODEL, PREDICTED = (
    "tokenizer.udpipe",
    "vectors.npz",
    "input.conllu",
    "model",
    "output.conllu",
)


def _tokenizer(path: Path) -> Tokenizer:
    return Tokenizer(read_tokenizer(path), str(path))


@dataclass(frozen=True)
class TrainTokenizer:
    uses_gpu: ClassVar[bool] = False
    train: Path
    dev: Path | None

    def run(self, folder: Path, hardware: Hardware) -> None:
        data = trained_tokenizer(api.read(self.train), api.read(self.dev) if self.dev else ())
        with replacing(folder / TOKENIZER) as temporary:
            temporary.write_bytes(data)


@dataclass(frozen=True)
class MakeVectors:
    """Trained on a corpus, or, without a tokenizer, converted from ready ones."""

    uses_gpu: ClassVar[bool] = False
    source: Path
    tokenizer: Path | None

    def run(self, folder: Path, hardware: Hardware) -> None:
        if self.tokenizer:
            sentences = read_corpus([self.source], _tokenizer(self.tokenizer), "utf-8", silent)
            train_vectors(sentences, folder / VECTORS, FastTextSettings(threads=hardware.cores))
        else:
            convert_vectors(self.source, folder / VECTORS, FastTextSettings.max_words)
        WordVectors.read_npz(folder / VECTORS).save(folder)  # The copy that all models link to.


@dataclass(frozen=True)
class PrepareInput:
    """All that a model may see of the scored file: its words, or with a tokenizer only its text."""

    uses_gpu: ClassVar[bool] = False
    source: Path
    tokenizer: Path | None

    def run(self, folder: Path, hardware: Hardware) -> None:
        sentences = [sentence.blanked() for sentence in api.read(self.source)]
        if self.tokenizer:
            sentences = list(split_text(pieces_of(running_text(sentences)), _tokenizer(self.tokenizer)))
        write_text(folder / INPUT, format_conllu(sentences))


@dataclass(frozen=True)
class PrepareText:
    """The words for a teacher to annotate, without any sentence that is scored."""

    uses_gpu: ClassVar[bool] = False
    source: Path
    tokenizer: Path | None
    held_out: Sequence[Path]

    def run(self, folder: Path, hardware: Hardware) -> None:
        corpus = read_corpus([self.source], self.tokenizer and _tokenizer(self.tokenizer), "utf-8", silent)
        held_out = (sentence for path in self.held_out for sentence in api.read(path))
        with text_output(folder / INPUT) as stream:
            stream.writelines(map(format_sentence, without_duplicates(map(Sentence.from_forms, corpus), held_out)))


@dataclass(frozen=True)
class Teach:
    uses_gpu: ClassVar[bool] = True
    model: Path
    input: Path

    def run(self, folder: Path, hardware: Hardware) -> None:
        predict_files(Pipeline.load([self.model], hardware), [FileTask(self.input, folder / PREDICTED)])


@dataclass(frozen=True)
class Embed:
    uses_gpu: ClassVar[bool] = True
    request: EmbedderRequest
    files: Sequence[Path]
    local_encoder: Sequence[Path]  # So that changing it counts as a change.

    def run(self, folder: Path, hardware: Hardware) -> None:
        embed_files(self.request, self.files, folder, hardware=hardware)


@dataclass(frozen=True, kw_only=True)
class Train:
    uses_gpu: ClassVar[bool] = True
    train: Path
    dev: Path | None
    train_caches: Sequence[Path]
    dev_caches: Sequence[Path]
    vectors: Path | None
    taught: Path | None
    preset: str
    hyperparameters: Mapping[str, Any]

    def run(self, folder: Path, hardware: Hardware) -> None:
        options = {
            "train": self.train,
            "dev": self.dev,
            "train_cache": [self.train_caches] if self.train_caches else None,
            "dev_cache": [self.dev_caches] if self.dev_caches else None,
            "word_vectors": self.vectors,
            "text": self.taught,
            "preset": self.preset,
            "tokenizer": NO_TOKENIZER,
            "resume": True,
            "overwrite": True,
        }
        train_model(folder / MODEL, TrainingRequest.of({**options, **vars(hardware), **self.hyperparameters}))
        for name in (WORDS_FILE, TABLE_FILE) if self.vectors else ():
            assert self.vectors
            # Without hard links, the model keeps its own copy.
            with contextlib.suppress(OSError), replacing(folder / MODEL / name) as temporary:
                temporary.hardlink_to(self.vectors.with_name(name))


@dataclass(frozen=True, kw_only=True)
class Score:
    uses_gpu: ClassVar[bool] = True
    models: Sequence[Path]
    input: Path
    caches: Sequence[Path]
    gold: Path
    options: Options
    known: Result  # What the plan knows of the result.

    def run(self, folder: Path, hardware: Hardware) -> dict[str, Any]:
        pipeline = Pipeline.load(self.models, hardware)
        with open_caches(self.caches) as source:
            system = pipeline.annotate(api.read(self.input), self.options, source)
        gold = api.read(self.gold)
        write_text(folder / PREDICTED, format_conllu(system))
        training = record.read(self.models[0])
        dev = [scores for epoch in training["history"] for scores in epoch["dev"].values()]
        result = dataclasses.replace(
            self.known,
            scores={metric: each.f1 for metric, each in score(gold, system).items()},
            hyperparameters=training["settings"],
            embedders=[str(embedder) for embedder in pipeline.models[0].config.contextual],
            libraries=training["libraries"],
            device=training["device"],
            training_words=training["training_words"],
            taught_words=training["taught_words"],
            words_read=training["words_read"],
            seconds=round(sum(epoch["seconds"] for epoch in training["history"]), 1),
            curve=[round(scores["LAS"], 4) for scores in dev if "LAS" in scores],
            las_counts=segment_counts(gold, [system], ["LAS"])[:, 0, 0].T.astype(int).tolist(),
        )
        return dataclasses.asdict(result)
