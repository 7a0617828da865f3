import itertools

import numpy as np
import pytest

from udpipe_future.decoding.tree import best_trees
from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.sentence import Sentence, Word


def best_tree(scores, single_root=True):
    return best_trees(scores.astype(np.float64), np.array([len(scores)]), single_root)


def is_tree(heads, single_root=True):
    sentence = Sentence([Word(number, "a", head=int(head)) for number, head in enumerate(heads, 1)])
    return not list(tree_problems(sentence, single_root))


@pytest.mark.parametrize("single_root", [True, False])
@pytest.mark.parametrize("words", [1, 2, 3, 4, 5])
def test_the_decoder_equals_brute_force(words, single_root):
    rng, rows = np.random.default_rng(words), np.arange(words)
    trees = np.array([h for h in itertools.product(range(words + 1), repeat=words) if is_tree(h, single_root)])
    for trial in range(300):
        scores = rng.normal(size=(words, words + 1)) * 5
        if trial % 2:  # Forbid half of the arcs, but keep one tree possible.
            forbidden = rng.random(scores.shape) < 0.5
            forbidden[rows, rng.choice(trees)] = False
            scores[forbidden] = -np.inf
        assert best_tree(scores, single_root).tolist() == trees[scores[rows, trees].sum(axis=1).argmax()].tolist()


def test_ties_and_deeply_nested_cycles_still_give_a_tree():
    positions = np.arange(1501)
    for scores in (np.zeros((1500, 1501)), -np.abs(positions[1:, None] - positions) - 1e3 * (positions == 0)):
        assert is_tree(best_tree(scores))


@pytest.mark.parametrize("single_root", [True, False])
def test_sentences_get_the_same_trees_together_as_alone(single_root):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, size=200)
    sentences = [rng.normal(size=(length, 1 + length)) for length in lengths]
    padded = [np.pad(each, [(0, 0), (0, 8 - len(each))], constant_values=-np.inf) for each in sentences]
    alone = [head for scores in sentences for head in best_tree(scores, single_root).tolist()]
    assert best_trees(np.concatenate(padded), lengths, single_root).tolist() == alone
