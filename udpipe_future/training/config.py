"""How a model is trained, under the original's names."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from udpipe_future.errors import InputError
from udpipe_future.network.config import NetworkConfig, require, require_at_least, require_rates


class Stage(NamedTuple):
    epochs: int
    rate: float


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """The defaults are the paper's. Where `epochs` or `min_epoch_batches` is None, the data's size decides."""

    epochs: str | None = field(default="40:1e-3,20:1e-4", metadata={"help": "Stages, as EPOCHS:RATE,EPOCHS:RATE."})
    min_epoch_batches: int | None = field(default=300, metadata={"help": "An epoch is a pass or so many batches."})
    fitted_words: int = field(
        default=17_500, metadata={"help": "A fitted schedule reads so many words times the root of the data's size."}
    )
    fitted_passes: int = field(default=500, metadata={"help": "A fitted schedule makes at most so many passes."})
    fitted_rate: float = field(default=1.5e-3, metadata={"help": "A fitted schedule's learning rate."})
    words: int = field(default=0, metadata={"help": "Shrink the schedule to about so many words; 0 for all of it."})
    decay: str = field(default="none", metadata={"help": "none, or cosine: warm up, then fall to zero."})
    batch_size: int = field(default=32, metadata={"help": "Sentences in a batch."})
    beta_2: float = field(default=0.99, metadata={"help": "Adam's second decay rate."})
    clip_gradient: float = field(default=0.0, metadata={"help": "Cap on the gradient's norm; 0 for none."})
    weight_decay: float = field(default=0.0, metadata={"help": "Shrinks the kernels by this times the rate."})
    parser_weight: float = field(default=1.0, metadata={"help": "Of the parser's losses, beside each tag's 1."})
    label_smoothing: float = field(default=0.03, metadata={"help": "Share of each target spread over all classes."})
    word_dropout: float = field(default=0.2, metadata={"help": "Rate at which words become unknown."})
    char_dropout: float = field(default=0.0, metadata={"help": "Rate at which characters become unknown."})
    drop_contextual: int = field(default=0, metadata={"help": "1 applies word dropout to contextual vectors too."})
    min_form_count: int = field(default=1, metadata={"help": "Rarer forms get no embedding of their own."})
    max_sentence_len: int = field(default=200, metadata={"help": "Longer training sentences are cut."})
    keep: str = field(default="last", metadata={"help": "The epoch to keep: last, or best on the dev data."})
    seed: int = field(default=42, metadata={"help": "Seed of all randomness."})

    def __post_init__(self) -> None:
        require_at_least(self, 1, "batch_size", "min_form_count", "max_sentence_len", "fitted_words", "fitted_passes")
        require(0 < self.fitted_rate < math.inf, "--fitted_rate must be positive")
        require_at_least(self, 0, "weight_decay", "parser_weight", "clip_gradient", "seed", "words")
        require(self.seed < 2**32, "--seed must be below 2**32")
        require(
            self.min_epoch_batches is None or self.min_epoch_batches > 0,
            "--min_epoch_batches must be positive",
        )
        require_rates(self, "beta_2", "label_smoothing", "word_dropout", "char_dropout")
        require(self.decay in ("none", "cosine"), f"--decay must be none or cosine, not {self.decay!r}")
        require(self.keep in ("last", "best"), f"--keep must be last or best, not {self.keep!r}")
        if self.epochs is not None:
            parse_stages(self.epochs)


def parse_stages(text: str) -> list[Stage]:
    problem = f"--epochs takes positive EPOCHS:RATE pairs, such as 40:1e-3,20:1e-4, not {text!r}"
    try:
        stages = [Stage(int(epochs), float(rate)) for epochs, rate in (part.split(":") for part in text.split(","))]
    except ValueError:
        raise InputError(problem) from None
    require(all(stage.epochs > 0 and 0 < stage.rate < math.inf for stage in stages), problem)
    return stages


HYPERPARAMETERS = {item.name: item for config in (NetworkConfig, TrainingConfig) for item in dataclasses.fields(config)}
