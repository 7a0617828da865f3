"""The network of UDPipe 2.0 (Straka 2018; Straka, Straková and Hajič 2019, Figure 1) as Keras functional models.

Words are embedded, and pass through recurrent layers that the tagger and the parser share. Each of the two then has
recurrent layers of its own. The tagger classifies tags and lemma rules; the parser scores arcs and labels them.
"The original" is the authors' own code. The package's docstring names the axes of the shapes, such as `nodes`.

A word's input joins its learned word embedding (WE), its character-level word embedding (CLE), and the *frozen*
vectors, which are pretrained and which training does not change: word vectors such as FastText's, and contextual
vectors such as BERT's. Everything about *pairs* is an optional addition to the paper, which `pairs.py` explains.
"""

from typing import NamedTuple, TypeAlias

import keras

from udpipe_future.features.vocabulary import ROOT, count_parts
from udpipe_future.network import arcs, layers, pairs
from udpipe_future.network.config import TAGS_READ_BY_PARSER, NetworkConfig, Sizes, keras_name
from udpipe_future.network.matmul import MatMul
from udpipe_future.support.errors import InputError
from udpipe_future.treebank.outputs import DEPREL, FEATS, HEAD, LEMMAS

Tensor: TypeAlias = keras.KerasTensor
# One of the `KerasModels` passes these outputs to the next: the CLE of each distinct form, the parser's state of each
# node, and the state of each pair of nearby words. All other outputs are logits.
VECTORS = ("spellings", "states", "pairs")


class KerasModels(NamedTuple):
    """The network in three parts for prediction, and as a whole for training. All four models share their layers.

    Prediction needs the parts, since it caches the vectors of known forms, and decodes a tree before labelling it.
    """

    character_encoder: keras.Model | None  # It turns the characters of distinct forms into `spellings`.
    scorer: keras.Model  # It turns a batch and its `spellings` into logits of the tags and HEAD, `states` and `pairs`.
    labeller: keras.Model | None  # It turns `states`, `pairs` and a head for each word into logits of DEPREL.
    trainer: keras.Model  # It turns a batch and its gold `heads` into the logits of all outputs.


def build_models(config: NetworkConfig, sizes: Sizes, matmul: MatMul, stock_cells: tuple[str, ...] = ()) -> KerasModels:
    """Build the network.

    `stock_cells` names the kinds of recurrent cell, "LSTM" or "GRU", that run as Keras's built-in layers on padded
    batches, as suits a GPU. The other kinds run in the loops of `recurrence.py`, which need no padding.
    """
    builder = _Builder(config, sizes, matmul, stock_cells)
    character_encoder = builder.character_encoder() if config.cle_dim else None
    scorer = builder.scorer()
    labeller = builder.labeller(scorer.output["states"].shape[-1]) if config.parse else None
    return KerasModels(character_encoder, scorer, labeller, _chain(character_encoder, scorer, labeller))


