"""Simplify, prove, bound, explain and compile, on source text or on expressions."""

import dataclasses
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, overload

from . import _core
from ._engine import default_engine, parse_effort, standard_rules
from ._executable import Device, Executable
from ._expr import Expr, Writer, as_expr, read_outputs

Effort: TypeAlias = Literal["none", "fast", "default", "max"]
Outputs: TypeAlias = list[Expr] | list[Expr | int] | tuple[Expr | int, ...]
Source: TypeAlias = str | Expr | int | Outputs
Assumptions: TypeAlias = str | Expr | Iterable[str | Expr]
Path: TypeAlias = str | os.PathLike[str]
Name = TypeVar("Name")

#: Longer than anyone waits, and short enough for the clock's arithmetic.
_MAX_TIMEOUT = 1e9


@dataclasses.dataclass(frozen=True)
class Proof(Generic[Name]):
    """What `prove` found. As a condition, it is true only if the claim was proved."""

    __module__ = "shapesat"

    #: True if the claim always holds, False if it fails somewhere, and None if that is unknown.
    verdict: bool | None
    #: With False: values at which it fails.
    counterexample: Mapping[Name, int] | None = None

    def __bool__(self) -> bool:
        return self.verdict is True

    def __repr__(self) -> str:
        if self.verdict is False:
            return f"Proof(False, counterexample={self.counterexample})"
        return f"Proof({self.verdict})"


class Bounds(NamedTuple):
    """Both ends are included. An end is None if there is none within int64."""

    low: int | None
    high: int | None


Bounds.__module__ = "shapesat"


class Simplifier:
    """Holds assumptions, rule files and an effort, for many calls. Threads may share it.

    `rules` are files to add to the standard ones; Z3 checks them. `trust_rules` accepts those that
    it cannot decide. `timeout` is a backstop in seconds: the result is then the best so far.
    """

    __module__ = "shapesat"

    def __init__(
        self,
        *,
        assume: Assumptions = (),
        effort: Effort = "default",
        rules: Path | Iterable[Path] = (),
        default_rules: bool = True,
        trust_rules: bool = False,
        timeout: float | None = None,
    ) -> None:
        self._assume = _assumptions(assume)
        self._effort = effort
        self._files = (rules,) if isinstance(rules, str | bytes | os.PathLike) else tuple(rules)
        self._timeout = _checked_timeout(timeout)
        self._rules = standard_rules() if default_rules else _core.Rules.standard_definitions()
        for file in self._files:
            self._rules = self._rules.with_file(os.fsencode(file), bool(trust_rules))
        self._settings = (self._rules, parse_effort(effort), self._timeout)
        is_standard = default_rules and not self._files and timeout is None
        self._own_engine = None if is_standard else _core.Engine(*self._settings)

    def __repr__(self) -> str:
        given = {"assume": list(self._assume), "rules": list(self._files), "timeout": self._timeout}
        shown = [f"{name}={value!r}" for name, value in given.items() if value]
        return f"Simplifier({', '.join([*shown, f'effort={self._effort!r}'])})"

    @overload
    def simplify(self, source: str) -> str: ...
    @overload
    def simplify(self, source: Expr | int) -> Expr: ...
    @overload
    def simplify(self, source: Outputs) -> tuple[Expr, ...]: ...
    def simplify(self, source: Source) -> str | Expr | tuple[Expr, ...]:
        """The same values, in the form of `source` and no larger. A list is simplified as one."""
        program = self._engine.simplify(self._parse(source))
        if isinstance(source, str):
            return program.text()
        graph = _core.Graph(self._engine)
        results = read_outputs(graph, *graph.adopt(program))
        return results if isinstance(source, list | tuple) else results[0]

    def prove(self, claim: Source) -> Proof[str]:
        """Whether every output is true wherever the program accepts its inputs."""
        verdict, values = self._engine.prove(self._parse(claim))
        return Proof(verdict, dict(values) if verdict is False else None)

    @overload
    def bounds(self, source: Expr | int) -> Bounds: ...
    @overload
    def bounds(self, source: Outputs) -> tuple[Bounds, ...]: ...
    @overload
    def bounds(self, source: str) -> Any: ...
    def bounds(self, source: Source) -> Bounds | tuple[Bounds, ...]:
        """The range of the output, or a tuple of ranges for several."""
        ranges = tuple(Bounds(*ends) for ends in self._engine.bounds(self._parse(source)))
        return ranges if isinstance(source, list | tuple) or len(ranges) != 1 else ranges[0]

    def explain(self, source: Source) -> str:
        """The steps from `source` to its simplified form, for people to read."""
        return self._engine.explain(self._parse(source))

    def compile(self, source: Source, *, device: Device = "auto") -> Executable:
        """A function that runs the simplified program on arrays of any size."""
        return Executable(_core.Engine(*self._settings), self._parse(source), device)

    @property
    def _engine(self) -> _core.Engine:
        return self._own_engine or default_engine(self._effort)

    def _parse(self, source: Source) -> _core.Program:
        texts = [fact for fact in self._assume if isinstance(fact, str)]
        exprs = [fact for fact in self._assume if isinstance(fact, Expr)]
        graph = _core.Graph(self._engine)
        writer = Writer(graph)
        facts = [writer.condition(fact) for fact in exprs]
        if not isinstance(source, str):
            outputs, required = writer.outputs(_outputs(source))
            return self._engine.parse(graph.source(outputs, facts, required), texts)
        texts += [f"{name} >= 0" for name, sort in writer.sorts.items() if sort == "dim"]
        texts += [graph.line(fact, _core.max_line_operators) for fact in facts]
        program = self._engine.parse(_checked_text(source), texts)
        for warning in program.warnings():
            warnings.warn(warning, stacklevel=3)
        return program


