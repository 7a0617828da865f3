"""These are the kinds of job in an experiment, in the order in which their outputs are needed.

`plan.py` makes the steps from an experiment's recipe, and `jobs.py` runs each in a folder of its own. A cache is an NPZ
file with the contextual vectors of one CoNLL-U file. A teacher is a model that annotates raw text, and the outcome is
silver data, on which another model is trained.
"""

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from udpipe_future.embeddings.corpus import read_corpus
from udpipe_future.embeddings.fasttext import convert_vectors, train_vectors
from udpipe_future.embeddings.fasttext_settings import FastTextSettings

from udpipe_future import api
from udpipe_future.evaluation.scores import score
from udpipe_future.evaluation.significance import segment_counts
from udpipe_future.evaluation.text import segments
from udpipe_future.features.contextual.cache import Cache
from udpipe_future.features.contextual.embed_files import embed_files
from udpipe_future.features.contextual.embedder import EmbedderRequest
from udpipe_future.features.word_vectors import TABLE_FILE, WORDS_FILE, WordVectors
from udpipe_future.pipeline.file_plan import FileTask, Formats
from udpipe_future.pipeline.files import predict_files
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.files import replacing, text_output, write_text
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import silent
from udpipe_future.training import record
from udpipe_future.training.request import TrainingRequest
from udpipe_future.training.silver import without_duplicates
from udpipe_future.training.train import train_model
from udpipe_future.training.udpipe1_tokenizers import NO_TOKENIZER, read_tokenizer, trained_tokenizer
from udpipe_future.treebank.conllu import format_conllu, format_sentence
from udpipe_future.treebank.raw_text import pieces_of, split_text
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import running_text
from udpipe_future.treebank.tokenizer import Tokenizer
from udpipe_future.treebank.udpipe1_tokenizer import UDPipe1Tokenizer

from ..results import Result
from .jobs import Step

# These are the names of the steps' outputs, in their jobs' folders.
TOKENIZER = "tokenizer.udpipe"
VECTORS = "vectors.npz"
INPUT = "input.conllu"
MODEL = "model"
PREDICTED = "output.conllu"


def cache_in(folder: Path, file: Path) -> Path:
    """Return the cache that `Embed` or `CopyCaches` writes for the file, given the folder of that step's job."""
    return folder / f"{file.name}.npz"


def _tokenizer(path: Path) -> Tokenizer:
    return UDPipe1Tokenizer(read_tokenizer(path), str(path))


@dataclass
class TrainTokenizer(Step):
    """Train a tokenizer on a treebank."""

    train: Path
    dev: Path | None

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write `TOKENIZER`."""
        data = trained_tokenizer(api.read(self.train), api.read(self.dev) if self.dev else ())
        (folder / TOKENIZER).write_bytes(data)


@dataclass
class MakeVectors(Step):
    """Train FastText vectors on a corpus. Without a tokenizer, the source holds finished vectors to convert."""

    source: Path
    tokenizer: Path | None

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write `VECTORS`, and a copy in a model's format, which all models link to."""
        if self.tokenizer:
            sentences = read_corpus([self.source], _tokenizer(self.tokenizer), "utf-8", silent)
            train_vectors(sentences, folder / VECTORS, FastTextSettings(threads=hardware.cores))
        else:
            convert_vectors(self.source, folder / VECTORS, FastTextSettings.max_words)
        WordVectors.read_npz(folder / VECTORS).save(folder)


@dataclass
class PrepareInput(Step):
    """Remove the gold annotation from the file to be scored. With a tokenizer, split its text into words anew."""

    source: Path
    tokenizer: Path | None

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write `INPUT`."""
        sentences = [sentence.blanked() for sentence in api.read(self.source)]
        if self.tokenizer:
            sentences = list(split_text(pieces_of(running_text(sentences)), _tokenizer(self.tokenizer)))
        write_text(folder / INPUT, format_conllu(sentences))


@dataclass
class PrepareText(Step):
    """Tokenize text for a teacher to annotate, and drop the sentences that also occur in the dev or the test set."""

    source: Path
    tokenizer: Path | None
    held_out: Sequence[Path]

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write `INPUT`."""
        corpus = read_corpus([self.source], self.tokenizer and _tokenizer(self.tokenizer), "utf-8", silent)
        held_out = (sentence for path in self.held_out for sentence in api.read(path))
        sentences = without_duplicates(map(Sentence.from_forms, corpus), held_out)
        with text_output(folder / INPUT) as stream:
            stream.writelines(map(format_sentence, sentences))


