"""Reads a stored graph, and refuses one that could do more than compute on its inputs.

A model may come from a stranger. ONNX allows a graph to read files, to call functions and operators of other
libraries, and to loop for ever. Ours do none of that, so a graph that passes here cannot either.
"""

from udpipe_future.network.graphs import IR_VERSION, MAX_STEPS, OPSET_VERSION, Message, OnnxModel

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
    size = model.ByteSize()
    model.DiscardUnknownFields()
    if model.ByteSize() != size:
        raise ValueError("it uses parts of ONNX that our graphs do not")
    operator_sets = [(each.domain, each.version) for each in model.opset_import]
    if model.ir_version != IR_VERSION or operator_sets != [("", OPSET_VERSION)]:
        raise ValueError("it asks for other sets of operators than our graphs do")
    # ONNX Runtime refuses a node that redefines an input, so the limit of a loop can only be the runtime's.
    if MAX_STEPS not in (value.name for value in model.graph.input):
        raise ValueError("it takes no limit for its loops")
    _check_contents(model.graph, in_loop=False)
    return model


def _check_contents(graph: Message, in_loop: bool) -> None:
    if any(tensor.external_data or tensor.data_location for tensor in graph.initializer):
        raise ValueError("it refers to data in another file")
    for node in graph.node:
        if node.domain or node.op_type not in OPERATORS:
            raise ValueError(f"it uses the operator {node.op_type!r} of the domain {node.domain!r}")
        if node.op_type == "Loop" and (in_loop or node.input[:1] != [MAX_STEPS]):
            raise ValueError("it has a loop that might never end")
        for attribute in node.attribute:
            _check_contents(attribute.g, in_loop=True)
