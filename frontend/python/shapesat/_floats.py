"""Floating-point arithmetic on sizes as integer terms, where no rounding can show."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from . import _core

Rounding: TypeAlias = Literal["floor", "ceil", "trunc", "half_even"]

#: The bits of a significand.
PRECISIONS = {"float32": 24, "float64": 53}
#: So a scale is a literal, and no float underflows.
_LARGEST_SCALE = 2**62


class Exact(NamedTuple):
    """The float `top / scale`, for a term `top` and a power of two `scale`."""

    top: int
    scale: int = 1


class Quotient(NamedTuple):
    """The float nearest to `top / bottom`. It rounds to the integer that the fraction does."""

    top: int
    bottom: int


Float: TypeAlias = Exact | Quotient


class Floats:
    """Each operation gives None unless `holds` proves its result to be what it says."""

    def __init__(self, graph: _core.Graph, holds: Callable[[int], bool], dtype: str) -> None:
        self._graph = graph
        self._holds = holds
        self._limit = 2 ** PRECISIONS[dtype]

    def literal(self, value: float) -> Exact | None:
        if not abs(value) <= self._limit:
            return None
        top, scale = value.as_integer_ratio()
        return self.convert(Exact(self._graph.integer(top), scale))

    def convert(self, value: Exact) -> Exact | None:
        """An integer, or a float of another precision."""
        return value if value.scale <= _LARGEST_SCALE and self._fits(value.top) else None

    def add(self, summands: Sequence[Exact]) -> Exact | None:
        """In any order."""
        graph, scale = self._graph, max(each.scale for each in summands)
        tops = [self._scaled(each.top, scale // each.scale) for each in summands]
        if not self._fits(graph.fold("+", [graph.apply("abs", top) for top in tops])):
            return None
        return Exact(graph.fold("+", tops), scale)

    def multiply(self, factors: Sequence[Exact]) -> Exact | None:
        """In any order."""
        graph, scale = self._graph, 1
        top = graph.integer(1)
        for factor in factors:
            top = factor.top if graph.value(top) == 1 else graph.apply("*", top, factor.top)
            scale *= factor.scale
        return self.convert(Exact(top, scale))

    def divide(self, a: Exact, b: Exact) -> Float | None:
        """A zero divisor stays one."""
        top, literal = self._scaled(a.top, b.scale), self._graph.value(b.top)
        if literal is not None and literal > 0 and literal.bit_count() == 1:
            return self.convert(Exact(top, a.scale * literal))
        # A fraction lies on a multiple of one half, or at least 1 / (2 * bottom) from the nearest.
        # Rounding moves it by less than that.
        if not self._fits(self._scaled(top, 4)):
            return None
        return Quotient(top, self._scaled(b.top, a.scale))

    def round(self, value: Float, rounding: Rounding) -> int:
        """The integer, as a term."""
        graph, top = self._graph, value.top
        if isinstance(value, Exact) and value.scale == 1:
            return top
        bottom = graph.integer(value.scale) if isinstance(value, Exact) else value.bottom
        zero, two = graph.integer(0), graph.integer(2)
        if rounding == "half_even":
            top, bottom = graph.fold("+", [top, top, bottom]), self._scaled(bottom, 2)
            above = graph.apply("//", top, bottom)
            is_tie = graph.apply("==", graph.apply("%", top, bottom), zero)
            even = graph.apply("-", above, graph.apply("%", above, two))
            return graph.apply("if", is_tie, even, above)
        floor, ceiling = graph.apply("//", top, bottom), graph.call("ceildiv", [top, bottom])
        if rounding != "trunc":
            return floor if rounding == "floor" else ceiling
        if all(self._holds(graph.apply(">=", term, zero)) for term in (top, bottom)):
            return floor
        return graph.apply("+", graph.apply("max", floor, zero), graph.apply("min", ceiling, zero))

    def compare(self, op: str, a: Exact, b: Exact) -> int:
        return self._graph.apply(op, self._scaled(a.top, b.scale), self._scaled(b.top, a.scale))

    def _scaled(self, term: int, factor: int) -> int:
        return term if factor == 1 else self._graph.apply("*", self._graph.integer(factor), term)

    def _fits(self, term: int) -> bool:
        graph = self._graph
        ends = ("<=", self._limit), (">=", -self._limit)
        return all(self._holds(graph.apply(op, term, graph.integer(end))) for op, end in ends)
