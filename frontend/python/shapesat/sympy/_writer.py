"""Translates terms back into SymPy expressions."""

from __future__ import annotations

import functools
import sys
from typing import Any

import sympy
from sympy.core.operations import LatticeOp
from sympy.functions.elementary.piecewise import ExprCondPair

from .. import _core
from .._engine import LEAVES
from .._traversal import post_order
from ._arithmetic import add, multiply
from ._classes import BITWISE, TORCH_ARITIES
from ._reader import Reader

_RELATIONS = {
    "<": sympy.Lt,
    "<=": sympy.Le,
    ">": sympy.Gt,
    ">=": sympy.Ge,
    "==": sympy.Eq,
    "!=": sympy.Ne,
}
_LOGIC = {"and": sympy.And, "or": sympy.Or, "not": sympy.Not}
_BITWISE = {op: name for name, op in BITWISE.items()}
_SUMS = ("+", "-", "neg")
#: For each operator that SymPy lets take any number of operands, those that it absorbs.
_RUNS = dict.fromkeys(_SUMS, _SUMS) | {op: (op,) for op in ("*", "min", "max", "and", "or")}
#: Some of SymPy's constructors recurse over their operands' trees. Beyond these, they are bypassed.
_LARGEST_TREE = 10_000
_DEEPEST_TREE = 60


def _as_summand(sign: int, expr: Any) -> tuple[int, Any]:
    """`-floor(-a)` is `ceiling(a)`."""
    if sign < 0 and isinstance(expr, sympy.floor) and expr.args[0].could_extract_minus_sign():
        return 1, sympy.ceiling(add([(-1, expr.args[0])]), evaluate=False)
    return sign, expr


def _huge_terms(nodes: dict[int, _core.Node]) -> set[int]:
    sizes: dict[int, int] = {}
    depths: dict[int, int] = {}
    for term, (op, *operands) in nodes.items():
        below = () if op in LEAVES else operands
        sizes[term] = min(1 + sum(sizes[each] for each in below), _LARGEST_TREE)
        depths[term] = 1 + max((depths[each] for each in below), default=0)
    return {term for term in nodes if sizes[term] == _LARGEST_TREE or depths[term] > _DEEPEST_TREE}


