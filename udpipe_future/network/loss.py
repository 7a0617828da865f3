"""The loss, which is the same for tags, lemma rules, heads and relations."""

from typing import Any

import keras
import tensorflow as tf

from udpipe_future.network.layers import serializable
from udpipe_future.network.packing import Tensor


@serializable
class SmoothedCrossEntropy(keras.losses.Loss):
    """Cross-entropy with label smoothing, averaged over the annotated words. Keras's own would divide by all words.

    A negative target means that the word is not annotated. A logit of -∞ stands for a candidate head past the end of
    the word's sentence, and gets no share of the smoothing.
    """

    def __init__(self, label_smoothing: float, name: str | None = None) -> None:
        super().__init__(name=name, reduction="sum")
        self.label_smoothing = label_smoothing

    def call(self, targets: Tensor, logits: Tensor) -> Tensor:
        """Turn gold classes [words] and logits [words, classes] into each word's share of the mean, [words]."""
        targets = tf.cast(tf.reshape(targets, [-1]), tf.int32)
        exists = logits > tf.float32.min
        log_probs = tf.where(exists, tf.nn.log_softmax(logits), 0.0)
        gold_log_prob = tf.reduce_sum(log_probs * tf.one_hot(targets, tf.shape(logits)[1]), axis=1)
        mean_log_prob = tf.reduce_sum(log_probs, axis=1) / tf.reduce_sum(tf.cast(exists, tf.float32), axis=1)
        # The smoothed target gives `label_smoothing` to all classes in equal shares, and the rest to the gold class.
        losses = -(1 - self.label_smoothing) * gold_log_prob - self.label_smoothing * mean_log_prob
        annotated = tf.cast(targets >= 0, tf.float32)
        return losses * annotated / tf.maximum(tf.reduce_sum(annotated), 1.0)

    def get_config(self) -> dict[str, Any]:
        """Return the loss's arguments."""
        return {"label_smoothing": self.label_smoothing, "name": self.name}
