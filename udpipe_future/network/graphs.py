"""Reads and writes ONNX graphs. This module needs neither TensorFlow nor the package `onnx`, which is slow to import.

ONNX is a standard format for a network's computation. A graph is a list of *nodes*, each of which applies an operator
to named tensors. `export.py` writes our network as such graphs, and `runtime/` checks and runs them.

An ONNX file is a protocol buffer, a binary format of nested *messages* with numbered fields. Only the fields that our
graphs use are declared here, so `runtime/checks.py` can tell at once whether a file holds anything else.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

Message: TypeAlias = Any  # The classes of the messages are made at run time.
Operand: TypeAlias = Any  # This is the name of a tensor, or a constant that NumPy can turn into an array.

IR_VERSION = 8  # The version of ONNX's file format.
OPSET_VERSION = 18  # The version of ONNX's set of operators.
MAX_STEPS = "max_steps"  # This input limits every loop. The runtime sets it, so that no graph can loop for ever.

# The ONNX standard fixes all numbers in these three tables.
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9}
_ATTRIBUTE_TYPES = {"i": 2, "s": 3, "g": 5, "ints": 7}  # An integer, a string, a graph and a list of integers.
_FIELDS = {  # For each kind of message, this has the number and the type of each field.
    "Model": {"ir_version": (1, "int64"), "graph": (7, "Graph"), "opset_import": (8, "OperatorSet[]")},
    "OperatorSet": {"domain": (1, "string"), "version": (2, "int64")},
    "Graph": {
        "node": (1, "Node[]"),
        "name": (2, "string"),
        "initializer": (5, "Tensor[]"),
        "input": (11, "Value[]"),
        "output": (12, "Value[]"),
    },
    "Node": {
        "input": (1, "string[]"),
        "output": (2, "string[]"),
        "op_type": (4, "string"),
        "attribute": (5, "Attribute[]"),
        "domain": (7, "string"),
    },
    "Attribute": {
        "name": (1, "string"),
        "i": (3, "int64"),
        "s": (4, "string"),
        "g": (6, "Graph"),
        "ints": (8, "int64[]"),
        "type": (20, "int32"),
    },
    "Tensor": {
        "dims": (1, "int64[]"),
        "data_type": (2, "int32"),
        "name": (8, "string"),
        "raw_data": (9, "bytes"),
        "external_data": (13, "Entry[]"),
        "data_location": (14, "int32"),
    },
    "Entry": {"key": (1, "string"), "value": (2, "string")},
    "Value": {"name": (1, "string"), "type": (2, "Type")},
    "Type": {"tensor_type": (1, "TensorType"), "sequence_type": (4, "SequenceType")},
    "TensorType": {"elem_type": (1, "int32"), "shape": (2, "Shape")},
    "SequenceType": {"elem_type": (1, "Type")},
    "Shape": {"dim": (1, "Dimension[]")},
    "Dimension": {"dim_value": (1, "int64")},
}


def _make_classes() -> dict[str, Any]:
    """Turn `_FIELDS` into classes of protocol buffers. A type that ends in [] is a list."""
    file = descriptor_pb2.FileDescriptorProto(name="graphs.proto")
    for message_name, fields in _FIELDS.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            kind = declared.removesuffix("[]")
            label = "LABEL_OPTIONAL" if kind == declared else "LABEL_REPEATED"
            if kind in _FIELDS:
                message.field.add(name=name, number=number, label=label, type="TYPE_MESSAGE", type_name=kind)
            else:
                message.field.add(name=name, number=number, label=label, type=f"TYPE_{kind.upper()}")
    return dict(message_factory.GetMessages([file]))


_CLASSES = _make_classes()
OnnxModel = _CLASSES["Model"]


def element_type(dtype: Any) -> int:
    """Return ONNX's number for a NumPy type."""
    return _ELEMENT_TYPES[np.dtype(dtype).name]


def tensor_type(dtype: Any, shape: Sequence[int | None]) -> dict[str, Any]:
    """Describe a tensor, as the field `type` of an input or output wants it. An axis of any length is None."""
    dims = [{"dim_value": size} for size in shape]
    return {"tensor_type": {"elem_type": element_type(dtype), "shape": {"dim": dims}}}


def make_node(operator: str, inputs: list[str], outputs: list[str], domain: str = "", **attributes: Any) -> Message:
    """Return a node that is not yet in a graph. An attribute is an integer, a list of them, a text or a graph."""
    node = _CLASSES["Node"](op_type=operator, domain=domain, input=inputs, output=outputs)
    for name, value in attributes.items():
        field = {int: "i", list: "ints", str: "s"}.get(type(value), "g")
        node.attribute.add(name=name, type=_ATTRIBUTE_TYPES[field], **{field: value})
    return node


def nodes_of(graph: Message, operator: str) -> list[Message]:
    """Return the graph's nodes with this operator, in their order."""
    return [node for node in graph.node if node.op_type == operator]


def body_of(loop: Message) -> Message:
    """Return the graph that a Loop runs in each step."""
    return loop.attribute[0].g


class GraphWriter:
    """Appends nodes to a graph. A node or a constant that is asked for twice is written only once."""

    def __init__(self, graph: Message, prefix: str) -> None:
        """`prefix` starts the name of each new tensor, and must differ from those of the graphs around this one."""
        self.graph = graph
        self._names: Iterator[str] = (f"{prefix}{number}" for number in itertools.count())
        self._written: dict[Any, Any] = {}

    def new_name(self) -> str:
        """Return a name that no tensor has yet."""
        return next(self._names)

    def add(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Append a node with one output, and return that output's name."""
        return self.add_many(1, operator, *operands, **attributes)[0]

    def add_many(self, outputs: int, operator: str, *operands: Operand, **attributes: Any) -> list[str]:
        """Append a node with this many outputs, and return their names."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        key = (operator, *inputs, repr(attributes))
        if key not in self._written:
            self._written[key] = [self.new_name() for _ in range(outputs)]
            self.graph.node.append(make_node(operator, inputs, self._written[key], **attributes))
        return list(self._written[key])

    def constant(self, value: Any) -> str:
        """Store a constant in the graph, and return its name. An int32 becomes an int64, as ONNX's indices are."""
        array = np.asarray(value)
        if array.dtype == np.int32:
            array = array.astype(np.int64)
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._written:
            self._written[key] = self.new_name()
            self.graph.initializer.add(
                name=self._written[key], dims=array.shape, data_type=element_type(array.dtype), raw_data=array.tobytes()
            )
        return str(self._written[key])

    def rename(self, tensor: str, name: str) -> None:
        """Give a tensor a second name. ONNX Runtime removes the node that does so."""
        self.graph.node.append(make_node("Identity", [tensor], [name]))
