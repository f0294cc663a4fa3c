"""A light form of an ONNX graph, with values as objects. Weights are referred to, never copied."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from .._error import Error
from ._sizes import Shape, Size

Array: TypeAlias = NDArray[Any]
#: For each entry of a vector, the sizes that would do there.
Lanes: TypeAlias = tuple[tuple[Size, ...], ...]
#: The bodies that enclose a place, outermost first.
Scope: TypeAlias = tuple[int, ...]

INT32: int = TensorProto.INT32
INT64: int = TensorProto.INT64
BOOL: int = TensorProto.BOOL
#: The names of ONNX's own domain.
STANDARD_DOMAINS = ("", "ai.onnx")
INTEGRAL_TYPES = (INT32, INT64, BOOL)
#: The least number that each type cannot hold.
INTEGER_LIMITS = {INT32: 2**31, INT64: 2**63}
#: The element types that NumPy computes with exactly as ONNX does.
PLAIN_TYPES = {INT32, INT64, BOOL, TensorProto.FLOAT, TensorProto.DOUBLE}
#: A constant with more elements is a weight: it is neither read nor made.
_LARGEST_CONSTANT = 1024
#: NumPy computes with no more axes.
_LARGEST_CONSTANT_RANK = 32
#: Even for an empty tensor, NumPy's work can grow with the product of the other extents.
_LARGEST_SPAN = 2**20
#: A tensor with more elements is data, even if it is made of sizes.
LONGEST_VECTOR = 64
#: What exporters write for an axis without a name. Two of them need not be equal.
_ANONYMOUS = ("", "?", "*", "-1", "None", "none", "unk", "unknown", "dynamic")
#: The attributes of a Constant that are read. With any other, it stays a node.
_CONSTANT_FORMS = {
    "value": AttributeProto.TENSOR,
    "value_int": AttributeProto.INT,
    "value_ints": AttributeProto.INTS,
    "value_float": AttributeProto.FLOAT,
    "value_floats": AttributeProto.FLOATS,
}


def is_small(shape: Sequence[int]) -> bool:
    """Whether a constant of this shape is worth reading or making."""
    return (
        len(shape) <= _LARGEST_CONSTANT_RANK
        and math.prod(shape) <= _LARGEST_CONSTANT
        and math.prod(filter(None, shape)) <= _LARGEST_SPAN
    )


@dataclass(eq=False)
class Value:
    name: str = ""
    #: 0 if unknown, or no tensor.
    dtype: int = 0
    #: None if the rank is unknown.
    shape: Shape | None = None
    #: Its elements as sizes, if they are known and not all literals.
    terms: Array | None = None
    #: Set for a constant.
    tensor: TensorProto | None = None
    producer: Node | None = None
    declared: onnx.ValueInfoProto | None = None
    scope: Scope = ()
    #: Grows in the order of definition, through all bodies.
    position: int = 0

    @cached_property
    def array(self) -> Array | None:
        """The elements of a small constant."""
        tensor = self.tensor
        if tensor is None or tensor.data_type not in PLAIN_TYPES:
            return None
        if tensor.data_location == TensorProto.EXTERNAL or not is_small(tensor.dims):
            return None
        try:
            return numpy_helper.to_array(tensor)
        except ValueError as error:
            raise Error(f"the constant '{self.name}' is damaged: {error}") from None


def constant(tensor: TensorProto, name: str = "") -> Value:
    if min(tensor.dims, default=0) < 0:
        raise Error(f"invalid model: the constant '{name}' has a negative extent")
    return Value(name, tensor.data_type, tuple(tensor.dims), tensor=tensor)


class Constants:
    """Gives equal small constants one value."""

    def __init__(self) -> None:
        self._values: dict[tuple[Any, ...], Value] = {}

    def of(self, array: Array, name: str = "") -> Value:
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._values:
            self._values[key] = constant(numpy_helper.from_array(array), name)
        return self._values[key]

    def integers(self, numbers: Any) -> Value:
        return self.of(np.array(numbers, np.int64))


@dataclass(eq=False)
class Node:
    #: With its domain in front, unless that is the standard one.
    op: str
    inputs: list[Value | None]
    outputs: list[Value | None]
    attributes: dict[str, AttributeProto] = field(default_factory=dict)
    bodies: dict[str, Graph] = field(default_factory=dict)
    #: Where its name, domain and metadata come from.
    source: onnx.NodeProto | None = None
    #: For an input, other vectors that would give the same result and the same failures.
    choices: dict[int, list[Lanes]] = field(default_factory=dict)
    #: What it requires of sizes, beyond what earlier nodes prove.
    checks: list[Size] = field(default_factory=list)
    scope: Scope = ()
    position: int = 0

    def attribute(self, name: str, default: Any = None) -> Any:
        if name not in self.attributes:
            return default
        value = helper.get_attribute_value(self.attributes[name])
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def __str__(self) -> str:
        name = self.source.name if self.source is not None else ""
        return f"{self.op} '{name or next((v.name for v in self.outputs if v), '')}'"


@dataclass(eq=False)
class Graph:
    #: Where its name, metadata, input defaults and declared outputs come from.
    source: onnx.GraphProto
    inputs: list[Value]
    #: Sparse initializers, and weights that an annotation names: kept as they are.
    pinned: list[Value]
    nodes: list[Node] = field(default_factory=list)
    #: The last node, which is never written. Its inputs are the graph's outputs.
    result: Node = field(default_factory=lambda: Node("", [], []))

    @property
    def given(self) -> list[Value]:
        """The values that it declares by name, and that no node or constant stands for."""
        return self.inputs + self.pinned

    def graphs(self) -> Iterator[Graph]:
        yield self
        for node in self.nodes:
            for body in node.bodies.values():
                yield from body.graphs()

    def all_nodes(self) -> list[Node]:
        """Those of its bodies too."""
        return [node for graph in self.graphs() for node in graph.nodes]

    def copied_outputs(self) -> list[int]:
        """The outputs that need a node of their own, to have their name and be in this graph.

        A value of unknown shape that nodes read takes no new name: with it would come a declared
        shape, which may be stale and which a runtime would fold.
        """
        free = {value for node in self.nodes for value in node.outputs}
        read = {value for node in self.all_nodes() for value in node.inputs}
        given, copied = set(self.given), []
        for index, value in enumerate(self.result.inputs):
            is_renamed = present(value).name != self.source.output[index].name
            if value in free and not (
                is_renamed and value in read and present(value).shape is None
            ):
                free.remove(value)
            elif value not in given or is_renamed:
                copied.append(index)
        return copied

    def count(self) -> int:
        """The nodes that would be written, constants aside."""
        return sum(
            len(graph.nodes)
            + sum(present(graph.result.inputs[i]).tensor is None for i in graph.copied_outputs())
            for graph in self.graphs()
        )

    def prune(self, used: set[Value | None] | None = None) -> None:
        """Removes the nodes that no output depends on."""
        used = set() if used is None else used
        used.update(self.result.inputs)
        kept = []
        for node in reversed(self.nodes):
            if any(value in used for value in node.outputs if value):
                kept.append(node)
                used.update(node.inputs)
                for body in node.bodies.values():
                    body.prune(used)
        self.nodes = kept[::-1]


def present(value: Value | None) -> Value:
    if value is None:
        raise ValueError("a required input is left out")
    return value


def named_axes(infos: Iterable[onnx.ValueInfoProto]) -> list[str]:
    names = (dim.dim_param for info in infos for dim in info.type.tensor_type.shape.dim)
    return [name for name in dict.fromkeys(names) if name not in _ANONYMOUS]


def declared_extents(
    info: onnx.ValueInfoProto, axes: Mapping[str, Size]
) -> list[Size | None] | None:
    """None for a rank or an extent that is unknown."""
    tensor = info.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0
        else axes.get(dim.dim_param)
        for dim in tensor.shape.dim
    ]  # fmt: skip


def _constant_tensor(node: onnx.NodeProto) -> TensorProto | None:
    if node.op_type != "Constant" or node.domain not in STANDARD_DOMAINS or not node.attribute:
        return None
    attribute = node.attribute[0]
    if attribute.type != _CONSTANT_FORMS.get(attribute.name):
        return None
    if attribute.name == "value":
        tensor: TensorProto = attribute.t
        return tensor
    dtype = np.int64 if attribute.name.startswith("value_int") else np.float32
    return numpy_helper.from_array(np.array(helper.get_attribute_value(attribute), dtype))


def read(source: onnx.GraphProto, outer: ChainMap[str, Value] | None = None) -> Graph:
    names: ChainMap[str, Value] = ChainMap() if outer is None else outer.new_child()
    declared = {info.name: info for info in (*source.output, *source.value_info)}

    def find(name: str) -> Value:
        if name not in names:
            raise Error(f"invalid model: '{name}' is used, but nothing before defines it")
        return names[name]

    def define(value: Value) -> Value:
        if value.name in names.maps[0]:
            raise Error(f"invalid model: '{value.name}' is defined twice")
        names[value.name] = value
        return value

    # An initializer that is also an input is only a default, so it is no constant.
    graph = Graph(source, [define(Value(i.name, declared=i)) for i in source.input], [])
    annotated = {
        entry.value
        for annotation in source.quantization_annotation
        for entry in annotation.quant_parameter_tensor_names
    }
    inputs = {value.name for value in graph.inputs}
    for tensor in source.initializer:
        if tensor.name in annotated - inputs:
            graph.pinned.append(define(Value(tensor.name, tensor.data_type, tuple(tensor.dims))))
        elif tensor.name not in inputs:
            define(constant(tensor, tensor.name))
    for sparse in source.sparse_initializer:
        if sparse.values.name not in inputs:
            graph.pinned.append(define(Value(sparse.values.name)))

    for proto in source.node:
        if (tensor := _constant_tensor(proto)) is not None and proto.output:
            define(constant(tensor, proto.output[0]))
            continue
        op = (
            proto.op_type if proto.domain in STANDARD_DOMAINS else f"{proto.domain}.{proto.op_type}"
        )
        node = Node(op, [find(name) if name else None for name in proto.input], [], source=proto)
        for attribute in proto.attribute:
            if attribute.type == AttributeProto.GRAPHS:
                raise Error(f"{node} has a list of graphs, which is not supported")
            if attribute.type == AttributeProto.GRAPH:
                node.bodies[attribute.name] = read(attribute.g, names)
            else:
                node.attributes[attribute.name] = attribute
        node.outputs = [
            define(Value(name, producer=node, declared=declared.get(name))) if name else None
            for name in proto.output
        ]
        graph.nodes.append(node)
    graph.result.inputs = [find(output.name) for output in source.output]
    return graph
