"""The protocol's input and output formats.

`ufal.udpipe` reads any local file that an option's value names, so it is given only our own spelling of an option.
"""

import io
from collections.abc import Iterator, Sequence

import ufal.udpipe

from udpipe_future.support.errors import InputError
from udpipe_future.treebank import native
from udpipe_future.treebank.conllu import parse_lines
from udpipe_future.treebank.document import Document
from udpipe_future.treebank.raw_text import pieces_of, split_text
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text
from udpipe_future.treebank.tokenizer import Tokenizer

SOURCE = "data"
INPUTS = ("conllu", "generic_tokenizer", "horizontal", "vertical")
# Each with the one option that changes it.
OUTPUTS = {
    "conllu": "v1", "horizontal": "paragraphs", "vertical": "paragraphs", "plaintext": "normalized_spaces",
    "matxin": None, "epe": None,
}  # fmt: skip


def switches(options: str) -> set[str]:
    """They act by their presence, whatever their values."""
    return {item.partition("=")[0] for item in options.split(";")}


def tokenize(data: str, tokenizer: Tokenizer, options: str) -> Iterator[Sentence]:
    given = switches(options)
    if "joint_with_parsing" in given:
        raise InputError("The tokenizer option joint_with_parsing needs UDPipe 1's parser, and is not supported.")
    return split_text(
        pieces_of(data), tokenizer, source=SOURCE, by_line="presegmented" in given, offsets="ranges" in given,
        exact_spaces="normalized_spaces" not in given,
    )  # fmt: skip


def read(data: str, input_format: str) -> Iterator[Sentence]:
    name, _, options = input_format.partition("=")
    if name not in INPUTS:
        raise InputError(f"There is no input format {name!r:.100}. There are: {', '.join(INPUTS)}.")
    if name == "generic_tokenizer":
        return tokenize(data, Tokenizer(None), options)
    if name == "conllu":
        return parse_lines(io.StringIO(data, newline=None), SOURCE)
    writer = ufal.udpipe.OutputFormat.newConlluOutputFormat()
    texts = map(writer.writeSentence, native.read(io.StringIO(data, newline=None).read(), name, SOURCE))
    return parse_lines((line for text in texts for line in io.StringIO(text)), SOURCE)


class Writer:
    def __init__(self, output_format: str) -> None:
        self._name, _, options = output_format.partition("=")
        if self._name not in OUTPUTS:
            raise InputError(f"There is no output format {self._name!r:.100}. There are: {', '.join(OUTPUTS)}.")
        option = OUTPUTS[self._name] if OUTPUTS[self._name] in switches(options) else None
        is_ours = self._name in ("conllu", "plaintext") and not option
        spelled = f"{self._name}={option}" if option else self._name
        self._native = None if is_ours else ufal.udpipe.OutputFormat.newOutputFormat(spelled)

    def check(self, sentences: Sequence[Sentence]) -> None:
        """The library's CoNLL-U is stricter than ours, which must show before the reply begins."""
        if self._native:
            list(native.converted(sentences))

    def write(self, sentences: Sequence[Sentence]) -> str:
        if self._native:
            return "".join(map(self._native.writeSentence, native.converted(sentences)))
        if self._name == "plaintext":
            return original_text(sentences)
        return Document(sentences).conllu()

    def finish(self) -> str:
        return str(self._native.finishDocument()) if self._native else ""
