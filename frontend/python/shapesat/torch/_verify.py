"""Has Z3 check an answer, by a translation that shares nothing with the core's provers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import z3

from .. import _core
from .._engine import INT64_MAX, INT64_MIN

#: In Z3's own units of work, so that a busy machine gives the same counts.
_STEPS = 300_000
_SHIFTS = range(64)
_PLAIN = {
    "neg": operator.neg,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "not": z3.Not,
    "and": z3.And,
    "or": z3.Or,
    "if": z3.If,
    "abs": z3.Abs,
    "min": lambda a, b: z3.If(a < b, a, b),
    "max": lambda a, b: z3.If(a > b, a, b),
    "//": lambda a, b: z3.If(b > 0, a / b, -a / -b),
    "%": lambda a, b: z3.If(b > 0, a % b, -(-a % -b)),
}


def check(graph: _core.Graph, facts: Sequence[int], claim: int) -> bool | None:
    """Whether `claim` is defined and true wherever the facts are. None if Z3 cannot tell."""
    formulas = _Formulas(graph, [*facts, claim])
    solver = z3.Solver(ctx=formulas.context)
    solver.set(rlimit=_STEPS)
    solver.add(*formulas.domains, *map(formulas.truth, facts), z3.Not(formulas.truth(claim)))
    outcome = solver.check()
    if outcome == z3.unknown or (outcome == z3.sat and not formulas.is_exact):
        return None
    return bool(outcome == z3.unsat)


class _Formulas:
    def __init__(self, graph: _core.Graph, roots: Sequence[int]) -> None:
        self.context = z3.Context()
        self.domains: list[Any] = []
        #: False once an operator has been taken as an unknown number.
        self.is_exact = True
        self._graph = graph
        self._values: dict[int, Any] = {}
        self._defined: dict[int, Any] = {}
        for term, (op, *operands) in graph.nodes(roots).items():
            self._values[term] = self._value(term, op, operands)
            if graph.may_fail(term):
                self._defined[term] = self._definedness(op, operands)

    def truth(self, term: int) -> Any:
        return z3.And(self._is_defined(term), self._values[term])

    def _is_defined(self, term: int) -> Any:
        return self._defined.get(term, z3.BoolVal(True, self.context))

    def _definedness(self, op: str, operands: list[int]) -> Any:
        first, last = self._values[operands[0]], self._values[operands[-1]]
        parts = [self._is_defined(operand) for operand in operands]
        if op == "if":
            return z3.And(parts[0], z3.If(first, *parts[1:]))
        if op in ("and", "or"):
            return z3.And(parts[0], z3.Or(z3.Not(first) if op == "and" else first, parts[1]))
        if op in ("<<", ">>"):
            parts += [last >= 0, last < len(_SHIFTS)]
        return z3.And(*parts, last != 0) if op in ("//", "%") else z3.And(*parts)

    def _value(self, term: int, op: str, operands: list[Any]) -> Any:
        if op in ("int", "bool"):
            return (z3.IntVal if op == "int" else z3.BoolVal)(operands[0], self.context)
        if op == "var" and operands[1] == "bool":
            return z3.Bool(f"t{term}", self.context)
        unknown = z3.Int(f"t{term}", self.context)
        if op == "var":
            self.domains += [unknown >= INT64_MIN, unknown <= INT64_MAX]
            return unknown
        args = [self._values[operand] for operand in operands]
        if op in _PLAIN:
            return _PLAIN[op](*args)
        if op in ("<<", ">>"):
            return z3.simplify(_shifted(op, *args))
        for position, operand in enumerate(operands if op in ("&", "|", "^") else ()):
            if (mask := self._graph.value(operand)) is not None:
                both = _masked(other := args[1 - position], mask)
                return both if op == "&" else other + mask - (1 if op == "|" else 2) * both
        self.is_exact = False
        return unknown


def _shifted(op: str, value: Any, count: Any) -> Any:
    result = value
    for each in _SHIFTS[1:]:
        result = z3.If(count == each, value * 2**each if op == "<<" else value / 2**each, result)
    return result


def _masked(value: Any, mask: int) -> Any:
    """`value & mask`, as the sum of its runs of bits."""
    if mask < 0:
        return value - _masked(value, ~mask)
    total = 0 * value
    while mask:
        low = mask & -mask
        high = (mask + low) & ~mask
        total, mask = total + value % high - value % low, mask & -high
    return total
