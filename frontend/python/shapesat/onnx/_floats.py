"""Sizes that pass through floats, followed for as long as each step is proved exact."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from onnx import TensorProto, helper

from ._graph import INT32, INT64, INTEGER_LIMITS, LONGEST_VECTOR, MEASURES, Array, present
from ._moves import MOVES, each, moved
from ._operator import Call, Unknown
from ._sizes import DOUBLE_LIMIT, FLOAT_LIMIT, LARGEST_LITERAL, Size, Sizes, Term, is_exact

#: Each type holds every integer up to its limit.
_LIMITS: dict[int, int] = {TensorProto.FLOAT: FLOAT_LIMIT, TensorProto.DOUBLE: DOUBLE_LIMIT}
_SIGNS = {"Add": "+", "Sub": "-"}
_ARITHMETIC = (*_SIGNS, "Mul", "Div", "Floor", "Ceil")


@dataclass(frozen=True)
class Ratio:
    """The float nearest to a quotient, which lies between the same integers as the quotient."""

    numerator: Size
    #: Positive.
    denominator: int = 1

    @property
    def is_exact(self) -> bool:
        return self.denominator.bit_count() == 1


def follows(call: Call, dtype: int) -> bool:
    """Whether the node, whose output has this type, makes or takes floats that are sizes."""
    if call.node.op in ("Cast", "CastLike"):
        operand = present(call.node.input(0))
        is_size = operand.terms is not None and operand.dtype in (INT32, INT64)
        return operand.ratios is not None or (is_size and dtype in _LIMITS)
    is_taken = any(value and value.ratios is not None for value in call.node.inputs)
    return is_taken and call.node.op not in MEASURES


def compute(call: Call, dtype: int, shape: tuple[int, ...], index: int) -> Array:
    """Ratios or numbers for an output of floats, and sizes for one of integers."""
    sizes, op, operand = call.sizes, call.node.op, partial(_operand, call)
    if math.prod(shape) > LONGEST_VECTOR:
        raise Unknown
    if op in ("Cast", "CastLike") and dtype in (INT32, INT64):
        return each(partial(_truncated, sizes, dtype), operand(0))
    if dtype not in _LIMITS:
        raise Unknown
    if op in MOVES:
        result = moved(call, shape, index, operand)
    elif op in ("Cast", "CastLike"):
        result = each(lambda a: _held(sizes, dtype, a if a and a.is_exact else None), operand(0))
    elif op in _ARITHMETIC:
        operands = map(operand, range(len(call.node.inputs)))
        result = each(lambda *xs: _held(sizes, dtype, _apply(sizes, op, *xs)), *operands)
    else:
        raise Unknown
    # A ratio does not tell the sign of a zero.
    if all(r and r.is_exact and isinstance(r.numerator, int) and r.numerator for r in result.flat):
        numbers = each(lambda ratio: ratio.numerator / ratio.denominator, result)
        return numbers.astype(helper.tensor_dtype_to_np_dtype(dtype))
    return result


def _operand(call: Call, index: int) -> Array:
    value = present(call.node.input(index))
    if value.ratios is not None:
        return value.ratios
    if value.terms is not None:
        return each(Ratio, value.terms)
    if value.array is None:
        raise Unknown
    return each(_literal, value.array)


def _literal(number: float) -> Ratio | None:
    if not math.isfinite(number):
        return None
    numerator, denominator = Fraction(number).as_integer_ratio()
    is_modest = max(abs(numerator), denominator) <= LARGEST_LITERAL
    return Ratio(numerator, denominator) if is_modest else None


def _held(sizes: Sizes, dtype: int, ratio: Ratio | None) -> Ratio | None:
    """`ratio`, if the type is proved to hold it as a `Ratio` says.

    Rounding a / d reaches an integer k only if d * k is at least the limit, and d * k < |a| + d.
    """
    if ratio is None or ratio.denominator >= FLOAT_LIMIT or not is_exact(ratio.numerator):
        return None
    numerator = sizes.settle(ratio.numerator)
    limit = _LIMITS[dtype] + 1 - (0 if ratio.is_exact else ratio.denominator + 2)
    return Ratio(numerator, ratio.denominator) if sizes.is_unrounded(numerator, limit) else None


def _apply(sizes: Sizes, op: str, a: Ratio | None, b: Ratio | None = None) -> Ratio | None:
    if a is not None and op == "Floor":
        return Ratio(a.numerator // a.denominator)
    if a is not None and op == "Ceil":
        return Ratio(sizes.call("ceildiv", a.numerator, a.denominator))
    if a is None or b is None or not (a.is_exact and b.is_exact):
        return None
    if not (is_exact(a.numerator) and is_exact(b.numerator)):
        return None
    left, right = a.numerator * b.denominator, b.numerator * a.denominator
    if op == "Div":
        return None if isinstance(right, Term) or right <= 0 else Ratio(left, right)
    numerator = a.numerator * b.numerator if op == "Mul" else sizes.apply(_SIGNS[op], left, right)
    return Ratio(numerator, a.denominator * b.denominator)


def _truncated(sizes: Sizes, dtype: int, ratio: Ratio | None) -> Size:
    if ratio is not None:
        size = sizes.call("onnx_div", ratio.numerator, ratio.denominator)
        if sizes.is_unrounded(size, INTEGER_LIMITS[dtype]):
            return size
    return sizes.fresh("int")
