import numpy as np

from udpipe_future.decoding.reranking import reranked


def test_a_sure_relation_lifts_one_of_the_best_heads_and_padding_stays_impossible():
    arcs = np.array([[0.4, 0.3, 0.2, 0.1], [0.75, 0.25, 0, 0]])
    certainty = np.array([[0.5, 1, 0.6, 1], [0.5, 0.5, np.nan, np.nan]])

    def label(heads):
        best = certainty[[0, 1], heads]
        return np.log(np.stack([best / 9, best], axis=1))

    with np.errstate(divide="ignore"):
        found = np.exp(reranked(np.log(arcs), label, count=3, weight=2.0))
    first = arcs[0] * np.array([0.5, 1, 0.6, 0.5]) ** 2
    np.testing.assert_allclose(found, [first / first.sum(), arcs[1]])
