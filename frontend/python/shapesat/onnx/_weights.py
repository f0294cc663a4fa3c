"""Folds nodes on constants that are large or of narrow types, where the file does not grow."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from ._graph import NARROW_TYPES, PLAIN_TYPES, Array, Value, is_small, present
from ._moves import MOVES, converted, filled, moved
from ._operator import Call, Unknown, static

#: A result may be this many bytes larger than the operands that go with its node.
_ALLOWANCE = 8192
#: Folding holds a few copies of a tensor at once, so one with more elements is left.
_LARGEST = 2**24
#: These are exact, or rounded alike by every runtime.
_ARITHMETIC: dict[str, Any] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Neg": np.negative,
    "Abs": np.abs,
}
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_NARROW_FLOATS = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


def _bytes(value: Value) -> int:
    size: int = helper.tensor_dtype_to_np_dtype(value.dtype).itemsize
    return size * math.prod(static(value.shape) or ())


def _is_within_reach(value: Value) -> bool:
    shape = static(value.shape)
    is_known = value.dtype in PLAIN_TYPES or value.dtype in NARROW_TYPES
    return is_known and shape is not None and is_small(shape, _LARGEST)


def fold(call: Call, output: Value, index: int, freed: Iterable[Value]) -> Array | None:
    """The elements of one output. `freed` are the operands that no other node reads."""
    node, operands = call.node, [value for value in call.node.inputs if value]
    if not all(value.is_readable and _is_within_reach(value) for value in operands):
        return None
    if not _is_within_reach(output):
        return None
    made = sum(_bytes(value) for value in node.outputs if value and _is_within_reach(value))
    if made > _ALLOWANCE + sum(map(_bytes, freed)):
        return None
    shape = static(output.shape)
    assert shape is not None
    try:
        with np.errstate(all="ignore"):
            return np.asarray(_compute(call, output.dtype, shape, index)).reshape(shape)
    except Unknown:
        return None


def _compute(call: Call, dtype: int, shape: tuple[int, ...], index: int) -> Any:
    def operand(index: int) -> Array:
        return present(call.node.input(index)).load()

    op, places = call.node.op, range(len(call.node.inputs))
    if op in MOVES:
        return moved(call, shape, index, operand)
    if op == "ConstantOfShape":
        return filled(call, shape)
    if op in ("Cast", "CastLike"):
        return converted(operand(0), dtype)
    if op in _ARITHMETIC and dtype in _FLOATS:
        return _ARITHMETIC[op](*map(operand, places))
    if op in _ARITHMETIC and dtype in _NARROW_FLOATS:
        # ONNX Runtime computes these in float32, and may pass the result on without rounding it.
        return converted(
            np.asarray(_ARITHMETIC[op](*(operand(i).astype("f4") for i in places))), dtype
        )
    raise Unknown
