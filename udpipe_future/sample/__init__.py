"""A small sample of made-up English sentences. Its annotation is model-labelled."""

from pathlib import Path
from typing import Any

TRAIN = Path(__file__).with_name("en_sample-ud-train.conllu")
TEST = Path(__file__).with_name("en_sample-ud-test.conllu")

# With these hyperparameters, a network learns the sample in seconds.
SMALL_NETWORK: dict[str, Any] = {
    "we_dim": 64,
    "cle_dim": 32,
    "rnn_cell_dim": 64,
    "parser_deprel_dim": 32,
    "rnn_layers": 1,
    "rnn_layers_tagger": 0,
    "dropout": 0.1,
    "batch_size": 16,
    "epochs": "3:1e-2",
    "min_epoch_batches": 60,
    "decay": "cosine",
}
