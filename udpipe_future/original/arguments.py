"""The flags of the two original programs, `ud_parser.py` of UDPipe-Future and `udpipe2.py` of UDPipe 2.

UDPipe-Future is the paper's code, and UDPipe 2 is its released successor. `command_lines.py` runs their command lines
on our implementation, and `importing.py` reads the command line that a checkpoint was trained with. A *parser* here
parses flags, and not sentences. A *cache* is an NPZ file with the contextual vectors of one CoNLL-U file.
"""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from udpipe_future.support.errors import InputError
from udpipe_future.training.config import HYPERPARAMETERS

# These are the hyperparameters that each program has flags for. We have more, which neither program accepts.
_IN_FUTURE = (
    "batch_size",
    "beta_2",
    "char_dropout",
    "cle_dim",
    "dropout",
    "epochs",
    "label_smoothing",
    "max_sentence_len",
    "min_epoch_batches",
    "parse",
    "parser_deprel_dim",
    "parser_layers",
    "rnn_cell",
    "rnn_cell_dim",
    "rnn_layers",
    "rnn_layers_parser",
    "rnn_layers_tagger",
    "seed",
    "tag_layers",
    "tags",
    "we_dim",
    "word_dropout",
)
_IN_UDPIPE2 = (*_IN_FUTURE, "clip_gradient", "single_root", "variant_dim")

# UDPipe 2's name for its default encoder, which is multilingual BERT with its last four layers averaged.
DEFAULT_WEMBEDDING_MODEL = "bert-base-multilingual-uncased-last4"


def future_parser() -> argparse.ArgumentParser:
    """Build the parser of UDPipe-Future's command line."""
    parser = _common_parser("ud_parser", "UDPipe-Future", _IN_FUTURE)
    parser.add_argument("basename", help="The data is BASENAME-ud-train.conllu, -dev (optional) and -test.")
    parser.add_argument("--checkpoint", default="", help="The weights to use. Join those of an ensemble with ';'.")
    parser.add_argument("--elmo", help="Caches joined by commas: prefixes in training, and files in prediction.")
    parser.add_argument("--embeddings", help="An NPZ file of word vectors.")
    parser.add_argument("--logdir", help="The model's folder. By default, it is a new one under logs/.")
    parser.add_argument("--predict", action="store_true", help="Predict, and do not train.")
    return parser


def udpipe2_parser() -> argparse.ArgumentParser:
    """Build the parser of UDPipe 2's command line."""
    parser = _common_parser("udpipe2", "UDPipe 2", _IN_UDPIPE2)
    parser.add_argument("model", help="The model's folder.")
    parser.add_argument("--train", help="The training file. The caches of any FILE are the files FILE*.npz.")
    for split in ("dev", "test"):
        parser.add_argument(f"--{split}", nargs="+", default=[], metavar="[LABEL:]FILE", help="Files to score.")
    parser.add_argument("--morphodita", help="A MorphoDiTa dictionary. These are not supported.")
    parser.add_argument("--wembedding_model", default=DEFAULT_WEMBEDDING_MODEL, help="The encoder of the caches.")
    parser.add_argument("--predict", nargs="?", const="yes", help="Predict. The value may be no_tagging or no_parsing.")
    return parser


def hyperparameters(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the hyperparameters that were given. The programs' defaults for the rest are in `training/presets.py`."""
    return {name: flags[name] for name in _IN_UDPIPE2 if flags.get(name) is not None}


class _Parser(argparse.ArgumentParser):
    """This parser reports a bad flag like any other bad input, and does not end the process."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {message}")


def _common_parser(command: str, program: str, hyperparameter_names: Sequence[str]) -> argparse.ArgumentParser:
    """Build a parser with the flags that both programs have, and with our three additions."""
    parser = _Parser(f"udpipe-future {command}", description=f"Train or predict with the command line of {program}.")
    for name in hyperparameter_names:
        field = HYPERPARAMETERS[name]
        parser.add_argument(f"--{name}", type=field.type, help=field.help)
    parser.add_argument("--exp", help="The experiment's name.")
    parser.add_argument("--predict_input", help="The file to annotate.")
    parser.add_argument("--predict_output", help="The file to write.")
    parser.add_argument("--threads", type=int, default=4, help="The most CPU threads to use.")

    # Neither original program has these three flags.
    parser.add_argument("--encoding", default="utf-8", help="The encoding of the input files.")
    parser.add_argument("--resume", action="store_true", help="Continue an interrupted training.")
    parser.add_argument("--overwrite", action="store_true", help="Replace a model that is already there.")
    return parser
