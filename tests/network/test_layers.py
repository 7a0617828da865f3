import gc
import weakref

import numpy as np
import pytest
import tensorflow as tf

from udpipe_future.network.layers import Dropout
from udpipe_future.network.packing import sum_by, take

pytestmark = pytest.mark.usefixtures("cpu")


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_hides_its_share_afresh_each_time_and_keeps_the_mean(rate):
    layer = Dropout(rate, seed=1)
    ones = tf.ones([333, 301])
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert np.mean(first == 0) == pytest.approx(rate, abs=0.01)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(rate**2, abs=0.01)
    assert np.mean((first[:, 1:] == 0) & (first[:, :-1] == 0)) == pytest.approx(rate**2, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.03)
    assert layer(ones).numpy().min() == 1


def test_a_graph_with_handwritten_gradients_is_right_and_can_be_freed():
    @tf.function(autograph=False)
    def gradient(rows):
        with tf.GradientTape() as tape:
            tape.watch(rows)
            sums = sum_by(take(rows, [0, 0, 1]), [0, 1, 1], 2)
            loss = tf.reduce_sum(sums * [[1.0], [10.0]])
        return tape.gradient(loss, rows)

    rows = tf.ones([3, 1])
    assert gradient(rows).numpy().ravel().tolist() == [11, 10, 0]
    graph = weakref.ref(gradient.get_concrete_function(rows).graph)
    del gradient
    gc.collect()
    gc.collect()
    assert graph() is None
