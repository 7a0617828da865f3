"""This module checks that annotations have the same text, and finds the sentence boundaries that they share.

"The scorer" is the official one of the CoNLL 2018 Shared Task, which compares texts without their spaces.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from udpipe_future.support.errors import InputError
from udpipe_future.treebank.sentence import EMPTY, Sentence

# The scorer ignores these characters, which make up Unicode's category Zs.
_SPACES = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")


def scored_form(form: str) -> str:
    """Return the form to give to the scorer, which deletes spaces and would refuse a form that has nothing else."""
    return EMPTY if form.isspace() else form


def characters(sentence: Sentence) -> str:
    """Return the sentence's text as the scorer sees it, without spaces."""
    return _SPACES.sub("", "".join(scored_form(form) for form, _ in sentence.tokens()))


def require_same_text(first: Sequence[Sentence], second: Sequence[Sentence]) -> None:
    """Refuse two annotations of different texts, and name the place in each where the texts part."""
    texts = ["".join(map(characters, sentences)) for sentences in (first, second)]
    if texts[0] == texts[1]:
        return
    offset = len(os.path.commonprefix(texts))  # noqa: RUF071 - these are texts, not paths.

    def describe(sentences: Sequence[Sentence], text: str) -> str:
        for sentence, end in zip(sentences, _ends(sentences), strict=True):
            if end > offset:
                return f"{sentence.place()} goes on with {text[offset : offset + 20]!r}"
        return f"{sentences[0].source if sentences else 'the other'} ends"

    raise InputError(
        f"The files do not hold the same text: {describe(first, texts[0])}, where {describe(second, texts[1])}."
    )


def segments(*annotations: Sequence[Sentence]) -> Iterator[list[Sequence[Sentence]]]:
    """Split annotations of one text into *segments*, at the sentence boundaries that they all share.

    For each segment, yield a list that has each annotation's sentences in it. If the annotations agree about all
    boundaries, every segment is one sentence.
    """
    # For each annotation, this maps a character offset at which a sentence ends to the number of sentences up to there.
    counts = [{end: count for count, end in enumerate(_ends(sentences), 1)} for sentences in annotations]
    starts = [0] * len(annotations)
    for end in counts[0]:
        if all(end in count for count in counts):
            stops = [count[end] for count in counts]
            yield [sentences[start:stop] for sentences, start, stop in zip(annotations, starts, stops, strict=True)]
            starts = stops


def _ends(sentences: Sequence[Sentence]) -> Iterator[int]:
    """Yield the character offset at which each sentence ends."""
    return accumulate(len(characters(sentence)) for sentence in sentences)
