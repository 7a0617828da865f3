"""From words to the windows of subwords that the encoder reads."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from udpipe_future.features.contextual.embedder import Forms

MAX_FORM_CHARACTERS = 64  # As in UDPipe 2.

Ids = list[int]


class Window(NamedTuple):
    ids: Ids  # With the start and end tokens.
    first_word: int  # The first of the consecutive words that take their vectors from this window.
    bounds: list[int]  # Where each of those words starts in `ids`, and where the last one ends.


class Splitter:
    def __init__(self, tokenizer: Any, positions: int, overlap: bool) -> None:
        self._tokenizer = tokenizer
        probe = tokenizer("a", return_special_tokens_mask=True)
        special = probe["special_tokens_mask"]
        self._start = probe["input_ids"][: special.index(0)]
        self._end = probe["input_ids"][len(special) - special[::-1].index(0) :]
        self._size = positions - len(self._start) - len(self._end)
        self._margin = self._size // 4 if overlap else 0
        # Cutting `[CLS]` or `</s>` after its first character makes it an ordinary word.
        cuts = (f"(?<={re.escape(token[0])})(?={re.escape(token[1:])})" for token in tokenizer.all_special_tokens)
        self._inside_special_token = re.compile("|".join(cuts) or "(?!)")

    def subwords(self, sentences: Sequence[Forms]) -> list[list[Ids]]:
        """Each word is split alone. All but a sentence's first get a leading space, as in running text."""
        texts = [[" " * (n > 0) + form[:MAX_FORM_CHARACTERS] for n, form in enumerate(forms)] for forms in sentences]
        pieces = {text: self._inside_special_token.split(text) for text in set(itertools.chain(*texts))}
        encoded = iter(self._tokenizer(list(itertools.chain(*pieces.values())), add_special_tokens=False)["input_ids"])
        ids = {text: [id_ for _ in parts for id_ in next(encoded)][: self._size // 2] for text, parts in pieces.items()}
        return [_shared(forms, [ids[text] for text in own]) for forms, own in zip(sentences, texts, strict=True)]

    def windows(self, words: Sequence[Ids]) -> Iterator[Window]:
        """Split between words. With overlap, every word has a quarter of a window on either side."""
        offsets, done = [0, *itertools.accumulate(map(len, words))], 0
        while done < len(words):
            start = bisect.bisect_left(offsets, offsets[done] - self._margin)
            end = bisect.bisect_right(offsets, offsets[start] + self._size) - 1
            trusted = end if end == len(words) else bisect.bisect_right(offsets, offsets[end] - self._margin) - 1
            stop = max(trusted, done + 1)
            bounds = [offset - offsets[start] + len(self._start) for offset in offsets[done : stop + 1]]
            yield Window([*self._start, *itertools.chain(*words[start:end]), *self._end], done, bounds)
            done = stop


def _shared(forms: Forms, words: list[Ids]) -> list[Ids]:
    """Each empty form takes one of the last subwords of the form before it, since most are clitics and endings."""
    if all(forms):
        return words
    starts = [0, *(number for number, form in enumerate(forms) if form and number), len(forms)]
    for start, end in itertools.pairwise(starts):
        ids, takers = words[start], end - start - 1
        kept = max(1, len(ids) - takers)
        words[start:end] = [ids[:kept], *(ids[kept + number : kept + number + 1] for number in range(takers))]
    return words
