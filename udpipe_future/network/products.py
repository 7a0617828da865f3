"""Matrix products, in the precision of the weights that they are given.

Only oneDNN multiplies bfloat16 quickly, and it generates and keeps code for each shape that it meets. So those
products get a few rows of zeros, which leaves a small set of shapes.
"""

from collections.abc import Callable, Sequence

import tensorflow as tf

from udpipe_future.network.packing import Tensor

Multiply = Callable[[Tensor], Tensor]  # Rows → their product with a kernel, both in float32.

# Every size up to 16, and then eight to an octave.
_ROUND_SIZES = sorted({step << shift for step in range(16) for shift in range(27)})


def rounded(tensor: Tensor, products: str, axes: int = 1) -> Tensor:
    """With zeros after the first axes' ends, if products in that precision need them."""
    if products == "float32":
        return tensor
    sizes = tf.shape(tensor)[:axes]
    extra = tf.gather(_ROUND_SIZES, tf.searchsorted(_ROUND_SIZES, sizes)) - sizes
    padded = tf.pad(tensor, tf.pad(extra[:, None], [[0, tensor.shape.rank - axes], [1, 0]]))
    return tf.ensure_shape(padded, [None] * axes + tensor.shape[axes:])


def multiplier(kernel: Tensor, transposed: bool = False) -> Multiply:
    """The product with a kernel, or with its transpose. The kernel is laid out once, as its library reads it best."""
    by_outputs = kernel.dtype != tf.float32
    if transposed != by_outputs:  # The reshape stops TensorFlow from merging the transpose into the product.
        kernel = tf.reshape(tf.transpose(kernel)[None], kernel.shape[::-1])
    return lambda rows: _product(rows, kernel, by_outputs)


def kernel_gradient(rows: Tensor, gradient: Tensor, dtype: tf.DType) -> Tensor:
    return tf.matmul(_operand(rows, dtype), _operand(gradient, dtype), transpose_a=True)


def projection(rows: Tensor, kernel: Tensor, products: str, frozen: int = 0) -> Tensor:
    """A product with gradients. The last `frozen` columns of the rows get none."""

    @tf.custom_gradient
    def project(rows: Tensor, kernel: Tensor) -> tuple[Tensor, object]:
        def backward(gradient: Tensor) -> Sequence[Tensor]:
            learned = multiplier(kernel[: kernel.shape[0] - frozen], transposed=True)
            d_rows = tf.pad(learned(gradient), [[0, 0], [0, frozen]])
            return d_rows, kernel_gradient(rows, gradient, kernel.dtype)

        return _product(rows, kernel), backward

    return project(rows, tf.cast(tf.convert_to_tensor(kernel), products))


def _operand(rows: Tensor, dtype: tf.DType) -> Tensor:
    return rounded(tf.cast(rows, dtype), dtype.name)


def _product(rows: Tensor, kernel: Tensor, transposed: bool = False) -> Tensor:
    result = tf.matmul(_operand(rows, kernel.dtype), kernel, transpose_b=transposed)
    return result if result.dtype == tf.float32 else tf.cast(result[: tf.shape(rows)[0]], tf.float32)
