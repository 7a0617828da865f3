"""The formats that sentences are read from and written in."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

from udpipe_future.support.files import PathLike, display_name, is_stream, without_compression
from udpipe_future.support.reading import read_lines, read_text
from udpipe_future.support.streams import in_background
from udpipe_future.treebank.conllu import format_sentence, read_conllu
from udpipe_future.treebank.drawing import draw_tree
from udpipe_future.treebank.sentence import Sentence, Word, with_attributes
from udpipe_future.treebank.word_lists import parse_horizontal, parse_vertical

if TYPE_CHECKING:
    from udpipe_future.treebank.tokenizer import Tokenizer

InputFormat = Literal["conllu", "text", "lines", "horizontal", "vertical"]
OutputFormat = Literal["conllu", "jsonl", "tree"]

INPUT_SUFFIXES: dict[str, InputFormat] = {
    ".conllu": "conllu",
    ".conll": "conllu",
    ".conllx": "conllu",
    ".txt": "text",
    ".text": "text",
}
OUTPUT_SUFFIXES: dict[OutputFormat, str] = {"conllu": ".conllu", "jsonl": ".jsonl", "tree": ".tree"}
CONFIDENCE_KEYS = {
    "upos": "UposConf", "xpos": "XposConf", "feats": "FeatsConf", "lemma": "LemmaConf",
    "head": "HeadConf", "deprel": "DeprelConf",
}  # fmt: skip


def format_by_suffix(path: PathLike) -> InputFormat | None:
    return INPUT_SUFFIXES.get(without_compression(path).suffix.lower())


def input_format_of(path: PathLike, kind: InputFormat | None = None) -> InputFormat:
    """Return the format to read a file in: the given one, else the one that its suffix names, else CoNLL-U."""
    return kind or format_by_suffix(path) or "conllu"


def read_sentences(
    path: PathLike,
    kind: InputFormat | None,
    tokenizer: Callable[[], "Tokenizer"],
    *,
    encoding: str = "utf-8",
    offsets: bool = False,
    id_prefix: str = "",
) -> Iterator[Sentence]:
    source = display_name(path)
    kind = input_format_of(path, kind)
    if kind == "conllu":
        return read_conllu(path, encoding)
    if kind in ("horizontal", "vertical"):
        parse = parse_horizontal if kind == "horizontal" else parse_vertical
        return parse(read_lines(path, encoding), source, id_prefix)
    from udpipe_future.treebank.raw_text import split_text

    pieces: Iterable[str | None] = read_text(path, encoding)
    if is_stream(path):
        pieces = in_background(pieces, 100)
    return split_text(pieces, tokenizer(), source=source, by_line=kind == "lines", offsets=offsets, id_prefix=id_prefix)


def format_as(sentence: Sentence, kind: OutputFormat) -> str:
    if kind == "jsonl":
        return json.dumps(_json(sentence), ensure_ascii=False).translate(_LINE_SEPARATORS) + "\n"
    if kind == "tree":
        return draw_tree(sentence) + "\n"
    return format_sentence(_with_confidence_in_misc(sentence))


# JSON allows them in strings, but some readers of lines split there.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _with_confidence_in_misc(sentence: Sentence) -> Sentence:
    if not sentence.words[0].confidence:
        return sentence
    result = sentence.copy()
    for word in result.words:
        values = {CONFIDENCE_KEYS[column]: f"{value:.3f}" for column, value in (word.confidence or {}).items()}
        word.misc = with_attributes(word.misc, values)
    return result


def _json(sentence: Sentence) -> dict[str, Any]:
    lines = [line for _, line in sentence.other_lines]
    return {
        "sent_id": sentence.comment("sent_id"),
        "text": sentence.comment("text"),
        "comments": [line for line in lines if line[0] == "#"],
        "words": [_word_json(word) for word in sentence.words],
        "multiword_tokens": [
            {"first": first, "last": last, "form": form, "misc": misc}
            for first, (last, form, misc) in sentence.multiword_tokens().items()
        ],
        "empty_nodes": [line.split("\t") for line in lines if line[0] != "#" and "." in line.partition("\t")[0]],
    }


def _word_json(word: Word) -> dict[str, Any]:
    columns = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
    result = {column: getattr(word, column) for column in columns}
    if word.span:
        result["start"], result["end"] = word.span
    if word.confidence:
        result["confidence"] = {column: round(value, 3) for column, value in word.confidence.items()}
    return result
