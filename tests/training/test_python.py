"""`udpipe_future.train` takes its options as Python users write them, and refuses the rest briefly."""

import json

import numpy as np
import pytest

import udpipe_future
from udpipe_future import InputError, read, sample

TINY = {"we_dim": 8, "cle_dim": 0, "rnn_cell_dim": 8, "rnn_layers": 1, "rnn_layers_tagger": 0, "parse": False}
TINY |= {"epochs": "1:1e-2", "min_epoch_batches": 2, "tokenizer": "none"}


def test_lists_none_and_numpys_numbers_are_understood(tmp_path):
    nlp = udpipe_future.train(tmp_path / "m", sample.TEST, dev=None, tags=["UPOS"], seed=np.int64(3), **TINY)
    [word] = nlp(["dog"])[0].words
    assert word.upos != "_"
    assert word.lemma == "_"
    assert json.loads((tmp_path / "m/training.json").read_bytes())["settings"]["seed"] == 3


def test_folds_return_their_suspects(tmp_path):
    sentences = read(sample.TRAIN)
    sentences[7].words[-1].upos = "NOUN"
    (tmp_path / "t.conllu").write_text(sentences.conllu(), encoding="utf-8")
    options = TINY | {"tags": "UPOS", "min_epoch_batches": 100, "dropout": 0, "epochs": "1:3e-2"}
    first, *_ = udpipe_future.train(tmp_path / "folds", tmp_path / "t.conllu", folds=2, **options)
    assert first.sentence.comment("sent_id") == "train-8"
    assert (first.column, first.predicted) == ("upos", "PUNCT")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 10}, "`epochs=` takes positive EPOCHS:RATE pairs"),
        ({"we_dim": "wide"}, "`we_dim=` cannot be 'wide'"),
        ({"dropout": float("nan")}, "`dropout=` cannot be nan"),
        ({"rnn_cell": "RNN"}, "one of LSTM, GRU"),
        ({"threads": 0}, "`threads=` cannot be 0"),
        ({"folds": 1}, "`folds=` cannot be 1"),
        ({"epocs": "1:1e-3"}, "no option or hyperparameter 'epocs'"),
        ({"dev": 5}, "`dev=` takes the path of a file"),
        ({"train": read(sample.TRAIN)}, "`train=` takes the path of a file"),
    ],
    ids=range(9),
)
def test_a_wrong_option_gets_a_short_message_without_flags(tmp_path, options, message):
    with pytest.raises(InputError) as error:
        udpipe_future.train(tmp_path / "m", **{"train": sample.TEST} | options)
    assert message in str(error.value)
    assert "--" not in str(error.value)
    assert len(str(error.value)) < 200
    assert not (tmp_path / "m").exists()


def test_truncated_sentences_are_counted(cli, tiny, tmp_path):
    lengths = [len(sentence.words) for sentence in read(sample.TEST)]
    status, _, err = cli("train", tmp_path / "m", "--train", sample.TEST, *tiny, "--parse", 0, "--max_sentence_len", 7)
    assert status == 0
    assert f"{sum(length > 7 for length in lengths)} training sentences are longer than --max_sentence_len 7" in err