def _outputs(source: object) -> list[Expr]:
    if not isinstance(source, list | tuple):
        if not isinstance(source, Expr) and not hasattr(source, "__index__"):
            raise TypeError(
                "expected source text, a shapesat.Expr, or a list of expressions, "
                f"not {type(source).__name__}"
            )
        source = [source]
    if not source:
        raise ValueError("expected at least one expression")
    return [as_expr(output) for output in source]


def _checked_text(text: str) -> str:
    """Raises `UnicodeEncodeError` at a lone surrogate."""
    text.encode()
    return text


def _assumptions(assume: Assumptions) -> tuple[str | Expr, ...]:
    facts = assume if isinstance(assume, Iterable) and not isinstance(assume, str) else [assume]
    checked: list[str | Expr] = []
    for fact in facts:
        if not isinstance(fact, str | Expr):
            raise TypeError(
                f"expected an assumption as text or a shapesat.Expr, not {type(fact).__name__}"
            )
        checked.append(_checked_text(fact) if isinstance(fact, str) else fact)
    return tuple(checked)


def _checked_timeout(timeout: float | None) -> float | None:
    if timeout is None:
        return None
    if not isinstance(timeout, int | float):
        raise TypeError(f"expected a timeout in seconds, not {type(timeout).__name__}")
    if not 0 < timeout <= math.inf:
        raise ValueError(f"expected a positive timeout, not {timeout}")
    return float(min(timeout, _MAX_TIMEOUT))


@overload
def simplify(source: str, *, assume: Assumptions = (), effort: Effort = "default") -> str: ...
@overload
def simplify(
    source: Expr | int, *, assume: Assumptions = (), effort: Effort = "default"
) -> Expr: ...
@overload
def simplify(
    source: Outputs, *, assume: Assumptions = (), effort: Effort = "default"
) -> tuple[Expr, ...]: ...
def simplify(
    source: Source, *, assume: Assumptions = (), effort: Effort = "default"
) -> str | Expr | tuple[Expr, ...]:
    """The same values, in the form of `source` and no larger. A list is simplified as one."""
    return Simplifier(assume=assume, effort=effort).simplify(source)


def prove(claim: Source, *, assume: Assumptions = (), effort: Effort = "default") -> Proof[str]:
    """Whether every output is true wherever the program accepts its inputs."""
    return Simplifier(assume=assume, effort=effort).prove(claim)


@overload
def bounds(
    source: Expr | int, *, assume: Assumptions = (), effort: Effort = "default"
) -> Bounds: ...
@overload
def bounds(
    source: Outputs, *, assume: Assumptions = (), effort: Effort = "default"
) -> tuple[Bounds, ...]: ...
@overload
def bounds(source: str, *, assume: Assumptions = (), effort: Effort = "default") -> Any: ...
def bounds(source: Source, *, assume: Assumptions = (), effort: Effort = "default") -> Any:
    """The range of the output, or a tuple of ranges for several."""
    return Simplifier(assume=assume, effort=effort).bounds(source)


def explain(source: Source, *, assume: Assumptions = (), effort: Effort = "default") -> str:
    """The steps from `source` to its simplified form, for people to read."""
    return Simplifier(assume=assume, effort=effort).explain(source)


def compile(
    source: Source,
    *,
    device: Device = "auto",
    assume: Assumptions = (),
    effort: Effort = "default",
) -> Executable:
    """A function that runs the simplified program on arrays of any size."""
    return Simplifier(assume=assume, effort=effort).compile(source, device=device)
