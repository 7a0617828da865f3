"""Reading the text that FastText and Flair are trained on: plain text, CoNLL-U or a Wikipedia dump."""

from collections.abc import Iterable, Iterator, Sequence

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike, without_compression
from udpipe_future.support.progress import Progress
from udpipe_future.support.reading import read_lines, read_text
from udpipe_future.training.udpipe1_tokenizers import NO_TOKENIZER, read_tokenizer, trained_tokenizer
from udpipe_future.treebank.checks import read_treebanks
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.formats import format_by_suffix
from udpipe_future.treebank.raw_text import split_text
from udpipe_future.treebank.sentence import nfc
from udpipe_future.treebank.tokenizer import Tokenizer
from udpipe_future.treebank.udpipe1_tokenizer import UDPipe1Tokenizer

from . import wikipedia


def choose_tokenizer(treebank: PathLike | None, tokenizer: str | None, encoding: str) -> Tokenizer | None:
    """Train a tokenizer on the treebank, or load the named one. Return None if the text is already split."""
    if bool(treebank) == bool(tokenizer):
        raise InputError(
            "Words must be split as in the treebank: give either `treebank=`, to train a tokenizer on, "
            "or `tokenizer=` with a .udpipe file or `none`."
        )
    if treebank:
        return UDPipe1Tokenizer(
            trained_tokenizer(read_treebanks([treebank], encoding, single_root=False)[0]), str(treebank)
        )
    return UDPipe1Tokenizer(read_tokenizer(tokenizer), tokenizer) if tokenizer and tokenizer != NO_TOKENIZER else None


def read_corpus(
    paths: Sequence[PathLike], tokenizer: Tokenizer | None, encoding: str, progress: Progress
) -> Iterator[list[str]]:
    """Yield the words of each sentence, with multiword tokens split up, in Unicode's composed normal form (NFC).

    Without a tokenizer, each line of a text is taken as a sentence with spaces between its words.
    """
    words = 0
    for path in paths:
        for forms in _sentences(path, tokenizer, encoding):
            words += len(forms)
            progress("words of the corpus", words, None)
            yield forms


def _sentences(path: PathLike, tokenizer: Tokenizer | None, encoding: str) -> Iterable[list[str]]:
    """Read one file, in the format that its name shows."""
    if format_by_suffix(path) == "conllu":
        return (sentence.forms for sentence in read_conllu(path, encoding))
    is_dump = without_compression(path).suffix.lower().startswith(".xml")  # A part of a dump ends like `.xml-p1p41242`.
    if not tokenizer:
        lines = wikipedia.paragraphs(path) if is_dump else read_lines(path, encoding)
        return filter(None, (nfc(line).split() for line in lines))
    if is_dump:  # An empty line after each paragraph tells the tokenizer where it ends.
        pieces: Iterable[str] = (line for text in wikipedia.paragraphs(path) for line in (f"{text}\n", "\n"))
    else:
        pieces = read_text(path, encoding)
    return (sentence.forms for sentence in split_text(pieces, tokenizer))
