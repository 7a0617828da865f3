"""Reads an ONNX graph from a saved model, and refuses one that could do more than compute on its inputs.

A graph describes the computation of one part of the network. `network/export.py` writes it, and `onnx.py` runs it.

A model may come from a stranger. ONNX allows a graph to read files, to call functions and operators of other
libraries, and to loop for ever. Ours do none of that, so a graph that passes here cannot either.
"""

from udpipe_future.network.graphs import IR_VERSION, MAX_STEPS, OPSET_VERSION, Message, OnnxModel

# These are all operators that `network/export.py` and `network/translation.py` write.
OPERATORS = frozenset(
    """
    Add ArgMax Cast Clip Concat ConcatFromSequence CumSum Div Equal Erf Exp Expand Gather Greater Identity Less
    LogSoftmax Loop MatMul Max Min Mul Neg Range ReduceMax ReduceMin ReduceSum Relu Reshape ScatterElements ScatterND
    SequenceEmpty SequenceInsert Shape Sigmoid Sign Size Slice Split Squeeze Sub Tanh TopK Transpose Unique Unsqueeze
    Where
    """.split()  # noqa: SIM905 - as a list, this would take a line for each name.
)


def read_graph(data: bytes) -> Message:
    """Parse a serialized ONNX model, and raise an exception with the reason if it is not one of ours."""
    model = OnnxModel.FromString(data)
    # `OnnxModel` declares only the fields that our graphs use, so a file with any other field shrinks here.
    size = model.ByteSize()
    model.DiscardUnknownFields()
    if model.ByteSize() != size:
        raise ValueError("it uses parts of ONNX that our graphs do not")
    operator_sets = [(each.domain, each.version) for each in model.opset_import]
    if model.ir_version != IR_VERSION or operator_sets != [("", OPSET_VERSION)]:
        raise ValueError("it asks for other sets of operators than our graphs do")
    # Every loop must take the input MAX_STEPS as its limit, and `onnx.py` supplies that value. The graph cannot replace
    # it, because ONNX Runtime refuses a node that redefines an input.
    if MAX_STEPS not in (value.name for value in model.graph.input):
        raise ValueError("it takes no limit for its loops")
    _check_contents(model.graph, in_loop=False)
    return model


def _check_contents(graph: Message, in_loop: bool) -> None:
    """Check a graph's constants and nodes, and those of the graphs within it, which are the bodies of loops."""
    if any(tensor.external_data or tensor.data_location for tensor in graph.initializer):
        raise ValueError("it refers to data in another file")
    for node in graph.node:
        if node.domain or node.op_type not in OPERATORS:
            raise ValueError(f"it uses the operator {node.op_type!r} of the domain {node.domain!r}")
        if node.op_type == "Loop" and (in_loop or node.input[:1] != [MAX_STEPS]):
            raise ValueError("it has a loop that might never end")
        for attribute in node.attribute:
            _check_contents(attribute.g, in_loop=True)
