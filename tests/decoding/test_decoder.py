import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from udpipe_future.decoding.calibration import Calibration
from udpipe_future.decoding.decoder import Decoder, average
from udpipe_future.features.vocabulary import Vocabularies, Vocabulary
from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.outputs import FEATS, LEMMAS, UPOS
from udpipe_future.treebank.sentence import Sentence, Word

CLASSES = {
    "UPOS": ["NOUN", "VERB"],
    "FEATS": ["Tense=Past", "Case=Nom"],
    "LEMMAS": ["↓0;d¦-", "↓0;d¦---+y", "↓0;d¦"],
    "DEPREL": ["root", "_", "obj"],
}


def decoder(classes=CLASSES, **options):
    return Decoder(vocabularies=Vocabularies(classes={k: Vocabulary(v) for k, v in classes.items()}), **options)


def preferring_the_first(classes, words=1):
    return np.tile(-np.arange(classes, dtype=float), (words, 1))


@pytest.mark.parametrize(("original", "tag"), [(False, "NOUN"), (True, "<pad>")])
def test_reserved_classes_come_out_only_in_the_originals_decoding(original, tag):
    decoder(original=original).tags([word := Word(1, "a")], UPOS, preferring_the_first(5))
    assert word.upos == tag


@pytest.mark.parametrize(
    ("options", "lemma"), [({}, "s"), ({"original": True}, "S"), ({"original": True, "empty_lemmas": True}, "")]
)
def test_a_rule_that_would_leave_no_lemma(options, lemma):
    decoder(**options).tags([word := Word(1, "S")], LEMMAS, np.array([[-9.0, -9, -9, -1, -2, -3]]))
    assert word.lemma == lemma


def test_the_form_is_the_lemma_when_no_rule_fits():
    decoder({"LEMMAS": ["↓0;d¦---"]}).tags([word := Word(1, "e\u0301")], LEMMAS, preferring_the_first(4))
    assert word.lemma == "é"


def test_features_follow_the_table_of_the_predicted_tag():
    table = np.zeros((5, 5), bool)
    table[3, 4] = table[4, 3] = True
    words = [Word(1, "a", upos="NOUN"), Word(2, "b", upos="VERB")]
    decoder(consistent_feats=table, original=True).tags(words, FEATS, preferring_the_first(5, 2))
    assert [word.feats for word in words] == ["Case=Nom", "Tense=Past"]


@pytest.mark.parametrize(("classes", "other"), [(CLASSES, "obj"), ({"DEPREL": ["root", "_", "root:x"]}, "dep")])
def test_root_goes_exactly_to_head_zero(classes, other):
    words = [Word(1, "a", head=0), Word(2, "b", head=1)]
    decoder(classes).relations(words, np.array([[0.0, 0, 0, -5, 0, -6], [0, 0, 0, 0, 0, -5]]))
    assert [word.deprel for word in words] == ["root", other]


@pytest.mark.parametrize(
    ("options", "heads"), [({}, [2, 0]), ({"original": True}, [0, 1]), ({"single_root": False}, [0, 0])]
)
def test_the_root_is_chosen_with_the_tree_unless_the_original_is_imitated(options, heads):
    words = Sentence.from_forms("ab").words
    decoder(**options).heads(words, np.array([2]), np.log([[0.6, 0.01, 0.39], [0.55, 0.05, 0.4]]))
    assert [word.head for word in words] == heads


def test_given_heads_and_relations_shape_the_tree():
    rng = np.random.default_rng(0)
    for _ in range(50):
        words = [Word(1, "a", head=2), Word(2, "b", deprel="obj"), Word(3, "c", deprel="root"), Word(4, "d", head=1)]
        decoder().heads(words, np.array([4]), rng.normal(size=(4, 5)))
        assert [word.head for word in words] == [2, 3, 0, 1]


def test_an_ensemble_averages_probabilities_and_not_their_logarithms():
    np.testing.assert_allclose(np.exp(average([np.log([0.9, 0.1]), np.log([0.1, 0.9])])), [0.5, 0.5])


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    stated, truth = rng.uniform(0.05, 0.99, 20_000), Calibration(0.5, -0.3)
    fitted = Calibration.fit(stated, [rng.random() < truth.apply(each) for each in stated])
    np.testing.assert_allclose(fitted, truth, atol=0.05)
    assert 0.9 < Calibration.fit([0.9] * 10, [True] * 10).apply(0.9) < 1


@given(st.data(), st.integers(1, 4), st.booleans())
def test_the_tree_is_the_best_of_those_that_keep_the_given_heads(data, count, single_root):
    def words_with(heads):
        return [Word(number, "a", head=head) for number, head in enumerate(heads, 1)]

    candidates = itertools.product(range(count + 1), repeat=count)
    trees = [heads for heads in candidates if not any(tree_problems(Sentence(words_with(heads)), single_root))]
    given_heads = [head if data.draw(st.booleans()) else None for head in data.draw(st.sampled_from(trees))]
    size = count * (count + 1)
    scores = np.reshape(data.draw(st.lists(st.integers(-9, 0), min_size=size, max_size=size)), (count, -1))
    totals = {
        heads: scores[range(count), heads].sum()
        for heads in trees
        if all(wanted in (None, head) for wanted, head in zip(given_heads, heads, strict=True))
    }
    decoder(single_root=single_root).heads(words := words_with(given_heads), np.array([count]), scores)
    assert totals[tuple(word.head for word in words)] == max(totals.values())
