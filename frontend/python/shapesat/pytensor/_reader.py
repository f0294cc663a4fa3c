"""Translates the exact integer arithmetic of a PyTensor graph into terms."""

import dataclasses
from collections.abc import Callable, Container, Mapping, Sized
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import basic as ps
from pytensor.tensor.basic import MakeVector, ScalarFromTensor, TensorFromScalar
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.shape import Shape, Shape_i, SpecifyShape
from pytensor.tensor.subtensor import Subtensor
from pytensor.tensor.type import TensorType

from .. import _core
from .._engine import INT64_MAX
from .._floats import PRECISIONS, Exact, Float, Floats
from . import _floats

_DTYPES = frozenset(("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"))
_COPIES = (ScalarFromTensor, TensorFromScalar, DimShuffle)

#: These can overflow, so only int64 is translated.
_ARITHMETIC = {
    ps.Add: "+",
    ps.Sub: "-",
    ps.Mul: "*",
    ps.IntDiv: "//",
    ps.Mod: "%",
    ps.Neg: "neg",
    ps.Abs: "abs",
}
#: These are exact in every dtype.
_COMPARISONS = {ps.LT: "<", ps.LE: "<=", ps.GT: ">", ps.GE: ">=", ps.EQ: "==", ps.NEQ: "!="}
_CHOICES = {ps.Minimum: "min", ps.Maximum: "max", ps.Switch: "if", **_COMPARISONS}
#: These are bitwise, so only bools are translated.
_LOGIC = {ps.AND: "and", ps.OR: "or", ps.XOR: "!=", ps.Invert: "not"}

_MAX_EXPONENT = 8


@dataclasses.dataclass
class Value:
    """A translated variable."""

    term: int
    #: The variables that it was computed from, if its operator was translated.
    operands: tuple[Variable, ...] | None = None
    #: The binary operations that PyTensor spends on that operator.
    cost: int = 0
    #: The `Assert`s that it passed through.
    asserts: tuple[Apply, ...] = ()
    #: The variables of the term graph that it was computed from, as a bit for each.
    leaves: int = 0
    #: Whether it stands for float operators, which go even if its term stays as it is.
    replaces_floats: bool = False

    def include(self, operand: "Value") -> None:
        self.leaves |= operand.leaves
        self.asserts = tuple(dict.fromkeys(self.asserts + operand.asserts))


def _is_scalar(variable: Variable, dtypes: Container[str] = _DTYPES) -> bool:
    """A tensor counts if all its extents are 1, as `DimShuffle` is lifted above arithmetic."""
    kind: Any = variable.type
    if type(kind) is TensorType:
        return kind.dtype in dtypes and all(kind.broadcastable)
    return type(kind) is ps.ScalarType and kind.dtype in dtypes


