"""The network's hyperparameters, under the original's names. The defaults are the paper's."""

from dataclasses import dataclass, field

from udpipe_future.errors import InputError

ALL_TAGS = ("UPOS", "XPOS", "FEATS", "LEMMAS")
TAGS_READ_BY_PARSER = ("UPOS", "XPOS", "FEATS")  # When no layer is shared.
NOT_IN_WEIGHTS = ("dropout", "input_dropout_share", "single_root")  # So they may change for a trained model.


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


def require_at_least(config: object, least: int, *names: str) -> None:
    for name in names:
        require(getattr(config, name) >= least, f"--{name} must be at least {least}, not {getattr(config, name)}")


def require_rates(config: object, *names: str) -> None:
    for name in names:
        require(0 <= getattr(config, name) < 1, f"--{name} must be at least 0 and below 1")


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    we_dim: int = field(default=512, metadata={"help": "Width of the learned word embedding; 0 for none."})
    cle_dim: int = field(default=256, metadata={"help": "Width of the character GRUs; 0 for none."})
    max_form_len: int = field(default=0, metadata={"help": "Characters of a form that are read; 0 for all."})
    variant_dim: int = field(default=128, metadata={"help": "Width of the embedding that tells treebanks apart."})
    contextual_float16: int = field(default=0, metadata={"help": "1 rounds float32 caches to float16 too."})
    rnn_cell: str = field(default="LSTM", metadata={"help": "LSTM or GRU."})
    rnn_cell_dim: int = field(default=512, metadata={"help": "Width of the word-level layers."})
    rnn_layers: int = field(default=2, metadata={"help": "Recurrent layers that tagger and parser share."})
    rnn_layers_tagger: int = field(default=1, metadata={"help": "Recurrent layers of the tagger alone."})
    rnn_layers_parser: int = field(default=1, metadata={"help": "Recurrent layers of the parser alone."})
    tags: str = field(default=",".join(ALL_TAGS), metadata={"help": "Columns to predict, joined by commas."})
    tag_layers: int = field(default=1, metadata={"help": "Hidden layers of each tag's classifier."})
    share_features: int = field(default=0, metadata={"help": "1 also scores FEATS feature by feature."})
    parse: int = field(default=1, metadata={"help": "0 for a model without a parser."})
    parser_layers: int = field(default=1, metadata={"help": "Hidden layers before each biaffine product."})
    parser_deprel_dim: int = field(default=128, metadata={"help": "Width of the layers that label arcs."})
    arc_distances: int = field(default=0, metadata={"help": "1 also scores each arc's direction and length."})
    activation: str = field(default="tanh", metadata={"help": "Of the hidden layers: tanh or gelu."})
    single_root: int = field(default=1, metadata={"help": "0 allows several roots in a sentence."})
    dropout: float = field(default=0.5, metadata={"help": "Dropout rate."})
    input_dropout_share: float = field(default=1.0, metadata={"help": "The inputs' rate is this times --dropout."})

    def __post_init__(self) -> None:
        require_at_least(self, 1, "rnn_cell_dim", "parser_deprel_dim", "variant_dim")
        require_at_least(self, 0, "we_dim", "cle_dim", "max_form_len", "tag_layers", "parser_layers")
        require_at_least(self, 0, "rnn_layers", "rnn_layers_tagger", "rnn_layers_parser")
        require_rates(self, "dropout")
        require(0 <= self.input_dropout_share <= 1, "--input_dropout_share must be from 0 to 1")
        require(self.activation in ("tanh", "gelu"), f"--activation must be tanh or gelu, not {self.activation!r}")
        require(self.rnn_cell in ("LSTM", "GRU"), f"--rnn_cell must be LSTM or GRU, not {self.rnn_cell!r}")
        tags = self.tag_names
        require(
            set(tags) <= set(ALL_TAGS) and len(set(tags)) == len(tags),
            f"--tags takes some of {','.join(ALL_TAGS)}, each once, not {self.tags!r}",
        )
        require(self.outputs, "There is nothing to learn: --tags is empty and there is no parser")

    @property
    def tag_names(self) -> tuple[str, ...]:
        return tuple(filter(None, self.tags.split(",")))

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.tag_names + (("HEAD", "DEPREL") if self.parse else ())


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """What the data, not the user, decides about the network."""

    forms: int
    characters: int
    variants: int
    classes: dict[str, int]
    features: list[list[int]]  # Those of each FEATS class.
    word_vectors: int  # Widths; 0 where there is no such input.
    contextual: int
    attention_heads: int = 0  # Of the encoders that give their attention too.
