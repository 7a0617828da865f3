"""Annotating one file as a stream, with reading, embedding and parsing overlapped."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from udpipe_future.features.contextual.cache import Cache, checked, joined
from udpipe_future.pipeline.annotation import Options, Vectors, predicted_columns
from udpipe_future.pipeline.contextual import require_fitting_caches
from udpipe_future.pipeline.pipeline import CHUNK_WORDS, Pipeline, word_count
from udpipe_future.support.files import PathLike, display_name, is_stream
from udpipe_future.support.streams import chunks, in_background
from udpipe_future.treebank.formats import InputFormat, OutputFormat, format_by_suffix, read_sentences
from udpipe_future.treebank.names import treebank_name
from udpipe_future.treebank.sentence import ANNOTATION_COLUMNS, EMPTY, Sentence

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Settings:
    options: Options = field(default_factory=Options)
    input: InputFormat | None = None  # None: by the file's suffix, else CoNLL-U.
    output: OutputFormat = "conllu"
    encoding: str = "utf-8"
    offsets: bool = False


@dataclass(frozen=True)
class Source:
    path: PathLike
    caches: Sequence[PathLike] = ()
    id_prefix: str = ""  # Keeps the `sent_id`s of several texts apart.


class Predictor:
    def __init__(self, pipeline: Pipeline, settings: Settings) -> None:
        self.pipeline, self.settings = pipeline, settings
        self._said: set[str] = set()

    def annotate(self, source: Source, skip: int = 0) -> Iterator[list[Sentence]]:
        """The annotated sentences after the first `skip`, a chunk at a time."""
        with contextlib.ExitStack() as stack:
            caches = [stack.enter_context(Cache(path)) for path in source.caches]
            for model in self.pipeline.models if any(map(len, caches)) else ():
                require_fitting_caches(model.config.contextual, caches, model.name)
            sentences: Iterable[Sentence | None] = itertools.islice(self._read(source, caches), skip, None)
            if is_stream(source.path):  # A pause in the input ends a chunk, so a pipe gets its answers at once.
                sentences = in_background(sentences, 1000)
            prepared = self._with_vectors(chunks(sentences, word_count, CHUNK_WORDS), caches, skip)
            first = next(prepared, None)  # Here, so that the libraries load one after another.
            if not first:
                return
            self._say_once(f"Predicting on {self.pipeline.build_networks()}")
            prepared = itertools.chain([first], prepared)
            if not self.pipeline.models[0].hardware.is_unconstrained:
                yield from itertools.starmap(self._annotate, prepared)
                return
            # The next chunk's batches wait behind this one's, so no core idles between the two.
            pool = stack.enter_context(ThreadPoolExecutor(2))
            for future in filter(None, in_background((pool.submit(self._annotate, *each) for each in prepared), 1)):
                yield future.result()

    def _annotate(self, chunk: list[Sentence], vectors: list[Vectors]) -> list[Sentence]:
        self._mention_unpredicted_columns(chunk)
        return self.pipeline.annotate(chunk, vectors, self.settings.options)

    def _read(self, source: Source, caches: Sequence[Cache]) -> Iterator[Sentence]:
        settings, model = self.settings, self.pipeline.models[0]
        variants, name = model.vocabularies.variants, treebank_name(source.path)
        default = settings.options.variant or (name if name in variants else None)
        sentences = read_sentences(
            source.path,
            settings.input or format_by_suffix(source.path) or "conllu",
            lambda: self.pipeline.tokenizer(dataclasses.replace(settings.options, variant=default)),
            encoding=settings.encoding,
            offsets=settings.offsets,
            id_prefix=source.id_prefix,
        )
        for sentence in checked(caches, sentences, display_name(source.path)):
            sentence.variant = sentence.variant or default or ""
            if len(variants) > 1 and not sentence.variant:
                self._say_once(f"Using the variant {variants[0]!r}; --variant chooses among {', '.join(variants)}")
            yield sentence

    def _with_vectors(
        self, parts: Iterable[list[Sentence]], caches: Sequence[Cache], start: int
    ) -> Iterator[tuple[list[Sentence], list[Vectors]]]:
        for chunk in parts:
            if not caches:
                yield chunk, self.pipeline.embedders.vectors(chunk)
                continue
            if start == 0 and not all(cache.record for cache in caches):
                self.pipeline.embedders.spot_check(caches, chunk)
            vectors = [joined([cache[start + number] for cache in caches]) for number in range(len(chunk))]
            start += len(chunk)
            yield chunk, [vectors] * len(self.pipeline.models)

    def _mention_unpredicted_columns(self, chunk: Sequence[Sentence]) -> None:
        predicted = predicted_columns(self.pipeline.models[0], self.settings.options)
        passed = [
            column.upper()
            for column in ANNOTATION_COLUMNS
            if column not in predicted
            and any(getattr(word, column) not in (EMPTY, None) for sentence in chunk for word in sentence.words)
        ]
        if passed:
            self._say_once(f"Not predicted, and copied from the input: {', '.join(passed)}", logging.WARNING)

    def _say_once(self, message: str, level: int = logging.INFO) -> None:
        if message not in self._said:
            self._said.add(message)
            log.log(level, "%s", message)
