"""UDPipe 2.0 (Straka, Straková and Hajič 2019, Figure 1) as functional models that share layers."""

from dataclasses import dataclass
from typing import TypeAlias

import keras

from udpipe_future.features.contextual.attention import TARGETS
from udpipe_future.features.vocabulary import ROOT, count_features
from udpipe_future.network import arcs, layers, pairs
from udpipe_future.network.config import TAGS_READ_BY_PARSER, NetworkConfig, Sizes
from udpipe_future.network.products import Products
from udpipe_future.support.errors import InputError

Tensor: TypeAlias = keras.KerasTensor
TAG_EMBEDDING_DIM = 128
PAIR_DIM, PAIR_CHANNELS, CHANNEL_DIM = 64, 8, 32
VECTORS = ("spellings", "states", "pairs")  # What one model hands to the next. All other outputs are logits.


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How the same weights are run."""

    stock_cells: tuple[str, ...] = ()  # Cells that run through `keras.layers` and not packed.
    products: Products = Products()  # noqa: RUF009 - it is immutable.


@dataclass(frozen=True)
class Models:
    speller: keras.Model | None  # The characters of distinct forms → their vectors, the `spellings`.
    scorer: keras.Model  # A batch and its `spellings` → logits of the tags and of HEAD, and the parser's `states`.
    labeller: keras.Model | None  # `states`, any `pairs`, `heads` and `lengths` → logits of DEPREL.
    trainer: keras.Model  # A batch and its gold `heads` → all logits.


def build_models(config: NetworkConfig, sizes: Sizes, execution: Execution) -> Models:
    return _Builder(config, sizes, execution).build()


class _Builder:
    def __init__(self, config: NetworkConfig, sizes: Sizes, execution: Execution) -> None:
        self.config, self.sizes = config, sizes
        self.stock_cells, self.products = execution.stock_cells, execution.products
        self.initializer = "zeros" if self.products.fixed_weights else "glorot_uniform"  # Drawing them takes time.
        self.input_rate = config.dropout * config.input_dropout_share
        self.inputs: dict[str, Tensor] = {}
        self.lengths = self.input("lengths")

    def build(self) -> Models:
        speller = self.speller() if self.config.cle_dim else None
        scorer = self.scorer()
        labeller = self.labeller(scorer.output["states"].shape[-1]) if self.config.parse else None
        return Models(speller, scorer, labeller, _composed(speller, scorer, labeller))

    def scorer(self) -> keras.Model:
        """Figure 1, from the bottom up."""
        config, nodes, characters = self.config, self.lengths + 1, None
        if config.cle_dim:
            characters = layers.Take()(self.input("spellings", 2 * config.cle_dim), self.input("spelling_ids"))
        embedded = self.embeddings(characters)
        frozen = self.sizes.word_vectors + self.sizes.contextual
        noisy = keras.layers.Dropout(self.input_rate)(embedded)
        shared = self.rnn_stack(noisy, nodes, config.rnn_layers, "shared", frozen)
        outputs = self.tagger(shared, characters)
        if config.parse:
            if not config.rnn_layers:
                shared = self.dropout(_concatenate([embedded, *self.predicted_tags(outputs)]))
            if self.sizes.attention_heads:
                outputs["pairs"] = self.pair_states()
                shared += self.gathered(shared, outputs["pairs"])
            states = self.rnn_stack(shared, nodes, config.rnn_layers_parser, "parser")
            outputs |= {"HEAD": self.arc_logits(states, outputs.get("pairs")), "states": states}
        return keras.Model(self.inputs, outputs, name="scorer")

    def speller(self) -> keras.Model:
        dim, ids, lengths = self.config.cle_dim, _input("char_ids"), _input("spelling_lengths")
        embedded = self.embedding(self.sizes.characters, dim, "character_embedding")(ids)
        forward, backward = self.birnn("GRU", dim, "character_rnn")(self.dropout(embedded), lengths, ids)
        spellings = layers.FinalStates()(forward, backward, lengths)
        return keras.Model({"char_ids": ids, "spelling_lengths": lengths}, {"spellings": spellings}, name="speller")

    def embeddings(self, characters: Tensor | None) -> Tensor:
        """Each node's input vector."""
        config, sizes, parts = self.config, self.sizes, []
        if config.we_dim:
            parts.append(self.embedding(sizes.forms, config.we_dim, "word_embedding")(self.input("form_ids")))
        if characters is not None:
            parts = [parts[0] + characters] if config.we_dim == 2 * config.cle_dim else [*parts, characters]
        if sizes.variants > 1:
            parts.append(
                self.embedding(sizes.variants, config.variant_dim, "variant_embedding")(self.input("variant_ids"))
            )
        if sizes.word_vectors:
            parts.append(self.input("word_vectors", sizes.word_vectors))
        if sizes.contextual:
            parts.append(self.input("contextual", sizes.contextual))
        if not parts:
            raise InputError("With --we_dim 0 and --cle_dim 0, the network needs word vectors or a contextual input")
        return _concatenate(parts)

    def tagger(self, shared: Tensor, characters: Tensor | None) -> dict[str, Tensor]:
        config, logits = self.config, {}
        words = layers.DropRoot()(shared, self.lengths)
        states = self.rnn_stack(words, self.lengths, config.rnn_layers_tagger, "tagger")
        for tag in config.tag_names:
            hidden = self.dense_stack(states, config.rnn_cell_dim, config.tag_layers, tag)
            if tag == "LEMMAS" and characters is not None:
                hidden = _concatenate([hidden, layers.DropRoot()(characters, self.lengths)])
            logits[tag] = self.dense(self.sizes.classes[tag], None, f"{tag}_output")(hidden)
            if tag == "FEATS" and config.share_features:
                scores = self.dense(count_features(self.sizes.features), None, "feature_output")(hidden)
                logits[tag] += layers.FeatureSums(self.sizes.features)(scores)
        return logits

    def predicted_tags(self, logits: dict[str, Tensor]) -> list[Tensor]:
        """Without shared layers, the parser reads the tagger's decisions, as in a pipeline."""
        return [
            self.embedding(self.sizes.classes[tag], TAG_EMBEDDING_DIM, f"{tag}_embedding")(
                layers.BestClassIds(ROOT)(logits[tag], self.lengths)
            )
            for tag in TAGS_READ_BY_PARSER
            if tag in logits
        ]

    def pair_states(self) -> Tensor:
        width = self.sizes.attention_heads * TARGETS
        weights = pairs.PairWeights(self.input_rate)(
            self.input("attention_weights", width), self.input("attention_offsets", width), self.lengths
        )
        given, received = (self.dense(PAIR_DIM, None, f"pair_{name}")(weights) for name in ("given", "received"))
        return pairs.PairStates(name="pair_states")(given, received, self.lengths)

    def gathered(self, states: Tensor, pair_states: Tensor) -> Tensor:
        """An attention layer of our own, in which the pairs' states decide who is heard."""
        heard = pairs.PairAttention()(
            self.dense(PAIR_CHANNELS, None, "gather_logits")(pair_states),
            self.dense(PAIR_CHANNELS * CHANNEL_DIM, None, "gather_values")(states),
            self.lengths,
        )
        return self.dropout(self.dense(states.shape[-1], None, "gather_output")(heard))

    def arc_logits(self, states: Tensor, pair_states: Tensor | None) -> Tensor:
        dim, depth = self.config.rnn_cell_dim, self.config.parser_layers
        dependents = self.dense_stack(layers.DropRoot()(states, self.lengths), dim, depth, "arc_dependent")
        heads = self.dense_stack(states, dim, depth, "arc_head")

        def ends(units: int, name: str) -> list[Tensor]:
            return [
                layers.Dense(units, kernel_initializer="zeros", products=self.products, name=f"{name}_{end}")(rows)
                for end, rows in (("dependent", dependents), ("head", heads))
            ]

        logits = arcs.BiaffineArcs(products=self.products, name="arc_biaffine")(dependents, heads, self.lengths)
        if self.config.arc_distances:
            logits = arcs.ArcDistances()(logits, *ends(arcs.ArcDistances.KINDS, "distance"), self.lengths)
        if pair_states is not None:
            logits = pairs.PairArcs()(logits, pair_states, *ends(PAIR_DIM, "pair"), self.lengths)
        return logits

    def labeller(self, width: int) -> keras.Model:
        dim, depth = self.config.parser_deprel_dim, max(1, self.config.parser_layers)
        classes = self.sizes.classes["DEPREL"]
        states, heads, lengths = _input("states", width), _input("heads"), _input("lengths")
        inputs = {"states": states, "heads": heads, "lengths": lengths}
        ends = [
            self.dense_stack(layers.DropRoot()(states, lengths), dim, depth, "label_dependent", residual_from=1),
            self.dense_stack(arcs.HeadStates()(states, heads, lengths), dim, depth, "label_head", residual_from=1),
        ]
        logits = arcs.BiaffineLabels(classes, products=self.products, name="label_biaffine")(*ends)
        if self.sizes.attention_heads:
            inputs["pairs"] = _input("pairs", PAIR_DIM)
            arc = _concatenate([*ends, pairs.HeadPairs()(inputs["pairs"], heads, lengths)])
            hidden = self.dropout(self.dense(2 * PAIR_DIM, "relu", "DEPREL_hidden")(arc))
            logits += self.dense(classes, None, "DEPREL_output")(hidden)
        return keras.Model(inputs, {"DEPREL": logits}, name="labeller")

    def rnn_stack(self, rows: Tensor, lengths: Tensor, depth: int, name: str, frozen: int = 0) -> Tensor:
        """Each layer sums its two directions. Residual connections start at a stack's second layer."""
        for level in range(depth):
            rnn = self.birnn(
                self.config.rnn_cell, self.config.rnn_cell_dim, f"{name}_rnn_{level}", 0 if level else frozen
            )
            forward, backward = rnn(rows, lengths)
            outputs = self.dropout(forward + backward)
            rows = rows + outputs if level else outputs
        return rows

    def dense_stack(self, rows: Tensor, dim: int, depth: int, name: str, residual_from: int = 0) -> Tensor:
        for level in range(depth):
            outputs = self.dropout(self.dense(dim, self.config.activation, f"{name}_hidden_{level}")(rows))
            rows = rows + outputs if level >= residual_from and rows.shape[-1] == dim else outputs
        return rows

    def birnn(self, cell: str, units: int, name: str, frozen: int = 0) -> layers.BiRNN:
        packed = cell not in self.stock_cells
        return layers.BiRNN(cell, units, packed, frozen, products=self.products, name=name)

    def dense(self, units: int, activation: str | None, name: str) -> layers.Dense:
        return layers.Dense(units, activation, kernel_initializer=self.initializer, products=self.products, name=name)

    def embedding(self, rows: int, dim: int, name: str) -> layers.Embedding:
        return layers.Embedding(rows, dim, self.initializer, name=name)

    def dropout(self, rows: Tensor) -> Tensor:
        return keras.layers.Dropout(self.config.dropout)(rows)

    def input(self, name: str, width: int | None = None) -> Tensor:
        self.inputs[name] = _input(name, width)
        return self.inputs[name]


def _composed(speller: keras.Model | None, scorer: keras.Model, labeller: keras.Model | None) -> keras.Model:
    """Each model reads what those before it give, and the rest from the batch."""
    inputs: dict[str, Tensor] = {}
    outputs: dict[str, Tensor] = {}
    for model in filter(None, (speller, scorer, labeller)):
        for name in model.input:
            if name not in inputs | outputs:
                inputs[name] = _input(name, model.input[name].shape[1] if model.input[name].ndim > 1 else None)
        outputs |= model({name: (inputs | outputs)[name] for name in model.input})
    return keras.Model(inputs, {name: outputs[name] for name in outputs if name not in VECTORS}, name="trainer")


def _input(name: str, width: int | None = None) -> Tensor:
    return keras.Input((width,), name=name) if width else keras.Input((), dtype="int32", name=name)


def _concatenate(parts: list[Tensor]) -> Tensor:
    return keras.ops.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
