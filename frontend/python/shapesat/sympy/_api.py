"""The two public functions."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias, overload

import sympy
from sympy.logic.boolalg import Boolean

from .. import _core
from .._answers import Proof
from .._arguments import as_items, as_literal
from .._engine import default_engine
from .._error import Error
from .._simplifier import Effort
from .._traversal import post_order
from ._durable import durable
from ._reader import Reader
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
    with _limited_by_sympy():
        exprs = _simplify(_reader(ranges, assume, effort, keeps_identity=True), exprs)
    return tuple(exprs) if is_list else exprs[0]


def prove(
    claim: object, ranges: Ranges | None = None, *, assume: Any = (), effort: Effort = "default"
) -> Proof[Any]:
    """Whether the condition `claim` holds wherever it is defined, given what `simplify` uses."""
    with _limited_by_sympy():
        reader = _reader(ranges, assume, effort, keeps_identity=False)
        term = _condition(reader, claim)
    verdict, values = reader.graph.prove([term], reader.facts)
    if verdict is not False:
        return Proof(verdict if reader.is_faithful([term]) else None)
    if reader.functions:
        return Proof(None)
    point = {reader.leaves[name]: value for name, value in values}
    return Proof(False, point) if all(map(_can_take, point, point.values())) else Proof(None)


@contextlib.contextmanager
def _limited_by_sympy() -> Iterator[None]:
    """SymPy recurses to compare expressions, and to find the assumptions of an opaque one."""
    try:
        yield
    except RecursionError:
        raise Error("the expression is nested too deeply for SymPy's own methods") from None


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
    if isinstance(value, sympy.MatrixBase) or (literal := as_literal(value)) is None:
        raise TypeError(f"expected a SymPy expression or an integer, not {type(value).__name__}")
    return sympy.sympify(literal)


def _condition(reader: Reader, value: object) -> int:
    reader.read(expr := _sympify(value))
    if not reader.can_be_condition(expr):
        raise TypeError(f"expected a condition such as Eq(a, b), not {type(expr).__name__}")
    return reader.truth(expr)


def _integer(reader: Reader, value: object) -> int | None:
    reader.read(expr := _sympify(value))
    return reader.integer(expr)


def _reader(ranges: Ranges | None, assume: Any, effort: Effort, keeps_identity: bool) -> Reader:
    reader = Reader(_core.Graph(default_engine(effort)), keeps_identity)
    if ranges is not None and not isinstance(ranges, Mapping):
        raise TypeError(f"expected a mapping of symbols to ranges, not {type(ranges).__name__}")
    for key, ends in (ranges or {}).items():
        _add_range(reader, _sympify(key), ends)
    for fact in as_items(assume):
        reader.facts.append(_condition(reader, fact))
    return reader


def _add_range(reader: Reader, expr: sympy.Basic, ends: Any) -> None:
    if hasattr(ends, "lower") and hasattr(ends, "upper") and not isinstance(ends, str):
        ends = ends.lower, ends.upper
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise TypeError(f"expected the range of {expr} as (low, high), not {ends!r}")
    for op, end in zip((">=", "<="), ends, strict=True):
        if not _is_missing(end):
            terms = [_integer(reader, side) for side in (expr, end)]
            if terms[0] is None or terms[1] is None:
                raise TypeError(
                    f"expected integers in the range of {expr}; symbols need integer=True"
                )
            reader.facts.append(reader.graph.apply(op, terms[0], terms[1]))
            if reader.graph.value(terms[1]) is not None:
                reader.bounded[terms[0]].add(op)


def _is_missing(end: object) -> bool:
    """None, or an infinity. PyTorch's `int_oo` is a `Number` but no `Rational`."""
    if isinstance(end, float):
        return abs(end) == float("inf")
    return end is None or (isinstance(end, sympy.Number) and not (end.is_Rational or end.is_Float))


def _simplify(reader: Reader, exprs: list[sympy.Basic]) -> list[sympy.Basic]:
    """Of an expression that is no integer or condition, it takes the largest parts that are."""
    parts: dict[sympy.Basic, int] = {}

    def operands(expr: sympy.Basic) -> Any:
        reader.read(expr)
        term = reader.truth(expr) if reader.is_condition(expr) else reader.integer(expr)
        if term is not None:
            parts[expr] = term
        return expr.args if term is None and _is_arithmetic(expr) else ()

    visited = list(post_order(exprs, operands))
    graph, sources = reader.graph, list(parts.values())
    writer = Writer(reader)
    results = durable(reader, graph.simplify(sources, reader.facts)[0], writer.has_floor_div)
    if results is None or not writer.can_write(results):
        return exprs
    is_smaller = graph.size(results) < graph.size(sources)
    if not (is_smaller or reader.through_floats) or not reader.is_faithful(sources):
        return exprs
    images = dict(zip(parts, writer.write(results), strict=True))
    for expr in (expr for expr in visited if expr not in parts):
        images[expr] = expr.func(*map(images.get, expr.args)) if _is_arithmetic(expr) else expr
    written = [images[expr] for expr in exprs]
    # A float's term is not as large as its expression, so the expressions are compared.
    return exprs if reader.through_floats and _size(written) > _size(exprs) else written


def _size(exprs: list[sympy.Basic]) -> int:
    return len({expr for expr in post_order(exprs, lambda expr: expr.args) if expr.args})


def _is_arithmetic(expr: sympy.Basic) -> bool:
    return bool(expr.is_Add or expr.is_Mul or expr.is_Pow)
