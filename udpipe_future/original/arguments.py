"""The flags of the original's two programs."""

import argparse
from collections.abc import Mapping
from typing import Any, NoReturn

from udpipe_future.support.errors import InputError
from udpipe_future.training.config import HYPERPARAMETERS

_COMMON = (
    "batch_size", "beta_2", "char_dropout", "cle_dim", "dropout", "epochs", "label_smoothing", "max_sentence_len",
    "min_epoch_batches", "parse", "parser_deprel_dim", "parser_layers", "rnn_cell", "rnn_cell_dim", "rnn_layers",
    "rnn_layers_parser", "rnn_layers_tagger", "seed", "tag_layers", "tags", "we_dim", "word_dropout",
)  # fmt: skip
_UDPIPE2_ONLY = ("clip_gradient", "single_root", "variant_dim")
DEFAULT_WEMBEDDING_MODEL = "bert-base-multilingual-uncased-last4"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {message}")


def future_parser() -> argparse.ArgumentParser:
    parser = _common("ud_parser", "UDPipe-Future", _COMMON)
    parser.add_argument("basename", help="The data is BASENAME-ud-train.conllu, -dev (optional) and -test.")
    parser.add_argument("--checkpoint", default="", help="The weights to use; ; joins those of an ensemble.")
    parser.add_argument("--elmo", help="Caches joined by commas: prefixes in training, files in prediction.")
    parser.add_argument("--embeddings", help="An NPZ of word vectors.")
    parser.add_argument("--logdir", help="The model's folder. By default, a new one under logs/.")
    parser.add_argument("--predict", action="store_true", help="Predict, and do not train.")
    return parser


def udpipe2_parser() -> argparse.ArgumentParser:
    parser = _common("udpipe2", "UDPipe 2", _COMMON + _UDPIPE2_ONLY)
    parser.add_argument("model", help="The model's folder.")
    parser.add_argument("--train", help="The training file. Each file's caches are FILE*.npz.")
    for split in ("dev", "test"):
        parser.add_argument(f"--{split}", nargs="+", default=[], metavar="[LABEL:]FILE", help="Files to score.")
    parser.add_argument("--morphodita", help="Not supported.")
    parser.add_argument("--wembedding_model", default=DEFAULT_WEMBEDDING_MODEL, help="What the caches hold.")
    parser.add_argument("--predict", nargs="?", const="yes", help="Predict; may name no_tagging or no_parsing.")
    return parser


def hyperparameters(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given. The presets `paper` and `udpipe2` hold the two programs' defaults."""
    return {name: flags[name] for name in _COMMON + _UDPIPE2_ONLY if flags.get(name) is not None}


def _common(command: str, program: str, names: tuple[str, ...]) -> argparse.ArgumentParser:
    parser = _Parser(f"udpipe-future {command}", description=f"Train or predict with the command line of {program}.")
    for name in names:
        field = HYPERPARAMETERS[name]
        parser.add_argument(f"--{name}", type=field.type, help=field.help)
    parser.add_argument("--exp", help="The experiment's name.")
    parser.add_argument("--predict_input", help="The file to annotate.")
    parser.add_argument("--predict_output", help="The file to write.")
    parser.add_argument("--threads", type=int, default=4, help="The most CPU threads to use.")
    parser.add_argument("--encoding", default="utf-8", help="Encoding of the input files.")
    parser.add_argument("--resume", action="store_true", help="Continue an interrupted training.")
    parser.add_argument("--overwrite", action="store_true", help="Replace a model that is already there.")
    return parser
