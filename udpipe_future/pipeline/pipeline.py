"""The pipeline, which annotates sentences with trained models.

All prediction goes through `Pipeline.stream`, whether for the command line, Python, the server or training. It cuts
its input into *chunks* of consecutive sentences. Each chunk is sorted by length into *batches*, which worker threads
annotate with `batch.py`.

A *runtime* runs one model's network, in TensorFlow or in ONNX Runtime. A *variant* is one of the treebanks that a
model was trained on. An *embedder* computes contextual vectors with an encoder such as BERT, and a *cache* is a file
of such vectors.
"""

import dataclasses
import functools
import itertools
import logging
import os
import textwrap
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from udpipe_future.features.contextual.loading import EmbedderLoader
from udpipe_future.features.contextual.sources import VectorSource, open_caches
from udpipe_future.network import backend
from udpipe_future.pipeline.batch import BATCH_WORDS, fill_batch, plan_batches
from udpipe_future.pipeline.contextual_inputs import ContextualInputs
from udpipe_future.pipeline.documents import Input, read_inputs
from udpipe_future.pipeline.folder import load_model
from udpipe_future.pipeline.given import cleared
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.options import Options
from udpipe_future.runtime.protocol import Runtime
from udpipe_future.runtime.starting import start_runtime
from udpipe_future.support.errors import InputError
from udpipe_future.support.files import PathLike, printable
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.streams import chunks
from udpipe_future.support.validation import as_paths, validated
from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.document import Document
from udpipe_future.treebank.names import treebank_name
from udpipe_future.treebank.outputs import HEAD, OUTPUTS, annotated_outputs
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.tokenizer import Tokenizer

log = logging.getLogger(__name__)

CHUNK_WORDS = 8000  # A chunk has about this many words, which bounds the memory whatever the input's size.


