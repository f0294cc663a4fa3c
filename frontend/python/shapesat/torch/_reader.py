"""Translates the expressions of one `ShapeEnv`, whose facts are not SymPy's assumptions."""

from collections.abc import Callable

import sympy

from .. import _core
from .._engine import default_engine
from .._floats import Quotient
from .._traversal import post_order
from ..sympy._classes import BITWISE, DIVISIONS, ROUNDINGS, class_name
from ..sympy._reader import Reader
from . import _internals

_DIVISIONS = (*DIVISIONS, "IntTrueDiv", "FloatTrueDiv")
#: With the divisions, the classes that cannot raise in any other way.
_TOTAL = {*_DIVISIONS, *BITWISE, *ROUNDINGS, "ToFloat", "TruncToFloat", "Identity", "Where"}
_TOTAL |= {"Min", "Max", "Abs", "IsNonOverlappingAndDenseIndicator"}
#: A dividend up to this rounds as it would without floats.
_EXACT = 2**50


class SizeReader(Reader):
    """Each expression is read once, so `holds` must rest on facts that last.

    `on_leaf` is told of each new integer leaf, of which nothing is known until then: SymPy takes
    a size to be positive, where an exported program accepts 0.
    """

    def __init__(
        self, holds: Callable[[int], bool], on_leaf: Callable[[sympy.Basic, int], None]
    ) -> None:
        super().__init__(_core.Graph(default_engine()), keeps_identity=True)
        self.classes.update(_internals.INDEX_CLASSES)
        self._holds = holds
        self._on_leaf = on_leaf
        self._total: set[sympy.Basic] = set()

    def holds(self, claim: int) -> bool:
        return self._holds(claim)

    def condition(self, expr: sympy.Basic) -> int:
        self.read(expr)
        return self.truth(expr)

    def number(self, expr: sympy.Basic) -> int | None:
        self.read(expr)
        return self.integer(expr)

    def leaves_of(self, *roots: int) -> list[sympy.Basic]:
        nodes = self.graph.nodes(roots).values()
        return [self.leaves[n[1]] for n in nodes if n[0] == "var" and n[1] in self.leaves]

    def rounding_limits(self, leaf: sympy.Basic, term: int) -> list[int]:
        """Facts on a rounded `a / b` whose `a` has no bound: it is monotone, and exact for long."""
        graph, rounding = self.graph, ROUNDINGS.get(class_name(leaf) or "")
        if rounding is None or class_name(leaf.args[0]) != "IntTrueDiv":
            return []
        top, bottom = map(self.number, leaf.args[0].args)
        if top is None or bottom is None or graph.may_fail(top):
            return []
        if (divisor := graph.value(bottom) or 0) <= 0:
            return []
        exact = self._floats.round(Quotient(top, bottom), rounding)
        facts = []
        for sign, beyond, op, clamp in ((1, "<", ">=", "min"), (-1, ">", "<=", "max")):
            limit = graph.apply(clamp, exact, graph.integer(sign * (_EXACT // divisor)))
            is_beyond = graph.apply(beyond, top, graph.integer(-sign * _EXACT))
            facts.append(graph.apply("or", is_beyond, graph.apply(op, term, limit)))
        return facts

    def is_total(self, leaf: sympy.Basic) -> bool:
        """Whether computing an opaque leaf is proved to raise nothing."""
        if leaf.args and leaf not in self._total:
            if not all(map(self._cannot_raise, post_order([leaf], lambda part: part.args))):
                return False
            self._total.add(leaf)
        return True

    def _cannot_raise(self, expr: sympy.Basic) -> bool:
        name = type(expr).__name__
        if name in _DIVISIONS:
            return all(map(self._is_nonzero, expr.args[1:]))
        if name in ("Pow", "PowByNatural"):
            exponent = self.number(expr.args[1])
            return exponent is not None and self.proves(">=", exponent)
        return name in _TOTAL or not isinstance(expr, sympy.Function)

    def _is_nonzero(self, expr: sympy.Basic) -> bool:
        if expr.is_Number:
            return not expr.is_zero
        term = self.number(expr.args[0] if class_name(expr) == "ToFloat" else expr)
        return term is not None and self.proves("!=", term)

    def _may_truncate(self, expr: sympy.Basic) -> bool:
        """A `Mod` stands for a `%` of the user's program, which is Python's."""
        return class_name(expr) == "ModularIndexing"

    def _identity(self, expr: sympy.Basic) -> None:
        """It becomes an opaque leaf."""

    def _note_sign(self, term: int, expr: sympy.Basic, signed: sympy.Basic) -> None:
        pass

    def _leaf(self, expr: sympy.Basic) -> int:
        term = self.graph.variable(self._name(expr), "int")
        if expr.args:
            self.shielded.add(term)
        self._on_leaf(expr, term)
        return term
