"""A light form of an ONNX graph, with values as objects. Weights are referred to, never copied."""

from __future__ import annotations

import math
from collections import Counter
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
#: Extents, with None for one that is not known.
Extents: TypeAlias = Sequence[Size | None]
#: For each entry of a vector, the sizes that would do there.
Lanes: TypeAlias = tuple[tuple[Size, ...], ...]
#: The bodies that enclose a place, outermost first.
Scope: TypeAlias = tuple[int, ...]

INT32: int = TensorProto.INT32
INT64: int = TensorProto.INT64
BOOL: int = TensorProto.BOOL
#: The names of ONNX's own domain.
STANDARD_DOMAINS = ("", "ai.onnx")
#: These read only the shape of their operand.
MEASURES = ("Shape", "Size")
INTEGRAL_TYPES = (INT32, INT64, BOOL)
#: The least number that each type cannot hold.
INTEGER_LIMITS = {INT32: 2**31, INT64: 2**63}
#: The element types that NumPy computes with exactly as ONNX does.
PLAIN_TYPES = {INT32, INT64, BOOL, TensorProto.FLOAT, TensorProto.DOUBLE}
#: With these, the types whose constants are read.
NARROW_TYPES = {TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.INT8, TensorProto.UINT8}
#: Before this IR version, each initializer is listed as an input, and is a constant all the same.
FIRST_IR_WITH_DEFAULTS = 4
#: A constant with more elements is a weight, which is read only to be folded.
_LARGEST_CONSTANT = 1024
#: NumPy computes with no more axes.
_LARGEST_CONSTANT_RANK = 32
#: Even for an empty tensor, NumPy's work can grow with the product of the other extents.
_LARGEST_SPAN = 2**20
#: A tensor with more elements is data, even if it is made of sizes.
LONGEST_VECTOR = 64
#: What exporters write for an axis without a name. Two of them need not be equal.
_ANONYMOUS = ("", "?", "*", "-1", "None", "none", "unk", "unknown", "dynamic")


def is_small(shape: Sequence[int], largest: int = _LARGEST_CONSTANT) -> bool:
    """Whether a constant of this shape is worth reading or making."""
    return (
        len(shape) <= _LARGEST_CONSTANT_RANK
        and math.prod(shape) <= largest
        and math.prod(filter(None, shape)) <= max(largest, _LARGEST_SPAN)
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
    #: Likewise for floats, as `Ratio`s, with None for an element that is not known.
    ratios: Array | None = None
    #: The tensors in a sequence, if they are known.
    items: list[Value] | None = None
    #: The element type and extents that all tensors in a sequence have.
    item_type: tuple[int, Extents] | None = None
    #: Set for a constant.
    tensor: TensorProto | None = None
    producer: Node | None = None
    declared: onnx.ValueInfoProto | None = None
    scope: Scope = ()
    #: Grows in the order of definition, through all bodies.
    position: int = 0

    @property
    def is_frozen(self) -> bool:
        """Whether it is written as it was declared, whatever is inferred."""
        return self.producer is not None and self.producer.is_frozen

    @cached_property
    def array(self) -> Array | None:
        """The elements of a small constant."""
        is_short = self.tensor is not None and is_small(self.tensor.dims)
        return self.load() if is_short and self.is_readable else None

    @property
    def is_readable(self) -> bool:
        """Whether it is a constant that `load` can read."""
        return (
            self.tensor is not None
            and (self.dtype in PLAIN_TYPES or self.dtype in NARROW_TYPES)
            and self.tensor.data_location != TensorProto.EXTERNAL
        )

    def load(self) -> Array:
        assert self.tensor is not None
        try:
            return numpy_helper.to_array(self.tensor)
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
    #: Whether it is left exactly as it is, and reads the operands that it read.
    is_frozen: bool = False
    #: Whether it gives its operand's elements in their order, and is proved not to fail.
    is_view: bool = False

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

    def declared_axes(self) -> list[str]:
        """The names that any declared type gives to an axis."""
        sources = [graph.source for graph in self.graphs()]
        return named_axes(info for s in sources for info in (*s.input, *s.output, *s.value_info))

    def readers(self) -> Counter[Value | None]:
        """How often the elements of each value are read, by a node or as an output."""
        nodes = (*self.all_nodes(), *(graph.result for graph in self.graphs()))
        return Counter(v for node in nodes if node.op not in MEASURES for v in node.inputs)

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
            is_hidden = present(value).shape is None or present(value).is_frozen
            if value in free and not (is_renamed and value in read and is_hidden):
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
                if node.op == "Dropout" and used.isdisjoint(filter(None, node.outputs[1:])):
                    del node.outputs[1:]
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
