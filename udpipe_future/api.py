"""The functions that `import udpipe_future` offers. They print nothing; their messages go to `logging`.

Each imports its heavy libraries only when it is called, so that importing the package is quick.

An *encoder* is a frozen pretrained model such as BERT. An *embedder* computes contextual word vectors with an
encoder, and a *cache* is a file that holds those vectors for one CoNLL-U file.
"""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike
from udpipe_future.support.hardware import Device, Hardware, Precision
from udpipe_future.support.progress import Progress, silent
from udpipe_future.support.validation import as_list, as_path, as_paths, validated

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from udpipe_future.evaluation.comparison import Comparison
    from udpipe_future.evaluation.folder_comparison import FolderComparison
    from udpipe_future.evaluation.report import Annotation
    from udpipe_future.evaluation.runs import Systems
    from udpipe_future.evaluation.scores import Scores
    from udpipe_future.evaluation.systems import Evaluation
    from udpipe_future.pipeline.pipeline import Pipeline
    from udpipe_future.training.folds import Suspect
    from udpipe_future.treebank.document import Document
    from udpipe_future.treebank.sentence import Sentence

Paths = PathLike | Sequence[PathLike]


def load(
    model: PathLike,
    *,
    ensemble: Paths = (),
    contextual: str | Sequence[str] = (),
    device: Device = "auto",
    threads: int | None = None,
    precision: Precision = "auto",
) -> "Pipeline":
    """Load a trained model.

    Args:
        model: The model's folder, a file that the command `pack` made, `"hf:ORG/NAME"` on the Hugging Face Hub,
            or a ready model's code, such as `"en"` or `"de"`.
        ensemble: Further models of the same training data. Their probabilities are averaged.
        contextual: Local copies of the model's encoders, such as `"bert:/models/xlm-roberta-base"`.
        device: `"cpu"`, `"gpu"`, or `"auto"` for a GPU if there is one.
        threads: The number of CPU threads. By default, all the cores are used.
        precision: The precision of matrix multiplication: `"auto"`, `"float32"`, `"bfloat16"` or `"int8"`.

    Returns:
        A pipeline, which annotates the text that it is called on.

    Example:
        ```python
        nlp = udpipe_future.load("models/en")
        print(nlp("The dog sleeps.").conllu())
        ```
    """
    from udpipe_future.pipeline.pipeline import Pipeline

    hardware = validated(Hardware, {"device": device, "threads": threads, "precision": precision})
    pipeline = Pipeline.load([as_path("model", model), *as_paths("ensemble", ensemble)], hardware, as_list(contextual))
    pipeline.start()
    return pipeline


def read(path: PathLike, encoding: str = "utf-8") -> "Document":
    """Read a file in CoNLL-U or CoNLL-U Plus.

    Args:
        path: The file, which may be compressed.
        encoding: The file's encoding.

    Returns:
        The file's sentences.

    Example:
        ```python
        sentences = udpipe_future.read("test.conllu")
        print(sentences[0].forms)
        ```
    """
    from udpipe_future.treebank.conllu import read_conllu
    from udpipe_future.treebank.document import Document
    from udpipe_future.treebank.ids import file_id

    name = as_path("path", path)
    return Document(read_conllu(name, encoding), file_id(Path(name).name))


