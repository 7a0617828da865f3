"""The commands `vectors train`, `vectors convert` and `vectors train-flair`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.console import show_progress
from udpipe_future.cli.options import DeviceOption, Encoding, Overwrite, Threads
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import require_not_inputs
from udpipe_future.support.hardware import Hardware

from ..fasttext_settings import FastTextSettings

log = logging.getLogger(__name__)
app = typer.Typer(help="Train and convert pretrained inputs.", no_args_is_help=True)

Corpus = Annotated[
    list[Path],
    typer.Argument(
        metavar="CORPUS...",
        exists=True,
        dir_okay=False,
        help="Plain text, CoNLL-U, or a Wikipedia dump (.xml.bz2).",
    ),
]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="NPZ", help="The file for `train --word-vectors`.")]
Treebank = Annotated[Path | None, typer.Option(metavar="FILE", help="CoNLL-U to train a tokenizer on.")]
TokenizerFile = Annotated[
    str | None,
    typer.Option("--tokenizer", metavar="FILE", help="A .udpipe tokenizer, or none for text that is split."),
]


@app.command()
def train(
    corpus: Corpus,
    output: Output,
    treebank: Treebank = None,
    tokenizer: TokenizerFile = None,
    dim: Annotated[int, typer.Option(min=1, help="Width of the vectors.")] = FastTextSettings.dim,
    min_count: Annotated[int, typer.Option(min=1, help="Rarer words get no vector.")] = FastTextSettings.min_count,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the corpus.")] = FastTextSettings.epochs,
    max_words: Annotated[
        int, typer.Option(min=1, help="Keep so many of the commonest words.")
    ] = FastTextSettings.max_words,
    buckets: Annotated[
        int, typer.Option(min=1, help="Hashed n-grams; each takes 4 × dim bytes of memory.")
    ] = FastTextSettings.buckets,
    overwrite: Overwrite = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Train FastText vectors. The defaults are the paper's."""
    from ..corpus import choose_tokenizer, read_corpus
    from ..fasttext import train_vectors

    _require_new(output, [*corpus, treebank, tokenizer], overwrite)
    settings = FastTextSettings(
        dim=dim,
        min_count=min_count,
        epochs=epochs,
        buckets=buckets,
        max_words=max_words,
        threads=Hardware(threads=threads).cores,
    )
    chosen_tokenizer = choose_tokenizer(treebank, tokenizer, encoding)
    with show_progress() as progress:
        train_vectors(read_corpus(corpus, chosen_tokenizer, encoding, progress), output, settings)
    log.info("Saved %s", output)


@app.command()
def convert(
    source: Annotated[
        Path, typer.Argument(metavar="VECTORS", help="A .vec or FastText's .bin, compressed or not, or an NPZ.")
    ],
    output: Output,
    max_words: Annotated[int | None, typer.Option(min=1, help="Keep only the first so many words.")] = None,
    overwrite: Overwrite = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Convert word vectors to the NPZ that `train` and the original read."""
    from ..fasttext import convert_vectors

    _require_new(output, [source], overwrite)
    convert_vectors(source, output, max_words, encoding)
    log.info("Saved %s", output)


@app.command("train-flair")
def train_flair(
    corpus: Corpus,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for flair:DIR.")],
    treebank: Treebank = None,
    tokenizer: TokenizerFile = None,
    hidden_size: Annotated[int, typer.Option(min=1, help="Units of each model; the published ones have 2048.")] = 1024,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the corpus.")] = 10,
    sequence_length: Annotated[int, typer.Option(min=2, help="Characters that gradients flow back through.")] = 250,
    batch_size: Annotated[int, typer.Option(min=1, help="Sequences in a batch.")] = 100,
    overwrite: Overwrite = False,
    encoding: Encoding = "utf-8",
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """Train a forward and a backward Flair model on your own text."""
    from ..corpus import choose_tokenizer, read_corpus
    from ..flair import library, training

    for name in library.FILES:
        _require_new(output / name, [*corpus, treebank, tokenizer], overwrite)
    settings = training.FlairSettings(
        hidden_size=hidden_size, epochs=epochs, sequence_length=sequence_length, batch_size=batch_size
    )
    chosen_tokenizer = choose_tokenizer(treebank, tokenizer, encoding)
    with show_progress() as progress:
        lines = (" ".join(forms) + "\n" for forms in read_corpus(corpus, chosen_tokenizer, encoding, progress))
        training.train_flair(lines, output, settings, Hardware(device=device, threads=threads), progress)
    log.info("Saved the models; their EMBEDDER is flair:%s", output)


def _require_new(output: Path, inputs: list[Path | str | None], overwrite: bool) -> None:
    """Refuse an output that is also an input, or that exists and may not be replaced."""
    require_not_inputs([output], inputs)
    if output.exists() and not overwrite:
        raise InputError(f"{output} already exists: --overwrite replaces it.")
