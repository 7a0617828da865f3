"""Named choices of network, training and encoder."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from udpipe_future.network.config import NetworkConfig
from udpipe_future.support.errors import InputError
from udpipe_future.support.validation import validated
from udpipe_future.training.config import HYPERPARAMETERS, TrainingConfig

if TYPE_CHECKING:
    from udpipe_future.features.contextual.embedder import EmbedderRequest


@dataclass(frozen=True, kw_only=True)
class Preset:
    network: NetworkConfig = field(default_factory=NetworkConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    faithful: bool = False  # These two are `ModelConfig`'s.
    empty_lemmas: bool = False
    encoders: tuple[str, ...] = ()  # Its contextual input by default.
    encoder_options: Mapping[str, str] = field(default_factory=dict)  # Their defaults, also where a user names them.
    bfloat16: bool = False  # Whether it trains so where the processor can.

    def embedders(self, named: Sequence[str]) -> Sequence[str]:
        return named or self.encoders

    def request(self, embedder: str, language: str | None) -> "EmbedderRequest":
        from udpipe_future.features.contextual.embedder import EmbedderRequest  # `--help` need not wait for NumPy.

        request = EmbedderRequest.parse(embedder, language, self.faithful)
        defaults = self.encoder_options if embedder.partition("@")[0] in self.encoders else {}
        return dataclasses.replace(request, options={**defaults, **request.options})

    def with_hyperparameters(self, values: Mapping[str, Any]) -> "Preset":
        if unknown := sorted(values.keys() - HYPERPARAMETERS.keys()):
            raise InputError(f"There is no hyperparameter {unknown[0]!r}")
        if "epochs" in values:
            values = {"decay": "none", **values}  # Stages that a user spells out mean what they do in the original.

        def changed(config: Any) -> Any:
            return validated(type(config), {name: values.get(name, old) for name, old in vars(config).items()})

        return dataclasses.replace(self, network=changed(self.network), training=changed(self.training))


_FITTED = TrainingConfig(epochs=None, min_epoch_batches=None, decay="cosine")

# docs/results.md has the dev scores behind the first three.
PRESETS = {
    "standard": Preset(training=dataclasses.replace(_FITTED, batch_size=16, keep="best")),
    "best": Preset(
        network=NetworkConfig(
            we_dim=192, cle_dim=96, rnn_cell_dim=256, rnn_layers=1, rnn_layers_tagger=0, parser_deprel_dim=96,
            share_features=True, arc_distances=True, activation="gelu", dropout=0.33, input_dropout_share=0.6,
        ),
        training=dataclasses.replace(
            _FITTED, fitted_words=10_000, fitted_passes=150, fitted_rate=3e-3, batch_size=16, weight_decay=0.15,
            parser_weight=2.0, label_smoothing=0.1, word_dropout=0.15, drop_contextual=True, min_form_count=2,
        ),
        encoders=("bert:FacebookAI/xlm-roberta-base", "bert"),
        encoder_options={"layers": "6-8", "attention": "1-10", "blanks": "token"},
        bfloat16=True,
    ),
    "compact": Preset(
        network=NetworkConfig(
            we_dim=128, cle_dim=64, max_form_len=32, rnn_cell_dim=128, rnn_layers=1, rnn_layers_tagger=0,
            parser_deprel_dim=32, variant_dim=16, share_features=True, arc_distances=True, dropout=0.2,
        ),
        training=dataclasses.replace(
            _FITTED, fitted_words=6_000, fitted_rate=6e-3, weight_decay=0.02, parser_weight=2.0, min_form_count=2,
        ),
        bfloat16=True,
    ),
    "paper": Preset(faithful=True, empty_lemmas=True),
    "udpipe2": Preset(
        network=NetworkConfig(rnn_layers_tagger=0, max_form_len=64, contextual_float16=True),
        training=TrainingConfig(clip_gradient=2.0, drop_contextual=True, min_form_count=2, max_sentence_len=120),
        faithful=True,
    ),
}  # fmt: skip


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}; there are: {', '.join(PRESETS)}")
    return PRESETS[name]
