"""How a model is trained, under the original's names, and the presets."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from udpipe_future.errors import InputError
from udpipe_future.network.config import NetworkConfig, require, require_at_least, require_rates

if TYPE_CHECKING:
    from udpipe_future.features.embedder import EmbedderRequest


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


@dataclass(frozen=True, kw_only=True)
class Preset:
    network: NetworkConfig = field(default_factory=NetworkConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    faithful: bool = False  # These two are `ModelConfig`'s.
    empty_lemmas: bool = False
    encoder: str = ""  # Its contextual input by default, and what a bare `bert` then means.
    bfloat16: bool = False  # Whether it trains so where the processor can.

    def embedders(self, named: Sequence[str]) -> Sequence[str]:
        return named or ([self.encoder] if self.encoder else [])

    def request(self, embedder: str, language: str | None) -> "EmbedderRequest":
        from udpipe_future.features.embedder import EmbedderRequest  # `--help` need not wait for NumPy.

        own = self.encoder and embedder.partition("@")[0] == "bert"
        return EmbedderRequest.parse(
            embedder.replace("bert", self.encoder, 1) if own else embedder, language, self.faithful
        )

    def with_hyperparameters(self, values: Mapping[str, Any]) -> "Preset":
        if unknown := sorted(values.keys() - HYPERPARAMETERS.keys()):
            raise InputError(f"There is no hyperparameter {unknown[0]!r}")
        if "epochs" in values:
            values = {"decay": "none", **values}  # Stages that a user spells out mean what they do in the original.

        def changed(config: Any) -> Any:
            return dataclasses.replace(config, **{name: values[name] for name in values if hasattr(config, name)})

        return dataclasses.replace(self, network=changed(self.network), training=changed(self.training))


HYPERPARAMETERS = {item.name: item for config in (NetworkConfig, TrainingConfig) for item in dataclasses.fields(config)}

_FITTED = TrainingConfig(epochs=None, min_epoch_batches=None, decay="cosine")

# docs/results.md has the dev scores behind the first three.
PRESETS = {
    "standard": Preset(training=dataclasses.replace(_FITTED, batch_size=16, keep="best")),
    "best": Preset(
        network=NetworkConfig(
            we_dim=192, cle_dim=96, rnn_cell_dim=256, rnn_layers=1, rnn_layers_tagger=0, parser_deprel_dim=96,
            share_features=1, arc_distances=1, dropout=0.33,
        ),
        training=dataclasses.replace(
            _FITTED, fitted_words=14_000, fitted_passes=150, fitted_rate=4e-3, weight_decay=0.15, parser_weight=2.0,
            word_dropout=0.15, drop_contextual=1, min_form_count=2,
        ),
        encoder="bert:FacebookAI/xlm-roberta-base@layers=6-8",
        bfloat16=True,
    ),
    "compact": Preset(
        network=NetworkConfig(
            we_dim=128, cle_dim=64, max_form_len=32, rnn_cell_dim=128, rnn_layers=1, rnn_layers_tagger=0,
            parser_deprel_dim=32, variant_dim=16, share_features=1, arc_distances=1, dropout=0.2,
        ),
        training=dataclasses.replace(
            _FITTED, fitted_words=6_000, fitted_rate=6e-3, weight_decay=0.02, parser_weight=2.0, min_form_count=2,
        ),
        bfloat16=True,
    ),
    "paper": Preset(faithful=True, empty_lemmas=True),
    "udpipe2": Preset(
        network=NetworkConfig(rnn_layers_tagger=0, max_form_len=64, contextual_float16=1),
        training=TrainingConfig(clip_gradient=2.0, drop_contextual=1, min_form_count=2, max_sentence_len=120),
        faithful=True,
    ),
}  # fmt: skip


def preset_named(name: str) -> Preset:
    require(name in PRESETS, f"There is no preset {name!r}; there are: {', '.join(PRESETS)}")
    return PRESETS[name]
