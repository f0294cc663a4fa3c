"""A `Context` for the terms of one graph, which keeps its facts for the checking mode."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from .. import _core
from .._answers import Proof
from .._context import Context
from .._expr import Expr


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
    """Conditions that are defined and true. The context learns them when it is next asked."""

    def __init__(self, exprs: Exprs) -> None:
        self.terms: list[int] = []
        self._exprs = exprs
        self._context = Context(cost="gpu")
        self._stated = 0

    def _informed(self) -> Context:
        while self._stated < len(self.terms):
            self._context.assume(self._exprs[self.terms[self._stated]])
            self._stated += 1
        return self._context

    @contextlib.contextmanager
    def scope(self, conditions: Sequence[int]) -> Iterator[None]:
        count = len(self.terms)
        with self._informed().scope():
            try:
                self.terms += conditions
                yield
            finally:
                del self.terms[count:]
                self._stated = count

    def is_consistent(self) -> bool:
        return self._informed().is_consistent()

    def holds(self, claim: int) -> bool:
        """Whether it is proved to be defined and true. Contradictory facts prove nothing here."""
        context = self._informed()
        return context.holds(self._exprs[claim]) and context.is_consistent()

    def prove(self, claim: int) -> Proof[str]:
        """May call Z3."""
        return self._informed().prove(self._exprs[claim]) if self.is_consistent() else Proof(None)

    def suggest(self, claim: int) -> tuple[Expr, ...]:
        return self._informed().suggest(self._exprs[claim])

    def simplify(self, term: int) -> int:
        """By the GPU cost."""
        result = self._informed().simplify(self._exprs[term])
        return self._exprs.graph.add_outputs([result])[0][0]
