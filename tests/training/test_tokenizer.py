import itertools
import random

import numpy as np
import pytest

import udpipe_future
from udpipe_future import sample
from udpipe_future.decoding.boundaries import Boundary
from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.pipeline.folder import load_model
from udpipe_future.support.hardware import Hardware
from udpipe_future.training import udpipe1_tokenizers
from udpipe_future.training.tokenization import text as writing
from udpipe_future.training.tokenization import train
from udpipe_future.training.tokenization.text import Piece
from udpipe_future.treebank.conllu import format_conllu
from udpipe_future.treebank.spacing import running_text


@pytest.fixture
def trained(cli, tiny, tmp_path):
    """Train a tiny model with the default tokenizer, and return its folder."""
    options = tiny[: tiny.index("--tokenizer")]

    def run(*arguments, name="model"):
        result = cli("train", tmp_path / name, *([] if "--init" in arguments else options), *arguments)
        assert result.status == 0, result.err
        return tmp_path / name

    return run


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(train, "MIN_STEPS", 1)


def test_multiword_tokens_are_expanded_even_if_they_are_new(trained, treebank, tmp_path):
    sentences = udpipe_future.read(treebank("gl_treegal", "train"))
    known, new = sentences[:250], sentences[250:400]
    (tmp_path / "known.conllu").write_text(format_conllu(known), encoding="utf-8")
    system = udpipe_future.load(trained("--train", tmp_path / "known.conllu"))(udpipe_future.Document(new).text())

    def expansions(document):
        tokens = (token for sentence in document for token in sentence.tokens())
        return {(form, *(word.form for word in words)) for form, words in tokens if len(words) > 1}

    assert udpipe_future.evaluate(new, system)["Words"].f1 > 0.97
    assert len(expansions(system) & expansions(new) - expansions(known)) >= 10


@pytest.mark.parametrize(("misc", "encoders"), [("_", (0,)), ("SpaceAfter=No", (0, 1))])
def test_best_trains_an_ensemble_that_reads_all_encoders_only_without_spaces(
    trained, tiny_bert, tmp_path, misc, encoders
):
    sentences = udpipe_future.read(sample.TEST)
    for word in (word for sentence in sentences for word in sentence.words):
        word.misc = misc
    (tmp_path / "train.conllu").write_text(format_conllu(sentences), encoding="utf-8")
    contextual = ["--contextual", f"bert:{tiny_bert}@layers=1", "--contextual", f"bert:{tiny_bert}@layers=2"]
    folder = trained("--train", tmp_path / "train.conllu", "--preset", "best", *contextual)
    tokenizer = load_model(folder).tokenizers[""]
    assert tokenizer.config.encoders == encoders
    assert len({tokenizer.weights[f"member_{number}_boundary_output/kernel"].tobytes() for number in range(3)}) == 3
    system = udpipe_future.load(folder)(running_text(sentences))
    assert udpipe_future.evaluate(sentences, system)["Words"].f1 > 0.95


def test_sentence_ends_are_learned_from_a_corpus_whose_paragraphs_are_single_sentences(trained, tmp_path):
    sentences = udpipe_future.read(sample.TRAIN)
    text = "".join(f"# newpar\n{format_conllu([sentence])}" for sentence in sentences)
    (tmp_path / "train.conllu").write_text(text, encoding="utf-8")
    gold = udpipe_future.read(sample.TEST)
    system = udpipe_future.load(trained("--train", tmp_path / "train.conllu"))(running_text(gold))
    assert udpipe_future.evaluate(gold, system)["Sentences"].f1 > 0.9


def test_shuffling_changes_the_order_of_sentences_and_loses_none():
    sentences = [[Piece(str(number), " ", Boundary.SENTENCE)] for number in range(200)]
    in_order, shuffled = (
        list(itertools.chain(*writing._stretches(sentences, random.Random(0), share))) for share in (0, 0.5)
    )
    assert in_order == sentences != shuffled
    assert sorted(shuffled) == sorted(sentences)


def test_a_model_with_an_encoder_uses_it_for_its_tokenizer(trained, tiny_bert, briefly, monkeypatch):
    # No other test asks for these layers, so the encoder cannot be in memory already.
    folder = trained("--train", sample.TEST, "--contextual", f"bert:{tiny_bert}@layers=0,1,3")
    assert load_model(folder).tokenizers[""].config.encoders == (0,)
    from udpipe_future.embeddings.bert import encoder

    loads = []
    load = encoder._load_model
    monkeypatch.setattr(encoder, "_load_model", lambda *arguments: loads.append(1) or load(*arguments))
    # The text is longer than the encoder's window, and has one of its special tokens and a letter that it drops.
    text = udpipe_future.read(sample.TEST).text() + "[SEP] \ufffd\n\n\ufffd"
    assert udpipe_future.load(folder)(text).text() == text
    assert len(loads) == 1


def test_subwords_end_where_the_encoder_says(tiny_bert):
    embedder = load_embedder(EmbedderRequest(kind="bert", name=str(tiny_bert), subword_layers=(0, 2)), Hardware())
    [rows] = embedder.embed([["ab,", "éé中", "c"]])
    assert rows[:, -1].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert np.allclose(np.square(rows[:, :-1]).mean(axis=1), 1)


def test_an_embedder_without_subwords_gives_a_row_for_each_form(tiny_flair):
    embedder = load_embedder(EmbedderRequest(kind="flair", name=str(tiny_flair), subword_layers=(0, 2)), Hardware())
    assert embedder.embed([["Dogs", "bark."]])[0][:, -1].tolist() == [4, 9]


def test_fine_tuning_teaches_a_new_variant_and_leaves_the_old_ones(trained, treebank, briefly):
    both = ["--train", sample.TRAIN, "--variant", "en", "--train", sample.TEST, "--variant", "other"]
    model = trained(*both, name="initial")
    short = ["--epochs", "1:1e-3", "--min_epoch_batches", 1]
    folder = trained("--init", model, "--train", treebank("mr_ufal", "dev"), "--variant", "mr", *short)
    tuned, initial = load_model(folder).tokenizers, load_model(model).tokenizers["en"]
    assert tuned["en"] is tuned["other"]
    assert all(np.array_equal(tuned["en"].weights[name], value) for name, value in initial.weights.items())
    assert tuned["mr"].variants == ["mr"]
    assert np.array_equal(tuned["mr"].ngrams.hashes[: len(initial.ngrams.hashes)], initial.ngrams.hashes)
    assert len(udpipe_future.load(folder)("The dog sleeps. A cat waits.", variant="mr")) == 2


def test_a_teacher_teaches_the_tokenizer(trained, model, nlp, tmp_path):
    (tmp_path / "raw.txt").write_text(udpipe_future.read(sample.TRAIN).text(), encoding="utf-8")
    student = udpipe_future.load(trained("--teacher", model, "--text", tmp_path / "raw.txt"))
    text = udpipe_future.read(sample.TEST).text()
    assert udpipe_future.evaluate(nlp(text), student(text))["Words"].f1 > 0.98


@pytest.mark.parametrize("options", [["--preset", "paper"], ["--preset", "udpipe2"], ["--tokenizer", "udpipe1"]])
def test_udpipe_1s_tokenizer_is_trained_where_it_is_wanted(trained, options, shared, monkeypatch):
    data = (shared / "golden/udpipe2/model/lt_hse.tokenizer").read_bytes()
    monkeypatch.setattr(udpipe1_tokenizers, "trained_tokenizer", lambda *_: data)
    assert load_model(trained("--train", sample.TRAIN, *options)).tokenizers == {"": data}
