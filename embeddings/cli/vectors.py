"""The commands `vectors train`, `vectors convert` and `vectors train-flair`.

They prepare pretrained inputs for the parser: FastText word vectors (the paper's WE), and Flair's character language
models. Each command imports its libraries only when it runs, so that `--help` stays fast.
"""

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
app = typer.Typer(help="Train or convert word vectors, and train Flair models.", no_args_is_help=True)

Corpus = Annotated[
    list[Path],
    typer.Argument(
        metavar="CORPUS...",
        exists=True,
        dir_okay=False,
        help="The text to learn from: plain text, CoNLL-U, or a Wikipedia dump (.xml.bz2).",
    ),
]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="NPZ", help="The file to write. Give it to `train --word-vectors`.")
]
Treebank = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Split the corpus into words with a tokenizer trained on this CoNLL-U file."),
]
TokenizerFile = Annotated[
    str | None,
    typer.Option(
        "--tokenizer",
        metavar="FILE",
        help="Split the corpus with this .udpipe tokenizer instead. Write `none` if it is already split into words.",
    ),
]


@app.command()
def train(
    corpus: Corpus,
    output: Output,
    treebank: Treebank = None,
    tokenizer: TokenizerFile = None,
    dim: Annotated[int, typer.Option(min=1, help="Width of the vectors.")] = FastTextSettings.dim,
    min_count: Annotated[
        int, typer.Option(min=1, help="Words that occur fewer times than this get no vector.")
    ] = FastTextSettings.min_count,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the corpus.")] = FastTextSettings.epochs,
    max_words: Annotated[
        int, typer.Option(min=1, help="Keep the vectors of this many words, the commonest ones.")
    ] = FastTextSettings.max_words,
    buckets: Annotated[
        int, typer.Option(min=1, help="Character n-grams share this many vectors, each of 4 × dim bytes of memory.")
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
        Path,
        typer.Argument(
            metavar="VECTORS", help="A .vec file or FastText's .bin file, which may be compressed, or an NPZ file."
        ),
    ],
    output: Output,
    max_words: Annotated[
        int | None, typer.Option(min=1, help="Keep only this many words, from the start of the file.")
    ] = None,
    overwrite: Overwrite = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Convert word vectors to the NPZ file that `train` and the original UDPipe-Future read."""
    from ..fasttext import convert_vectors

    _require_new(output, [source], overwrite)
    convert_vectors(source, output, max_words, encoding)
    log.info("Saved %s", output)


@app.command("train-flair")
def train_flair(
    corpus: Corpus,
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="DIR", help="The folder to write. Use it as the embedder flair:DIR."),
    ],
    treebank: Treebank = None,
    tokenizer: TokenizerFile = None,
    hidden_size: Annotated[
        int, typer.Option(min=1, help="Width of each model's LSTM. The published Flair models have 2048.")
    ] = 1024,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the corpus.")] = 10,
    sequence_length: Annotated[int, typer.Option(min=2, help="Length of each training sequence, in characters.")] = 250,
    batch_size: Annotated[int, typer.Option(min=1, help="Number of training sequences in a batch.")] = 100,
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
