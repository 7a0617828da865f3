"""The optimizer of UDPipe 2.0: Adam (Kingma and Ba 2015), with lazy updates of the embeddings."""

from typing import Any

import keras
import tensorflow as tf

# These two are the defaults of Kingma and Ba.
BETA_1 = 0.9  # The decay rate of the gradient's moving average.
EPSILON = 1e-8  # It keeps the update from dividing by zero.


class LazyAdam(keras.optimizers.Optimizer):
    """TensorFlow 1's Adam, in which embedding rows that are absent from a batch stay untouched.

    Keras's own Adam moves those rows, squares a repeated row's gradients separately, and makes sparse gradients
    dense in order to clip them. `clip_gradient` limits the global norm of the gradients, unless it is 0.

    The learning rate of the embeddings is multiplied by `embedding_rate`. Most of their rows occur in few batches, so
    at the common rate they would hardly move in a short training.
    """

    def __init__(
        self,
        learning_rate: Any,
        beta_2: float,
        clip_gradient: float = 0.0,
        weight_decay: float | None = None,
        embedding_rate: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, weight_decay=weight_decay or None, **kwargs)
        self.beta_2 = beta_2
        self.clip_gradient = clip_gradient
        self.embedding_rate = embedding_rate
        self.exclude_from_weight_decay(var_names=["bias", "embeddings"])

    def build(self, variables: list[keras.Variable]) -> None:
        """Create two moving averages for each variable: of its gradient, and of its squared gradient."""
        if not self.built:
            super().build(variables)
            self._means, self._squares = self.add_optimizer_variables(variables, ["mean", "square"])
            self._index_of = {variable.value.ref(): index for index, variable in enumerate(variables)}

    def apply(self, grads: list[Any], trainable_variables: list[keras.Variable] | None = None) -> None:
        """Clip the gradients, and update the variables."""
        if self.clip_gradient:
            grads, _ = tf.clip_by_global_norm(grads, self.clip_gradient)
        super().apply(grads, trainable_variables)

    def update_step(self, gradient: Any, variable: Any, learning_rate: tf.Tensor) -> None:
        """Update one TensorFlow variable. Only an embedding table has a sparse gradient."""
        index = self._index_of[variable.ref()]
        mean = self._means[index].value
        square = self._squares[index].value
        step = tf.cast(self.iterations + 1, tf.float32)
        power_1 = BETA_1**step
        power_2 = self.beta_2**step
        if not isinstance(gradient, tf.IndexedSlices):
            # This fused operation passes over the weights once. Adam's formulas, written out, would do so ten times.
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=mean.handle,
                v=square.handle,
                beta1_power=power_1,
                beta2_power=power_2,
                lr=learning_rate,
                beta1=BETA_1,
                beta2=self.beta_2,
                epsilon=EPSILON,
                grad=gradient,
            )
            return

        # The gradient has a slice for each lookup in the table. We add up the slices of each distinct row, and apply
        # Adam's formulas to those rows alone.
        rows, positions = tf.unique(gradient.indices)
        summed = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))  # [rows, dim]
        new_mean = BETA_1 * tf.gather(mean, rows) + (1 - BETA_1) * summed
        new_square = self.beta_2 * tf.gather(square, rows) + (1 - self.beta_2) * tf.square(summed)
        # The terms with `power_1` and `power_2` are Adam's bias correction.
        rate = self.embedding_rate * learning_rate * tf.sqrt(1 - power_2) / (1 - power_1)
        mean.scatter_update(tf.IndexedSlices(new_mean, rows))
        square.scatter_update(tf.IndexedSlices(new_square, rows))
        variable.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + EPSILON), rows))

    def get_config(self) -> dict[str, Any]:
        """Return the optimizer's arguments."""
        own = {name: getattr(self, name) for name in ("beta_2", "clip_gradient", "embedding_rate")}
        return {**super().get_config(), **own}
