"""Annotating files into files, so that a killed job goes on where it stopped."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from udpipe_future import __version__
from udpipe_future.errors import InputError
from udpipe_future.files import file_digest, is_stream, text_output, without_compression, write_text
from udpipe_future.pipeline.corpus_plan import Plan
from udpipe_future.pipeline.pipeline import word_count
from udpipe_future.pipeline.prediction import Predictor, Source
from udpipe_future.progress import Progress, silent
from udpipe_future.treebank.formats import format_as

log = logging.getLogger(__name__)

JOURNAL = ".finished"  # In an output folder: a line for each output, which says what it was made from.


def predict_corpus(predictor: Predictor, plan: Plan, progress: Progress = silent) -> None:
    """Into a folder, a bad file does not stop the others; the error comes at the end."""
    journal = plan.folder / JOURNAL if plan.folder else None
    finished = set(journal.read_text(encoding="utf-8").split()) if journal and journal.exists() else set()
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
        job = _fingerprint(predictor, source)
        if finished and output.exists() and _entry(job, output) in finished:
            log.info("%s is up to date", output)
            continue
        try:
            _write_resumably(output, job, functools.partial(annotated, source))
        except InputError as error:
            if not journal or str(error) in failures:  # The same fault twice is the model's, not a file's.
                raise
            failures.append(str(error))
            continue
        if journal:
            with journal.open("a", encoding="utf-8") as stream:
                stream.write(f"\n{_entry(job, output)}")
    if failures:
        raise InputError("\n".join([f"{len(failures)} of {len(plan.tasks)} files were not annotated:", *failures]))


def _write_resumably(output: Path, job: str, annotated: Callable[[int], Iterator[tuple[str, int]]]) -> None:
    output = output.resolve()
    with _work_folder(output) as work:
        partial, marker = work / "output", work / "progress.json"
        sentences = size = 0
        if marker.exists():
            earlier_job, *state = json.loads(marker.read_bytes())
            if earlier_job == job and partial.exists() and partial.stat().st_size >= state[1]:
                sentences, size = state
                log.info("%s: continuing after %d sentences", output, sentences)
            else:
                log.info("%s: starting again, since the input, the model or the options have changed", output)
                marker.unlink()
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
    """It stays after an interruption. Bad input would stop a rerun too, so then it goes."""
    work = output.with_name(f".{output.name}.unfinished")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            yield work
    except Timeout:
        raise InputError(f"Another job is writing {output}") from None
    except InputError:
        shutil.rmtree(work)
        raise
    shutil.rmtree(work)


def _fingerprint(predictor: Predictor, source: Source) -> str:
    """Of everything that decides the output."""
    models = [(model.checksum, model.hardware.precision) for model in predictor.pipeline.models]
    files = [file_digest(path) for path in (source.path, *source.caches)]
    described = [
        __version__,
        models,
        predictor.pipeline.embedders.named,
        dataclasses.asdict(predictor.settings),
    ]
    return hashlib.sha256(
        json.dumps([*described, files, Path(source.path).name, source.id_prefix]).encode()
    ).hexdigest()


def _entry(job: str, output: Path) -> str:
    return f"{job}:{file_digest(output)}"
