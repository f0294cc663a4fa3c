"""What a shape rule is given, and the table of rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from onnx import helper

from ._graph import (
    INT32,
    INT64,
    INTEGRAL_TYPES,
    LONGEST_VECTOR,
    Array,
    Constants,
    Extents,
    Node,
    Value,
    present,
)
from ._sizes import CannotRun, Shape, Size, Sizes, Term

#: From this opset on, the axes of Squeeze and Unsqueeze and the sizes of Split are operands.
FIRST_OPSET_WITH_AXES_OPERANDS = 13
#: Operands that older opsets have as attributes.
FORMER_ATTRIBUTES = {
    ("Pad", 1): "pads",
    ("Slice", 1): "starts",
    ("Slice", 2): "ends",
    ("Slice", 3): "axes",
    ("Split", 1): "split",
    ("Squeeze", 1): "axes",
    ("TopK", 1): "k",
    ("Unsqueeze", 1): "axes",
}
_FLAGS = ("allowzero", "ceil_mode", "fmod", "keepdims", "noop_with_empty_axes", "transA", "transB")


class Unknown(Exception):
    """A rule lacks a rank or a constant that it needs."""


class Fragile(Exception):
    """A node may load only because the runtime cannot see the shapes of its operands."""


def static(shape: Shape | None) -> tuple[int, ...] | None:
    literals = tuple(size for size in shape or () if isinstance(size, int))
    return literals if literals == shape else None


def resolve_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise CannotRun(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def resolve_axes(axes: Sequence[int], rank: int) -> list[int]:
    resolved = [resolve_axis(axis, rank) for axis in axes]
    if len(set(resolved)) < len(resolved):
        raise Unknown
    return resolved


@dataclass
class Call:
    """One node, as its rule sees it. A rule may also say how the node could be rewritten."""

    node: Node
    sizes: Sizes
    opset: int
    #: Set if the node gives back the operand `kept` wherever its checks pass.
    is_identity: bool = False
    kept: int = 0
    #: Set if the node gives its operand's elements in their order wherever its checks pass.
    is_view: bool = False
    #: The element types of the outputs, for an operator that has no schema.
    dtypes: Sequence[int] = ()

    def check_flags(self) -> None:
        """Runtimes differ on whether a flag such as `keepdims=2` is set."""
        if any(self.node.attribute(name, 0) not in (0, 1) for name in _FLAGS):
            raise Unknown

    def has(self, index: int) -> bool:
        return self.node.input(index) is not None or self._former(index) is not None

    def _former(self, index: int) -> int | list[int] | None:
        name = FORMER_ATTRIBUTES.get((self.node.op, index))
        return None if name is None else self.node.attribute(name)

    def dtype(self, index: int = 0) -> int:
        return present(self.node.input(index)).dtype

    def shape(self, index: int = 0) -> Shape:
        shape = present(self.node.input(index)).shape
        if shape is None:
            raise Unknown
        return shape

    def shapes(self) -> list[Shape]:
        return [self.shape(index) for index in range(len(self.node.inputs))]

    def axis(self, default: int, rank: int | None = None) -> int:
        rank = len(self.shape()) if rank is None else rank
        return resolve_axis(self.node.attribute("axis", default), rank)

    def elements(self, value: Value) -> Array | None:
        """The elements of a short tensor of integers or bools, as far as they are known."""
        if value.dtype not in INTEGRAL_TYPES:
            return None
        return value.terms if value.array is None else value.array.astype(object)

    def symbols(self, value: Value) -> Array | None:
        """Like `elements`, with fresh symbols for integers that only a run can tell."""
        shape = static(value.shape)
        is_short = shape is not None and len(shape) <= 1 and sum(shape) <= LONGEST_VECTOR
        if is_short and value.dtype in (INT32, INT64) and self.elements(value) is None:
            assert shape is not None
            fresh = [self.sizes.fresh("int") for _ in range(shape[0] if shape else 1)]
            value.terms = np.array(fresh, object).reshape(shape)
        return self.elements(value)

    def entries(self, index: int) -> list[Size]:
        if (former := self._former(index)) is not None:
            return [former] if isinstance(former, int) else list(former)
        elements = self.symbols(present(self.node.input(index)))
        if elements is None:
            raise Unknown
        return list(elements.flat)

    def scalar(self, index: int) -> Size:
        (entry,) = self.entries(index)
        return entry

    def literals(self, index: int) -> list[int]:
        literals = static(tuple(self.entries(index)))
        if literals is None:
            raise Unknown
        return list(literals)

    def natural(self, size: Size) -> Size:
        self.sizes.require(size >= 0, "a size is negative")
        return size

    def require_equal(self, a: Size, b: Size) -> Size:
        """Gives the one of the two that says more."""
        self.sizes.require(self.sizes.equal(a, b), f"the extents {a} and {b} differ")
        return a if isinstance(b, Term) else b

    def broadcast(self, *shapes: Shape) -> Shape:
        rank = max(map(len, shapes))
        result: list[Size] = [1] * rank
        for shape in shapes:
            for axis, size in enumerate(shape, rank - len(shape)):
                result[axis] = self._broadcast_extent(result[axis], size)
        return tuple(result)

    def _broadcast_extent(self, a: Size, b: Size) -> Size:
        sizes = self.sizes
        if a == 1 or b == 1 or sizes.same(a, b):
            return b if a == 1 else a
        fits = sizes.either(sizes.equal(a, b), sizes.equal(a, 1), sizes.equal(b, 1))
        sizes.require(fits, f"the extents {a} and {b} do not broadcast")
        result = sizes.call("onnx_broadcast", a, b)
        return sizes.bounded(next((size for size in (a, b) if sizes.same(size, result)), result))


def set_integers(node: Node, numbers: Sequence[int], opset: int, constants: Constants) -> None:
    """Gives a Squeeze or Unsqueeze its axes, or a Split its sizes, as the opset has them."""
    if opset >= FIRST_OPSET_WITH_AXES_OPERANDS:
        node.inputs[1:] = [constants.integers(numbers)]
    else:
        name = FORMER_ATTRIBUTES[node.op, 1]
        node.attributes[name] = helper.make_attribute(name, numbers)


#: Gives the extents of each output, or None. Outputs beyond those given are like the last.
Rule: TypeAlias = Callable[[Call], Sequence[Extents | None]]
RULES: dict[str, Rule] = {}


def rule(operators: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators.split(), function))
        return function

    return register
