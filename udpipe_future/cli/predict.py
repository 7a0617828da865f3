import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from udpipe_future.cli.console import show_progress
from udpipe_future.cli.options import (
    DeviceOption,
    Encoding,
    InputOption,
    PrecisionOption,
    Threads,
    repeatable,
    split_caches,
)
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.formats import OutputFormat

log = logging.getLogger(__name__)


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE...]", help="Files or folders. By default, standard input."),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="OUT", help="A file, or a folder for several inputs."),
    ] = None,
    input_format: InputOption = None,
    output_format: Annotated[OutputFormat, typer.Option("--format", help="What to write.")] = "conllu",
    cache: Annotated[
        list[str] | None,
        repeatable("--cache", "NPZ", "Ready vectors of the n-th file; a comma joins several."),
    ] = None,
    contextual: Annotated[
        list[str] | None,
        repeatable("--contextual", "EMBEDDER", "A local copy of one of the model's embedders."),
    ] = None,
    ensemble: Annotated[list[Path] | None, repeatable("--ensemble", "MODEL", "A model to average with.")] = None,
    keep_given: Annotated[bool, typer.Option("--keep-given", help="Fill only the columns that are `_`.")] = False,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Write each decision's probability to MISC.")
    ] = False,
    offsets: Annotated[bool, typer.Option("--offsets", help="Write each token's place in raw text to MISC.")] = False,
    decoding: Annotated[
        Literal["best", "original"],
        typer.Option(help="original makes the original's choices, for comparison."),
    ] = "best",
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="The treebank, in a model of several.")] = None,
    tag: Annotated[bool, typer.Option(help="Predict tags and lemmas.")] = True,
    parse: Annotated[bool, typer.Option(help="Predict trees.")] = True,
    encoding: Encoding = "utf-8",
    device: DeviceOption = "auto",
    threads: Threads = None,
    precision: PrecisionOption = "auto",
) -> None:
    """Annotate CoNLL-U or text with lemmas, tags and trees."""
    from udpipe_future.network import backend
    from udpipe_future.pipeline.annotation import Options
    from udpipe_future.pipeline.corpus import predict_corpus
    from udpipe_future.pipeline.corpus_plan import plan_corpus
    from udpipe_future.pipeline.folder import load_model
    from udpipe_future.pipeline.pipeline import Pipeline
    from udpipe_future.pipeline.prediction import Predictor, Settings

    options = Options(
        decoding=decoding, keep_given=keep_given, confidence=confidence, variant=variant, tag=tag, parse=parse
    )
    settings = Settings(options=options, input=input_format, output=output_format, encoding=encoding, offsets=offsets)
    plan = plan_corpus(files or ["-"], output, split_caches(cache), settings)
    hardware = Hardware(device=device, threads=threads, precision=precision)
    pipeline = Pipeline([load_model(folder, hardware) for folder in (model, *(ensemble or ()))], contextual or ())
    if device == "gpu":
        backend.start(hardware)
    if confidence and (ensemble or not pipeline.models[0].config.calibration):
        log.warning("The probabilities are not calibrated: that takes a single model that was trained with dev data")
    with show_progress() as progress:
        predict_corpus(Predictor(pipeline, settings), plan, progress)
