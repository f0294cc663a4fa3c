"""Follows sizes through PyTensor's float operators, as far as those are exact."""

from collections.abc import Callable, Sequence

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.scalar import basic as ps

from .. import _core
from .._floats import PRECISIONS, Exact, Float, Floats, Rounding

_ROUNDINGS: dict[type, Rounding] = {
    ps.Floor: "floor",
    ps.Ceil: "ceil",
    ps.Trunc: "trunc",
    ps.RoundHalfToEven: "half_even",
}


def apply(
    graph: _core.Graph, holds: Callable[[int], bool], node: Apply, operands: Sequence[Float]
) -> Float | None:
    """The result of a scalar operator that takes or gives floats. An integer has the scale 1."""
    kind, dtype = type(getattr(node.op, "scalar_op", node.op)), node.outputs[0].type.dtype
    dtypes = {dtype, *(each.type.dtype for each in node.inputs)}
    # C computes in the narrowest, if the other operand is an integer.
    narrowest = min(dtypes & PRECISIONS.keys(), key=PRECISIONS.__getitem__)
    floats = Floats(graph, holds, narrowest)
    if dtype not in PRECISIONS:
        is_cast = kind is ps.Cast and dtype == "int64"
        return Exact(floats.round(operands[0], "trunc")) if is_cast else None
    if kind in _ROUNDINGS:
        is_float = np.dtype(node.inputs[0].type.dtype).kind == "f"
        return (
            floats.convert(Exact(floats.round(operands[0], _ROUNDINGS[kind]))) if is_float else None
        )
    args = [arg for each in operands if isinstance(each, Exact) and (arg := floats.convert(each))]
    if len(args) < len(operands):
        return None
    if kind in (ps.Neg, ps.Sub):
        args[-1] = Exact(graph.apply("neg", args[-1].top), args[-1].scale)
    if kind in (ps.Cast, ps.Identity, ps.Neg):
        return args[0]
    if kind in (ps.Add, ps.Sub, ps.Mul):
        return floats.multiply(args) if kind is ps.Mul else floats.add(args)
    if kind is ps.TrueDiv and holds(graph.apply("!=", args[1].top, graph.integer(0))):
        return floats.divide(*args)
    return None