class _Builder:
    """Connects the layers. Weights are saved under the names of their layers, so those names must not change."""

    def __init__(self, config: NetworkConfig, sizes: Sizes, matmul: MatMul, stock_cells: tuple[str, ...]) -> None:
        self.config = config
        self.constants = config.constants
        self.sizes = sizes
        self.matmul = matmul
        self.stock_cells = stock_cells
        # A network for prediction loads its weights afterwards, so drawing random ones would only take time.
        self.initializer = "zeros" if matmul.fixed_weights else "glorot_uniform"
        self.input_dropout = config.dropout * config.input_dropout_share
        self.scorer_inputs: dict[str, Tensor] = {}
        self.lengths = self.scorer_input("lengths")  # [sentences]

    def character_encoder(self) -> keras.Model:
        """Build the character-level word embedding (CLE), a bidirectional GRU after Ling et al. 2015."""
        ids = _input("char_ids")  # [characters]
        lengths = _input("spelling_lengths")  # [spellings]
        embedded = self.embedding(self.sizes.characters, self.config.cle_dim, "character_embedding")(ids)
        gru = self.birnn("GRU", self.config.cle_dim, "character_rnn")
        forward, backward = gru(self.dropout(embedded), lengths, ids)
        outputs = {"spellings": layers.FinalStates()(forward, backward, lengths)}  # [spellings, 2 × cle_dim]
        return keras.Model({"char_ids": ids, "spelling_lengths": lengths}, outputs, name="character_encoder")

    def scorer(self) -> keras.Model:
        """Build Figure 1 from the bottom up, as far as the arcs."""
        config = self.config
        node_counts = self.lengths + 1  # The artificial root counts too.
        cle = None
        if config.cle_dim:
            spellings = self.scorer_input("spellings", 2 * config.cle_dim)
            cle = layers.Take()(spellings, self.scorer_input("spelling_ids"))  # [nodes, 2 × cle_dim]
        embedded = self.embeddings(cle)
        frozen_columns = self.sizes.word_vectors + self.sizes.contextual
        noisy = layers.Dropout(self.input_dropout)(embedded)
        shared = self.rnn_stack(noisy, node_counts, config.rnn_layers, "shared", frozen_columns)  # [nodes, dim]
        outputs = self.tagger(shared, cle)
        if config.parse:
            if not config.rnn_layers:  # Without shared layers, the parser reads the tagger's decisions.
                shared = self.dropout(_concatenate([embedded, *self.predicted_tags(outputs)]))
            if self.sizes.attention_heads:
                outputs["pairs"] = self.pair_states()
                shared += self.pair_context(shared, outputs["pairs"])
            outputs["states"] = self.rnn_stack(shared, node_counts, config.rnn_layers_parser, "parser")
            outputs[HEAD.name] = self.arc_logits(outputs["states"], outputs.get("pairs"))
        return keras.Model(self.scorer_inputs, outputs, name="scorer")

    def embeddings(self, cle: Tensor | None) -> Tensor:
        """Join each node's embeddings into [nodes, dim]. The frozen vectors come last, as `BiRNN` expects."""
        config = self.config
        sizes = self.sizes
        parts = []
        if config.we_dim:
            parts.append(self.embedding(sizes.forms, config.we_dim, "word_embedding")(self.scorer_input("form_ids")))
        if cle is not None:  # As in the original, WE and CLE are summed if they are equally wide.
            parts = [parts[0] + cle] if config.we_dim == 2 * config.cle_dim else [*parts, cle]
        if sizes.variants > 1:  # A model of several treebanks is told which one, or *variant*, a sentence is from.
            variant_ids = self.scorer_input("variant_ids")
            parts.append(self.embedding(sizes.variants, config.variant_dim, "variant_embedding")(variant_ids))
        if sizes.word_vectors:
            parts.append(self.scorer_input("word_vectors", sizes.word_vectors))
        if sizes.contextual:
            parts.append(self.scorer_input("contextual", sizes.contextual))
        if not parts:
            raise InputError("With `we_dim=0` and `cle_dim=0`, the network needs word vectors or a contextual input")
        return _concatenate(parts)

    def tagger(self, shared: Tensor, cle: Tensor | None) -> dict[str, Tensor]:
        """Return the logits [words, classes] of each tag. The classes of LEMMAS are rules that edit the form."""
        config = self.config
        words = layers.DropRoot()(shared, self.lengths)
        states = self.rnn_stack(words, self.lengths, config.rnn_layers_tagger, "tagger")
        logits = {}
        for tag in config.tag_names:
            hidden = self.dense_stack(states, config.rnn_cell_dim, config.tag_layers, keras_name(tag))
            if tag == LEMMAS.name and cle is not None:  # The right rule depends on how the form is spelled.
                hidden = _concatenate([hidden, layers.DropRoot()(cle, self.lengths)])
            classifier = self.candidate_logits if tag in config.limited_outputs else self.class_logits
            logits[tag] = classifier(tag, hidden)
        return logits

    def class_logits(self, tag: str, hidden: Tensor) -> Tensor:
        """Turn [words, dim] into the logits of all the tag's classes."""
        logits = self.dense(self.sizes.classes[tag], f"{keras_name(tag)}_output")(hidden)
        if tag == FEATS.name and self.config.share_features:
            scores = self.dense(count_parts(self.sizes.features), "feature_output")(hidden)
            logits += layers.FeatureSums(self.sizes.features)(scores)
        return logits

    def candidate_logits(self, tag: str, hidden: Tensor) -> Tensor:
        """Turn [words, dim] into the logits of only those classes that are candidates in the batch."""
        dim = self.config.class_dim
        embedding = self.embedding(count_parts(self.sizes.parts[tag]), dim, f"{tag}_part_embedding")
        mask = self.scorer_inputs[f"{tag}_mask"] = keras.Input((None,), name=f"{tag}_mask")
        return layers.CandidateScores(matmul=self.matmul)(
            self.dense(dim, f"{tag}_projection")(hidden),
            embedding(self.scorer_input(f"{tag}_parts")),
            self.scorer_input(f"{tag}_part_columns"),
            mask,
        )

    def predicted_tags(self, logits: dict[str, Tensor]) -> list[Tensor]:
        """Embed the best class of each tag that the parser reads, as [nodes, tag_embedding_dim]."""
        return [
            self.embedding(self.sizes.classes[tag], self.constants.tag_embedding_dim, f"{tag}_embedding")(
                layers.BestClassIds(ROOT)(logits[tag], self.lengths)
            )
            for tag in TAGS_READ_BY_PARSER
            if tag in logits
        ]

    def pair_states(self) -> Tensor:
        """Turn the pretrained encoders' attention into states [pairs, pair_dim]."""
        constants = self.constants
        width = self.sizes.attention_heads * constants.attention_targets
        weights = pairs.PairWeights(constants.pair_window, constants.attention_targets, self.input_dropout)(
            self.scorer_input("attention_weights", width), self.scorer_input("attention_offsets", width), self.lengths
        )
        given, received = (self.dense(constants.pair_dim, name)(weights) for name in ("pair_given", "pair_received"))
        layer = pairs.PairStates(constants.pair_window, constants.distance_ranges, name="pair_states")
        return layer(given, received, self.lengths)

    def pair_context(self, states: Tensor, pair_states: Tensor) -> Tensor:
        """Let each word attend to the states [nodes, dim] around it, with weights that come from the pairs' states."""
        constants = self.constants
        context = pairs.PairAttention(constants.pair_window, constants.pair_sharpness)(
            self.dense(constants.pair_channels, "gather_logits")(pair_states),
            self.dense(constants.pair_channels * constants.channel_dim, "gather_values")(states),
            self.lengths,
        )
        return self.dropout(self.dense(states.shape[-1], "gather_output")(context))

    def arc_logits(self, states: Tensor, pair_states: Tensor | None) -> Tensor:
        """Turn the parser's states [nodes, dim] into the logits of HEAD, [words, 1 + longest]."""
        constants = self.constants
        dim = self.config.rnn_cell_dim
        depth = self.config.parser_layers
        dependents = self.dense_stack(layers.DropRoot()(states, self.lengths), dim, depth, "arc_dependent")
        heads = self.dense_stack(states, dim, depth, "arc_head")

        def project_ends(units: int, name: str) -> list[Tensor]:
            """Project both ends of the arcs, to [words, units] and [nodes, units]. Both start as zeros."""
            return [
                layers.Dense(units, kernel_initializer="zeros", matmul=self.matmul, name=f"{name}_{end}")(rows)
                for end, rows in (("dependent", dependents), ("head", heads))
            ]

        logits = arcs.BiaffineArcs(matmul=self.matmul, name="arc_biaffine")(dependents, heads, self.lengths)
        if self.config.arc_distances:
            ends = project_ends(arcs.count_buckets(constants.distance_ranges), "distance")
            logits = arcs.ArcDistances(constants.distance_ranges)(logits, *ends, self.lengths)
        if pair_states is not None:
            ends = project_ends(constants.pair_dim, "pair")
            logits = pairs.PairArcs(constants.pair_window)(logits, pair_states, *ends, self.lengths)
        return logits

    def labeller(self, state_dim: int) -> keras.Model:
        """Build the model that scores the relation between each word and the head that it is given."""
        dim = self.config.parser_deprel_dim
        depth = max(1, self.config.parser_layers)  # One layer is always needed, to narrow the states to `dim`.
        classes = self.sizes.classes[DEPREL.name]
        inputs = {"states": _input("states", state_dim), "heads": _input("heads"), "lengths": _input("lengths")}
        states, heads, lengths = inputs.values()
        ends = [
            self.dense_stack(layers.DropRoot()(states, lengths), dim, depth, "label_dependent", residual_from=1),
            self.dense_stack(arcs.HeadStates()(states, heads, lengths), dim, depth, "label_head", residual_from=1),
        ]
        # The biaffine product costs a whole matrix for each relation. So where many treebanks bring hundreds of
        # subtypes, it scores only the universal relations, and the hidden layer below tells their subtypes apart.
        universal = self.sizes.parts.get(DEPREL.name)
        relations = count_parts(universal) if universal else classes
        logits = arcs.BiaffineLabels(relations, matmul=self.matmul, name="label_biaffine")(*ends)  # [words, relations]
        if universal:
            mask = inputs["DEPREL_mask"] = _input("DEPREL_mask", classes)
            logits = layers.FeatureSums(universal)(logits) + mask
        if self.sizes.attention_heads:
            inputs["pairs"] = _input("pairs", self.constants.pair_dim)
            ends.append(pairs.HeadPairs(self.constants.pair_window)(inputs["pairs"], heads, lengths))
        if self.sizes.attention_heads or universal:
            hidden = self.dropout(self.dense(2 * self.constants.pair_dim, "DEPREL_hidden", "relu")(_concatenate(ends)))
            logits += self.dense(classes, "DEPREL_output")(hidden)
        return keras.Model(inputs, {DEPREL.name: logits}, name="labeller")

    def rnn_stack(self, rows: Tensor, lengths: Tensor, depth: int, name: str, frozen_columns: int = 0) -> Tensor:
        """Apply recurrent layers, each of which sums its two directions. All but the first are residual.

        The last `frozen_columns` columns of `rows` [rows, dim] are frozen vectors, which need no gradient.
        """
        for level in range(depth):
            frozen = 0 if level else frozen_columns
            rnn = self.birnn(self.config.rnn_cell, self.config.rnn_cell_dim, f"{name}_rnn_{level}", frozen)
            forward, backward = rnn(rows, lengths)
            outputs = self.dropout(forward + backward)
            rows = rows + outputs if level else outputs
        return rows

    def dense_stack(self, rows: Tensor, dim: int, depth: int, name: str, residual_from: int = 0) -> Tensor:
        """Apply hidden layers. From the level `residual_from` on, those that keep the width are residual."""
        for level in range(depth):
            outputs = self.dropout(self.dense(dim, f"{name}_hidden_{level}", self.config.activation)(rows))
            rows = rows + outputs if level >= residual_from and rows.shape[-1] == dim else outputs
        return rows

    def birnn(self, cell: str, units: int, name: str, frozen_columns: int = 0) -> layers.BiRNN:
        """Make a bidirectional recurrent layer. A `packed` one runs in our own loops, without padding."""
        packed = cell not in self.stock_cells
        return layers.BiRNN(cell, units, packed, frozen_columns, matmul=self.matmul, name=name)

    def dense(self, units: int, name: str, activation: str | None = None) -> layers.Dense:
        """Make a dense layer."""
        return layers.Dense(units, activation, kernel_initializer=self.initializer, matmul=self.matmul, name=name)

    def embedding(self, rows: int, dim: int, name: str) -> layers.Embedding:
        """Make an embedding table [rows, dim]."""
        return layers.Embedding(rows, dim, self.initializer, name=name)

    def dropout(self, rows: Tensor) -> Tensor:
        """Apply dropout at the network's general rate."""
        return layers.Dropout(self.config.dropout)(rows)

    def scorer_input(self, name: str, width: int | None = None) -> Tensor:
        """Declare an input of the scorer."""
        self.scorer_inputs[name] = _input(name, width)
        return self.scorer_inputs[name]


def _chain(*parts: keras.Model | None) -> keras.Model:
    """Join the parts into one model. A part's inputs that no earlier part computes become inputs of the whole."""
    inputs: dict[str, Tensor] = {}
    outputs: dict[str, Tensor] = {}
    for model in filter(None, parts):
        for name, tensor in model.input.items():
            if name not in inputs | outputs:
                inputs[name] = keras.Input(tensor.shape[1:], dtype=tensor.dtype, name=name)
        outputs |= model({name: (inputs | outputs)[name] for name in model.input})
    logits = {keras_name(name): outputs[name] for name in outputs if name not in VECTORS}
    return keras.Model(inputs, logits, name="trainer")


def _input(name: str, width: int | None = None) -> Tensor:
    """Declare vectors [rows, width], or integers [rows] if there is no width."""
    return keras.Input((width,), name=name) if width else keras.Input((), dtype="int32", name=name)


def _concatenate(parts: list[Tensor]) -> Tensor:
    return keras.ops.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
