"""The two public functions."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, overload

import sympy
from sympy.logic.boolalg import Boolean

from .. import _core
from .._engine import default_engine
from .._simplifier import Effort, Proof
from ._reader import Reader, is_condition
from ._writer import Writer

#: For each symbol `(low, high)`, or an object with `lower` and `upper`. Both ends are included.
Ranges: TypeAlias = Mapping[Any, Any]


@overload
def simplify(
    expr: list[Any] | tuple[Any, ...],
    ranges: Ranges | None = None,
    *,
    assume: Any = (),
    effort: Effort = "default",
) -> tuple[Any, ...]: ...
@overload
def simplify(
    expr: object, ranges: Ranges | None = None, *, assume: Any = (), effort: Effort = "default"
) -> Any: ...
def simplify(
    expr: object, ranges: Ranges | None = None, *, assume: Any = (), effort: Effort = "default"
) -> Any:
    """An expression that equals `expr` wherever that is defined. A list is simplified as one.

    It uses the symbols' own assumptions, their `ranges`, and the conditions in `assume`.
    """
    is_list = isinstance(expr, list | tuple)
    exprs = [_sympify(each) for each in (expr if isinstance(expr, list | tuple) else [expr])]
    reader = _reader(ranges, assume, effort)
    parts: dict[sympy.Basic, int] = {}
    for each in exprs:
        _find_parts(reader, each, parts)
    graph, sources = reader.graph, list(parts.values())
    results, _ = graph.simplify(sources, reader.facts)
    if reader.is_faithful and graph.size(results) < graph.size(sources):
        images = dict(zip(parts, Writer(reader).write(results), strict=True))
        exprs = [_replace_parts(each, images) for each in exprs]
    return tuple(exprs) if is_list else exprs[0]


def prove(
    claim: object, ranges: Ranges | None = None, *, assume: Any = (), effort: Effort = "default"
) -> Proof[Any]:
    """Whether the condition `claim` holds wherever it is defined, given what `simplify` uses."""
    reader = _reader(ranges, assume, effort)
    verdict, values = reader.graph.prove([reader.truth(_condition(claim))], reader.facts)
    if verdict is not False:
        return Proof(verdict if reader.is_faithful else None)
    point = {reader.leaves[name]: value for name, value in values}
    return Proof(False, point) if all(map(_can_take, point, point.values())) else Proof(None)


def _can_take(leaf: sympy.Basic, value: int) -> bool:
    """An opaque leaf, or a symbol that is said to be prime or not, cannot take just any value."""
    number = sympy.Integer(int(value))
    return (
        bool(leaf.is_Symbol)
        and leaf.is_prime in (None, number.is_prime)
        and leaf.is_composite in (None, number.is_composite)
    )


def _sympify(value: object) -> sympy.Basic:
    if isinstance(value, sympy.Basic) and isinstance(value, sympy.Expr | Boolean):
        return value
    if isinstance(value, bool):
        return sympy.true if value else sympy.false
    if not hasattr(value, "__index__") or isinstance(value, sympy.MatrixBase):
        raise TypeError(f"expected a SymPy expression or an integer, not {type(value).__name__}")
    return sympy.Integer(value.__index__())


def _condition(value: object) -> sympy.Basic:
    expr = _sympify(value)
    if not is_condition(expr) and not (expr.is_Symbol and not expr.is_integer):
        raise TypeError(f"expected a condition such as Eq(a, b), not {expr}")
    return expr


def _reader(ranges: Ranges | None, assume: Any, effort: Effort) -> Reader:
    reader = Reader(_core.Graph(default_engine(effort)))
    if ranges is not None and not isinstance(ranges, Mapping):
        raise TypeError(f"expected a mapping of symbols to ranges, not {type(ranges).__name__}")
    for key, ends in (ranges or {}).items():
        _add_range(reader, _sympify(key), ends)
    for fact in assume if isinstance(assume, Iterable) else [assume]:
        reader.facts.append(reader.truth(_condition(fact)))
    return reader


def _add_range(reader: Reader, expr: sympy.Basic, ends: Any) -> None:
    if hasattr(ends, "lower") and hasattr(ends, "upper"):
        ends = ends.lower, ends.upper
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise TypeError(f"expected the range of {expr} as (low, high), not {ends!r}")
    for op, end in zip((">=", "<="), ends, strict=True):
        if not _is_missing(end):
            terms = [reader.integer(side) for side in (expr, _sympify(end))]
            if terms[0] is None or terms[1] is None:
                raise TypeError(
                    f"expected integers in the range of {expr}; symbols need integer=True"
                )
            reader.facts.append(reader.graph.apply(op, terms[0], terms[1]))


def _is_missing(end: object) -> bool:
    """None, or an infinity. PyTorch's `int_oo` is a `Number` but no `Rational`."""
    if isinstance(end, float):
        return abs(end) == float("inf")
    return end is None or (isinstance(end, sympy.Number) and not (end.is_Rational or end.is_Float))


def _find_parts(reader: Reader, expr: sympy.Basic, parts: dict[sympy.Basic, int]) -> None:
    """Translates `expr`; or, if it is no integer or condition, the largest pieces that are."""
    term = reader.truth(expr) if is_condition(expr) else reader.integer(expr)
    if term is not None:
        parts[expr] = term
    elif expr.is_Add or expr.is_Mul or expr.is_Pow:
        for arg in expr.args:
            _find_parts(reader, arg, parts)


def _replace_parts(expr: sympy.Basic, images: dict[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    if expr in images:
        return images[expr]
    if expr.is_Add or expr.is_Mul or expr.is_Pow:
        return expr.func(*(_replace_parts(arg, images) for arg in expr.args))
    return expr