@dataclass
class Annotate(Step):
    """Annotate one file, as `predict` does. The file is a teacher's text, or a shard of a large corpus."""

    uses_gpu = True
    model: Path
    source: Path
    contextual: Sequence[str] = ()
    options: Options = field(default_factory=Options)
    formats: Formats = field(default_factory=Formats)
    id_prefix: str = ""
    doc_id: str = ""
    overwrite: bool = True
    # The output is given by strings, because a `Path` would count as an input. By default it is in the job's folder.
    output_folder: str = ""
    output_name: str = PREDICTED

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write the output. An interrupted run is continued."""
        output = Path(self.output_folder or folder)
        task = FileTask(
            self.source, output / self.output_name, id_prefix=self.id_prefix, folder=output, doc_id=self.doc_id
        )
        pipeline = Pipeline.load([self.model], hardware, self.contextual)
        predict_files(pipeline, [task], self.options, self.formats, overwrite=self.overwrite)


@dataclass
class Embed(Step):
    """Compute one embedder's contextual vectors for some files."""

    uses_gpu = True
    request: EmbedderRequest
    files: Sequence[Path]
    local_encoder: Sequence[Path]  # These files are listed only so that a change to them changes the job's key.

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write a cache for each file."""
        embed_files(self.request, self.files, folder, hardware=hardware)


@dataclass
class CopyCaches(Step):
    """Take the user's own caches in place of computing them. They are checked here, before any training starts."""

    caches: Sequence[Path]
    files: Sequence[Path]  # There is one for each cache.

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write a cache for each file. It is a copy, so that later jobs get the content that their keys stand for."""
        for path, file in zip(self.caches, self.files, strict=True):
            with Cache(path) as cache:
                cache.require_made_for(api.read(file), str(file))
            shutil.copyfile(path, cache_in(folder, file))


@dataclass(kw_only=True)
class Train(Step):
    """Train one model."""

    uses_gpu = True
    train: Path
    dev: Path | None
    cache_folders: Sequence[Path]  # There is one for each contextual input.
    vectors: Path | None
    silver_data: Path | None
    preset: str
    hyperparameters: Mapping[str, Any]

    def run(self, folder: Path, hardware: Hardware) -> None:
        """Write `MODEL`. An interrupted training is resumed."""
        options = {
            "train": self.train,
            "dev": self.dev,
            "train_cache": self._caches(self.train),
            "dev_cache": self._caches(self.dev),
            "word_vectors": self.vectors,
            "text": self.silver_data,
            "preset": self.preset,
            "tokenizer": NO_TOKENIZER,
            "resume": True,
            "overwrite": True,
        }
        train_model(folder / MODEL, TrainingRequest.of({**options, **vars(hardware), **self.hyperparameters}))
        if self.vectors:
            # Word vectors are large, so all models link to one copy. Where hard links fail, a model keeps its own.
            for name in (WORDS_FILE, TABLE_FILE):
                with contextlib.suppress(OSError), replacing(folder / MODEL / name) as temporary:
                    temporary.unlink()
                    temporary.hardlink_to(self.vectors.with_name(name))

    def _caches(self, file: Path | None) -> list[list[Path]] | None:
        return [[cache_in(folder, file) for folder in self.cache_folders]] if file and self.cache_folders else None


@dataclass
class Evaluate(Step):
    """Annotate the scored file with a model or an ensemble, and compare that with the gold annotation."""

    uses_gpu = True
    models: Sequence[Path]
    input: Path
    caches: Sequence[Path]
    gold: Path
    decoding: str
    planned: Result  # It has those fields of the result that are known before any work.

    def run(self, folder: Path, hardware: Hardware) -> dict[str, Any]:
        """Write `PREDICTED`, and return the result."""
        pipeline = Pipeline.load(self.models, hardware)
        system = pipeline(api.read(self.input), cache=self.caches, decoding=self.decoding)
        write_text(folder / PREDICTED, system.conllu())
        gold = api.read(self.gold)
        training = record.read(self.models[0])
        dev_scores = [scores for epoch in training["history"] for scores in epoch["dev"].values()]
        counts = segment_counts(segments(gold, system), ["LAS"])["LAS"]
        result = msgspec.structs.replace(
            self.planned,
            scores=score(gold, system).f1(),
            hyperparameters=training["settings"],
            embedders=list(map(str, pipeline.models[0].config.contextual)),
            libraries=training["libraries"],
            device=training["device"],
            training_words=training["training_words"],
            silver_words=training["taught_words"],
            words_read=training["words_read"],
            seconds=round(sum(epoch["seconds"] for epoch in training["history"]), 1),
            curve=[round(scores["LAS"], 4) for scores in dev_scores if "LAS" in scores],
            las_counts=[counts[0::2], counts[1::2]],  # The numerators and the denominators alternate.
        )
        return dict(msgspec.to_builtins(result))
