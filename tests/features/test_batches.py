import json

import numpy as np

from udpipe_future.features.arrays import sorted_batches
from udpipe_future.features.batches import NO_TARGET, Featurizer, with_word_dropout
from udpipe_future.features.contextual.embedder import EmbedderRecord
from udpipe_future.features.vocabulary import ROOT, UNKNOWN, Vocabularies
from udpipe_future.training.examples import Example
from udpipe_future.treebank.conllu import read_conllu
from udpipe_future.treebank.sentence import Sentence, Word


def featurizer_of(*sentences, partial=False, **options):
    return Featurizer(vocabularies=Vocabularies.build(sentences, partial=partial), **options)


def test_vocabularies_equal_the_originals(shared, treebank):
    golden = json.loads((shared / "golden/future/vocabularies.json").read_bytes())
    ours = Vocabularies.build(list(read_conllu(treebank("lt_hse", "train"))))
    assert ours.forms.values == golden["FORMS"]
    assert ours.characters.values == golden["alphabet"]
    assert {name: classes.values for name, classes in ours.classes.items()} == {
        name: golden[name] for name in ours.classes
    }
    assert Vocabularies.from_json(json.loads(json.dumps(ours.to_json()))) == ours


def test_rare_forms_keep_only_their_characters():
    vocabularies = Vocabularies.build([Sentence.from_forms(["xy", "b", "b"])], min_form_count=2)
    assert (vocabularies.forms.real_values, vocabularies.characters.real_values) == (["b"], ["x", "y", "b"])


def test_reserved_names_are_ordinary_words_and_look_ups_use_nfc():
    featurizer = featurizer_of(Sentence.from_forms(["<unk>", "<root>", "café"]))
    inputs = featurizer.inputs([Sentence.from_forms(["<root>", "cafe\u0301", "<unk>", "new"])])
    assert inputs["form_ids"].tolist() == [ROOT, 4, 5, 3, UNKNOWN]
    assert inputs["spelling_lengths"].tolist() == [1, 6, 4, 5, 3]


def test_udpipe2_cuts_forms_and_rounds_vectors():
    sentence = Sentence.from_forms(["abcdef"])
    inputs = featurizer_of(
        sentence, max_form_len=4, contextual=[EmbedderRecord(dim=1)], contextual_float16=True
    ).inputs([sentence], [np.float32([[0.1]])])
    assert inputs["spelling_lengths"].tolist() == [1, 4]
    assert inputs["contextual"].tolist() == [[0], [float(np.float16(0.1))]]


def test_missing_and_cut_off_heads_add_no_loss_but_an_empty_tag_does():
    sentence = Sentence([Word(1, "a", head=4), Word(2, "b"), Word(3, "c", head=1), Word(4, "d", head=0)])
    targets = featurizer_of(sentence).targets([Example(sentence).truncated(3).sentence], ["XPOS", "HEAD", "DEPREL"])
    assert targets["HEAD"].tolist() == [NO_TARGET, NO_TARGET, 1]
    assert targets["DEPREL"].tolist() == [NO_TARGET, NO_TARGET, 3]
    assert targets["XPOS"].tolist() == [3, 3, 3]


def test_in_partial_data_only_a_tagged_word_has_empty_features():
    sentence = Sentence([Word(1, "a", upos="X"), Word(2, "b", lemma="b", head=0)])
    targets = featurizer_of(sentence, partial=True).targets(
        [sentence], ["UPOS", "FEATS", "LEMMAS", "HEAD", "DEPREL"], True
    )
    known = {name: (ids != NO_TARGET).tolist() for name, ids in targets.items()}
    assert known == {
        "UPOS": [True, False],
        "FEATS": [True, False],
        "LEMMAS": [False, True],
        "HEAD": [False, True],
        "DEPREL": [False, False],
    }


def test_each_input_is_dropped_at_its_own_rate_and_not_rescaled():
    ids, vectors = np.full(20_000, 7), np.ones((20_000, 2))
    inputs = {"form_ids": ids, "char_ids": ids, "word_vectors": vectors, "contextual": vectors}
    noisy = with_word_dropout(inputs, np.random.default_rng(0), words=0.2, characters=0.1, contextual=0)
    forms, zeroed = noisy["form_ids"] == UNKNOWN, ~noisy["word_vectors"].any(axis=1)
    rates = [forms.mean(), zeroed.mean(), (forms & zeroed).mean(), (noisy["char_ids"] == UNKNOWN).mean()]
    np.testing.assert_allclose(rates, [0.2, 0.2, 0.04, 0.1], atol=0.01)
    assert noisy["word_vectors"].max() == noisy["contextual"].min() == 1
    assert (ids == 7).all()


def test_a_long_sentence_is_not_batched_with_many_short_ones():
    assert list(sorted_batches([2, 100, 2, 2], 1000, max_squares=15_000)) == [[1], [0, 2, 3]]