@overload
def train(
    model: PathLike, train: Paths, dev: Paths | None = None, *, folds: int, **options: Any
) -> "list[Suspect]": ...
@overload
def train(model: PathLike, train: Paths, dev: Paths | None = None, **options: Any) -> "Pipeline": ...
def train(
    model: PathLike, train: Paths, dev: Paths | None = None, *, progress: Progress = silent, **options: Any
) -> "Pipeline | list[Suspect]":
    """Train a model into a folder, and load it. The keywords are the options of the command `train`.

    Args:
        model: The folder to write.
        train: One or several CoNLL-U files to learn from.
        dev: CoNLL-U files to score after each epoch.
        progress: It is called as `progress(task, done, total)` while the work goes on.
        **options: The keywords below, and any hyperparameter, such as `epochs="10:1e-3"` or `tags=["UPOS"]`.

    Keyword Args:
        preset (str): `"standard"` (the default), `"best"`, `"compact"`, `"multilingual"`, `"paper"` or `"udpipe2"`.
            With `init="multilingual"`, the default is `"transfer"`.
        contextual (str | list[str]): Embedders such as `"bert"`, whose vectors are cached first. With `train_cache`,
            they say what the caches hold. With `teacher` or `init`, they are local copies of that model's encoders.
            The preset `"transfer"` adds any others as further inputs.
        train_cache (path | list): For each training file, its cache, or the list of its caches.
        dev_cache (path | list): The same for each dev file.
        word_vectors (path): An NPZ file of frozen word vectors, such as FastText's.
        variant (str | list[str]): The name of each training file's treebank.
        tokenizer (path): A `.udpipe` file to use, `"udpipe1"` to train one, or `"none"`. By default ours is trained.
        init (path): A model to fine-tune.
        text (path | list): Further text for `teacher` to annotate, or CoNLL-U that a model has annotated.
        teacher (path): A better model to learn from.
        input (str): The format of `text`.
        partial (bool): Take a `_` for an unknown value, which adds nothing to the loss.
        folds (int): Cross-validate in this many folds, in order to find annotation errors.
        resume (bool): Continue an interrupted training, or accept a finished one.
        overwrite (bool): Replace a model that is already there.
        language (str): The language's code, by which `"bert"` and `"flair"` choose their encoders.
        encoding (str): The encoding of the files.
        device (str): As in `load`.
        threads (int): As in `load`.
        precision (str): As in `load`.

    Returns:
        The trained model's pipeline. With `folds`, it returns the likely annotation errors, the likeliest first.

    Example:
        ```python
        nlp = udpipe_future.train("models/en", "train.conllu", "dev.conllu", preset="compact")
        ```
    """
    from udpipe_future.training.request import TrainingRequest
    from udpipe_future.training.train import train_model

    request = TrainingRequest.of({"train": train, "dev": dev, **options})
    suspects = train_model(Path(as_path("model", model)), request, progress)
    if request.folds:
        return suspects
    # With a teacher, `contextual` names copies of the teacher's encoders, and not of the new model's.
    contextual = () if request.teacher else request.contextual
    return load(
        model, contextual=contextual, device=request.device, threads=request.threads, precision=request.precision
    )


def embed(
    embedder: str,
    files: Paths,
    output: PathLike | None = None,
    *,
    preset: str = "standard",
    dtype: Literal["float16", "float32"] = "float16",
    overwrite: bool = False,
    language: str | None = None,
    encoding: str = "utf-8",
    device: Device = "auto",
    threads: int | None = None,
    precision: Precision = "auto",
    progress: Progress = silent,
) -> list[Path]:
    """Compute a frozen encoder's vectors for CoNLL-U files, and cache them. Only missing sentences are computed.

    Args:
        embedder: The embedder, such as `"bert"` or `"bert:FacebookAI/xlm-roberta-base@layers=6-8"`.
        files: One or several CoNLL-U files.
        output: The cache of a single file, or a folder for the caches. By default, FILE gets `FILE.npz`.
        preset: The preset that the caches are for. It supplies the embedder's options.
        dtype: The type in which the vectors are stored.
        overwrite: Replace a cache that another embedder made.
        language: The language's code, by which `"bert"` and `"flair"` choose their encoders.
        encoding: The encoding of the files.
        device: As in `load`.
        threads: As in `load`.
        precision: As in `load`.
        progress: It is called as `progress(task, done, total)` while the work goes on.

    Returns:
        The path of each file's cache.

    Example:
        ```python
        train_cache, dev_cache = udpipe_future.embed("bert", ["train.conllu", "dev.conllu"])
        ```
    """
    from udpipe_future.features.contextual.embed_files import embed_files
    from udpipe_future.training.presets import preset_named

    return embed_files(
        preset_named(preset).request(embedder, language),
        as_paths("files", files),
        output,
        hardware=validated(Hardware, {"device": device, "threads": threads, "precision": precision}),
        dtype=dtype,
        encoding=encoding,
        overwrite=overwrite,
        progress=progress,
    )


