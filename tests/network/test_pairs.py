"""Each layer is compared with a loop over the pairs, on sentences shorter and longer than the window."""

import numpy as np
import pytest
import tensorflow as tf

from udpipe_future.network import pairs
from udpipe_future.network.arcs import count_buckets

WINDOW = 5
TARGETS = 4
SHARPNESS = 4.0
RANGES = (-3, -1, 0, 1, 2)
LENGTHS = [3, 1, WINDOW + 6]
WORDS = [(sentence, place) for sentence, length in enumerate(LENGTHS) for place in range(length)]
PAIRS = [(s, place, other) for s, place in WORDS for other in range(LENGTHS[s]) if abs(other - place) <= WINDOW]
NODES = [(sentence, place) for sentence, length in enumerate(LENGTHS) for place in range(-1, length)]

pytestmark = pytest.mark.usefixtures("cpu")


def rows(keys, width, seed=0):
    return dict(zip(keys, np.random.default_rng(seed).normal(size=(len(keys), width)).astype("f"), strict=True))


def run(layer, *tables):
    return layer(*(tf.constant(np.array([*table.values()])) for table in tables), tf.constant(LENGTHS)).numpy()


def test_an_attention_heads_weights_go_to_their_pairs_and_never_to_another_sentence():
    weights = rows(WORDS, 2 * TARGETS)
    offsets = {word: np.round(4 * row**3) for word, row in rows(WORDS, 2 * TARGETS, 1).items()}
    expected = [
        (weights[s, place] * (offsets[s, place] == other - place)).reshape(2, TARGETS).sum(1)
        for s, place, other in PAIRS
    ]
    assert 0 < np.count_nonzero(expected) < len(WORDS) * TARGETS * 2
    np.testing.assert_allclose(run(pairs.PairWeights(WINDOW, TARGETS), weights, offsets), expected, atol=1e-6)


def test_training_hides_an_attention_head_for_a_whole_sentence():
    lengths = tf.constant([2, 2])
    width = 200 * TARGETS
    found = pairs.PairWeights(WINDOW, TARGETS, 0.5)(
        tf.ones([4, width]), tf.zeros([4, width]), lengths, training=True
    ).numpy()
    first, second, third, fourth = found[[0, 3, 4, 7]].tolist()
    assert first == second
    assert third == fourth
    assert first != third
    assert set(first) == {0, 2 * TARGETS}


def test_a_state_has_both_directions_and_the_distance():
    given = rows(PAIRS, 3)
    received = rows(PAIRS, 3, 1)
    bias = rows(range(count_buckets(RANGES)), 3, 2)
    layer = pairs.PairStates(WINDOW, RANGES)
    run(layer, given, received)
    layer.set_weights([np.array([*bias.values()])])
    expected = [given[s, a, b] + received[s, b, a] + bias[sum(b - a >= start for start in RANGES)] for s, a, b in PAIRS]
    np.testing.assert_allclose(run(layer, given, received), np.maximum(expected, 0), atol=1e-6)


def test_each_channel_gathers_by_a_softmax_of_its_own():
    logits = rows(PAIRS, 2)
    values = rows(NODES, 6, 1)
    expected = []
    for node in NODES:
        own = [pair for pair in PAIRS if pair[:2] == node]
        weights = np.exp(SHARPNESS * np.reshape([logits[pair] for pair in own], (-1, 2)))
        others = np.reshape([values[s, other] for s, _, other in own], (-1, 6))
        expected.append((np.repeat(weights / weights.sum(0), 3, axis=1) * others).sum(0))
    np.testing.assert_allclose(run(pairs.PairAttention(WINDOW, SHARPNESS), logits, values), expected, atol=1e-5)


def test_an_arc_within_the_window_gets_its_pairs_score_and_the_root_that_of_the_word_itself():
    logits = rows(WORDS, 1 + max(LENGTHS))
    states = rows(PAIRS, 3, 1)
    dependents = rows(WORDS, 3, 2)
    heads = rows(NODES, 3, 3)
    found = run(pairs.PairArcs(WINDOW), logits, states, dependents, heads)
    for s, place, other in PAIRS:
        head = -1 if other == place else other
        logits[s, place][1 + head] += states[s, place, other] @ (dependents[s, place] + heads[s, head])
    np.testing.assert_allclose(found, [*logits.values()], atol=1e-5)


def test_a_relation_reads_the_pair_with_its_head():
    states = rows(PAIRS, 3)
    heads = {(s, place): np.int32(place > 0) for s, place in WORDS}
    expected = [states.get((s, place, 0), np.zeros(3)) for s, place in WORDS]
    np.testing.assert_array_equal(run(pairs.HeadPairs(WINDOW), states, heads), expected)
