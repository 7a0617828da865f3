"""Telling whether rebuilt vocabularies are really a checkpoint's.

A reordered training file gives the same sizes but other ids. Two signs show it, and neither blames a
model for merely being weak.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from udpipe_future.features.arrays import Arrays, Floats, Ints
from udpipe_future.features.vocabulary import ROOT
from udpipe_future.pipeline.model import Model
from udpipe_future.runtime.protocol import Runtime
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.sentence import Sentence

SAMPLE_SENTENCES = 300
MAX_OVERCONFIDENCE = 0.1
MIN_STANDARD_ERRORS = 4
REBALANCING_ROUNDS = 10
MIN_PART = 30  # Words.


def require_fit(
    model: Model,
    runtime: Runtime,
    sentences: Sequence[Sentence],
    vectors_at: Callable[[list[int]], list[Floats]] | None = None,
) -> None:
    """`vectors_at` gives the contextual input of some training sentences. Without it, zeros stand in."""
    indices = sorted(set(np.linspace(0, len(sentences) - 1, SAMPLE_SENTENCES).astype(int).tolist()))
    sample = [sentences[index] for index in indices]
    width = model.sizes.contextual
    zeros = [np.zeros((len(sentence.words), width), np.float32) for sentence in sample]
    inputs = model.featurizer.inputs(sample, vectors_at(indices) if vectors_at else zeros)
    targets = model.featurizer.targets(sample, model.config.network.tag_names)
    scores = runtime.score(inputs)
    counts = Counter(form for sentence in sentences for form in sentence.forms)
    once = [counts[form] == 1 for sentence in sample for form in sentence.forms]
    judged = scores
    if blind := width and not vectors_at:
        judged = {name: _rebalanced(scores[name], gold) for name, gold in targets.items()}
    if sign := _overconfidence(judged, targets) or _late_forms_are_strangers(
        model, runtime, inputs, scores, targets, once
    ):
        raise InputError(
            f"The vocabularies of {sample[0].source} do not fit {model.name}: on a sample of that file, {sign}. "
            "Give the very file that it was trained on, with its sentences in the same order."
            + (" If it is that file, `import` with --train-cache or --contextual can tell." if blind else "")
        )


def _rebalanced(log_probs: Floats, gold: Ints) -> Floats:
    """Shifted until each class is predicted as often as it occurs, since zeros as input favour odd ones."""
    shares = np.log((np.bincount(gold, minlength=log_probs.shape[1]) + 1e-3) / len(gold))
    for _ in range(REBALANCING_ROUNDS):
        log_probs = log_probs + (shares - np.log(np.exp(log_probs).mean(axis=0) + 1e-30)).astype(np.float32)
        log_probs -= np.log(np.exp(log_probs).sum(axis=1, keepdims=True))
    return log_probs


def _overconfidence(scores: Arrays, targets: Arrays) -> str | None:
    """On its own training data a model is right as often as it claims. With other class ids it is not."""
    for output, gold in targets.items():
        accuracy, confidence = np.mean(scores[output].argmax(axis=1) == gold), np.exp(scores[output].max(axis=1)).mean()
        if confidence - accuracy > MAX_OVERCONFIDENCE:
            return f"its {output} is {accuracy:.0%} right, though it is {confidence:.0%} sure"
    return None


def _late_forms_are_strangers(
    model: Model, runtime: Runtime, inputs: Arrays, scores: Arrays, targets: Arrays, once: list[bool]
) -> str | None:
    """If only the file's beginning is in order, the common classes fit, but later forms get others' embeddings.

    Giving each form its neighbour's id then harms the early forms, and makes no difference to the late ones.
    """
    if not (model.config.network.we_dim and targets):
        return None
    ids = inputs["form_ids"]
    swapped = runtime.score(inputs | {"form_ids": np.where(ids > ROOT + 1, ids - 1, ids)})
    rows = np.arange(len(once))
    harm = np.sum([scores[name][rows, gold] - swapped[name][rows, gold] for name, gold in targets.items()], axis=0)
    harm = harm[once]  # Forms that occur once have learned equally much, wherever in the file they are.
    for split in np.linspace(MIN_PART, len(harm) - MIN_PART, 20).astype(int) if len(harm) > 2 * MIN_PART else ():
        early, late = harm[:split], harm[split:]
        error = np.sqrt(early.var() / len(early) + late.var() / len(late))
        if late.mean() < early.mean() / 4 and early.mean() - late.mean() > MIN_STANDARD_ERRORS * error:
            return "it knows the words of the beginning, and not the later ones"
    return None
