"""Annotating a large corpus in pieces, each a job."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from udpipe_future.pipeline.file_plan import FileTask, Formats, plan_files
from udpipe_future.pipeline.files import predict_files
from udpipe_future.pipeline.folder import load_model
from udpipe_future.pipeline.options import Options
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import is_stream, require_not_inputs, write_text
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.reading import read_text
from udpipe_future.treebank.conllu import format_sentence, read_conllu
from udpipe_future.treebank.formats import InputFormat, input_format_of

from .workspace import Workspace

WORK = ".work"  # In the output folder.


@dataclass(frozen=True, kw_only=True)
class Annotate:
    uses_gpu: ClassVar[bool] = True
    model: Path
    contextual: Sequence[str]
    shard: Path
    id_prefix: str
    options: Options
    formats: Formats
    output: str  # Not a `Path`, which would count as an input.

    def run(self, folder: Path, hardware: Hardware) -> None:
        task = FileTask(self.shard, Path(self.output), id_prefix=self.id_prefix)
        predict_files(Pipeline.load([self.model], hardware, self.contextual), [task], self.options, self.formats)


def plan_shards(
    model: Path,
    contextual: Sequence[str],
    inputs: Sequence[str],
    output: Path,
    options: Options,
    formats: Formats,
    characters: int,
) -> Workspace:
    """Splits the inputs. `corpus/a.txt` gives `a-00001.conllu` and so on, whose `sent_id`s start with those names."""
    load_model(model)
    if any(not Path(path).is_dir() and is_stream(path) for path in inputs):
        raise InputError("Shards are cut from files, not from standard input or a pipe")
    tasks, workspace = plan_files(inputs, f"{output}/", formats), Workspace(output / WORK)
    targets = []
    for task in tasks:
        mirrored = task.output
        assert mirrored
        kind = input_format_of(task.source, formats.input)
        stem, number = mirrored.absolute().with_suffix(""), 0
        for number, text in enumerate(_shards(Path(task.source), kind, formats.encoding, characters), 1):
            digest = hashlib.sha256(text.encode()).hexdigest()[:16]
            shard = workspace.folder / "shards" / digest / Path(task.source).name.partition(".")[0]
            if not shard.exists():
                write_text(shard, text)
            target = Path(f"{stem}-{number:05}{mirrored.suffix}")
            targets.append(target)
            step = Annotate(
                model=model.absolute(), contextual=contextual, shard=shard, output=str(target),
                id_prefix=f"{task.id_prefix}{number:05}-",
                options=options, formats=dataclasses.replace(formats, input=kind, encoding="utf-8"),
            )  # fmt: skip
            # One receipt for each output, so that a job counts as done only while the output is its own.
            receipt = workspace.folder / "done" / f"{target.relative_to(output.absolute())}.json"
            if not target.exists():
                receipt.unlink(missing_ok=True)
            workspace.add("annotate", step, target.name, receipt)
        if (stale := Path(f"{stem}-{number + 1:05}{mirrored.suffix}")).exists():
            raise InputError(f"{stale} is left from an earlier, longer split. Remove such files, or choose another -o.")
    require_not_inputs(targets, (task.source for task in tasks))
    return workspace


def _shards(path: Path, kind: InputFormat, encoding: str, characters: int) -> Iterator[str]:
    pieces: list[str] = []
    size = 0
    for piece, is_boundary in _pieces(path, kind, encoding):
        pieces.append(piece)
        size += len(piece)
        # Text without paragraphs is cut at a line's end, and failing that anywhere between words.
        forced = kind == "text" and size >= (2 if piece[-1] in "\r\n" else 3) * characters and piece[-1].isspace()
        if size >= characters and (is_boundary or forced):
            yield "".join(pieces)
            pieces, size = [], 0
    if pieces:
        yield "".join(pieces)


def _pieces(path: Path, kind: InputFormat, encoding: str) -> Iterator[tuple[str, bool]]:
    """Each with whether a sentence surely ends after it."""
    if kind == "conllu":
        for sentence in read_conllu(path, encoding):
            if sentence.variant and not sentence.comment("variant"):  # The comment that set it may be in another shard.
                sentence.other_lines.insert(0, (0, f"# variant = {sentence.variant}"))
            yield format_sentence(sentence), True
        return
    at_line_start = True
    for piece in filter(None, read_text(path, encoding)):
        ends_line = piece[-1] in "\r\n"
        yield piece, ends_line and (kind in ("lines", "horizontal") or (at_line_start and piece.isspace()))
        at_line_start = ends_line
