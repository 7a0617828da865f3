"""A spaCy component: `nlp.add_pipe("udpipe_future", config={"model": FOLDER})`."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from spacy.attrs import DEP, HEAD, SENT_START
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc

from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.sentence import EMPTY, Sentence, Word
from udpipe_future.treebank.tokenizer import GAP_CHARACTERS

_GAP = re.compile(f"[{GAP_CHARACTERS}]+")


@Language.factory(
    "udpipe_future",
    default_config={"tokenize": True, "variant": None, "contextual": []},
    assigns=[
        "token.lemma",
        "token.pos",
        "token.tag",
        "token.morph",
        "token.head",
        "token.dep",
        "token.is_sent_start",
    ],
    retokenizes=True,
)
def make_component(
    nlp: Language, name: str, model: str, tokenize: bool, variant: str | None, contextual: list[str]
) -> "Component":
    return Component(Pipeline.load([model], Hardware(), contextual), tokenize, variant)


class Component:
    """With `tokenize`, a new `Doc` holds the model's own words. Without it, the given tokens are annotated."""

    def __init__(self, pipeline: Pipeline, tokenize: bool, variant: str | None) -> None:
        self.pipeline, self.tokenize, self.variant = pipeline, tokenize, variant

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], **_: Any) -> Iterator[Doc]:
        docs, ahead = itertools.tee(docs)
        inputs = (doc.text if self.tokenize else _sentences_of(doc) for doc in ahead)
        for doc, sentences in zip(docs, self.pipeline.pipe(inputs, variant=self.variant), strict=True):
            result = _retokenized(doc, sentences) if self.tokenize and sentences else doc
            _fill(result, sentences)
            yield result


def _sentences_of(doc: Doc) -> list[list[str]]:
    spans = doc.sents if doc.has_annotation("SENT_START") else [doc[:]]
    return list(
        filter(
            None,
            ([_GAP.sub(" ", token.text) for token in span if not _GAP.fullmatch(token.text)] for span in spans),
        )
    )


def _retokenized(doc: Doc, sentences: Sequence[Sentence]) -> Doc:
    """The text stays, except that a contraction like `du` becomes its words, `de le`."""
    text, position = doc.text, 0
    words: list[str] = []
    spaces: list[bool] = []

    def add_gap(gap: str) -> None:
        if words and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        if gap:
            words.append(gap)
            spaces.append(False)

    for form, parts in (token for sentence in sentences for token in sentence.tokens()):
        assert parts[0].span
        start, end = parts[0].span
        add_gap(text[position:start])
        forms = [part.form for part in parts] if len(parts) > 1 else [text[start:end]]
        words += forms
        spaces += ["".join(forms) != form] * (len(forms) - 1) + [False]
        position = end
    add_gap(text[position:])
    result = Doc(doc.vocab, words, spaces, user_data=doc.user_data)
    result._context = doc._context  # What `nlp.pipe(as_tuples=True)` hands back.
    return result


def _fill(doc: Doc, sentences: Sequence[Sentence]) -> None:
    """White space makes tokens in spaCy. Each hangs on the word before it, or else on the first word."""
    if not sentences:
        return
    places = [token.i for token in doc if not _GAP.fullmatch(token.text)]
    heads = [places[max(bisect.bisect(places, index) - 1, 0)] for index in range(len(doc))]
    relations, starts, done = ["dep"] * len(doc), set(), 0
    for sentence in sentences:
        own = places[done : done + len(sentence.words)]
        starts.add(own[0] if done else 0)
        done += len(own)
        for word, index in zip(sentence.words, own, strict=True):
            _copy_tags(word, doc[index])
            heads[index], relations[index] = own[word.head - 1] if word.head else index, word.deprel
    if sentences[0].words[0].head is None:
        doc.from_array([SENT_START], np.array([1 if token.i in starts else -1 for token in doc]).astype(np.uint64))
    else:  # All at once, since spaCy recomputes the sentences after each head that is set.
        offsets = np.array([head - index for index, head in enumerate(heads)]).astype(np.uint64)
        labels = np.array([doc.vocab.strings.add(relation) for relation in relations], np.uint64)
        doc.from_array([HEAD, DEP], np.stack([offsets, labels], axis=1))


def _copy_tags(word: Word, token: Any) -> None:
    token.lemma_ = word.lemma
    token.pos_ = word.upos if word.upos in UNIVERSAL_TAGS else ""
    token.tag_ = "" if word.xpos == EMPTY else word.xpos
    token.set_morph(word.feats if all(item.count("=") == 1 for item in word.feats.split("|")) else "")