class Reader:
    """Takes a function's nodes in topological order. What it cannot translate becomes a leaf."""

    def __init__(
        self, graph: _core.Graph, opaque: Container[Variable], clients: Mapping[Variable, Sized]
    ) -> None:
        self.graph = graph
        self._clients = clients
        #: Each exact float, and as a `Value` the integers that it was computed from.
        self._floats: dict[Variable, tuple[Float, Value]] = {}
        self._opaque = opaque
        self.values: dict[Variable, Value] = {}
        #: The variable that each leaf term stands for, and the leaf's bit.
        self.leaves: dict[int, tuple[Variable, int]] = {}
        #: What is known of the leaves, beyond their being int64.
        self.facts: dict[int, list[int]] = {}
        #: The leaves whose computation can raise an exception.
        self.checked = 0
        self._raising: set[Variable] = set()
        self._context = _core.GraphContext(graph)

    def read(self, node: Apply) -> None:
        output = node.outputs[0]
        is_wanted = len(node.outputs) == 1 and output not in self._opaque
        if is_wanted and any(_is_scalar(each, PRECISIONS) for each in (output, *node.inputs)):
            self._read_floats(node)
        elif is_wanted and _is_scalar(output) and (value := self._read(node)):
            self.values[output] = value
        if self._can_raise(node) or not self._raising.isdisjoint(node.inputs):
            self._raising.update(node.outputs)

    def _can_raise(self, node: Apply) -> bool:
        op = getattr(node.op, "scalar_op", node.op)
        if isinstance(op, ps.IntDiv | ps.Mod):
            return node.outputs[0] not in self.values
        return isinstance(op, CheckAndRaise | SpecifyShape)

    def _read(self, node: Apply) -> Value | None:
        op, inputs = node.op, node.inputs
        if isinstance(op, CheckAndRaise):
            value = self._combine(inputs[:1], 0, lambda terms: terms[0])
            return value and dataclasses.replace(value, asserts=(*value.asserts, node))
        if isinstance(op, _COPIES):
            return self._combine(inputs, 0, lambda terms: terms[0])
        if isinstance(op, CAReduce):
            vector = inputs[0].owner
            if vector is None or not isinstance(vector.op, MakeVector) or not vector.inputs:
                return None
            # A sum wraps or rounds in its accumulator, unless that holds its result.
            dtype = node.outputs[0].type.dtype
            accumulator = np.dtype(getattr(op, "acc_dtype", None) or dtype)
            if accumulator.kind not in "biu" or not np.can_cast(dtype, accumulator):
                return None
            inputs = vector.inputs
        scalar_op = op.scalar_op if isinstance(op, Elemwise | CAReduce) else op
        if not isinstance(scalar_op, ps.ScalarOp):
            return None
        cost = len(inputs) - 1 if isinstance(scalar_op, ps.Add | ps.Mul) else 1
        return self._combine(inputs, cost, lambda terms: self._apply(scalar_op, node, terms))

    def _read_floats(self, node: Apply) -> None:
        output, is_copy = node.outputs[0], isinstance(node.op, _COPIES)
        if not (is_copy or isinstance(node.op, Elemwise | ps.ScalarOp)):
            return
        if not all(self._is_exact(each) for each in node.inputs):
            return
        pairs = list(map(self._float, node.inputs))
        operands = [number for number, _ in pairs if number is not None]
        if len(operands) < len(pairs):
            return
        result = operands[0] if is_copy else _floats.apply(self.graph, self._holds, node, operands)
        if result is None:
            return
        value = Value(result.top, cost=int(not is_copy), replaces_floats=True)
        integers: list[Variable] = []
        for variable, (_, source) in zip(node.inputs, pairs, strict=True):
            value.include(source)
            if variable in self._floats:
                integers += source.operands or ()
                # A float that something else uses is computed anyway.
                value.cost += source.cost * (len(self._clients[variable]) == 1)
            else:
                integers.append(variable)
        value.operands = tuple(dict.fromkeys(integers))
        if _is_scalar(output):
            self.values[output] = value
        else:
            self._floats[output] = result, value

    def _is_exact(self, variable: Variable) -> bool:
        if _is_scalar(variable, PRECISIONS):
            return variable in self._floats or isinstance(variable, Constant)
        return _is_scalar(variable) and variable.type.dtype != "bool"

    def _float(self, variable: Variable) -> tuple[Float | None, Value]:
        if variable in self._floats:
            return self._floats[variable]
        if _is_scalar(variable):
            value = self._value(variable)
            return Exact(value.term), value
        floats = Floats(self.graph, self._holds, variable.type.dtype)
        return floats.literal(np.asarray(variable.data).item()), Value(self.graph.integer(0))

    def _holds(self, claim: int) -> bool:
        context = self._context
        context.push()
        try:
            for term in self.graph.nodes([claim]):
                for fact in self.facts.get(term, ()):
                    context.learn(fact)
            return context.holds(claim)
        finally:
            context.pop()

    def _combine(
        self, inputs: list[Variable], cost: int, build: Callable[[list[int]], int | None]
    ) -> Value | None:
        if not all(map(_is_scalar, inputs)):
            return None
        operands = [self._value(variable) for variable in inputs]
        term = build([operand.term for operand in operands])
        if term is None:
            return None
        value = Value(term, tuple(inputs), cost)
        for operand in operands:
            value.include(operand)
        return value

    def _apply(self, op: ps.ScalarOp, node: Apply, terms: list[int]) -> int | None:
        graph, kind, dtype = self.graph, type(op), node.outputs[0].type.dtype
        operand_dtypes = [operand.type.dtype for operand in node.inputs]
        if kind is ps.Cast and dtype == "bool":
            return graph.apply("!=", terms[0], graph.integer(0))
        # An operator can be told its result's dtype, which then need not hold its operands.
        held = () if kind in _COMPARISONS else operand_dtypes[kind is ps.Switch :]
        if not all(np.can_cast(each, dtype) for each in held):
            return None
        if kind in (ps.Cast, ps.Identity):
            return terms[0]
        if kind in _LOGIC and dtype == "bool" and set(operand_dtypes) == {"bool"}:
            return self._join(_LOGIC[kind], terms)
        if kind in _CHOICES:
            return self._join(_CHOICES[kind], terms)
        if kind is ps.Clip:
            x, low, high = terms
            inner = graph.apply("if", graph.apply(">", x, high), high, x)
            return graph.apply("if", graph.apply("<", x, low), low, inner)
        if kind is ps.Sign:
            return graph.call("clamp", [terms[0], graph.integer(-1), graph.integer(1)])
        return self._arithmetic(kind, terms) if dtype == "int64" else None

    def _arithmetic(self, kind: type[ps.ScalarOp], terms: list[int]) -> int | None:
        graph = self.graph
        if kind in (ps.Sqr, ps.Pow):
            exponent = 2 if kind is ps.Sqr else graph.value(terms[1]) or 0
            return graph.fold("*", terms[:1] * exponent) if 0 < exponent <= _MAX_EXPONENT else None
        # `Switch` evaluates both arms, and what a zero divisor does depends on the backend.
        if kind in (ps.IntDiv, ps.Mod) and not self._is_nonzero(terms[1]):
            return None
        return self._join(_ARITHMETIC[kind], terms) if kind in _ARITHMETIC else None

    def _join(self, op: str, terms: list[int]) -> int:
        if op in ("neg", "abs", "not", "if"):
            return self.graph.apply(op, *terms)
        return self.graph.fold(op, terms)

    def _is_nonzero(self, term: int) -> bool:
        if (literal := self.graph.value(term)) is not None:
            return literal != 0
        return self._context.holds(self.graph.apply("!=", term, self.graph.integer(0)))

    def _value(self, variable: Variable) -> Value:
        if (value := self.values.get(variable)) is None:
            value = self.values[variable] = self._leaf(variable)
        return value

    def _leaf(self, variable: Variable) -> Value:
        graph, dtype = self.graph, variable.type.dtype
        if isinstance(variable, Constant):
            literal = np.asarray(variable.data).item()
            return Value(graph.boolean(literal) if dtype == "bool" else graph.integer(literal))
        bit, name = 1 << len(self.leaves), f"v{len(self.leaves)}"
        if dtype == "bool":
            term, ends = graph.variable(name, "bool"), []
        elif (tensor := _measured_tensor(variable)) is not None:
            # An array's size in bytes fits int64, even if it is a broadcast view or empty.
            width = np.dtype(tensor.type.dtype).itemsize if type(tensor.type) is TensorType else 1
            term, ends = graph.variable(name, "dim"), [("<=", INT64_MAX // width)]
        else:
            limits = np.iinfo(dtype)
            term = graph.variable(name, "int" if limits.min else "dim")
            ends = [(">=", limits.min), ("<=", limits.max)]
        self.facts[term] = [graph.apply(op, term, graph.integer(end)) for op, end in ends]
        self.leaves[term] = variable, bit
        if variable in self._raising:
            self.checked |= bit
        return Value(term, leaves=bit)


def _measured_tensor(variable: Variable) -> Variable | None:
    """The tensor that `variable` is an extent of, or a product of distinct extents."""
    node = variable.owner
    if node is not None and isinstance(getattr(node.op, "scalar_op", None), ps.Mul):
        factors = [factor.owner for factor in node.inputs]
        if all(factor and isinstance(factor.op, Shape_i) for factor in factors):
            tensor, *others = {factor.inputs[0] for factor in factors}
            is_distinct = len({factor.op.i for factor in factors}) == len(factors)
            return tensor if is_distinct and not others else None
    if node is not None and isinstance(node.op, Subtensor):
        node = node.inputs[0].owner
    return node.inputs[0] if node is not None and isinstance(node.op, Shape | Shape_i) else None
