"""Fine-tuning that gives a model of many languages a further encoder and further outputs."""

import numpy as np
import pytest

import udpipe_future
from udpipe_future import sample
from udpipe_future.pipeline.folder import load_model
from udpipe_future.training import record
from udpipe_future.training.train import resolve_preset
from udpipe_future.treebank.conllu import format_conllu, read_conllu

SHORT = {"epochs": "1:1e-2", "min_epoch_batches": 120, "dropout": 0, "tokenizer": "none", "precision": "float32"}
UNCHANGED = SHORT | {"epochs": "1:1e-12", "min_epoch_batches": 1}


def written(path, change=lambda word: None):
    sentences = list(read_conllu(sample.TRAIN))
    for word in (word for sentence in sentences for word in sentence.words):
        change(word)
    path.write_text(format_conllu(sentences), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def encoders(tiny_bert):
    return [f"bert:{tiny_bert}@layers=1@attention=1", f"bert:{tiny_bert}@layers=3@attention=2-3"]


@pytest.fixture(scope="module")
def initial(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("transfer")
    files = [written(folder / f"{name}-ud-train.conllu") for name in ("en_one", "sco_two")]
    network = sample.SMALL_NETWORK | {"tags": "UPOS,FEATS,LEMMAS", "class_dim": 24, "variant_dropout": 0.2}
    udpipe_future.train(folder / "model", files, contextual=encoders[0], **network | SHORT | {"tokenizer": None})
    return folder / "model"


def cached(encoders, path):
    return [udpipe_future.embed(each, path, output=f"{path}.{n}.npz")[0] for n, each in enumerate(encoders)]


def test_a_further_encoder_changes_nothing_until_it_is_learned(initial, encoders, tmp_path):
    train = written(tmp_path / "en_one-ud-train.conllu")
    udpipe_future.train(tmp_path / "m", train, init=initial, train_cache=[cached(encoders, train)], **UNCHANGED)
    before, after = (udpipe_future.load(path, precision="float32") for path in (initial, tmp_path / "m"))
    assert [record.attention_heads for record in after.models[0].config.contextual] == [2, 4]
    sentences = [["The", "odd", "żubr", "of", "hers", "sleeps"], ["Sleep", "dogs", "do"]]
    for old, new in zip(before(sentences, variant="en_one"), after(sentences), strict=True):
        assert [(w.upos, w.feats, w.head, w.deprel) for w in old.words] == [
            (w.upos, w.feats, w.head, w.deprel) for w in new.words
        ]


def test_the_model_gains_xpos_and_a_named_encoder_and_keeps_its_tokenizer(initial, encoders, tiny_bert, tmp_path):
    other = tmp_path / "other-bert"
    other.mkdir()
    for path in tiny_bert.iterdir():
        (other / path.name).write_bytes(path.read_bytes())
    (other / "vocab.txt").write_text((tiny_bert / "vocab.txt").read_text().replace("\nq\n", "\né\n"))
    train = written(tmp_path / "fy_new-ud-train.conllu", lambda word: setattr(word, "feats", "_"))
    options = SHORT | {"tokenizer": None, "contextual": f"bert:{other}"}
    tuned = udpipe_future.train(tmp_path / "m", train, init=initial, **options)
    model = tuned.models[0]
    assert record.read(tmp_path / "m")["preset"] == "transfer"
    assert [each.name for each in model.config.contextual] == [str(tiny_bert), str(other)]
    known_rows = len(load_model(initial).weights["shared_rnn_0/forward/kernel"])
    assert np.abs(model.weights["shared_rnn_0/forward/kernel"][known_rows:]).min(axis=1).all()
    assert model.tokenizers["fy_new"].config.encoders == (0,)
    scores = udpipe_future.evaluate(sample.TEST, tuned(read_conllu(sample.TEST)))
    assert min(scores["XPOS"].f1, scores["UFeats"].f1, scores["LAS"].f1) > 0.85
    assert {word.xpos for word in tuned("The dog sleeps.", variant="sco_two")[0].words} == {"_"}


def test_data_without_xpos_adds_none_and_a_further_output_is_added_on_request(initial, encoders, tmp_path):
    def change(word):
        word.xpos = "_"
        word.misc = "NER=B-THING" if word.upos == "NOUN" else "NER=O"

    train = written(tmp_path / "fy_new-ud-train.conllu", change)
    options = SHORT | {"contextual": encoders[0], "tags": "UPOS,XPOS,FEATS,LEMMAS,MISC:NER"}
    tuned = udpipe_future.train(tmp_path / "m", train, init=initial, **options)
    model = tuned.models[0]
    assert model.config.network.tags == "UPOS,FEATS,LEMMAS,MISC:NER"
    assert len(model.config.contextual) == 1
    assert model.vocabularies.bio_outputs == ("MISC:NER",)
    assert "NER=B-THING" in tuned([["The", "dog", "sleeps", "."]])[0].words[1].misc


def test_what_transfer_cannot_do_is_refused(initial, encoders, tmp_path):
    with pytest.raises(udpipe_future.InputError, match="needs a model to start from"):
        udpipe_future.train(tmp_path / "m", sample.TRAIN, preset="transfer")
    with pytest.raises(udpipe_future.InputError, match="`tags=` cannot change"):
        udpipe_future.train(tmp_path / "m", sample.TRAIN, init=initial, tags="UPOS,XPOS")
    train = written(tmp_path / "en_one-ud-train.conllu")
    with pytest.raises(udpipe_future.InputError, match="makes a right one"):
        udpipe_future.train(tmp_path / "m", train, init=initial, train_cache=[cached(encoders[::-1], train)])


def test_only_a_model_for_any_language_gains_the_second_encoder_by_default(initial, model):
    assert resolve_preset(None, {}, load_model(initial)).encoders == ("bert",)
    assert resolve_preset("standard", {}, load_model(initial)).encoders == ()
    assert resolve_preset(None, {}, load_model(model)).name == "standard"
