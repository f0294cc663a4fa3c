"""Translates terms back into PyTensor variables."""

from collections.abc import Mapping

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Constant, Variable
from pytensor.scalar import basic as ps

from .. import _core

_OPERATORS = {
    "neg": pt.neg,
    "abs": pt.abs,
    "not": pt.invert,
    "+": pt.add,
    "-": pt.sub,
    "*": pt.mul,
    "//": pt.int_div,
    "%": pt.mod,
    "min": pt.minimum,
    "max": pt.maximum,
    "<": pt.lt,
    "<=": pt.le,
    ">": pt.gt,
    ">=": pt.ge,
    "==": pt.eq,
    "!=": pt.neq,
    "and": pt.and_,
    "or": pt.or_,
    "if": pt.switch,
}


class Writer:
    """Every number that it computes is a rank-0 int64 tensor, and equal terms share a variable."""

    def __init__(self, graph: _core.Graph, leaves: Mapping[int, tuple[Variable, int]]) -> None:
        self._graph = graph
        self._leaves = leaves
        self._variables: dict[int, Variable] = {}
        self._conversions: dict[tuple[int, object], Variable] = {}

    def write(self, root: int, like: Variable) -> Variable:
        """A variable for `root`, with the type of `like`."""
        key = root, like.type
        if key not in self._conversions:
            for term, node in self._graph.nodes([root]).items():
                if term not in self._variables:
                    self._variables[term] = self._build(term, *node)
            leaf, _ = self._leaves.get(root, (None, 0))
            is_ready = leaf is not None and leaf.type == like.type
            self._conversions[key] = leaf if is_ready else _convert(self._variables[root], like)
        return self._conversions[key]

    def _build(self, term: int, op: str, *operands: int) -> Variable:
        if op in ("int", "bool"):
            return pt.constant(operands[0], dtype="int64" if op == "int" else "bool")
        if op == "var":
            leaf = pt.as_tensor_variable(self._leaves[term][0])
            leaf = leaf.dimshuffle() if leaf.ndim else leaf
            return leaf if leaf.dtype == "bool" else pt.cast(leaf, "int64")
        return _OPERATORS[op](*(self._variables[operand] for operand in operands))


def _convert(value: Variable, like: Variable) -> Variable:
    kind = like.type
    is_tensor = not isinstance(kind, ps.ScalarType)
    if isinstance(value, Constant):
        data = np.full((1,) * (kind.ndim if is_tensor else 0), value.data, dtype=kind.dtype)
        return kind.make_constant(data if is_tensor else data[()])
    value = pt.cast(value, kind.dtype)
    if not is_tensor:
        return pt.scalar_from_tensor(value)
    return value.dimshuffle(*"x" * kind.ndim) if kind.ndim else value
