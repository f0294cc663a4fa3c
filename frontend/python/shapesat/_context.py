"""Many small questions, under facts that come and go."""

from collections.abc import Iterable
from typing import TypeAlias, overload

from . import _core
from ._answers import Bounds, Proof, as_bounds, as_proof
from ._arguments import as_items
from ._expr import Expr
from ._simplifier import Cost, Effort, Outputs, Path, engine_settings

Variables: TypeAlias = Expr | Iterable[Expr]


class Context(_core.Context):
    """Facts, in scopes, and questions about expressions under them. See docs/embedding.md.

    The arguments are those of `Simplifier`. An answer depends only on the facts in force. One
    thread at a time may use it: while a scope is open, that is the thread that opened it.
    """

    __module__ = "shapesat"

    def __init__(
        self,
        *,
        effort: Effort = "default",
        rules: Path | Iterable[Path] = (),
        default_rules: bool = True,
        trust_rules: bool = False,
        timeout: float | None = None,
        cost: Cost = "size",
    ) -> None:
        super().__init__(*engine_settings(effort, rules, default_rules, trust_rules, timeout, cost))

    def prove(self, claim: Expr | bool) -> Proof[str]:
        """Whether `claim` is defined and true wherever the facts are. May call Z3."""
        return as_proof(self._prove(claim))

    def suggest(self, claim: Expr | bool) -> tuple[Expr, ...]:
        """Up to three simple facts, each of which is possible and would make `claim` true."""
        return tuple(self._suggest(claim))

    def fits(self, source: Expr | int, bits: int = 32) -> Proof[str]:
        """Whether `source` and all its parts fit signed integers of so many bits."""
        return as_proof(self._fits(source, bits))

    def injective(self, source: Expr | int | Outputs, over: Variables) -> Proof[str]:
        """Whether distinct values of the variables `over` give distinct results."""
        return as_proof(self._injective(as_items(source), as_items(over)))

    @overload
    def simplify(self, source: Expr | int) -> Expr: ...
    @overload
    def simplify(self, source: Outputs) -> tuple[Expr, ...]: ...
    def simplify(self, source: Expr | int | Outputs) -> Expr | tuple[Expr, ...]:
        """The same values under the facts, and no dearer. A list is simplified as one."""
        if isinstance(source, list | tuple):
            return tuple(self._simplify(source))
        return self._simplify([source])[0]

    @overload
    def bounds(self, source: Expr | int, over: Variables | None = None) -> Bounds: ...
    @overload
    def bounds(self, source: Outputs, over: Variables | None = None) -> tuple[Bounds, ...]: ...
    def bounds(
        self, source: Expr | int | Outputs, over: Variables | None = None
    ) -> Bounds | tuple[Bounds, ...]:
        """The range of an expression where it is defined, or a tuple of ranges for a list.

        With `over`, the ends may mention every variable but those.
        """
        variables = None if over is None else as_items(over)

        def ends(item: Expr | int) -> Bounds:
            if variables is None:
                return Bounds(*self._bounds(item))
            return as_bounds(self._bounds_over(item, variables), _core.as_expr)

        return tuple(map(ends, source)) if isinstance(source, list | tuple) else ends(source)
