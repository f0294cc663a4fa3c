"""The functions that build expressions. `Expr` and its operators are the core's."""

from __future__ import annotations

import functools
import keyword
import operator
import unicodedata
from typing import Literal, SupportsIndex, TypeAlias

from . import _core
from ._core import Expr as Expr
from ._engine import default_engine
from ._error import Error

Operand: TypeAlias = Expr | SupportsIndex

#: The printed form calls these, so they cannot name a variable.
_RESERVED = ("abs", "min", "max", "assume", "require")


def _checked_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"expected a name as a str, not {type(name).__name__}")
    # Letters that the language lacks, such as full-width ones, are read as Python reads them.
    for spelling in (name, unicodedata.normalize("NFKC", name)):
        if _is_name(spelling):
            return spelling
    raise ValueError(f"expected an identifier that is not reserved, not {name!r}")


def _is_name(text: str) -> bool:
    if not text.isidentifier() or keyword.iskeyword(text) or text in _RESERVED:
        return False
    if text.isascii():
        return True
    graph = _core.Graph(default_engine())
    try:
        return graph.variable(text, "int") == graph.parse(text, "<name>")
    except Error:
        return False


def dim(name: str) -> Expr:
    """A size: an int64 value that is 0 or more."""
    return _core.dim(_checked_name(name))


def integer(name: str) -> Expr:
    """Any int64 value."""
    return _core.integer(_checked_name(name))


def minimum(a: Operand, b: Operand, /, *others: Operand) -> Expr:
    """The least of its arguments."""
    return functools.reduce(functools.partial(_core.apply, "min"), others, _core.apply("min", a, b))


def maximum(a: Operand, b: Operand, /, *others: Operand) -> Expr:
    """The greatest of its arguments."""
    return functools.reduce(functools.partial(_core.apply, "max"), others, _core.apply("max", a, b))


def where(condition: Operand, a: Operand, b: Operand, /) -> Expr:
    """`a if condition else b`. Only the chosen side is evaluated."""
    return _core.apply("if", condition, a, b)


def tdiv(a: Operand, b: Operand, /) -> Expr:
    """C's `a / b`, which rounds toward zero."""
    return _core.apply("tdiv", a, b)


def tmod(a: Operand, b: Operand, /) -> Expr:
    """C's `a % b`, which has the sign of `a`."""
    return _core.apply("tmod", a, b)


class Function:
    """An unknown pure function, such as a load from a table. Those of one name are one function."""

    __module__ = "shapesat"

    def __init__(
        self, name: str, parameters: int = 1, *, returns: Literal["int", "dim"] = "int"
    ) -> None:
        if not 1 <= operator.index(parameters) <= _core.max_parameters:
            raise ValueError(f"expected 1 to {_core.max_parameters} parameters, not {parameters}")
        if returns not in ("int", "dim"):
            raise ValueError(f"expected the result 'int' or 'dim', not {returns!r}")
        self._parameters, self._returns = parameters, returns
        self._variable = _core.function(_checked_name(name), returns == "dim", parameters)

    def __repr__(self) -> str:
        return f"Function('{self._variable}', {self._parameters}, returns={self._returns!r})"

    def __call__(self, *arguments: Operand) -> Expr:
        if len(arguments) != self._parameters:
            wanted = f"{self._parameters} argument{'s' * (self._parameters > 1)}"
            raise TypeError(f"`{self._variable}` takes {wanted}, not {len(arguments)}")
        partial = functools.partial(_core.apply, "partial")
        return _core.apply(
            "call", functools.reduce(partial, arguments[:-1], self._variable), arguments[-1]
        )


def _unflatten(nodes: list[_core.Node]) -> Expr:
    """Pickles name this function, so it keeps its name and its argument's form."""
    built: list[Expr] = []
    for op, *args in nodes:
        if op == "var" and len(args) > 2:
            built.append(_core.function(args[0], args[1] == "dim", args[2]))
        elif op == "var":
            built.append(dim(args[0]) if args[1] == "dim" else integer(args[0]))
        elif op in ("int", "bool"):
            built.append(_core.as_expr(args[0]))
        else:
            built.append(_core.apply(op, *(built[position] for position in args)))
    return built[-1]
