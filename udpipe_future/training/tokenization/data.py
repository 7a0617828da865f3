"""The data from which our tokenizer learns: annotated sentences, written out as text and cut into windows.

A *corpus* is the sentences of one variant, either from its treebank or from a teacher. Each is written out in random
styles (`text.py`), several times over if it is small, and only in part if it is large.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from udpipe_future.decoding.boundaries import Boundary
from udpipe_future.features.arrays import Ints
from udpipe_future.features.text.expansions import Edit
from udpipe_future.features.text.ngrams import HASH_BITS, ngram_hashes
from udpipe_future.features.text.windows import Window, windows_of
from udpipe_future.network.tokenizer_config import TokenizerConfig
from udpipe_future.training.examples import Example
from udpipe_future.training.tokenization.effort import Effort
from udpipe_future.training.tokenization.text import LabelledText, Pieces, labelled_text, sentence_pieces
from udpipe_future.treebank.spacing import spaced_tokens

MAX_CORPUS_SENTENCES = 50_000  # Of a larger corpus, only about this many sentences are read.
RUN_SENTENCES = 25  # A part of a corpus is taken in runs of this many sentences, which keep their context.


class Corpus(NamedTuple):
    """Sentences that are tokenized by the same conventions."""

    variant: str
    examples: Sequence[Example]


@dataclass(frozen=True)
class WrittenText:
    """A corpus, or a part of it, as one text."""

    variant: str
    labelled: LabelledText
    hashes: Ints  # The n-grams [characters, features].
    windows: list[Window]


@dataclass(frozen=True)
class TokenizerData:
    """All the written texts, and what was counted in them."""

    texts: list[WrittenText]
    corpus_characters: int  # The size of the corpora themselves.
    ngram_counts: np.ndarray  # By its hash, how often an n-gram occurs. Writing a corpus twice does not double this.
    edit_counts: Counter[Edit]
    spaces_in_tokens: dict[str, bool]  # For each variant, whether any of its tokens contains a space.


def write_corpora(corpora: Sequence[Corpus], config: TokenizerConfig, effort: Effort, seed: int) -> TokenizerData:
    """Write the corpora out. Together they get a number of characters that grows with the square root of their size.

    Each corpus's share grows with the square root of the number of decisions in it. That favours small corpora, and
    those whose spaces say little about their words.
    """
    rng = random.Random(seed)
    sizes, decisions = zip(*(_measured(_pieces(corpus)) for corpus in corpora), strict=True)
    shares = np.sqrt(decisions) / np.sqrt(decisions).sum()
    total = effort.written_per_root * math.sqrt(sum(sizes))

    texts = []
    ngram_counts = np.zeros(1 << HASH_BITS, np.float32)
    edit_counts: Counter[Edit] = Counter()
    spaces_in_tokens: dict[str, bool] = {}
    for corpus, size, share in zip(corpora, sizes, shares, strict=True):
        if not size:
            continue
        sentences = _pieces(corpus)
        has_spaces = any(piece.boundary == Boundary.INSIDE for piece in itertools.chain(*sentences))
        spaces_in_tokens[corpus.variant] = spaces_in_tokens.get(corpus.variant, False) or has_spaces
        copies = min(total * share / size, effort.max_copies)
        for part in _copies(sentences, copies):
            labelled = labelled_text(part, rng, effort.shuffling)
            hashes = ngram_hashes(labelled.characters)
            windows = windows_of(labelled.characters, config.core, config.margin)
            texts.append(WrittenText(corpus.variant, labelled, hashes, windows))
            distinct, counts = np.unique(hashes, return_counts=True)
            ngram_counts[distinct] += counts / max(copies, 1)
            edit_counts.update(labelled.edits.values())
    return TokenizerData(texts, sum(sizes), ngram_counts, edit_counts, spaces_in_tokens)


def is_unspaced(corpora: Sequence[Corpus]) -> bool:
    """Tell whether most tokens have no space after them, as in Chinese. The first sentences of each corpus decide."""
    sentences = (example.sentence for corpus in corpora for example in corpus.examples[:RUN_SENTENCES])
    gaps = [bool(token.after) for sentence in sentences for token in spaced_tokens(sentence)]
    return sum(gaps) < len(gaps) / 2


def _pieces(corpus: Corpus) -> list[Pieces]:
    """Read a corpus. This is done twice, so that only one corpus at a time is in memory."""
    chosen = _spread(len(corpus.examples), MAX_CORPUS_SENTENCES / len(corpus.examples))
    return sentence_pieces(corpus.examples[index].sentence for index in chosen)


def _measured(sentences: Sequence[Pieces]) -> tuple[int, int]:
    """Count the characters, and the places where splitting at spaces would not be enough."""
    pieces = list(itertools.chain(*sentences))
    decisions = sum(not piece.gap or piece.boundary != Boundary.TOKEN or bool(piece.words) for piece in pieces)
    return sum(len(piece.form) for piece in pieces), max(decisions, 1)


def _copies(sentences: list[Pieces], copies: float) -> Iterator[list[Pieces]]:
    """Yield the sentences a whole number of times, and then the share of them that is left of `copies`."""
    yield from [sentences] * int(copies)
    if copies % 1:
        yield [sentences[index] for index in _spread(len(sentences), copies % 1)]


def _spread(count: int, share: float) -> list[int]:
    """Return about this share of the indices below `count`, in evenly spread runs."""
    period = max(round(RUN_SENTENCES / share), 1)
    return [index for index in range(count) if index % period < RUN_SENTENCES]
