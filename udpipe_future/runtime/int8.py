"""Rewrites an ONNX graph so that it multiplies matrices in 8-bit integers, which is up to four times as fast.

`onnx.py` does this when it loads a model with the precision "int8". The network multiplies *rows*, one vector for each
word or character, by *kernels*, which are weight matrices. To *quantize* either is to divide it by a scale and round
it to integers. The product of the integers is then multiplied by both scales.

Each column of a kernel has its own scale. The rows that are multiplied by it share a fixed scale if their values have
a known bound, as a recurrent state does, and otherwise have one scale each. No scale depends on other rows, so a
sentence's result does not depend on its batch.
"""

import numpy as np

from udpipe_future.features.arrays import Arrays
from udpipe_future.network.graphs import GraphWriter, Message, body_of, make_node, nodes_of
from udpipe_future.runtime.bounds import find_bounds

DOMAIN = "com.microsoft"  # This names ONNX Runtime's own set of operators, which has `MatMulIntegerToFloat`.
# The rows become unsigned bytes, in which this value stands for 0. x86 multiplies unsigned by signed bytes fastest.
ZERO_POINT = np.uint8(128)
ROW_LEVELS = 127  # A row's values are rounded to integers from -127 to 127, before ZERO_POINT is added.
# A kernel's values are rounded to integers from -64 to 64 only. An x86 processor without the VNNI instructions adds two
# products in a signed 16-bit integer, and 2 × 255 × 64 just fits into that. So the sums are exact on any processor.
KERNEL_LEVELS = 64
LEAST_WIDTH = 64  # With a narrower kernel, converting the rows and the results takes longer than int8 saves.
TINY = np.float32(1e-20)  # It prevents a division by zero where a row or a column holds only zeros.


def quantize(model: Message, weights: Arrays) -> Arrays:
    """Rewrite the model in place, and return the weights that it then needs."""
    model.opset_import.add(domain=DOMAIN, version=1)
    rewriter = _Rewriter(dict(weights), find_bounds(model.graph, weights))
    for loop in nodes_of(model.graph, "Loop"):
        rewriter.join_lstm_kernels(model.graph, body_of(loop))
    rewriter.replace_multiplications(model.graph, "int8_")
    return rewriter.weights


class _Rewriter:
    """Changes a graph, and keeps its weights and the bounds of its tensors up to date."""

    def __init__(self, weights: Arrays, bounds: dict[str, float]) -> None:
        self.weights = weights
        self.bounds = bounds

    def join_lstm_kernels(self, graph: Message, body: Message) -> None:
        """Make an LSTM whose input has a bound compute its gates as `[input, state] @ both kernels + bias`.

        `body` is the graph of one time step. The exported graph multiplies all inputs by the input kernel before the
        loop. In int8, storing that large result, reading it back and adding it takes a third more time. The input must
        have a bound, because it has to share one fixed scale with the state.
        """
        recurrent, *other_blocks = nodes_of(body, "MatMul")
        if other_blocks:  # Only a GRU multiplies twice in a time step.
            return
        producers = {node.output[0]: node for node in graph.node}
        this_step = nodes_of(body, "Slice")[0]  # It cuts one step's rows out of the projected inputs.
        with_bias = producers[this_step.input[0]]
        projection = producers[with_bias.input[0]]
        rows, kernel = projection.input
        state, recurrent_kernel = recurrent.input
        if rows not in self.bounds:
            return

        joined = f"{state}_joined"
        self.bounds[joined] = max(self.bounds[rows], self.bounds[state])
        self.weights[kernel] = np.vstack([self.weights[kernel], self.weights.pop(recurrent_kernel)])
        [gates] = [node for node in body.node if recurrent.output[0] in node.input]
        gates.input[:] = [recurrent.output[0], with_bias.input[1]]
        this_step.input[0] = rows
        recurrent.input[:] = [joined, kernel]
        joining = make_node("Concat", [this_step.output[0], state], [joined], axis=1)
        body.node.insert(list(body.node).index(recurrent), joining)
        graph.node.remove(with_bias)
        graph.node.remove(projection)

    def replace_multiplications(self, graph: Message, prefix: str) -> None:
        """Multiply by each wide kernel in int8, in the graph and in its loops. `prefix` starts the new names."""
        weights = self.weights
        nodes = type(graph)(node=graph.node).node  # This copies the nodes, since the graph is then written afresh.
        graph.ClearField("node")
        writer = GraphWriter(graph, prefix)
        # A bias is added right after a multiplication, and one operator can do both.
        with_bias = {node.input[0]: node for node in nodes if node.op_type == "Add" and node.input[1] in weights}
        written = set()
        for node in nodes:
            if node.op_type == "MatMul" and self._is_wide_kernel(node.input[1]):
                last = with_bias.get(node.output[0], node)
                bias = "" if last is node else last.input[1]
                writer.rename(self._multiply(writer, node.input[0], node.input[1], bias), last.output[0])
                written.add(last.output[0])
            elif node.op_type == "Split" and node.input[0] in weights:
                # This is a GRU's recurrent kernel [units, 3 × units]. The columns of its two gates and those of its
                # candidate are multiplied separately, so they become two kernels.
                kernel = weights.pop(node.input[0])
                blocks = np.hsplit(kernel, [2 * len(kernel)])
                weights.update(zip(node.output, map(np.ascontiguousarray, blocks), strict=True))
            elif node.output[0] not in written:
                if node.op_type == "Loop":
                    self.replace_multiplications(body_of(node), f"{writer.new_name()}_")
                graph.node.append(node)

    def _is_wide_kernel(self, name: str) -> bool:
        return name in self.weights and min(self.weights[name].shape) >= LEAST_WIDTH

    def _multiply(self, writer: GraphWriter, rows: str, kernel: str, bias: str) -> str:
        """Quantize a kernel [inputs, outputs], and write the nodes for `rows @ kernel + bias`.

        The arguments and the result are names of tensors. As in ONNX, an empty name stands for a missing operand.
        """
        add = writer.add
        column_steps = np.maximum(np.abs(self.weights[kernel]).max(axis=0), TINY) / KERNEL_LEVELS
        self.weights[kernel] = np.rint(self.weights[kernel] / column_steps).astype(np.int8)

        def multiply(rows: str, bound: float, bias: str) -> str:
            step = np.float32(bound / ROW_LEVELS)
            levels = add("QuantizeLinear", rows, step, ZERO_POINT)
            return add("MatMulIntegerToFloat", levels, kernel, step, column_steps, ZERO_POINT, "", bias, domain=DOMAIN)

        if rows in self.bounds:
            return multiply(rows, self.bounds[rows], bias)
        # The operator could take a scale for each row itself, but it would round a batch of one row differently.
        ranges = add("Max", add("ReduceMax", add("Abs", rows), [1]), TINY)  # [rows, 1]
        product = add("Mul", multiply(add("Div", rows, ranges), 1.0, ""), ranges)
        return add("Add", product, bias) if bias else product