def write_cache(
    path: PathLike,
    sentences: "PathLike | Iterable[Sentence]",
    vectors: "Iterable[ArrayLike]",
    *,
    name: str,
    dtype: Literal["float16", "float32"] = "float32",
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Path:
    """Store contextual vectors that you have computed yourself, as a cache for training, prediction and recipes.

    The cache records `name` and the words of each sentence. So it is refused for any other file, and by a model that
    was trained on vectors of another name.

    Args:
        path: The NPZ file to write.
        sentences: The CoNLL-U file that the vectors belong to, or its sentences.
        vectors: An array [words, dim] for each sentence. It has a row for each syntactic word, and none for multiword
            tokens or empty nodes. A generator will do, so the vectors need not fit in memory.
        name: What the vectors are. Use one name for the training, dev and test files, and another for other vectors.
        dtype: The type in which the vectors are stored. `"float16"` takes half the space.
        encoding: The encoding of the CoNLL-U file.
        overwrite: Replace a file that is not a cache of the same name.

    Returns:
        The cache's path.

    Example:
        ```python
        sentences = udpipe_future.read("train.conllu")
        vectors = (my_encoder(sentence.forms) for sentence in sentences)
        udpipe_future.write_cache("train.npz", sentences, vectors, name="my-encoder-layer-8")
        ```
    """
    from udpipe_future.features.contextual.own_vectors import OwnVectors, write_own_cache

    cache = Path(as_path("path", path))
    settings = validated(OwnVectors, {"name": name, "dtype": dtype, "encoding": encoding, "overwrite": overwrite})
    write_own_cache(cache, sentences, vectors, settings)
    return cache


@overload
def evaluate(gold: "Annotation", system: "Sequence[Sentence]", encoding: str = ..., **options: Any) -> "Scores": ...
@overload
def evaluate(gold: "Annotation", system: PathLike, encoding: str = ..., **options: Any) -> Any: ...
@overload
def evaluate(gold: "Annotation", system: "Systems", encoding: str = ..., **options: Any) -> "Evaluation": ...
def evaluate(
    gold: "Annotation", system: "Annotation | Systems", encoding: str = "utf-8", **options: Any
) -> "Scores | Evaluation":
    """Score one annotation or many with the metrics of the CoNLL 2018 Shared Task.

    Args:
        gold: The right annotation, as a CoNLL-U file or as sentences, or a folder such as a UD release.
        system: What to score: a file, sentences, a folder of runs, or a list of those. It may also be a dictionary
            from each system's name to its run, or to the list of its seeds. An annotation must have the gold text,
            but may split it differently.
        encoding: The encoding of the files.
        **options: The keywords below.

    Keyword Args:
        single_root (bool): Whether a file with several roots in a sentence is refused, as it is by default.
        split (str): Which files of a UD release are scored: `"test"` (the default), `"dev"` or `"train"`.
        treebanks (str | list[str]): The treebanks of a gold folder that are scored. By default, all are.
        tags (str | list[str]): Further outputs to score, such as `"MISC:Animacy"`. Those with BIO labels, and the
            columns of CoNLL-U Plus, are scored anyway.
        threads (int): The number of CPU cores to use. By default, all are used.

    Returns:
        The `Scores`, if both sides are one annotation. Each has a `precision`, a `recall` and an `f1`, from 0 to 1.
            Otherwise an `Evaluation`, in which a missing or invalid output counts as zero and gives a warning.

    Example:
        ```python
        gold = udpipe_future.read("test.conllu")
        print(udpipe_future.evaluate(gold, nlp(gold))["LAS"].f1)
        frame = udpipe_future.evaluate("ud-treebanks-v2.3", ["runs/bert", "runs/xlm-r"]).to_pandas()
        ```
    """
    from udpipe_future.evaluation.batch import score_runs
    from udpipe_future.evaluation.report import Scoring, is_folder, read_and_report
    from udpipe_future.evaluation.runs import find_runs, given_in, is_one_annotation

    scoring = Scoring.of({"encoding": encoding, **options})
    if is_one_annotation(system) and not is_folder(gold) and not is_folder(system):
        return read_and_report(gold, system, scoring).scores
    result = score_runs(*find_runs(gold, given_in(system), scoring), scoring)
    for problem in result.problems():
        warnings.warn(problem, stacklevel=2)
    return result


def compare(
    a: "Annotation", b: "Annotation", gold: "Annotation | None" = None, **options: Any
) -> "Comparison | FolderComparison":
    """Find where two annotations of one text differ. With gold data, also test which of them is better.

    Args:
        a: A CoNLL-U file, sentences, or a folder with a file for each treebank.
        b: The same for another system.
        gold: The right annotation, or a folder such as a UD release.
        **options: `encoding`, and the keywords of `evaluate` other than `tags`.

    Returns:
        A `Comparison`. For folders it is a `FolderComparison`, and each treebank that is left out gives a warning.

    Example:
        ```python
        result = udpipe_future.compare("a.conllu", "b.conllu", gold="test.conllu")
        print(result.differences["LAS"].p_value)
        frame = result.to_pandas()
        ```
    """
    from udpipe_future.evaluation.comparison import Sides
    from udpipe_future.evaluation.folder_comparison import FolderComparison, compare_any
    from udpipe_future.evaluation.report import Scoring

    if "tags" in options:
        raise InputError("`compare` tests only the official metrics; `evaluate` scores further outputs")
    result = compare_any(Sides(a, b, gold), Scoring.of(options))
    if isinstance(result, FolderComparison):
        for problem in result.problems:
            warnings.warn(problem, stacklevel=2)
    return result
