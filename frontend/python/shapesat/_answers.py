"""What questions are answered with."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from ._expr import Expr

Name = TypeVar("Name")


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
    """Both ends are included. An end is None if there is none within int64.

    With `over`, an end that is no number is an expression, in the form of the source.
    """

    low: Any
    high: Any


Bounds.__module__ = "shapesat"


def as_proof(decision: tuple[bool | None, list[tuple[str, int]]]) -> Proof[str]:
    verdict, values = decision
    return Proof(verdict, dict(values) if verdict is False else None)


def as_bounds(ends: tuple[Expr | None, Expr | None], form: Callable[[Expr], object]) -> Bounds:
    def convert(end: Expr) -> object:
        try:
            return int(end)
        except TypeError:
            return form(end)

    return Bounds(*(None if end is None else convert(end) for end in ends))
