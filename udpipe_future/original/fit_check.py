"""Checking that the vocabularies rebuilt from a training file are those that a UDPipe-Future checkpoint learned.

UDPipe-Future, the paper's code, saves no vocabularies, so `future.py` rebuilds them when a checkpoint is imported.
Words and classes are numbered by their first occurrence. A reordered training file therefore gives
vocabularies of the right sizes but with other ids, and the model would then mislabel words without any error.
We tag a sample of the file, and look for two signs of wrong ids.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats, Ints
from udpipe_future.features.vocabulary import ROOT, UNKNOWN
from udpipe_future.pipeline.model import Model
from udpipe_future.runtime.protocol import Runtime
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.sentence import Sentence

SAMPLE_SENTENCES = 300  # At most this many sentences are tagged, which keeps the check quick.
MAX_OVERCONFIDENCE = 0.1  # The mean probability of the chosen tags may exceed their accuracy by this much.
REBALANCING_ROUNDS = 10  # `_rebalanced` rescales the classes and then the words this many times.
MIN_STANDARD_ERRORS = 2.5  # The harm that `_is_misled` measures is significant from this many standard errors on.


def sample_of(sentences: Sequence[Sentence]) -> slice:
    """Return the slice that picks evenly spread sentences of a training file."""
    return slice(None, None, math.ceil(len(sentences) / SAMPLE_SENTENCES))


def require_fit(model: Model, runtime: Runtime, sentences: Sequence[Sentence], vectors: Sequence[Floats] = ()) -> None:
    """Refuse a model whose ids do not fit its training sentences.

    `vectors` are the contextual vectors of the sentences that `sample_of` picks. Without them, zeros stand in.
    """
    sample = sentences[sample_of(sentences)]
    zeros = [np.zeros((len(sentence.words), model.sizes.contextual), np.float32) for sentence in sample]
    inputs = model.featurizer.inputs(sample, vectors or zeros)
    targets = model.featurizer.targets(sample, model.config.network.tag_names)
    scores = runtime.score(inputs)
    form_ids = inputs["form_ids"]
    # The sample is scored again, with the word embedding of `<unk>` in place of every word's own.
    scores_as_unknown = runtime.score(inputs | {"form_ids": np.where(form_ids == ROOT, form_ids, UNKNOWN)})

    # A new word's id depends on how many distinct words precede it. So the words that occur only once, late in the
    # file, are the likeliest to get a wrong id from a change of order.
    counts = Counter(form for sentence in sentences for form in sentence.forms)
    rare_words = np.flatnonzero([counts[form] == 1 for sentence in sample for form in sentence.forms])
    late_rare_words = rare_words[len(rare_words) // 2 :]

    is_overconfident = _is_overconfident(scores, targets, rebalance=model.sizes.contextual > 0 and not vectors)
    if is_overconfident or _is_misled(scores, scores_as_unknown, targets, late_rare_words):
        raise InputError(
            f"The vocabularies of {sample[0].source} do not fit {model.name}: they give its words or tags other ids "
            "than it learned. Give the very file that it was trained on, with its sentences in the same order. "
            "If this is that file, check any `contextual=` or `train_cache=`, or leave them out."
        )


def _is_overconfident(scores: Arrays, targets: Arrays, rebalance: bool) -> bool:
    """Tell whether the model is right less often than its probabilities say. That shows wrong ids of common tags."""
    for output, gold in targets.items():
        probs = _rebalanced(scores[output], gold) if rebalance else np.exp(scores[output])  # [words, classes]
        if probs.max(axis=1).mean() - np.mean(probs.argmax(axis=1) == gold) > MAX_OVERCONFIDENCE:
            return True
    return False


def _rebalanced(log_probs: Floats, gold: Ints) -> Floats:
    """Return the probabilities [words, classes], rescaled until each class is expected as often as it occurs.

    Zeros in place of BERT's vectors bias a model towards some classes, and that alone would look like overconfidence.
    """
    counts = np.bincount(gold, minlength=log_probs.shape[1]) + 1e-3
    probs: Floats = np.exp(log_probs) + 1e-20  # The small constants prevent a division by zero.
    for _ in range(REBALANCING_ROUNDS):
        probs *= counts / probs.sum(axis=0)
        probs /= probs.sum(axis=1, keepdims=True)
    return probs


def _is_misled(scores: Arrays, scores_as_unknown: Arrays, targets: Arrays, words: Ints) -> bool:
    """Tell whether these words are tagged significantly worse with their own word embeddings than with `<unk>`'s.

    That shows a file which is in order only up to some point. Its common tags have the right ids, so the model is not
    overconfident, but its later words get the embeddings of other words.
    """
    gains = np.zeros(len(words))  # Each is what a word's own embedding adds to the log-probability of its gold tags.
    for output, gold in targets.items():
        gains += (scores[output] - scores_as_unknown[output])[words, gold[words]]
    # If the gains were only noise around zero, their norm would be the standard error of their sum.
    return bool(gains.sum() < -MIN_STANDARD_ERRORS * np.linalg.norm(gains))
