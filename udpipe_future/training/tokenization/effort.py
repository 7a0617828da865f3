"""How much our tokenizer trains, and in which manner. A *corpus* is the sentences of one treebank, or of a teacher."""

import dataclasses
from dataclasses import dataclass

from udpipe_future.training.config import TrainingConfig

MANY_CORPORA = 10  # From this many corpora on, a tokenizer with an encoder gets the settings for many languages.


@dataclass(frozen=True, kw_only=True)
class Effort:
    """The settings of a training that users do not choose."""

    # These two are multiplied by the square root of the corpora's size, which gives numbers of characters.
    read_per_root: int
    written_per_root: int
    max_copies: int  # A small corpus is written out at most this many times, each time in other styles.
    shuffling: float = 0.0  # See `text.labelled_text`.
    max_ngrams: int = 40_000
    batch_characters: int
    max_steps: int
    training: TrainingConfig  # Its `word_dropout` hides n-grams.


# Only some of these values were compared with others, on dev data.
# The limit on the steps is meant to keep this training quicker than that of UDPipe 1's tokenizer.
WITHOUT_ENCODER = Effort(
    read_per_root=11_000,
    written_per_root=3000,
    max_copies=8,
    # On dev data, this gains 1.4 of sentence F1 on French and 0.2 on Vietnamese. With an encoder, it gains nothing.
    shuffling=0.5,
    batch_characters=3000,
    max_steps=3000,
    training=TrainingConfig(fitted_rate=4e-3, weight_decay=0.1, label_smoothing=0.02, word_dropout=0.4),
)
# The encoder must embed all the text that is written out, which is slow, so less text is written here.
# Smaller batches, tried together with a longer training and no label smoothing, gained 0.9 of sentence F1
# on Vietnamese dev data.
WITH_ENCODER = Effort(
    read_per_root=6000,
    written_per_root=1200,
    max_copies=3,
    batch_characters=1200,
    max_steps=15_000,
    training=TrainingConfig(fitted_rate=2.5e-3, weight_decay=0.1, label_smoothing=0.0, word_dropout=0.15),
)
# Each of many languages has multiword tokens and abbreviations of its own, which the network must learn by heart.
MANY_WITH_ENCODER = dataclasses.replace(
    WITH_ENCODER,
    read_per_root=13_000,
    written_per_root=2000,
    max_ngrams=120_000,
    batch_characters=2000,
    max_steps=50_000,
    training=TrainingConfig(
        fitted_rate=2.5e-3, embedding_rate=4, weight_decay=0.03, label_smoothing=0, word_dropout=0.1
    ),
)


def effort_for(corpora: int, has_encoder: bool) -> Effort:
    """Choose the settings for this many corpora."""
    if not has_encoder:
        return WITHOUT_ENCODER
    return MANY_WITH_ENCODER if corpora >= MANY_CORPORA else WITH_ENCODER
