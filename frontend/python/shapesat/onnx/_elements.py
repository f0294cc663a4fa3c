"""The elements of small tensors: constants are folded, and sizes followed as terms."""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import helper

from . import _floats
from ._graph import (
    BOOL,
    INT32,
    INT64,
    INTEGER_LIMITS,
    INTEGRAL_TYPES,
    LONGEST_VECTOR,
    PLAIN_TYPES,
    Array,
    Value,
    is_small,
    present,
)
from ._layout_rules import shape_window
from ._moves import MOVES, converted, each, filled, moved
from ._operator import Call, Unknown, static
from ._sizes import DOUBLE_LIMIT, LARGEST_TERM, Size, Term, is_exact, product

#: For each elementwise operator, the core's name for it and NumPy's function.
_ELEMENTWISE: dict[str, tuple[str, Any]] = {
    "Add": ("+", np.add),
    "Sub": ("-", np.subtract),
    "Mul": ("*", np.multiply),
    "Div": ("//", np.divide),
    "Mod": ("%", None),
    "Neg": ("neg", np.negative),
    "Abs": ("abs", np.abs),
    "Min": ("min", None),
    "Max": ("max", None),
    "Equal": ("==", np.equal),
    "Less": ("<", np.less),
    "LessOrEqual": ("<=", np.less_equal),
    "Greater": (">", np.greater),
    "GreaterOrEqual": (">=", np.greater_equal),
    "Not": ("not", None),
    "And": ("and", None),
    "Or": ("or", None),
    "Xor": ("!=", None),
    "Where": ("if", np.where),
    # Of the functions on floats, only these are exact, and so the same in every runtime.
    "Sqrt": ("", np.sqrt),
    "Floor": ("", np.floor),
    "Ceil": ("", np.ceil),
}
_MAY_WRAP = ("+", "-", "*", "//", "%", "neg", "abs")
_MOST_FACTORS = 16
_REDUCTIONS = {"ReduceProd": "*", "ReduceSum": "+", "ReduceMin": "min", "ReduceMax": "max"}


def evaluate(call: Call, output: Value, index: int) -> Array | None:
    """The elements of one output, whose type is known: numbers, or else sizes or ratios."""
    shape = static(output.shape)
    if shape is None or not is_small(shape) or output.dtype not in PLAIN_TYPES:
        return None
    try:
        with np.errstate(all="ignore"):
            compute = _floats.compute if _floats.follows(call, output.dtype) else _compute
            result = np.asarray(compute(call, output.dtype, shape, index))
    except Unknown:
        return None
    result = result.reshape(shape)
    if result.dtype != object or output.dtype not in INTEGRAL_TYPES:
        return result
    terms = [size for size in result.flat if isinstance(size, Term)]
    if not terms:
        return result.astype(helper.tensor_dtype_to_np_dtype(output.dtype))
    is_short = result.size <= LONGEST_VECTOR and all(len(t.nodes) <= LARGEST_TERM for t in terms)
    return result if is_short else None


def _operand(call: Call, index: int, guess: bool = False) -> Array:
    """Floats as they are, and integers and bools as sizes."""
    value = present(call.node.input(index))
    if value.dtype not in INTEGRAL_TYPES:
        elements = value.array
    else:
        elements = call.symbols(value) if guess else call.elements(value)
    if elements is None:
        raise Unknown
    return elements


def _numbers(call: Call, index: int) -> Array:
    array = present(call.node.input(index)).array
    if array is None:
        raise Unknown
    return array


def _compute(call: Call, dtype: int, shape: tuple[int, ...], index: int) -> Any:
    node = call.node
    match node.op:
        case "Shape":
            return np.array(shape_window(call), object)
        case "Size":
            return np.array(_fitted(call, product(call.shape()), dtype), object)
        case "Concat" if any(v and (v.terms is not None or v.tensor) for v in node.inputs):
            return moved(call, shape, index, partial(_operand, call, guess=True))
        case op if op in MOVES:
            return moved(call, shape, index, partial(_operand, call))
        case "ConstantOfShape" if static(tuple(call.entries(0))) is not None:
            return filled(call, shape)
        case "NonZero":
            return np.array(np.nonzero(_numbers(call, 0) != 0), np.int64)
        case "Range" if dtype in INTEGRAL_TYPES:
            return call.literals(0)[0] + np.arange(shape[0], dtype=object) * call.literals(2)[0]
        case "Cast" | "CastLike":
            return _cast(call, dtype)
        case op if op in _REDUCTIONS and dtype in (INT32, INT64) and math.prod(shape) == 1:
            return _reduce(call, _REDUCTIONS[op], dtype)
        case op if op in _ELEMENTWISE:
            return _elementwise(call, dtype, *_ELEMENTWISE[op])
    raise Unknown


