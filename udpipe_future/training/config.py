"""The hyperparameters of training, under the names that the original UDPipe 2.0 code gives them.

`network/config.py` has those of the network's shape, and `presets.py` has named choices of both.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from udpipe_future.network.config import NetworkConfig, hyperparameter
from udpipe_future.support.errors import InputError
from udpipe_future.support.validation import Count, PositiveCount, Rate, Weight


class Stage(NamedTuple):
    """A part of the training schedule: some epochs at one learning rate."""

    epochs: int
    rate: float


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """How a network is trained. Each field has its default, which is the paper's, and its text for `--help`.

    If `epochs` is None, the schedule is *fitted*: `schedule.py` computes its length from the size of the data. The
    `fitted_` fields are our addition for that case.
    """

    epochs: str | None = hyperparameter("40:1e-3,20:1e-4", "The stages of training, as EPOCHS:RATE,EPOCHS:RATE.")
    min_epoch_batches: PositiveCount | None = hyperparameter(
        300, "An epoch is one pass over the data, or this many batches if that is more."
    )
    max_epoch_batches: Count = hyperparameter(
        0, "Longer epochs are divided, so that checkpoints come more often; 0 for no limit."
    )
    fitted_words: PositiveCount = hyperparameter(
        17_500, "A fitted schedule reads this many words times the square root of the number of training words."
    )
    fitted_passes: PositiveCount = hyperparameter(500, "A fitted schedule makes at most this many passes.")
    fitted_rate: Annotated[float, Meta(gt=0, lt=1e6)] = hyperparameter(1.5e-3, "A fitted schedule's learning rate.")
    words: Count = hyperparameter(0, "Shorten the schedule to about this many words; 0 for all of it.")
    decay: Literal["none", "cosine"] = hyperparameter(
        "none", "none keeps each stage's rate; cosine warms it up, and then lets it fall to zero."
    )
    batch_size: PositiveCount = hyperparameter(32, "Sentences in a batch.")
    batch_variants: Count = hyperparameter(0, "A batch is drawn from at most this many treebanks; 0 for any number.")
    sampling_exponent: Annotated[float, Meta(ge=0, le=1)] = hyperparameter(
        1.0, "Languages, and their treebanks, are drawn by this power of their size. Below 1, it favours small ones."
    )
    embedding_rate: Weight = hyperparameter(1.0, "The embeddings' learning rate, as a multiple of the common one.")
    beta_2: Rate = hyperparameter(0.99, "Adam's decay rate for the squared gradients.")
    clip_gradient: Weight = hyperparameter(0.0, "The limit on the gradient's norm; 0 for none.")
    weight_decay: Weight = hyperparameter(0.0, "Each step shrinks the kernels by this times the learning rate.")
    parser_weight: Weight = hyperparameter(1.0, "The weight of the parser's two losses. Each tag's loss has 1.")
    label_smoothing: Rate = hyperparameter(0.03, "The share of each target that is spread over all classes.")
    word_dropout: Rate = hyperparameter(0.2, "The rate at which words are replaced by the unknown word.")
    char_dropout: Rate = hyperparameter(0.0, "The rate at which characters are replaced by the unknown character.")
    drop_contextual: bool = hyperparameter(False, "1 applies word dropout to contextual vectors too.")
    variant_dropout: Rate = hyperparameter(0.0, "The share of batches that teach the variant unknown, for any text.")
    upper_case: Rate = hyperparameter(0.0, "The share of sentences that are shown in capitals.")
    max_lemma_rules: Count = hyperparameter(0, "Only this many of the commonest lemma rules are learned; 0 for all.")
    min_form_count: PositiveCount = hyperparameter(1, "Forms that occur less often get no embedding of their own.")
    max_sentence_len: PositiveCount = hyperparameter(200, "Training sentences are truncated to this many words.")
    max_dev_words: Count = hyperparameter(0, "About this many words of all dev data are scored; 0 for all.")
    keep: Literal["last", "best"] = hyperparameter("last", "The epoch to keep: last, or best on the dev data.")
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = hyperparameter(42, "The seed of all randomness.")

    def __post_init__(self) -> None:
        if self.epochs is not None:
            parse_stages(self.epochs)


def parse_stages(text: str) -> list[Stage]:
    """Read the value of `epochs`, such as `40:1e-3,20:1e-4`."""
    try:
        stages = [Stage(int(epochs), float(rate)) for epochs, rate in (part.split(":") for part in text.split(","))]
    except ValueError:
        stages = []
    if not stages or not all(stage.epochs > 0 and 0 < stage.rate < math.inf for stage in stages):
        raise InputError(f'`epochs=` takes positive EPOCHS:RATE pairs, such as "40:1e-3,20:1e-4", not {text!r}')
    return stages


class Hyperparameter(NamedTuple):
    """The type and the help text of the command-line option for a field of `NetworkConfig` or `TrainingConfig`."""

    type: type
    help: str


# Command lines spell a truth value as 0 or 1, as the original's do.
HYPERPARAMETERS = {
    field.name: Hyperparameter(int if field.type is bool else type(field.default), field.metadata["help"])
    for config in (NetworkConfig, TrainingConfig)
    for field in dataclasses.fields(config)
    if "help" in field.metadata
}
