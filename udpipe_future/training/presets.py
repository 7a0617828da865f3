"""A preset is a named choice of network, training schedule and encoders.

Users choose one with `preset=`. `network/config.py` and `training/config.py` describe the settings. An *encoder* is a
frozen pretrained network, such as BERT, and an *embedder* is the class that computes contextual vectors with it.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from udpipe_future.network.config import NetworkConfig
from udpipe_future.network.tokenizer_config import TokenizerConfig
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
    faithful: bool = False  # Whether to compute exactly as the original code does, even where we could do better.
    empty_lemmas: bool = False  # Whether a lemma rule that leaves nothing gives an empty lemma, and not the form.
    encoders: tuple[str, ...] = ()  # These are the contextual inputs, unless the user names others.
    bert_options: Mapping[str, str] = field(default_factory=dict)  # Every embedder of the kind `bert` gets these.
    # A `bert` embedder takes these options only if they suit its encoder, and otherwise ignores them.
    suggested_options: Mapping[str, str] = field(default_factory=dict)
    trains_in_bfloat16: bool = False  # Whether training defaults to bfloat16 on a processor that has it.
    # Whether a model that is fine-tuned gains the preset's further encoders and outputs, and takes its dropout.
    extends_initial: bool = False
    # This is the tokenizer's network if there is an encoder. Higher layers of the encoder are better, and slower.
    tokenizer: TokenizerConfig = field(default_factory=lambda: TokenizerConfig(dim=128))

    def request(self, embedder: str, language: str | None, with_attention: bool = True) -> "EmbedderRequest":
        """Read an embedder's name, such as `bert:NAME@layers=6-8`, and add the preset's options to it.

        Only the parser reads the encoder's attention weights, so a model without one passes `with_attention=False`.
        """
        # This import loads NumPy. At the top of the module, it would slow down `--help`.
        from udpipe_future.features.contextual.embedder import PLAIN, TYPOGRAPHY, EmbedderRequest

        request = EmbedderRequest.parse(embedder, language, self.faithful)
        if not self.faithful:
            request = dataclasses.replace(request, options={TYPOGRAPHY: PLAIN, **request.options})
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
            values.setdefault("decay", "none")  # As in the original code, each given stage keeps its rate constant.
        if isinstance(values.get("tags"), list | tuple):
            values["tags"] = ",".join(map(str, values["tags"]))

        def changed(config: Any) -> Any:
            return validated(type(config), {name: values.get(name, old) for name, old in vars(config).items()})

        return dataclasses.replace(self, network=changed(self.network), training=changed(self.training))


# With `epochs=None`, the length of the training is fitted to the size of the data; see `schedule.py`.
_FITTED = TrainingConfig(epochs=None, min_epoch_batches=None, decay="cosine")

# The settings of `standard`, `best` and `compact` were chosen on dev data. The gains in the comments below are points
# of dev LAS with one seed, mostly from short runs. Noise is about 0.3, but about 1 on Lithuanian and more on Marathi.
# "The prototype" is a PyTorch version of the network, in which the encoders' inputs were compared.

# This is the paper's network with a shorter schedule. In batches of 32, a peak rate of 0.002 beat 0.004 on Hungarian
# and Lithuanian. Batches of 16 give twice the steps for the same words, and take the slightly lower default of 0.0015.
_STANDARD = Preset(name="standard", training=dataclasses.replace(_FITTED, batch_size=16, keep="best"))

# This is the most accurate preset. Its network is small, and reads two encoders and their attention weights.
_BEST = Preset(
    name="best",
    # Over two encoders and their attention, a wider or deeper network was no more accurate.
    network=NetworkConfig(
        we_dim=192,  # A learned word embedding gains 1.1 on Maltese, which neither encoder knows.
        cle_dim=96,
        rnn_cell_dim=256,  # 400 units lost 0.2 on Hungarian, and so did a third layer.
        rnn_layers=1,  # The second layer is the parser's alone, which gains 1.1 on Hungarian over sharing it.
        rnn_layers_tagger=0,
        parser_deprel_dim=96,
        # Tried together with GELU, this gains 0.4 of UFeats on Hungarian and 2.3 on Lithuanian. LAS stays the same.
        share_features=True,
        arc_distances=True,  # This gains 1.5 on Hungarian and 4.0 on Lithuanian, with XLM-R's vectors alone.
        activation="gelu",
        dropout=0.33,
        input_dropout_share=0.6,
    ),
    training=dataclasses.replace(
        _FITTED,
        fitted_words=10_000,
        fitted_passes=150,
        # This rate, `weight_decay` and `parser_weight` were tried together: +0.5 on Hungarian, -0.3 on Lithuanian.
        fitted_rate=3e-3,
        batch_size=16,
        weight_decay=0.15,
        parser_weight=2.0,
        label_smoothing=0.1,
        word_dropout=0.15,
        drop_contextual=True,
        min_form_count=2,
    ),
    # A bare `bert` is the paper's BERT for the language. In the prototype, both encoders with their attention gained
    # 3.7 on Lithuanian, and 0.9 on Hungarian, Galician and English, over XLM-R's vectors alone. XLM-R large adds only
    # 0.2 to 0.3, which is too little for its cost. A word's vector is the mean of its subwords, since the first subword
    # alone loses 1.3 on Hungarian. Standardizing each dimension of the vectors loses 2.1 on Lithuanian.
    encoders=("bert:FacebookAI/xlm-roberta-base", "bert"),
    # Where the words of a multiword token have the form `_`, the encoders read the token. In the prototype, this
    # gained 4.1 on Marathi.
    bert_options={"blanks": "token"},
    # The vectors come from the middle layers, which hold the most syntax. In the prototype, the attention of layers 1
    # to 10, cut to `attention_targets=4` and `pair_window=32` (see `Constants`), did as well as the whole attention.
    # A network that reads attention also does two things that have no setting here:
    # - Its dropout hides whole attention heads, and not single weights. That gains 0.5 on Afrikaans and 0.4 on English.
    # - It reranks each word's best heads by how sure their relations are. In full runs, that gains 0.7 on Maltese,
    #   0.3 on English, and 0.1 on Hungarian, Afrikaans and Lithuanian.
    suggested_options={"layers": "6-8", "attention": "1-10"},
    # On Vietnamese words, a low layer beside a high one gains 0.3 of F1. An ensemble gains about 0.25 on Chinese words.
    tokenizer=TokenizerConfig(members=3, dim=128, distances=(1, 2, 4), encoder_layers=(2, 8)),
    trains_in_bfloat16=True,
)

# This is `best` for dozens of treebanks at once, over XLM-R alone. Its settings bound the model's size and the cost of
# a step. They regularize less, since millions of words are read only about ten times.
_MULTILINGUAL = dataclasses.replace(
    _BEST,
    name="multilingual",
    network=dataclasses.replace(
        _BEST.network, we_dim=64, variant_dim=32, class_dim=96, dropout=0.17, tags="UPOS,FEATS,LEMMAS"
    ),
    training=dataclasses.replace(
        _BEST.training,
        max_epoch_batches=2500,
        fitted_words=15_000,
        # In short runs on ten treebanks, a rate of 0.004 with this `embedding_rate` gained 2.5 over 0.002 without it.
        # From 0.006 on, the parser became unstable, so a long run takes a lower rate and clips its gradients.
        fitted_rate=3e-3,
        embedding_rate=5.0,
        clip_gradient=5.0,
        parser_weight=1.5,
        batch_size=48,
        batch_variants=6,
        sampling_exponent=0.7,
        weight_decay=0.05,
        label_smoothing=0.05,
        word_dropout=0.08,
        variant_dropout=0.1,
        max_lemma_rules=24_000,
        min_form_count=5,
        max_sentence_len=120,
        max_dev_words=15_000,
    ),
    encoders=_BEST.encoders[:1],
    # This is quicker to run than that of `best`. Its embeddings are narrow, since it has many n-grams.
    tokenizer=TokenizerConfig(ngram_dim=24, dim=160, encoder_layers=(6,)),
)

# This is `best` for a training that starts from a model of many languages. The network is that model's.
_TRANSFER = dataclasses.replace(
    _BEST,
    name="transfer",
    training=dataclasses.replace(_BEST.training, fitted_words=5_000, fitted_passes=60, fitted_rate=2e-3),
    extends_initial=True,
)

# This is a small, fast network that needs no encoder.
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
        _FITTED,
        fitted_words=6_000,
        fitted_rate=6e-3,
        weight_decay=0.02,
        parser_weight=2.0,
        upper_case=0.03,
        min_form_count=2,
    ),
    trains_in_bfloat16=True,
)

# This reproduces UDPipe-Future, the code of the paper. The defaults of both configurations are its settings.
_PAPER = Preset(name="paper", faithful=True, empty_lemmas=True)

# This reproduces UDPipe 2, the released successor of the paper's code.
_UDPIPE2 = Preset(
    name="udpipe2",
    network=NetworkConfig(rnn_layers_tagger=0, max_form_len=64, contextual_float16=True),
    training=TrainingConfig(clip_gradient=2.0, drop_contextual=True, min_form_count=2, max_sentence_len=120),
    faithful=True,
)

PRESETS = {preset.name: preset for preset in (_STANDARD, _BEST, _MULTILINGUAL, _TRANSFER, _COMPACT, _PAPER, _UDPIPE2)}


def preset_named(name: str) -> Preset:
    """Look up a preset, or raise an error that lists them."""
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}; there are: {', '.join(PRESETS)}")
    return PRESETS[name]