class Pipeline:
    """It annotates text with a model, or with an ensemble of models. `udpipe_future.load` returns one.

    Several threads may call one pipeline at once, and it can be pickled.

    Example:
        ```python
        nlp = udpipe_future.load("models/en")
        for sentence in nlp("The dog sleeps. A cat waits."):
            print([(word.form, word.upos, word.head) for word in sentence.words])
        ```
    """

    def __init__(
        self,
        models: Sequence[Model],
        hardware: Hardware | None = None,
        contextual: Sequence[str] = (),
        allow_unused: bool = False,
        runtimes: Sequence[Runtime] = (),
    ) -> None:
        """Set up a pipeline for one model or an ensemble. The networks and the encoders start at first use.

        `contextual` names local copies of the models' encoders, and `allow_unused` tolerates a copy that no model
        needs. Training passes the network that it is training as `runtimes`, in order to score it on dev data.
        """
        for other in models[1:]:
            _require_same_outputs(models[0], other)
        if contextual and not (allow_unused or any(model.config.contextual for model in models)):
            raise InputError(f"{models[0].name} has no contextual input, so `contextual=` does not apply")
        self.models = models
        self.hardware = hardware or Hardware()
        self.loader = EmbedderLoader(hardware=self.hardware, copies=contextual, allow_unused=allow_unused)
        self._contextual = ContextualInputs(models, self.loader)
        self._runtimes = runtimes
        self._tokenizers: dict[str, Tokenizer] = {}
        self._lock = threading.Lock()
        self._logged: set[str] = set()
        self._pools: dict[int, ThreadPoolExecutor] = {}  # The key is a process ID; see `_workers`.

    def __call__(self, text: Input, *, cache: PathLike | Sequence[PathLike] = (), **options: Any) -> Document:
        """Annotate one input, which is not changed.

        Args:
            text: Raw text, the words of one sentence, a list of such lists, or `Sentence` objects.
            cache: One or several caches that hold the contextual vectors of these sentences. Without them, the
                model's embedders compute the vectors.
            **options: The fields of [`Options`][udpipe_future.pipeline.options.Options], such as `confidence=True`.

        Returns:
            The annotated sentences.

        Example:
            ```python
            document = nlp(udpipe_future.read("test.conllu"), cache="test.conllu.npz")
            print(document.conllu())
            ```
        """
        [document] = self.pipe([text], cache=cache, **options)
        return document

    def pipe(
        self,
        texts: Iterable[Input],
        batch_words: int = CHUNK_WORDS,
        *,
        ids: Iterable[Any] | None = None,
        cache: PathLike | Sequence[PathLike] = (),
        **options: Any,
    ) -> Iterator[Document]:
        """Annotate many inputs lazily. This is much faster than calling the pipeline on each of many short texts.

        Args:
            texts: The inputs, each of which is what calling the pipeline takes.
            batch_words: About this many words are annotated together. Two to three times as many are read in advance.
            ids: An id for each input, which is turned into a string. It goes into the comment `newdoc id`, and starts
                each new `sent_id`. Without ids, a document's CoNLL-U is what calling the pipeline gives.
            cache: Caches that hold the contextual vectors of the sentences of all the inputs, one after another.
            **options: The fields of [`Options`][udpipe_future.pipeline.options.Options].

        Yields:
            A document for each input.

        Example:
            ```python
            for document in nlp.pipe(["The dog sleeps.", "A cat waits."], ids=["007", "008"]):
                print(document.id, document[0][1].lemma)
            ```
        """
        chosen = validated(Options, options)
        # The stream annotates the sentences of all inputs as one series, and reads ahead to fill its chunks.
        # `documents` goes through the same inputs again, to tell how many of the sentences belong to each.
        documents, read_ahead = itertools.tee(read_inputs(texts, ids, lambda: self.tokenizer(chosen), batch_words))
        with open_caches(as_paths("cache", cache)) as source:
            given = (sentence for document in read_ahead for sentence in document.sentences)
            sentences = itertools.chain.from_iterable(self.stream(given, chosen, source, chunk_words=batch_words))
            for document in documents:
                yield document.finished(sentences)
            next(sentences, None)  # This runs the stream to its end, where it checks for leftover vectors.

    def annotate(
        self, sentences: Iterable[Sentence], options: Options, source: VectorSource | None = None
    ) -> list[Sentence]:
        """Return annotated copies of the sentences, as one list. `stream` describes the arguments."""
        return [sentence for chunk in self.stream(sentences, options, source) for sentence in chunk]

    def stream(
        self,
        sentences: Iterable[Sentence | None],
        options: Options,
        source: VectorSource | None = None,
        *,
        first: int = 0,
        chunk_words: int = CHUNK_WORDS,
    ) -> Iterator[list[Sentence]]:
        """Yield annotated copies of the sentences, a chunk at a time.

        While worker threads annotate one chunk, the calling thread reads and embeds the next.

        Args:
            sentences: A None among them says that the input has paused. All before it is then yielded at once.
            options: The user's choices.
            source: The sentences' contextual vectors. By default, the models' embedders compute them.
            first: The number of sentences that the source has before these, when a job is resumed.
            chunk_words: The size of a chunk.
        """
        place = "the input"
        for is_pause, run in itertools.groupby(sentences, lambda sentence: sentence is None):
            if is_pause:
                continue
            collect_previous = None
            for chunk in chunks(filter(None, run), word_count, min(chunk_words, CHUNK_WORDS)):
                collect = self._submit(chunk, first, options, source)
                first += len(chunk)
                place = chunk[-1].source
                if collect_previous:
                    yield collect_previous()
                # Overlapping means that we embed the next chunk before we collect this one. A short chunk is not
                # worth the delay, and a pipeline that may use only some of the cores would exceed its threads.
                is_overlapped = self.hardware.is_unconstrained and sum(map(word_count, chunk)) > BATCH_WORDS
                collect_previous = collect if is_overlapped else None
                if not is_overlapped:
                    yield collect()
            if collect_previous:
                yield collect_previous()
        if source:
            source.require_length(first, place)

    def start(self) -> Sequence[Runtime]:
        """Start the models' networks now, and not at first use."""
        with self._lock:
            # A child after `fork` cannot use its parent's TensorFlow, so it starts again, in ONNX Runtime.
            is_stale = backend.is_inherited() and any(runtime.uses_tensorflow for runtime in self._runtimes)
            if is_stale or not self._runtimes:
                self._runtimes = [self._start_runtime(model) for model in self.models]
                log.info("Predicting on %s", self._runtimes[0].description)
        return self._runtimes

    def tokenizer(self, options: Options, source: str = "input") -> Tokenizer:
        """Return the tokenizer for raw text. The options, or else the name of the text's file, choose its variant."""
        model = self.models[0]
        variant = self._variant_of(Sentence([], source=source), options)
        if variant not in model.tokenizers:
            problem = f"{model.name} has no tokenizer"
            if model.tokenizers:
                problem += f" for the variant {variant!r} (it has one for {', '.join(model.tokenizers)})"
            raise InputError(f"{problem}, so it cannot read raw text. Give it words or CoNLL-U.")
        if variant not in self._tokenizers:
            self._tokenizers[variant] = self._start_tokenizer(model, variant)
        return self._tokenizers[variant]

    @classmethod
    def load(cls, paths: Sequence[PathLike], hardware: Hardware, contextual: Sequence[str] = ()) -> "Pipeline":
        """Read one model, or those of an ensemble. `contextual` names local copies of their encoders."""
        return cls([load_model(path) for path in paths], hardware, contextual)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the data. The runtimes, embedders and threads are started again where it is unpickled."""
        return Pipeline, (self.models, self.hardware, self.loader.copies, self.loader.allow_unused)

    def _start_runtime(self, model: Model) -> Runtime:
        hardware = self.hardware
        if hardware.precision == "auto":
            hardware = dataclasses.replace(hardware, precision=model.config.default_precision)
        return start_runtime(model.config.network, model.sizes, model.weights, model.graphs, hardware, model.name)

    def _start_tokenizer(self, model: Model, variant: str) -> Tokenizer:
        """Start a variant's tokenizer. Each kind needs a library of its own, which is imported only here."""
        stored = model.tokenizers[variant]
        if isinstance(stored, bytes):
            from udpipe_future.treebank.udpipe1_tokenizer import UDPipe1Tokenizer

            return UDPipe1Tokenizer(stored, f"The tokenizer of {model.name}")
        from udpipe_future.pipeline.tokenizer import NeuralTokenizer

        embedders = [self._contextual.embedder(index) for index in stored.config.encoders]
        return NeuralTokenizer(stored, variant, embedders, model.name)

    def _submit(
        self, chunk: list[Sentence], first: int, options: Options, source: VectorSource | None
    ) -> Callable[[], list[Sentence]]:
        """Hand a chunk's batches to the workers, and return the function that waits for the annotated copies."""
        results = self._prepared(chunk, options)
        vectors = self._contextual.vectors(chunk, first, source)
        runtimes = self.start()

        def fill(indices: list[int]) -> None:
            own_vectors = [[rows[index] for index in indices] if rows else [] for rows in vectors]
            fill_batch([results[index] for index in indices], own_vectors, self.models, runtimes, options)

        workers = 1 if runtimes[0].uses_tensorflow else self.hardware.cores
        batches = plan_batches(chunk, workers, self.models[0].config.network.rnn_cell_dim)
        # A lone batch runs in the calling thread, which saves a short request the switch to another.
        filled = self._workers().map(fill, batches) if len(batches) > 1 else map(fill, batches)

        def collect() -> list[Sentence]:
            list(filled)
            # `_prepared` has set the variant that the model was to use. The caller gets its own one back.
            for sentence, result in zip(chunk, results, strict=True):
                result.variant = sentence.variant
            return results

        return collect

    def _workers(self) -> ThreadPoolExecutor:
        """Return this process's worker threads. After `fork`, those of the parent do not exist in the child."""
        if os.getpid() not in self._pools:
            # ONNX Runtime computes a batch on one core. TensorFlow takes all that it may, so a second batch only
            # keeps it busy while the first is being decoded in Python.
            count = min(2, self.hardware.cores) if self.start()[0].uses_tensorflow else self.hardware.cores
            self._pools.setdefault(os.getpid(), ThreadPoolExecutor(count))
        return self._pools[os.getpid()]

    def _prepared(self, chunk: Sequence[Sentence], options: Options) -> list[Sentence]:
        """Return copies of the sentences without what is to be predicted, each with a variant that the model knows."""
        model = self.models[0]
        outputs = [output for output in model.outputs if options.asks_for(output)]
        copied = annotated_outputs(chunk, (output for output in OUTPUTS.values() if output not in outputs))
        if copied and not options.keep_given:
            columns = ", ".join(output.column.upper() for output in copied)
            self._log_once(f"Not predicted, and copied from the input: {columns}", logging.WARNING)
        # A file in CoNLL-U Plus may lack the columns that we fill, and the IDs that heads refer to.
        needed = ["ID"] if HEAD in outputs else []
        needed += [output.file_column for output in outputs]
        if options.confidence:
            needed.append("MISC")
        results = []
        for sentence in chunk:
            if options.keep_given and HEAD in outputs:
                for problem in tree_problems(sentence, model.config.network.single_root):
                    raise InputError(f"{problem}, so no tree can keep the given heads")
            result = cleared(sentence, outputs, options)
            result.add_columns(needed)
            result.variant = self._variant_of(sentence, options)
            results.append(result)
        return results

    def _variant_of(self, sentence: Sentence, options: Options) -> str:
        """Return the variant to annotate a sentence in.

        The first of these that names one decides: the options, the sentence's `# variant` comment, the code by which
        a ready model was loaded, the name of the sentence's file, and the model's default.
        """
        model = self.models[0]
        known = model.vocabularies.variants
        name = printable(options.variant) if options.variant else sentence.variant
        if name in known:
            return name
        # An unknown variant is an error, unless it comes from a comment that we may ignore: the original UDPipe
        # ignores such comments, and a model of one treebank has no choice to make.
        if options.variant or (name and len(known) > 1 and options.decoding != "original"):
            place = "" if options.variant else f"{sentence.place()}: "
            choices = f"its variants are {_listed(known)}" if any(known) else "it was trained on one treebank"
            raise InputError(f"{place}{model.name} has no variant {name!r}; {choices}")
        if len(known) > 1 and not name and not model.is_variant_named:
            if _treebank_name(sentence.source) in known:
                return _treebank_name(sentence.source)
            choices = f"`variant=` chooses among {_listed(known)}"
            self._log_once(f"Using the variant {model.default_variant!r}; {choices}", logging.INFO)
        return model.default_variant

    def _log_once(self, message: str, level: int) -> None:
        if message not in self._logged:
            self._logged.add(message)
            log.log(level, "%s", message)


_treebank_name = functools.lru_cache(treebank_name)  # All the sentences of a file ask for the same name.


def _listed(variants: Iterable[str]) -> str:
    """Join the names for a message. A multilingual model has too many to show them all."""
    return textwrap.shorten(", ".join(variants), 200, placeholder=" ...")


def word_count(sentence: Sentence) -> int:
    """Return the size by which sentences are grouped into chunks."""
    return len(sentence.words)


def _require_same_outputs(first: Model, other: Model) -> None:
    """Refuse two models whose probabilities cannot be averaged, because their classes or variants differ."""

    def outputs(model: Model) -> object:
        vocabularies = model.vocabularies
        candidates = [(inventory.classes, inventory.rules) for inventory in vocabularies.inventories.values()]
        return model.outputs, vocabularies.classes, vocabularies.variants, candidates

    if outputs(first) != outputs(other):
        raise InputError(
            f"{first.name} and {other.name} cannot form an ensemble: they must be trained on the same data, "
            "and predict the same columns."
        )