def _fitted(call: Call, size: Size, dtype: int) -> Size:
    """`size` if it is proved to fit the type, and else a symbol for what it wraps to."""
    size = call.sizes.settle(size)
    if dtype == BOOL or call.sizes.fits(size, INTEGER_LIMITS[dtype]):
        return size
    wrapped = call.sizes.fresh("int")
    if dtype == INT32:
        call.sizes.unwrapped[wrapped] = size
    return wrapped


def _cast(call: Call, dtype: int) -> Array:
    value, sizes = present(call.node.input(0)), call.sizes
    if value.array is not None:
        return converted(value.array, dtype)
    if dtype not in INTEGRAL_TYPES:
        raise Unknown
    if dtype == BOOL:
        return each(lambda a: sizes.settle(sizes.apply("!=", a, 0)), _operand(call, 0))
    if value.dtype == BOOL:
        return each(lambda a: sizes.settle(sizes.apply("if", a, 1, 0)), _operand(call, 0))
    return each(lambda a: _fitted(call, a, dtype), _operand(call, 0))


def _apply(call: Call, op: str, dtype: int, *operands: Size) -> Size:
    sizes = call.sizes
    is_symbolic = any(isinstance(size, Term) for size in operands)
    if op in _MAY_WRAP and is_symbolic and not all(map(is_exact, operands)):
        return sizes.fresh("int")
    if op in ("//", "%"):
        a, b = operands
        if b == 0 or a == -(2**63):
            raise Unknown
        sizes.require(sizes.apply("!=", b, 0), "the divisor is 0")
        # ONNX Runtime takes C's remainder in doubles.
        if call.node.attribute("fmod") and not all(sizes.fits(n, DOUBLE_LIMIT) for n in operands):
            raise Unknown
        truncates = op == "//" or call.node.attribute("fmod")
        if truncates and not (sizes.holds(a >= 0) and sizes.holds(b > 0)):
            return _fitted(call, sizes.call("onnx_div" if op == "//" else "onnx_fmod", a, b), dtype)
    return _fitted(call, sizes.apply(op, *operands), dtype)


def _reduce(call: Call, op: str, dtype: int) -> Array:
    """ONNX Runtime sums and multiplies integers as doubles."""
    sizes, entries = call.sizes, list(_operand(call, 0).flat)
    if not entries:
        raise Unknown
    result = reduce(lambda a, b: sizes.apply(op, a, b), entries)
    if op == "+" and not all(sizes.fits(entry, DOUBLE_LIMIT // len(entries)) for entry in entries):
        raise Unknown
    # Beside a 0, many large factors could still make a NaN.
    if op == "*" and (len(entries) > _MOST_FACTORS or not sizes.fits(result, DOUBLE_LIMIT)):
        raise Unknown
    return np.array(_fitted(call, result, dtype), object)


def _elementwise(call: Call, dtype: int, op: str, on_floats: Any) -> Any:
    count = len(call.node.inputs)
    if present(call.node.inputs[-1]).dtype not in INTEGRAL_TYPES:
        if on_floats is None:
            raise Unknown
        result = on_floats(*(_numbers(call, index) for index in range(count)))
        if op == "if" and np.any(np.signbit(result) & (result == 0)):
            raise Unknown  # ONNX Runtime's Where can lose the sign of a zero.
        return result
    operands = [_operand(call, index) for index in range(count)]

    def apply(*sizes: Size) -> Size:
        if op in ("min", "max"):
            return reduce(lambda a, b: _apply(call, op, dtype, a, b), sizes)
        return _apply(call, op, dtype, *sizes)

    if not op:
        raise Unknown
    return each(apply, *operands)
