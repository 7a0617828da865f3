"""The one loss, of tags, lemma rules, heads and relations alike."""

from typing import Any

import keras
import tensorflow as tf

from udpipe_future.network.layers import serializable
from udpipe_future.network.packing import Tensor


@serializable
class SmoothedCrossEntropy(keras.losses.Loss):
    """The mean over annotated words; Keras's own weighting would divide by all words.

    A negative target is not annotated. A logit of -∞ is padding, and gets no share of the smoothing.
    """

    def __init__(self, label_smoothing: float, name: str | None = None) -> None:
        super().__init__(name=name, reduction="sum")
        self.label_smoothing = label_smoothing

    def call(self, targets: Tensor, logits: Tensor) -> Tensor:
        targets = tf.cast(tf.reshape(targets, [-1]), tf.int32)
        real = logits > tf.float32.min
        log_probs = tf.where(real, tf.nn.log_softmax(logits), 0.0)
        of_gold = tf.reduce_sum(log_probs * tf.one_hot(targets, tf.shape(logits)[1]), axis=1)
        of_all = tf.reduce_sum(log_probs, axis=1) / tf.reduce_sum(tf.cast(real, tf.float32), axis=1)
        losses = -(1 - self.label_smoothing) * of_gold - self.label_smoothing * of_all
        annotated = tf.cast(targets >= 0, tf.float32)
        return losses * annotated / tf.maximum(tf.reduce_sum(annotated), 1.0)

    def get_config(self) -> dict[str, Any]:
        return {"label_smoothing": self.label_smoothing, "name": self.name}
