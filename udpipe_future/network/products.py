"""The network's matrix products, where nearly all its time goes. Rows and results are always float32."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from udpipe_future.network.packing import Tensor

# Every size up to 16, and then eight to an octave. A single row would go to a routine that rounds otherwise, and
# in bfloat16 that is enough to make a sentence's result depend on its batch.
_ROUND_SIZES = sorted({step << shift for step in range(2, 16) for shift in range(27)})


class Products(NamedTuple):
    dtype: str = "float32"
    round_shapes: bool = False  # For oneDNN, which generates and keeps code for each shape that it meets.
    fixed_weights: bool = False  # They are then converted once, and there are no gradients.

    def project(self, rows: Tensor, variable: Any, frozen: int = 0) -> Tensor:
        """Many rows times a kernel. Their last `frozen` columns get no gradient."""

        @tf.custom_gradient
        def learning(rows: Tensor, kernel: Tensor) -> tuple[Tensor, object]:
            def backward(gradient: Tensor) -> Sequence[Tensor]:
                learned = self.laid_out(kernel[: kernel.shape[0] - frozen], transposed=True)
                d_rows = tf.pad(self.multiply(gradient, learned), [[0, 0], [0, frozen]])
                return d_rows, self.kernel_gradient(rows, gradient)

            return self._product(rows, kernel), backward

        return (self._product if self.fixed_weights else learning)(rows, self.kernel(variable))

    def kernel(self, variable: Any) -> Tensor:
        with self.preparing():
            return tf.cast(tf.convert_to_tensor(variable), self.dtype)

    def preparing(self) -> Any:
        """What is computed from fixed weights in this scope is computed now, and not in every call."""
        return tf.init_scope() if self.fixed_weights else contextlib.nullcontext()

    def laid_out(self, kernel: Tensor, transposed: bool = False) -> Tensor:
        """A kernel or its transpose for `multiply`, in the order that the library reads fastest."""
        if transposed == self._by_outputs:
            return kernel
        # The reshape stops TensorFlow from merging the transpose into the product.
        return tf.reshape(tf.transpose(kernel)[None], kernel.shape[::-1])

    def multiply(self, rows: Tensor, laid_out: Tensor) -> Tensor:
        return self._product(rows, laid_out, self._by_outputs)

    def kernel_gradient(self, rows: Tensor, gradient: Tensor) -> Tensor:
        return tf.matmul(self._operand(rows), self._operand(gradient), transpose_a=True)

    def rounded(self, tensor: Tensor, axes: int = 1) -> Tensor:
        """With zeros after the first axes' ends, where shapes are to be few."""
        if not self.round_shapes:
            return tensor
        sizes = tf.slice(tf.shape(tensor), [0], [axes])
        row = tf.reshape(sizes, [1, axes])
        places = tf.raw_ops.LowerBound(sorted_inputs=[_ROUND_SIZES], values=row)
        extra = tf.reshape(tf.gather(_ROUND_SIZES, places) - row, [axes, 1])
        padded = tf.pad(tensor, tf.pad(extra, [[0, tensor.shape.rank - axes], [1, 0]]))
        padded.set_shape([None] * axes + tensor.shape[axes:])
        return padded

    @property
    def _by_outputs(self) -> bool:
        return self.dtype != "float32"

    def _operand(self, rows: Tensor) -> Tensor:
        return self.rounded(tf.cast(rows, self.dtype))

    def _product(self, rows: Tensor, kernel: Tensor, transposed: bool = False) -> Tensor:
        result = tf.matmul(self._operand(rows), kernel, transpose_b=transposed)
        return tf.cast(result[: tf.shape(rows)[0]] if self.round_shapes else result, tf.float32)
