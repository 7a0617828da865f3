"""Annotating files into files, so that a killed job goes on where it stopped."""

import contextlib
import dataclasses
import functools
import json
import logging
import shutil
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from udpipe_future.pipeline.corpus_plan import Plan
from udpipe_future.pipeline.pipeline import word_count
from udpipe_future.pipeline.prediction import Predictor, Source
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import (
    file_digest,
    is_stream,
    require_not_inputs,
    text_output,
    without_compression,
    write_text,
    writing,
)
from udpipe_future.support.progress import Progress, silent
from udpipe_future.treebank.formats import format_as

log = logging.getLogger(__name__)

VERSION = version("udpipe-future")
JOURNAL = ".finished"  # In an output folder: a line for each output, which says what it was made from.

Description = dict[str, Any]  # Everything that decides an output, by the names that messages use.


def predict_corpus(predictor: Predictor, plan: Plan, progress: Progress = silent) -> None:
    """Into a folder, a bad file does not stop the others; the error comes at the end."""
    model_files = [path for model in predictor.pipeline.models for path in model.files]
    require_not_inputs((output for _, output in plan.tasks), model_files)
    journal = plan.folder / JOURNAL if plan.folder else None
    finished = _read_journal(journal) if journal and journal.exists() else {}
    words, failures = 0, []

    def annotated(source: Source, skip: int = 0) -> Iterator[tuple[str, int]]:
        nonlocal words
        for chunk in predictor.annotate(source, skip):
            yield "".join(format_as(sentence, predictor.settings.output) for sentence in chunk), len(chunk)
            words += sum(map(word_count, chunk))
            progress("words", words, None)

    for done, (source, output) in enumerate(plan.tasks):
        if len(plan.tasks) > 1:
            progress("files", done, len(plan.tasks))
        if output is None or is_stream(output) or is_stream(source.path):
            with text_output(output) as stream:
                for text, _ in annotated(source):
                    stream.write(text)
                    stream.flush()
            continue
        job, name = _describe(predictor, source), output.relative_to(plan.folder or output.parent).as_posix()
        if name in finished and output.exists():
            if not (changes := _changes(finished[name], job | {"output": file_digest(output)})):
                log.info("%s is up to date", output)
                continue
            log.info("%s is made again, for a change of %s", output, changes)
        try:
            _write_resumably(output, job, functools.partial(annotated, source))
        except InputError as error:
            if not journal or str(error) in failures:  # The same fault twice is the model's, not a file's.
                raise
            failures.append(str(error))
            continue
        if journal:
            with writing(journal), journal.open("a", encoding="utf-8") as stream:
                stream.write("\n" + json.dumps([name, job | {"output": file_digest(output)}]))
    if failures:
        raise InputError("\n".join([f"{len(failures)} of {len(plan.tasks)} files were not annotated:", *failures]))


def _write_resumably(output: Path, job: Description, annotated: Callable[[int], Iterator[tuple[str, int]]]) -> None:
    output = output.resolve()
    with _work_folder(output) as work:
        partial, marker = work / "output", work / "progress.json"
        sentences = size = 0
        if marker.exists():
            earlier_job, *state = json.loads(marker.read_bytes())
            is_whole = partial.exists() and partial.stat().st_size >= state[1]
            if changes := _changes(earlier_job, job) or ("" if is_whole else "the unfinished output"):
                log.info("%s is started again, for a change of %s", output, changes)
                marker.unlink()
            else:
                sentences, size = state
                log.info("%s: continuing after %d sentences", output, sentences)
        with partial.open("ab") as stream:
            stream.truncate(size)
            for text, count in annotated(sentences):
                size += stream.write(text.encode())
                stream.flush()
                sentences += count
                write_text(marker, json.dumps([job, sentences, size]))
        if without_compression(output) == output:
            partial.replace(output)
        else:
            with partial.open(encoding="utf-8", newline="") as plain, text_output(output) as packed:
                shutil.copyfileobj(plain, packed)


@contextlib.contextmanager
def _work_folder(output: Path) -> Iterator[Path]:
    """It stays after an interruption. Bad input would stop a rerun too, so then it goes, unless it holds older work."""
    work = output.with_name(f".{output.name}.unfinished")
    is_new = not work.exists()
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0), writing(output):
            yield work
    except Timeout:
        raise InputError(f"Another job is writing {output}") from None
    except InputError:
        if is_new:
            shutil.rmtree(work)
        raise
    shutil.rmtree(work)


def _describe(predictor: Predictor, source: Source) -> Description:
    models, settings = predictor.pipeline.models, dataclasses.asdict(predictor.settings)
    return {
        "input": [file_digest(source.path), Path(source.path).name, source.id_prefix],
        "cache": list(map(file_digest, source.caches)),
        "model": [model.checksum for model in models],
        "--contextual": list(predictor.pipeline.embedders.named),
        "--precision": models[0].hardware.precision,
        **{f"--{name.replace('_', '-')}": value for name, value in settings.pop("options").items()},
        "formats": settings,
        "udpipe-future's version": VERSION,
    }


def _changes(before: Description, now: Description) -> str:
    return ", ".join(changed_names(before, now))


def _read_journal(path: Path) -> dict[str, Description]:
    entries = {}
    for line in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError):  # A kill may have cut a line short.
            name, description = json.loads(line)
            entries[name] = description
    return entries


def changed_names(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in {**now, **before} if before.get(name) != now.get(name)]
