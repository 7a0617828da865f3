"""Finds out which tensors of a graph can only hold small values, and so can become integers with a fixed scale."""

import math
from collections import defaultdict

from udpipe_future.features.arrays import Arrays
from udpipe_future.network.graphs import Message, body_of, nodes_of

LARGEST_BOUND = 4.0  # Under a larger bound, a fixed scale would leave too few levels for the usual values.


def find_bounds(graph: Message, weights: Arrays) -> dict[str, float]:
    """Return a limit for the absolute values of each tensor that has a small one, whatever the input is."""
    bounds = defaultdict(lambda: math.inf, spellings=1.0)  # The character encoder's vectors are states of a GRU.
    for node in graph.node:
        result = node.output[0]
        operands = [bounds[name] for name in node.input]
        match node.op_type:
            case "Tanh" | "ConcatFromSequence":  # The second joins the states of all time steps.
                bounds[result] = 1.0
            case "Loop":  # All that a loop multiplies by a kernel is its state.
                bounds.update({product.input[0]: 1.0 for product in nodes_of(body_of(node), "MatMul")})
            case "Gather" if node.input[0] in weights:
                table = weights[node.input[0]]
                bounds[result] = float(max(table.max(), -table.min()))
            case "Gather":
                bounds[result] = operands[0]
            case "Concat":
                bounds[result] = max(operands)
            case "Add":
                bounds[result] = sum(operands)
    return {name: bound for name, bound in bounds.items() if 0 < bound <= LARGEST_BOUND}
