"""Matrix multiplication, which takes nearly all of the network's time.

The network's layers multiply their *rows*, one vector for each word or character, by a *kernel*, which is a weight
matrix. The operands may be reduced here to bfloat16, a 16-bit format that some processors multiply much faster.
Callers pass float32 rows and get float32 results in any case.
"""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from udpipe_future.network.gradients import custom_gradient
from udpipe_future.network.packing import Tensor

# `MatMul.round_up` pads to these sizes: all from 2 to 16, and then eight for each doubling, up to about a billion.
# The size 1 is left out, because a single row would go to a routine that rounds differently. In bfloat16, that is
# enough to make a sentence's result depend on its batch.
_ROUND_SIZES = sorted({step << shift for step in range(2, 16) for shift in range(27)})


class MatMul(NamedTuple):
    """The way in which all layers of one network multiply matrices."""

    dtype: str = "float32"  # The precision of the operands.
    # Whether to pad the number of rows to one of a few sizes. That is for oneDNN, TensorFlow's library for CPUs, which
    # compiles and keeps code for each shape that it meets.
    round_shapes: bool = False
    fixed_weights: bool = False  # Whether the network only predicts. Kernels are then converted once, and not trained.

    def project(self, rows: Tensor, variable: Any, frozen_columns: int = 0) -> Tensor:
        """Multiply [rows, inputs] by the kernel [inputs, outputs] that `variable` holds.

        The last `frozen_columns` inputs are pretrained vectors, so no time is spent on their gradient.
        """

        @custom_gradient
        def with_gradient(rows: Tensor, kernel: Tensor) -> tuple[Tensor, object]:
            def backward(gradient: Tensor) -> Sequence[Tensor]:
                transposed = self.lay_out(kernel[: kernel.shape[0] - frozen_columns], transposed=True)
                d_rows = tf.pad(self.multiply(gradient, transposed), [[0, 0], [0, frozen_columns]])
                return d_rows, self.kernel_gradient(rows, gradient)

            return self._matmul(rows, kernel), backward

        multiply = self._matmul if self.fixed_weights else with_gradient
        return multiply(rows, self.read_kernel(variable))

    def read_kernel(self, variable: Any) -> Tensor:
        """Return the variable's value in the precision of the operands."""
        with self.precomputing():
            return tf.cast(tf.convert_to_tensor(variable), self.dtype)

    def precomputing(self) -> Any:
        """Return a scope in which operations on fixed weights run only once, and not in every call.

        They run while TensorFlow traces the model into a graph, and the graph keeps their results as constants.
        """
        return tf.init_scope() if self.fixed_weights else contextlib.nullcontext()

    def lay_out(self, kernel: Tensor, transposed: bool = False) -> Tensor:
        """Arrange a kernel, or its transpose, in the order that `multiply` reads fastest."""
        if transposed == self._outputs_first:  # Either no transposition is needed, or two that cancel out.
            return kernel
        # The reshape stops TensorFlow from merging the transpose into the multiplication.
        return tf.reshape(tf.transpose(kernel)[None], kernel.shape[::-1])

    def multiply(self, rows: Tensor, kernel: Tensor) -> Tensor:
        """Multiply [rows, inputs] by a kernel that `lay_out` has arranged, which gives [rows, outputs]."""
        return self._matmul(rows, kernel, self._outputs_first)

    def kernel_gradient(self, rows: Tensor, gradient: Tensor) -> Tensor:
        """Return a kernel's gradient, given its input [rows, inputs] and its result's gradient [rows, outputs]."""
        return tf.matmul(self._operand(rows), self._operand(gradient), transpose_a=True)

    def round_up(self, tensor: Tensor, axes: int = 1) -> Tensor:
        """Pad the first `axes` axes with zeros up to the next of `_ROUND_SIZES`, if `round_shapes` is set."""
        if not self.round_shapes:
            return tensor
        sizes = tf.reshape(tf.slice(tf.shape(tensor), [0], [axes]), [1, axes])
        # `LowerBound` finds the first of the round sizes that is large enough.
        places = tf.raw_ops.LowerBound(sorted_inputs=[_ROUND_SIZES], values=sizes)
        extra = tf.reshape(tf.gather(_ROUND_SIZES, places) - sizes, [axes, 1])
        paddings = tf.pad(extra, [[0, tensor.shape.rank - axes], [1, 0]])  # [rank, 2]: before and after each axis.
        padded = tf.pad(tensor, paddings)
        padded.set_shape([None] * axes + tensor.shape[axes:])
        return padded

    @property
    def _outputs_first(self) -> bool:
        """Whether a kernel is read faster as [outputs, inputs], which is so in bfloat16."""
        return self.dtype != "float32"

    def _operand(self, rows: Tensor) -> Tensor:
        return self.round_up(tf.cast(rows, self.dtype))

    def _matmul(self, rows: Tensor, kernel: Tensor, transposed: bool = False) -> Tensor:
        result = tf.matmul(self._operand(rows), kernel, transpose_b=transposed)
        return tf.cast(result[: tf.shape(rows)[0]] if self.round_shapes else result, tf.float32)
