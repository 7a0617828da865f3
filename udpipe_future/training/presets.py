"""A preset is a named choice of network, training schedule and encoders."""

import dataclasses
from collections.abc import Mapping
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
    """The defaults of one kind of training. The user's hyperparameters override them."""

    name: str
    network: NetworkConfig = field(default_factory=NetworkConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    faithful: bool = False  # `ModelConfig` explains this field and the next.
    empty_lemmas: bool = False
    encoders: tuple[str, ...] = ()  # These are the contextual inputs, unless the user names others.
    bert_options: Mapping[str, str] = field(default_factory=dict)  # Every embedder of the kind `bert` gets these.
    suggested_options: Mapping[str, str] = field(default_factory=dict)  # It gets these if they suit its encoder.
    trains_in_bfloat16: bool = False  # This is the default precision of training, where the processor has it.

    def request(self, embedder: str, language: str | None, with_attention: bool = True) -> "EmbedderRequest":
        """Complete an embedder that the user names with the preset's options. Only a parser needs attention."""
        from udpipe_future.features.contextual.embedder import EmbedderRequest  # `--help` need not wait for NumPy.

        request = EmbedderRequest.parse(embedder, language, self.faithful)
        if request.kind != "bert":
            return request
        suggested = {
            key: value for key, value in self.suggested_options.items() if with_attention or key != "attention"
        }
        return dataclasses.replace(
            request, options={**self.bert_options, **request.options}, suggested_options=suggested
        )

    def with_hyperparameters(self, values: Mapping[str, Any]) -> "Preset":
        """Return a copy with the user's values, which are validated."""
        if unknown := sorted(values.keys() - HYPERPARAMETERS.keys()):
            raise InputError(f"There is no option or hyperparameter {unknown[0]!r}")
        values = dict(values)
        if values.get("epochs") is not None:
            values["epochs"] = str(values["epochs"])  # A bare number then gets the message that shows the right form.
            values.setdefault("decay", "none")  # Stages that a user spells out mean what they do in the original.
        if isinstance(values.get("tags"), list | tuple):
            values["tags"] = ",".join(map(str, values["tags"]))

        def changed(config: Any) -> Any:
            return validated(type(config), {name: values.get(name, old) for name, old in vars(config).items()})

        return dataclasses.replace(self, network=changed(self.network), training=changed(self.training))


_FITTED = TrainingConfig(epochs=None, min_epoch_batches=None, decay="cosine")

# The settings of the first three presets were chosen on dev data.
_STANDARD = Preset(name="standard", training=dataclasses.replace(_FITTED, batch_size=16, keep="best"))

_BEST = Preset(
    name="best",
    # Over two encoders and their attention, a wider or deeper network was no more accurate.
    network=NetworkConfig(
        we_dim=192,
        cle_dim=96,
        rnn_cell_dim=256,
        rnn_layers=1,
        rnn_layers_tagger=0,
        parser_deprel_dim=96,
        share_features=True,
        arc_distances=True,
        activation="gelu",
        dropout=0.33,
        input_dropout_share=0.6,
    ),
    training=dataclasses.replace(
        _FITTED,
        fitted_words=10_000,
        fitted_passes=150,
        fitted_rate=3e-3,
        batch_size=16,
        weight_decay=0.15,
        parser_weight=2.0,
        label_smoothing=0.1,
        word_dropout=0.15,
        drop_contextual=True,
        min_form_count=2,
    ),
    encoders=("bert:FacebookAI/xlm-roberta-base", "bert"),
    bert_options={"blanks": "token"},
    suggested_options={"layers": "6-8", "attention": "1-10"},  # The middle layers hold the most syntax.
    trains_in_bfloat16=True,
)

_COMPACT = Preset(
    name="compact",
    network=NetworkConfig(
        we_dim=128,
        cle_dim=64,
        max_form_len=32,
        rnn_cell_dim=128,
        rnn_layers=1,
        rnn_layers_tagger=0,
        parser_deprel_dim=32,
        variant_dim=16,
        share_features=True,
        arc_distances=True,
        dropout=0.2,
    ),
    training=dataclasses.replace(
        _FITTED, fitted_words=6_000, fitted_rate=6e-3, weight_decay=0.02, parser_weight=2.0, min_form_count=2
    ),
    trains_in_bfloat16=True,
)

_PAPER = Preset(name="paper", faithful=True, empty_lemmas=True)

_UDPIPE2 = Preset(
    name="udpipe2",
    network=NetworkConfig(rnn_layers_tagger=0, max_form_len=64, contextual_float16=True),
    training=TrainingConfig(clip_gradient=2.0, drop_contextual=True, min_form_count=2, max_sentence_len=120),
    faithful=True,
)

PRESETS = {preset.name: preset for preset in (_STANDARD, _BEST, _COMPACT, _PAPER, _UDPIPE2)}


def preset_named(name: str) -> Preset:
    """Look up a preset, or raise an error that lists them."""
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}; there are: {', '.join(PRESETS)}")
    return PRESETS[name]
