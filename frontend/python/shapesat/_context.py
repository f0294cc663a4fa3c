"""Many small questions, under facts that come and go."""

from collections.abc import Iterable
from typing import overload

from . import _core
from ._expr import Expr
from ._simplifier import Bounds, Effort, Outputs, Path, Proof, engine_settings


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
    ) -> None:
        super().__init__(*engine_settings(effort, rules, default_rules, trust_rules, timeout))

    def prove(self, claim: Expr | bool) -> Proof[str]:
        """Whether `claim` is defined and true wherever the facts are. May call Z3."""
        verdict, values = self._prove(claim)
        return Proof(verdict, dict(values) if verdict is False else None)

    @overload
    def simplify(self, source: Expr | int) -> Expr: ...
    @overload
    def simplify(self, source: Outputs) -> tuple[Expr, ...]: ...
    def simplify(self, source: Expr | int | Outputs) -> Expr | tuple[Expr, ...]:
        """The same values under the facts, and no larger. A list is simplified as one."""
        if isinstance(source, list | tuple):
            return tuple(self._simplify(source))
        return self._simplify([source])[0]

    @overload
    def bounds(self, source: Expr | int) -> Bounds: ...
    @overload
    def bounds(self, source: Outputs) -> tuple[Bounds, ...]: ...
    def bounds(self, source: Expr | int | Outputs) -> Bounds | tuple[Bounds, ...]:
        """The range of an expression where it is defined, or a tuple of ranges for a list."""
        if isinstance(source, list | tuple):
            return tuple(Bounds(*self._bounds(item)) for item in source)
        return Bounds(*self._bounds(source))
