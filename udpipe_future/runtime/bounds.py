"""Finds out which tensors of the network's ONNX graph can only hold small values.

`int8.py` rounds tensors to 8-bit integers. If a tensor's values have a known bound, as those of a tanh do, one fixed
scale serves for all inputs. Otherwise a scale has to be computed for each word at run time, which is slower.
"""

import math
from collections import defaultdict

from udpipe_future.features.arrays import Arrays
from udpipe_future.network.graphs import Message, body_of, nodes_of

LARGEST_BOUND = 4.0  # With a larger bound, the usual values would be rounded to too few of the 8-bit integers.


def find_bounds(graph: Message, weights: Arrays) -> dict[str, float]:
    """Return a limit for the absolute values of each tensor that has a small one, whatever the input is."""
    # The output of an LSTM or a GRU lies between -1 and 1. The graph's input `spellings` is such an output, since it
    # holds the character-level embeddings.
    bounds = defaultdict(lambda: math.inf, spellings=1.0)
    for node in graph.node:
        result = node.output[0]
        operands = [bounds[name] for name in node.input]
        match node.op_type:
            case "Tanh" | "ConcatFromSequence":  # The latter joins a recurrent layer's outputs of all time steps.
                bounds[result] = 1.0
            case "Loop":
                # An RNN's inputs are multiplied by their weights before the loop. The loop itself multiplies only its
                # previous output, which a GRU first scales by its reset gate.
                bounds.update({product.input[0]: 1.0 for product in nodes_of(body_of(node), "MatMul")})
            case "Gather" if node.input[0] in weights:  # This is a look-up in an embedding table.
                table = weights[node.input[0]]
                bounds[result] = float(max(table.max(), -table.min()))
            case "Gather":
                bounds[result] = operands[0]
            case "Concat":
                bounds[result] = max(operands)
            case "Add":
                bounds[result] = sum(operands)
    return {name: bound for name, bound in bounds.items() if 0 < bound <= LARGEST_BOUND}