def _as_given(kind: Any, *args: Any) -> Any:
    """An instance whose arguments are neither checked nor sorted."""
    expr = sympy.Basic.__new__(kind, *args)
    if issubclass(kind, LatticeOp | sympy.Xor | sympy.Equivalent):
        expr._argset = frozenset(args)
    return expr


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
        self._huge: set[int] = set()
        self._classes = dict(reader.classes)
        for kind in reader.classes.values():
            module = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
            for name in TORCH_ARITIES:
                if getattr(module.get(name), "__module__", None) == kind.__module__:
                    self._classes.setdefault(name, module[name])

    @property
    def has_floor_div(self) -> bool:
        return "FloorDiv" in self._classes

    def can_write(self, roots: list[int]) -> bool:
        """SymPy itself has no bit operators."""
        needs = _BITWISE | {"<<": "PowByNatural", ">>": "PowByNatural"}
        ops = {op for op, *_ in self._graph.nodes(roots).values()}
        return all(needs[op] in self._classes for op in ops.intersection(needs))

    def write(self, roots: list[int]) -> list[sympy.Basic]:
        self._nodes = self._graph.nodes(roots)
        self._huge = _huge_terms(self._nodes)
        for term in post_order(roots, self._missing_operands, key=int):
            self._expr(term)
        return [self._exprs[root] for root in roots]

    def _missing_operands(self, term: int) -> list[int]:
        """Those to build first. A term that is not huge can recurse to its own."""
        is_needed = term in self._huge and term not in self._exprs
        return [operand for _, operand in self._operands(term)] if is_needed else []

    def _expr(self, term: int) -> Any:
        if term not in self._exprs:
            self._exprs[term] = self._build(term, *self._nodes[term])
        return self._exprs[term]

    def _build(self, term: int, op: str, *operands: int) -> Any:
        if op in ("int", "bool"):
            return sympy.sympify(operands[0])
        if op == "var":
            return self._reader.functions[str(operands[0])]
        if op in ("partial", "call"):
            applied = functools.partial(self._expr(operands[0]), self._expr(operands[1]))
            return applied() if op == "call" else applied
        if op in _SUMS:
            return add(_as_summand(sign, self._expr(each)) for sign, each in self._operands(term))
        if op in ("//", "%"):
            return self._division(op, *operands)
        args = [self._expr(operand) for _, operand in self._operands(term)]
        if op == "*":
            return multiply((arg, 1) for arg in args)
        if op in ("min", "max"):
            kind = self._classes.get(op.capitalize(), getattr(sympy, op.capitalize()))
            return self._make(term, kind, *args, evaluate=False)
        if op in _BITWISE:
            return self._classes[_BITWISE[op]](*args, evaluate=False)
        if op in ("<<", ">>"):
            power = (
                2 ** args[1] if args[1].is_Integer else self._classes["PowByNatural"](2, args[1])
            )
            if op == ">>":
                return self._quotient(args[0], power)
            return multiply([(args[0], 1), (power, 1)])
        if op == "abs":
            return sympy.Abs(*args, evaluate=False)
        if op == "if":
            return self._choice(term, *args)
        if op in _LOGIC:
            return self._make(term, _LOGIC[op], *args)
        if self._graph.is_bool(operands[0]):
            return self._make(term, sympy.Equivalent if op == "==" else sympy.Xor, *args)
        return _RELATIONS[op](*args, evaluate=False)

    def _make(self, term: int, kind: Any, *args: Any, **options: bool) -> Any:
        return _as_given(kind, *args) if term in self._huge else kind(*args, **options)

    def _operands(self, root: int) -> list[tuple[int, int]]:
        """Each with its sign in a sum. A run such as `a - b + c` counts as one operator.

        A term that comes again ends the run, which could otherwise be as large as its tree.
        """
        op, *operands = self._nodes[root]
        if op not in _RUNS:
            return [(1, operand) for operand in operands if op not in LEAVES]
        found, pending, seen = [], [(1, root)], set()
        while pending:
            sign, term = pending.pop()
            own, *operands = self._nodes[term]
            if own in _RUNS[op] and term not in seen:
                seen.add(term)
                pending.append((-sign if own in ("-", "neg") else sign, operands[-1]))
                pending += [(sign, operand) for operand in operands[:-1]]
            else:
                found.append((sign, term))
        return found

    def _choice(self, term: int, condition: Any, a: Any, b: Any) -> Any:
        if self._graph.is_bool(term):
            return self._make(term, sympy.ITE, condition, a, b)
        # `Where` evaluates both arms.
        if "Where" in self._classes and not self._graph.may_fail(term):
            return self._classes["Where"](condition, a, b, evaluate=False)
        pieces = [self._make(term, ExprCondPair, *p) for p in ((a, condition), (b, sympy.true))]
        return self._make(term, sympy.Piecewise, *pieces, evaluate=False)

    def _division(self, op: str, a: int, b: int) -> Any:
        graph, classes = self._graph, self._classes
        if (literal := graph.value(b)) is not None and literal < 0:
            # PyTorch's own rules take a divisor to be positive.
            top, bottom = add([(-1, self._expr(a))]), sympy.Integer(-literal)
            return self._quotient(top, bottom) if op == "//" else -self._remainder(top, bottom)
        if op == "//":
            return self._quotient(self._expr(a), self._expr(b))
        inner, *parts = self._nodes[a]
        if "ModularIndexing" in classes and inner == "//" and self._reader.proves(">=", *parts, b):
            return classes["ModularIndexing"](*map(self._expr, (*parts, b)), evaluate=False)
        if "ModularIndexing" in self._reader.classes and self._reader.proves(">=", a, b):
            return classes["ModularIndexing"](self._expr(a), 1, self._expr(b), evaluate=False)
        if "Mod" in classes and self._reader.proves(">=", a, b):
            return classes["Mod"](self._expr(a), self._expr(b), evaluate=False)
        return self._remainder(self._expr(a), self._expr(b))

    def _quotient(self, top: Any, bottom: Any) -> Any:
        if "FloorDiv" in self._classes:
            return self._classes["FloorDiv"](top, bottom, evaluate=False)
        return sympy.floor(multiply([(top, 1), (bottom, -1)]), evaluate=False)

    def _remainder(self, top: Any, bottom: Any) -> Any:
        return self._classes.get("PythonMod", sympy.Mod)(top, bottom, evaluate=False)
