"""The elements that an operator gives if it only moves, fills or converts them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from ._graph import INT32, INT64, NARROW_TYPES, Array, present
from ._layout_rules import permutation, slice_bounds
from ._operator import Call, Unknown, static
from ._sizes import Term

_VIEWS = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")
MOVES = (*_VIEWS, "Concat", "Expand", "Gather", "Slice", "Split", "Tile", "Transpose")


def each(function: Callable[..., Any], *operands: Array) -> Array:
    return np.array(np.frompyfunc(function, len(operands), 1)(*operands), object)


def moved(call: Call, shape: tuple[int, ...], index: int, operand: Callable[[int], Array]) -> Array:
    """Output `index` of one of `MOVES`, of this shape. `operand` gives an input's elements."""
    node, data = call.node, operand(0)
    match node.op:
        case "Transpose":
            return data.transpose(permutation(call))
        case "Expand":
            return np.broadcast_to(data, shape).copy()
        case "Tile":
            return np.tile(data, call.literals(1))
        case "Concat":
            parts = [data, *map(operand, range(1, len(node.inputs)))]
            if any(part.size == 0 and part.ndim > 1 for part in parts):
                raise Unknown  # ONNX Runtime lets it have any extents.
            return np.concatenate(parts, call.axis(0))
        case "Split":
            lengths = [static(present(part).shape) or () for part in node.outputs[:index]]
            start = sum(length[call.axis(0)] for length in lengths)
            return _take(data, np.arange(start, start + shape[call.axis(0)]), call.axis(0))
        case "Gather":
            return _take(data, present(node.input(1)).array, call.axis(0))
        case "Slice":
            return _slice(call, data, shape)
    return data.reshape(shape)


def _take(data: Array, positions: Array | None, axis: int) -> Array:
    length = data.shape[axis]
    if positions is None or np.any((positions < -length) | (positions >= length)):
        raise Unknown
    return np.asarray(np.take(data, positions, axis), data.dtype)


def _slice(call: Call, data: Array, shape: tuple[int, ...]) -> Array:
    for axis, start, _, step in slice_bounds(call):
        if isinstance(start, Term) or isinstance(step, Term):
            raise Unknown
        n = data.shape[axis]
        first = max(0, min(start + n if start < 0 else start, n - (step < 0)))
        data = np.take(data, first + step * np.arange(shape[axis]), axis)
    return data


def filled(call: Call, shape: tuple[int, ...]) -> Array:
    """What a ConstantOfShape gives."""
    fill = call.node.attribute("value")
    return np.full(
        shape, np.float32(0) if fill is None else numpy_helper.to_array(fill).reshape(())
    )


def converted(array: Array, dtype: int) -> Array:
    """What a Cast gives, where all runtimes agree.

    ONNX Runtime may skip the rounding to a narrow type, so that must change nothing.
    """
    result = array.astype(helper.tensor_dtype_to_np_dtype(dtype))
    if dtype in NARROW_TYPES:
        is_sure = np.array_equal(result.astype(np.float64), array.astype(np.float64))
    else:
        truncates = dtype in (INT32, INT64) and array.dtype.kind not in "iub"
        is_sure = not truncates or bool(np.all(np.abs(array.astype(np.float64)) < 2**31))
    if not is_sure:
        raise Unknown
    return result
