"""A `Context` for the terms of one graph, whose answers Z3 checks on request."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterable, Iterator

from .. import _core
from .._answers import Proof
from .._context import Context
from .._expr import Expr
from ._report import Report

#: Work is limited in steps. This is for a question on which Z3 spends them slowly.
_BACKSTOP_SECONDS = 2.0


class Exprs:
    """The `Expr` of each term, made once."""

    def __init__(self, graph: _core.Graph) -> None:
        self.graph = graph
        self._exprs: dict[int, Expr] = {}

    def __getitem__(self, root: int) -> Expr:
        if root not in self._exprs:
            for term, node in self.graph.nodes([root]).items():
                if term not in self._exprs:
                    self._exprs[term] = self._build(node)
        return self._exprs[root]

    def _build(self, node: _core.Node) -> Expr:
        op, *operands = node
        if op in ("int", "bool"):
            return _core.as_expr(operands[0])
        if op != "var":
            return _core.apply(op, *(self._exprs[operand] for operand in operands))
        name, sort, *parameters = operands
        if parameters:
            return _core.function(name, sort == "dim", parameters[0])
        return _core.integer(name) != 0 if sort == "bool" else _core.integer(name)


class Facts:
    """Conditions that are defined and true. If they contradict each other, nothing is proved."""

    def __init__(self, exprs: Exprs, report: Report) -> None:
        self._exprs = exprs
        self._graph = exprs.graph
        self._report = report
        self._context = Context(cost="gpu", timeout=_BACKSTOP_SECONDS)
        self._terms: list[int] = []
        #: The context learns the others when it is next asked.
        self._stated = 0

    def add(self, conditions: Iterable[int]) -> None:
        """They last until the innermost open scope ends."""
        self._terms += conditions

    @contextlib.contextmanager
    def scope(self, conditions: Iterable[int]) -> Iterator[None]:
        count = len(self._terms)
        with self._informed().scope():
            try:
                self.add(conditions)
                yield
            finally:
                del self._terms[count:]
                self._stated = count

    def holds(self, claim: int) -> bool:
        """Whether the cheap provers show that it is defined and true."""
        context = self._informed()
        is_proved = context.holds(self._exprs[claim]) and context.is_consistent()
        return is_proved and self._passes_check(claim)

    def prove(self, claim: int) -> Proof[str]:
        """May call Z3."""
        context = self._informed()
        proof: Proof[str] = context.prove(self._exprs[claim])
        if proof.verdict and not (self.some_value(claim) is not None and self._passes_check(claim)):
            return Proof(None)
        return proof

    def some_value(self, term: int) -> int | None:
        """One that `term` takes where the facts hold, if one is found. A bool is 0 or 1."""
        graph = self._graph
        other = graph.apply("!=", term, graph.variable("value", "int"))
        point = self._informed().prove(self._exprs[other]).counterexample
        return point["value"] if point else None

    def suggest(self, claim: int) -> list[int]:
        return self._graph.add_outputs(self._informed().suggest(self._exprs[claim]))[0]

    def simplify(self, term: int) -> int:
        """By the GPU cost."""
        graph = self._graph
        (result,), _ = graph.add_outputs([self._informed().simplify(self._exprs[term])])
        is_defined = graph.apply("==", term, term)
        if result == term or self._passes_check(graph.apply("==", term, result), is_defined):
            return result
        return term

    def _informed(self) -> Context:
        while self._stated < len(self._terms):
            self._stated += 1
            self._context.assume(self._exprs[self._terms[self._stated - 1]])
        return self._context

    def _passes_check(self, claim: int, *conditions: int) -> bool:
        """False only if checking is on, and Z3 refutes the claim."""
        if not self._report.verify:
            return True
        from ._verify import check

        facts = [*self._terms, *conditions]
        self._report._count_check(verdict := check(self._graph, facts, claim))
        if verdict is False:
            program = self._graph.source([claim], facts)
            # PyTorch would swallow an exception.
            warnings.warn(f"Z3 refutes what shapesat proved:\n{program}", stacklevel=1)
        return verdict is not False
