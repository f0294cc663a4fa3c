"""Functions for one question, each of which makes a `Simplifier` for it."""

from typing import Any, Literal, overload

from ._answers import Bounds, Proof
from ._executable import Device, Executable
from ._expr import Expr
from ._simplifier import Assumptions, Cost, Effort, Names, Outputs, Simplifier, Source, Syntax


@overload
def simplify(
    source: str,
    *,
    assume: Assumptions = (),
    effort: Effort = "default",
    cost: Cost = "size",
    input: Syntax = "text",
    format: Syntax = "text",
) -> str: ...
@overload
def simplify(
    source: Expr | int, *, assume: Assumptions = (), effort: Effort = "default", cost: Cost = "size"
) -> Expr: ...
@overload
def simplify(
    source: Outputs, *, assume: Assumptions = (), effort: Effort = "default", cost: Cost = "size"
) -> tuple[Expr, ...]: ...
@overload
def simplify(
    source: Source,
    *,
    assume: Assumptions = (),
    effort: Effort = "default",
    cost: Cost = "size",
    format: Literal["c"],
) -> str: ...
def simplify(
    source: Source,
    *,
    assume: Assumptions = (),
    effort: Effort = "default",
    cost: Cost = "size",
    input: Syntax = "text",
    format: Syntax = "text",
) -> str | Expr | tuple[Expr, ...]:
    """The same values, in the form of `source` and no dearer. A list is simplified as one."""
    return Simplifier(assume=assume, effort=effort, cost=cost, input=input, format=format).simplify(
        source
    )


def prove(claim: Source, *, assume: Assumptions = (), effort: Effort = "default") -> Proof[str]:
    """Whether every output is true wherever the program accepts its inputs."""
    return Simplifier(assume=assume, effort=effort).prove(claim)


def suggest(
    claim: Source, *, assume: Assumptions = (), effort: Effort = "default"
) -> tuple[Any, ...]:
    """Up to three simple facts, each of which is possible and would make `claim` true."""
    return Simplifier(assume=assume, effort=effort).suggest(claim)


def fits(
    source: Source, *, bits: int = 32, assume: Assumptions = (), effort: Effort = "default"
) -> Proof[str]:
    """Whether the outputs and all their parts fit signed integers of so many bits."""
    return Simplifier(assume=assume, effort=effort).fits(source, bits=bits)


def injective(
    source: Source, *, over: Names, assume: Assumptions = (), effort: Effort = "default"
) -> Proof[str]:
    """Whether distinct values of the inputs `over` give distinct outputs."""
    return Simplifier(assume=assume, effort=effort).injective(source, over=over)


@overload
def bounds(
    source: Expr | int,
    *,
    over: Names | None = None,
    assume: Assumptions = (),
    effort: Effort = "default",
) -> Bounds: ...
@overload
def bounds(
    source: Outputs,
    *,
    over: Names | None = None,
    assume: Assumptions = (),
    effort: Effort = "default",
) -> tuple[Bounds, ...]: ...
@overload
def bounds(
    source: str, *, over: Names | None = None, assume: Assumptions = (), effort: Effort = "default"
) -> Any: ...
def bounds(
    source: Source,
    *,
    over: Names | None = None,
    assume: Assumptions = (),
    effort: Effort = "default",
) -> Any:
    """The range of the output, or a tuple of ranges for several."""
    return Simplifier(assume=assume, effort=effort).bounds(source, over=over)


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
