"""Translates terms back into SymPy expressions."""

import functools
import sys
from typing import Any

import sympy

from .. import _core
from ._arithmetic import add, multiply
from ._reader import TORCH_ARITIES, Reader

_RELATIONS = {
    "<": sympy.Lt,
    "<=": sympy.Le,
    ">": sympy.Gt,
    ">=": sympy.Ge,
    "==": sympy.Eq,
    "!=": sympy.Ne,
}
_LOGIC = {"and": sympy.And, "or": sympy.Or, "not": sympy.Not}


def _as_summand(sign: int, expr: Any) -> tuple[int, Any]:
    """`-floor(-a)` is `ceiling(a)`."""
    if sign < 0 and isinstance(expr, sympy.floor) and expr.args[0].could_extract_minus_sign():
        return 1, sympy.ceiling(add([(-1, expr.args[0])]), evaluate=False)
    return sign, expr


class Writer:
    """Uses PyTorch's classes if the input did.

    It builds without evaluating: SymPy's constructors would try to simplify again, and take longer
    than all the rest.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._graph = reader.graph
        self._exprs = dict(reader.origins)
        self._nodes: dict[int, _core.Node] = {}
        self._classes = dict(reader.classes)
        for kind in reader.classes.values():
            module = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
            for name in TORCH_ARITIES:
                if getattr(module.get(name), "__module__", None) == kind.__module__:
                    self._classes.setdefault(name, module[name])

    def write(self, roots: list[int]) -> list[sympy.Basic]:
        self._nodes = self._graph.nodes(roots)
        return [self._expr(root) for root in roots]

    def _expr(self, term: int) -> Any:
        if term not in self._exprs:
            self._exprs[term] = self._build(term, *self._nodes[term])
        return self._exprs[term]

    def _build(self, term: int, op: str, *operands: int) -> Any:
        if op in ("int", "bool"):
            return sympy.sympify(operands[0])
        if op in ("+", "-", "neg"):
            return add(self._summands(term))
        if op in ("//", "%"):
            return self._division(op, *operands)
        if op in ("*", "min", "max", "and", "or"):
            args = [self._expr(operand) for operand in self._chain(term, op)]
        else:
            args = [self._expr(operand) for operand in operands]
        if op == "*":
            return multiply((arg, 1) for arg in args)
        if op in ("min", "max"):
            name = op.capitalize()
            return self._classes.get(name, getattr(sympy, name))(*args, evaluate=False)
        if op == "abs":
            return sympy.Abs(*args, evaluate=False)
        if op == "if":
            return self._choice(term, *args)
        if op in _LOGIC:
            return _LOGIC[op](*args)
        if self._graph.is_bool(operands[0]):
            return (sympy.Equivalent if op == "==" else sympy.Xor)(*args)
        return _RELATIONS[op](*args, evaluate=False)

    def _chain(self, root: int, op: str) -> list[int]:
        """The operands of a run of one operator. A shared term ends it, or it could be huge."""
        found, pending, seen = [], [root], set()
        while pending:
            term = pending.pop()
            if self._nodes[term][0] == op and term not in seen:
                seen.add(term)
                pending += reversed(self._nodes[term][1:])
            else:
                found.append(term)
        return found

    def _summands(self, root: int) -> list[tuple[int, Any]]:
        found, pending, seen = [], [(root, 1)], set()
        while pending:
            term, sign = pending.pop()
            op, *operands = self._nodes[term]
            if op in ("+", "-", "neg") and term not in seen:
                seen.add(term)
                pending += [(operand, sign) for operand in operands[:-1]]
                pending.append((operands[-1], sign if op == "+" else -sign))
            else:
                found.append(_as_summand(sign, self._expr(term)))
        return found

    def _choice(self, term: int, condition: Any, a: Any, b: Any) -> Any:
        if self._graph.is_bool(term):
            return sympy.ITE(condition, a, b)
        # `Where` evaluates both arms.
        if "Where" in self._classes and not self._graph.may_fail(term):
            return self._classes["Where"](condition, a, b, evaluate=False)
        return sympy.Piecewise((a, condition), (b, True), evaluate=False)

    def _division(self, op: str, a: int, b: int) -> Any:
        graph, classes = self._graph, self._classes
        if (literal := graph.value(b)) is not None and literal < 0:
            # PyTorch's own rules take a divisor to be positive.
            top, bottom = add([(-1, self._expr(a))]), sympy.Integer(-literal)
            return self._quotient(top, bottom) if op == "//" else -self._remainder(top, bottom)
        if op == "//":
            return self._quotient(self._expr(a), self._expr(b))
        inner, *parts = self._nodes[a]
        if "ModularIndexing" in classes and inner == "//" and self._are_natural(*parts, b):
            return classes["ModularIndexing"](*map(self._expr, (*parts, b)), evaluate=False)
        if "ModularIndexing" in self._reader.classes and self._are_natural(a, b):
            return classes["ModularIndexing"](self._expr(a), 1, self._expr(b), evaluate=False)
        if "Mod" in classes and self._are_natural(a, b):
            return classes["Mod"](self._expr(a), self._expr(b), evaluate=False)
        return self._remainder(self._expr(a), self._expr(b))

    def _quotient(self, top: Any, bottom: Any) -> Any:
        if "FloorDiv" in self._classes:
            return self._classes["FloorDiv"](top, bottom, evaluate=False)
        return sympy.floor(multiply([(top, 1), (bottom, -1)]), evaluate=False)

    def _remainder(self, top: Any, bottom: Any) -> Any:
        return self._classes.get("PythonMod", sympy.Mod)(top, bottom, evaluate=False)

    def _are_natural(self, *terms: int) -> bool:
        """PyTorch's `Mod` and `ModularIndexing` are for operands that are not negative."""
        zero = self._graph.integer(0)
        return all(self._reasoner.decide(self._graph.apply(">=", term, zero)) for term in terms)

    @functools.cached_property
    def _reasoner(self) -> _core.Reasoner:
        reasoner = _core.Reasoner(self._graph)
        for fact in self._reader.facts:
            reasoner.add_fact(fact)
        return reasoner
