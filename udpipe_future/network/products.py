"""Matrix products, in the precision of the weights that they are given.

Only oneDNN multiplies bfloat16 quickly, and it generates and keeps code for each shape that it meets. So those
products get a few rows of zeros, which leaves a small set of shapes.
"""

from collections.abc import Sequence

import tensorflow as tf

from udpipe_future.network.packing import Tensor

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


def product(rows: Tensor, kernel: Tensor) -> Tensor:
    """A float32 result."""
    return _result(tf.matmul(_operand(rows, kernel.dtype), kernel), rows)


def kernel_gradient(rows: Tensor, gradient: Tensor, dtype: tf.DType) -> Tensor:
    return tf.matmul(_operand(rows, dtype), _operand(gradient, dtype), transpose_a=True)


def projection(rows: Tensor, kernel: Tensor, products: str, frozen: int = 0) -> Tensor:
    """`product` with gradients. The last `frozen` columns of the rows get none."""

    @tf.custom_gradient
    def project(rows: Tensor, kernel: Tensor) -> tuple[Tensor, object]:
        def backward(gradient: Tensor) -> Sequence[Tensor]:
            # An explicit transpose is faster than the product's own. The reshape stops TensorFlow from merging them.
            learned = kernel[: kernel.shape[0] - frozen]
            transposed = tf.reshape(tf.transpose(learned)[None], [tf.shape(gradient)[1], learned.shape[0]])
            d_rows = tf.pad(product(gradient, transposed), [[0, 0], [0, frozen]])
            return d_rows, kernel_gradient(rows, gradient, kernel.dtype)

        return product(rows, kernel), backward

    return project(rows, tf.cast(tf.convert_to_tensor(kernel), products))


def _operand(rows: Tensor, dtype: tf.DType) -> Tensor:
    return rounded(tf.cast(rows, dtype), dtype.name)


def _result(result: Tensor, rows: Tensor) -> Tensor:
    return result if result.dtype == tf.float32 else tf.cast(result[: tf.shape(rows)[0]], tf.float32)
