"""Rewrites a graph so that it multiplies by its kernels in 8-bit integers, which is up to four times as fast.

Each column of a kernel has its own scale. So has each row that is multiplied by it, except for a recurrent state,
which always lies in [-1, 1]. No scale depends on other rows, so a sentence's result does not depend on its batch.
"""

import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.network.graphs import GraphWriter, Message

DOMAIN = "com.microsoft"  # These are ONNX Runtime's own operators, of which `MatMulIntegerToFloat` is one.
ZERO_POINT = np.uint8(128)  # The rows become unsigned bytes, since x86 multiplies those by signed ones fastest.
ROW_STEP = np.float32(1 / 127)
# Without VNNI, x86 adds two products in 16 bits, which holds 2 × 255 × 64. So the sums are exact on any processor.
KERNEL_LEVELS = 64
LEAST_WIDTH = 64  # With a narrower kernel, converting the rows and the results takes longer than int8 saves.
TINY = np.float32(1e-20)  # This is the least range of a row or a column, since one of zeros has none.


def quantize(model: Message, weights: Arrays) -> Arrays:
    """Rewrite the model in place, and return the weights that it then needs."""
    model.opset_import.add(domain=DOMAIN, version=1)
    weights = dict(weights)
    _rewrite(model.graph, weights, "int8_", in_loop=False)
    return weights


def _rewrite(graph: Message, weights: Arrays, prefix: str, in_loop: bool) -> None:
    """Replace the multiplications by wide kernels in the graph and in its loops, and those kernels in `weights`."""
    nodes = type(graph)(node=graph.node).node
    graph.ClearField("node")
    writer = GraphWriter(graph, prefix)
    for node in nodes:
        if node.op_type == "MatMul" and _is_wide_kernel(node.input[1], weights):
            writer.rename(_multiply(writer, node.input[0], node.input[1], weights, is_state=in_loop), node.output[0])
        elif node.op_type == "Split" and node.input[0] in weights:
            # This is a GRU's recurrent kernel [units, 3 × units]. Its two blocks become kernels of their own.
            kernel = weights.pop(node.input[0])
            blocks = np.hsplit(kernel, [2 * len(kernel)])
            weights.update(zip(node.output, map(np.ascontiguousarray, blocks), strict=True))
        else:
            if node.op_type == "Loop":
                _rewrite(node.attribute[0].g, weights, f"{writer.new_name()}_", in_loop=True)
            graph.node.append(node)


def _is_wide_kernel(name: str, weights: Arrays) -> bool:
    return name in weights and min(weights[name].shape) >= LEAST_WIDTH


def _multiply(writer: GraphWriter, rows: str, kernel: str, weights: Arrays, is_state: bool) -> str:
    """Quantize a kernel [inputs, outputs], and write the nodes that multiply [rows, inputs] by it."""
    column_steps = np.maximum(np.abs(weights[kernel]).max(axis=0), TINY) / KERNEL_LEVELS
    with np.errstate(invalid="ignore"):  # A weight that is NaN stays in its column's step, and shows in the result.
        weights[kernel] = np.rint(weights[kernel] / column_steps).astype(np.int8)

    def multiply_bounded(rows: str) -> str:
        """Multiply rows whose values lie in [-1, 1]."""
        levels = writer.add("QuantizeLinear", rows, ROW_STEP, ZERO_POINT)
        return writer.add("MatMulIntegerToFloat", levels, kernel, ROW_STEP, column_steps, ZERO_POINT, domain=DOMAIN)

    if is_state:
        return multiply_bounded(rows)
    ranges = writer.add("Max", writer.add("ReduceMax", writer.add("Abs", rows), [1]), TINY)  # [rows, 1]
    # Both the maximum and the conversion to bytes drop a NaN. This adds either 0 or that NaN, so that it is reported.
    ranges = writer.add("Add", ranges, writer.add("Mul", writer.add("ReduceSum", rows, [1]), np.float32(0)))
    # The operator could take these scales itself, but it would round a batch of one row differently.
    return writer.add("Mul", multiply_bounded(writer.add("Div", rows, ranges)), ranges)
