"""Telling whether rebuilt vocabularies are really a checkpoint's.

A reordered training file gives the same sizes but other ids. A model is never overconfident on its own
training data, however weak it is, whereas under other ids it is confidently wrong.
"""

from collections.abc import Sequence

import numpy as np

from udpipe_future.errors import InputError
from udpipe_future.features.arrays import Floats
from udpipe_future.pipeline.model import Model
from udpipe_future.treebank.sentence import Sentence

SAMPLE_SENTENCES = 100
MAX_OVERCONFIDENCE = 0.1


def sample_indices(sentences: int) -> list[int]:
    return sorted(set(np.linspace(0, sentences - 1, SAMPLE_SENTENCES).astype(int).tolist()))


def require_fit(model: Model, sample: Sequence[Sentence], contextual: Sequence[Floats] | None) -> None:
    """Without `contextual`, zeros stand in for such an input."""
    if model.sizes.contextual and not contextual:
        contextual = [np.zeros((len(sentence.words), model.sizes.contextual), np.float32) for sentence in sample]
    scores = model.network.score(model.featurizer.inputs(sample, contextual))
    for output, gold in model.featurizer.targets(sample, model.config.network.tag_names).items():
        accuracy, confidence = (
            np.mean(scores[output].argmax(axis=1) == gold),
            np.exp(scores[output].max(axis=1)).mean(),
        )
        print("FIT", output, accuracy, confidence)
        if confidence - accuracy > MAX_OVERCONFIDENCE:
            raise InputError(
                f"The vocabularies of {sample[0].source} do not fit {model.name}: on a sample of that file its "
                f"{output} is {accuracy:.0%} right, though it is {confidence:.0%} sure. "
                "Give the very file that it was trained on, with its sentences in the same order."
            )
