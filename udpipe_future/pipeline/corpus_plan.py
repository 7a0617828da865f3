"""Which input goes to which output. All of it is settled before any work."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from udpipe_future.pipeline.prediction import Settings, Source
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import (
    STANDARD_STREAM,
    PathLike,
    names_folder,
    printable,
    require_not_inputs,
    without_compression,
)
from udpipe_future.treebank.formats import OUTPUT_SUFFIXES, format_by_suffix


class Plan(NamedTuple):
    tasks: list[tuple[Source, Path | None]]  # None is standard output.
    folder: Path | None  # If the output is one.


def plan_corpus(
    inputs: Sequence[PathLike],
    output: PathLike | None,
    caches: Sequence[Sequence[PathLike]],
    settings: Settings,
) -> Plan:
    target = None if output is None or str(output) == STANDARD_STREAM else Path(output)
    several = len(inputs) > 1 or Path(inputs[0]).is_dir()
    folder = target if target and (several or names_folder(str(output))) else None
    if folder and folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but several inputs need a folder as their output")
    if folder and STANDARD_STREAM in map(str, inputs):
        raise InputError("Standard input has no name to take in an output folder; give -o a file")

    files = [file for given in inputs for file in _files_in(Path(given), folder, settings)]
    if caches and len(caches) != len(files):
        raise InputError(f"There are {len(files)} input files and {len(caches)} --cache options; each file needs one")
    places = [_absolute(path if Path(path).is_dir() else Path(path).parent) for path in inputs]
    if len({place.drive.lower() for place in places}) > 1:
        raise InputError("The inputs are on different drives; annotate those of each drive separately")
    root = os.path.commonpath(places)
    tasks: list[tuple[Source, Path | None]] = []
    for file, own_caches in zip(files, caches or [()] * len(files), strict=True):
        name = without_compression(_absolute(file).relative_to(root))
        prefix = re.sub(r"[\s/]", "_", printable(name.with_suffix("").as_posix())) + "-" if several else ""
        named = name.with_suffix("") if format_by_suffix(name) else name
        mirrored = folder / f"{named}{OUTPUT_SUFFIXES[settings.output]}" if folder else target
        tasks.append((Source(file, own_caches, prefix), mirrored))
    _require_separate(tasks)
    return Plan(tasks, folder)


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - links must keep the names that the user sees.


def _files_in(given: Path, output: Path | None, settings: Settings) -> Iterator[Path]:
    if not given.is_dir():
        if str(given) != STANDARD_STREAM and not given.exists():
            raise InputError(f"{given}: No such file or directory")
        yield given
        return
    if output and output.resolve() == given.resolve():
        raise InputError(f"{given} cannot be both the input and the output folder")
    skipped = output.resolve() if output and output.resolve().is_relative_to(given.resolve()) else None

    def is_input(path: Path) -> bool:
        if not path.is_file() or any(part.startswith(".") for part in path.relative_to(given).parts):
            return False
        if skipped and path.resolve().is_relative_to(skipped):
            return False
        kind = format_by_suffix(path)
        return bool(kind) if settings.input is None else (kind == "conllu") == (settings.input == "conllu")

    found = sorted(filter(is_input, given.rglob("*")))
    if not found:
        raise InputError(f"{given} holds no input files; without --input, their names must end in .conllu or .txt")
    yield from found


def _require_separate(tasks: Sequence[tuple[Source, Path | None]]) -> None:
    read = (path for source, _ in tasks for path in (source.path, *source.caches))
    require_not_inputs((output for _, output in tasks), read)
    writers: dict[str, PathLike] = {}
    for source, output in tasks:
        if output is None:
            continue
        key = str(output).casefold()  # Some file systems ignore case.
        if key in writers:
            raise InputError(f"{writers[key]} and {source.path} would both be written to {output}")
        writers[key] = source.path
