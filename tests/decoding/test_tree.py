import itertools

import numpy as np
import pytest

from udpipe_future.decoding.tree import best_tree
from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.sentence import Sentence, Word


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
