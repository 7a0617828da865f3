"""The object that `udpipe_future.load` returns."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict, Unpack

from udpipe_future.pipeline.annotation import Decoding, Options, Vectors, annotate, variant_for
from udpipe_future.pipeline.contextual import Embedders
from udpipe_future.pipeline.model import Model
from udpipe_future.support.errors import InputError
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.document import Document
from udpipe_future.treebank.raw_text import pieces_of, split_text
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.tokenizer import Tokenizer
from udpipe_future.treebank.word_lists import require_usable, sentence_of

# Raw text, the words of one sentence, or sentences, each as words or as a `Sentence`.
Input = str | Sentence | Sequence[str] | Iterable[Sequence[str] | Sentence]

CHUNK_WORDS = 8000  # Sorted by length together. It bounds the memory, whatever the input's size.


class Choices(TypedDict, total=False):
    """The fields of `Options`, as keywords."""

    decoding: Decoding
    keep_given: bool
    confidence: bool
    variant: str | None
    tag: bool
    parse: bool


class Pipeline:
    """Annotates text with a model or an ensemble. Several threads may call it at once."""

    def __init__(self, models: Sequence[Model], contextual: Sequence[str] = ()) -> None:
        for other in models[1:]:
            _require_same_outputs(models[0], other)
        if contextual and not any(model.config.contextual for model in models):
            raise InputError(f"{models[0].name} has no contextual input, so --contextual does not apply")
        self.models = models
        self.embedders = Embedders(models, contextual, models[0].hardware)
        self._tokenizers: dict[str, Tokenizer] = {}
        self._lock = threading.Lock()

    def __call__(self, text: Input, **choices: Unpack[Choices]) -> Document:
        return next(self.pipe([text], **choices))

    def pipe(
        self, texts: Iterable[Input], batch_words: int = CHUNK_WORDS, **choices: Unpack[Choices]
    ) -> Iterator[Document]:
        """A document for each input, lazily. It reads about `batch_words` ahead."""
        if isinstance(texts, str):
            raise InputError("pipe takes a stream of texts; for one text, call the model itself")
        options = Options(**choices)
        documents = (self._sentences(text, options) for text in texts)
        for chunk in chunks(documents, lambda document: 1 + sum(map(word_count, document)), batch_words):
            parts = chunks((sentence for document in chunk for sentence in document), word_count, CHUNK_WORDS)
            results = (s for part in parts for s in self.annotate(part, self.embedders.vectors(part), options))
            for document in chunk:
                yield Document(next(results) for _ in document)

    def annotate(
        self, sentences: Sequence[Sentence], contextual: Sequence[Vectors], options: Options
    ) -> list[Sentence]:
        self.build_networks()
        return annotate(self.models, sentences, contextual, options)

    def build_networks(self) -> str:
        """Says where they run."""
        with self._lock:
            networks = [model.network for model in self.models]
        return networks[0].placement.description

    def tokenizer(self, options: Options) -> Tokenizer:
        model = self.models[0]
        variant = variant_for(model, Sentence([]), options)
        if variant not in model.tokenizers:
            raise InputError(f"{model.name} has no tokenizer, so it cannot read raw text. Give it words or CoNLL-U.")
        if variant not in self._tokenizers:
            self._tokenizers[variant] = Tokenizer(model.tokenizers[variant], f"The tokenizer of {model.name}")
        return self._tokenizers[variant]

    def _sentences(self, text: Input, options: Options) -> list[Sentence]:
        if isinstance(text, str):
            if surrogate := re.search("[\ud800-\udfff]", text):
                raise InputError(f"Character {surrogate.start()} of the text is a lone surrogate, which is not Unicode")
            return list(split_text(pieces_of(text), self.tokenizer(options)))
        items: list[Sequence[str] | Sentence] = [text] if isinstance(text, Sentence) else list(text)
        if any(isinstance(item, str) for item in items):
            items = [items]  # type: ignore[list-item]
        sentences = []
        for number, item in enumerate(items, 1):
            if isinstance(item, Sentence):
                require_usable(item)
            sentences.append(item if isinstance(item, Sentence) else sentence_of(item, str(number), line=number))
        return sentences


def word_count(sentence: Sentence) -> int:
    return len(sentence.words)


def _require_same_outputs(first: Model, other: Model) -> None:
    def outputs(model: Model) -> object:
        vocabularies = model.vocabularies
        return set(model.columns), vocabularies.classes, vocabularies.variants

    if outputs(first) != outputs(other):
        raise InputError(
            f"{first.name} and {other.name} cannot form an ensemble: they must be trained on the same data, "
            "and predict the same columns."
        )
