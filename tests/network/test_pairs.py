"""Each layer against a loop over the pairs, on sentences shorter and longer than the reach."""

import numpy as np
import pytest
import tensorflow as tf

from udpipe_future.features.contextual.attention import TARGETS
from udpipe_future.network import pairs
from udpipe_future.network.arcs import ArcDistances

LENGTHS = [3, 1, pairs.REACH + 6]
WORDS = [(sentence, place) for sentence, length in enumerate(LENGTHS) for place in range(length)]
PAIRS = [(s, place, other) for s, place in WORDS for other in range(LENGTHS[s]) if abs(other - place) <= pairs.REACH]
NODES = [(sentence, place) for sentence, length in enumerate(LENGTHS) for place in range(-1, length)]

pytestmark = pytest.mark.usefixtures("cpu")


def rows(keys, width, seed=0):
    return dict(zip(keys, np.random.default_rng(seed).normal(size=(len(keys), width)).astype("f"), strict=True))


def run(layer, *tables):
    return layer(*(tf.constant(np.array([*table.values()])) for table in tables), tf.constant(LENGTHS)).numpy()


def test_a_heads_weights_go_to_their_pairs_and_never_to_another_sentence():
    weights = rows(WORDS, 2 * TARGETS)
    offsets = {word: np.round(20 * row**3) for word, row in rows(WORDS, 2 * TARGETS, 1).items()}
    expected = [
        (weights[s, place] * (offsets[s, place] == other - place)).reshape(2, TARGETS).sum(1)
        for s, place, other in PAIRS
    ]
    assert 0 < np.count_nonzero(expected) < len(WORDS) * TARGETS * 2
    np.testing.assert_allclose(run(pairs.PairWeights(), weights, offsets), expected, atol=1e-6)


def test_training_hides_a_head_for_a_whole_sentence():
    lengths, width = tf.constant([2, 2]), 200 * TARGETS
    found = pairs.PairWeights(0.5)(tf.ones([4, width]), tf.zeros([4, width]), lengths, training=True).numpy()
    first, second, third, fourth = found[[0, 3, 4, 7]].tolist()
    assert first == second != third == fourth
    assert set(first) == {0, 2 * TARGETS}


def test_a_state_has_both_directions_and_the_distance():
    given, received, bias = rows(PAIRS, 3), rows(PAIRS, 3, 1), rows(range(ArcDistances.KINDS), 3, 2)
    layer = pairs.PairStates()
    run(layer, given, received)
    layer.set_weights([np.array([*bias.values()])])
    expected = [
        given[s, a, b] + received[s, b, a] + bias[sum(b - a >= start for start in ArcDistances.STARTS)]
        for s, a, b in PAIRS
    ]
    np.testing.assert_allclose(run(layer, given, received), np.maximum(expected, 0), atol=1e-6)


def test_each_channel_gathers_by_a_softmax_of_its_own():
    logits, values, expected = rows(PAIRS, 2), rows(NODES, 6, 1), []
    for node in NODES:
        own = [pair for pair in PAIRS if pair[:2] == node]
        weights = np.exp(pairs.PairAttention.SHARPNESS * np.reshape([logits[pair] for pair in own], (-1, 2)))
        others = np.reshape([values[s, other] for s, _, other in own], (-1, 6))
        expected.append((np.repeat(weights / weights.sum(0), 3, axis=1) * others).sum(0))
    np.testing.assert_allclose(run(pairs.PairAttention(), logits, values), expected, atol=1e-5)


def test_an_arc_within_reach_gets_its_pairs_score_and_the_root_that_of_the_word_itself():
    logits, states = rows(WORDS, 1 + max(LENGTHS)), rows(PAIRS, 3, 1)
    dependents, heads = rows(WORDS, 3, 2), rows(NODES, 3, 3)
    found = run(pairs.PairArcs(), logits, states, dependents, heads)
    for s, place, other in PAIRS:
        head = -1 if other == place else other
        logits[s, place][1 + head] += states[s, place, other] @ (dependents[s, place] + heads[s, head])
    np.testing.assert_allclose(found, [*logits.values()], atol=1e-5)


def test_a_relation_reads_the_pair_with_its_head():
    states, heads = rows(PAIRS, 3), {(s, place): np.int32(place > 0) for s, place in WORDS}
    expected = [states.get((s, place, 0), np.zeros(3)) for s, place in WORDS]
    np.testing.assert_array_equal(run(pairs.HeadPairs(), states, heads), expected)
