"""Symbolic integers and conditions, built with Python's operators."""

from __future__ import annotations

import functools
import keyword
import numbers
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from . import _core
from ._arguments import as_literal
from ._engine import INT64_MAX, INT64_MIN, LEAVES, MAX_EXPONENT, default_engine
from ._error import Error
from ._traversal import post_order

Operand: TypeAlias = "Expr | SupportsIndex"

_CONDITIONS = frozenset(("bool", "not", "and", "or", "<", "<=", ">", ">=", "==", "!="))
#: The printed form calls these, so they cannot name a variable.
_RESERVED = ("abs", "min", "max", "assume", "require")


def _binary(op: str, *, reflected: bool = False) -> Callable[[Expr, Operand], Expr]:
    def method(self: Expr, other: Operand) -> Expr:
        if not isinstance(other, Expr) and as_literal(other) is None:
            if isinstance(other, numbers.Number):
                # Python would answer `n == 2.0` with a plain False.
                raise TypeError(f"expected an integer, not the {type(other).__name__} {other}")
            return NotImplemented  # type: ignore[no-any-return]
        return _apply(op, other, self) if reflected else _apply(op, self, other)

    return method


class Expr:
    """An immutable expression over exact integers. Start from `dim` or `integer`.

    It has `+ - * // % **`, `abs`, comparisons, and `& | ~` on conditions.
    """

    __slots__ = ("_args", "_hash", "_is_condition", "_op")
    __module__ = "shapesat"
    # NumPy's integers then leave `np.int64(2) * n` to this class.
    __array_ufunc__ = None

    #: A `_core.Graph` operator or leaf, or `checked`: a value, then what must hold for it.
    _op: str
    _args: tuple[Any, ...]
    _hash: int
    _is_condition: bool

    def __init__(self) -> None:
        raise TypeError("build an expression from shapesat.dim or shapesat.integer")

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", reflected=True)
    __mod__, __rmod__ = _binary("%"), _binary("%", reflected=True)
    __and__, __rand__ = _binary("and"), _binary("and", reflected=True)
    __or__, __ror__ = _binary("or"), _binary("or", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")

    def __eq__(self, other: Operand) -> Expr:  # type: ignore[override]
        return _binary("==")(self, other)

    def __ne__(self, other: Operand) -> Expr:  # type: ignore[override]
        return _binary("!=")(self, other)

    def __neg__(self) -> Expr:
        return _apply("neg", self)

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return _apply("abs", self)

    def __invert__(self) -> Expr:
        return _apply("not", self)

    def __pow__(self, exponent: int) -> Expr:
        if not hasattr(exponent, "__index__") or not 0 <= exponent <= MAX_EXPONENT:
            raise TypeError(f"`**` takes an integer exponent from 0 to {MAX_EXPONENT}")
        if exponent <= 1:
            # Even for an exponent of 0, the base is evaluated.
            return self if exponent else where(self, 1, 1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def __truediv__(self, other: object) -> Expr:
        raise TypeError("`/` gives a float; write `//` to divide sizes")

    __rtruediv__ = __truediv__

    def __bool__(self) -> bool:
        """Only what needs no reasoning has a truth value: `a == a`, or literals."""
        if self._op in ("int", "bool"):
            return bool(self._args[0])
        if self._op in ("==", "!="):
            left, right = self._args
            if left._op in ("int", "bool") and right._op in ("int", "bool"):
                return bool(left._args == right._args) == (self._op == "==")
            if hash(left) == hash(right) and _flatten(left) == _flatten(right):
                return self._op == "=="
        raise TypeError(
            f"`{self}` is symbolic, so it has no truth value; use shapesat.prove, "
            "or `&`, `|`, `~`, shapesat.minimum, shapesat.maximum and shapesat.where"
        )

    def __int__(self) -> int:
        if self._op not in ("int", "bool"):
            raise TypeError(f"`{self}` is not a literal")
        return int(self._args[0])

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return _unflatten, (_flatten(self),)

    def __repr__(self) -> str:
        graph = _core.Graph(default_engine())
        (value,), required = Writer(graph).outputs([self])
        conditions = " and ".join(f"require({graph.line(term)})" for term in required)
        return f"{graph.line(value)}  # {conditions}" if required else graph.line(value)


def _node(op: str, *args: Any) -> Expr:
    expr = object.__new__(Expr)
    expr._op, expr._args = op, args
    if op in ("int", "bool"):
        expr._hash = hash(args[0])
    elif op == "var":
        expr._hash = hash(args)
    else:
        # Equal hashes make a set ask `==`, which raises; and -1 hashes like -2, and True like 1.
        keys = (repr(arg._args) if arg._op in ("int", "bool") else arg._hash for arg in args)
        expr._hash = hash((op, *keys))
    if op == "if":
        expr._is_condition = args[1]._is_condition and args[2]._is_condition
    else:
        expr._is_condition = args[0]._is_condition if op == "checked" else op in _CONDITIONS
    return expr


def as_expr(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if (number := as_literal(value)) is None:
        raise TypeError(f"expected a shapesat.Expr or an integer, not {type(value).__name__}")
    if not INT64_MIN <= number <= INT64_MAX:
        raise OverflowError("expected an integer that fits int64")
    return _node("bool" if isinstance(number, bool) else "int", number)


def _apply(op: str, *operands: Operand) -> Expr:
    args = [as_expr(operand) for operand in operands]
    if op in ("and", "or", "not") and not all(arg._is_condition for arg in args):
        raise TypeError("`&`, `|` and `~` take conditions, in brackets: (a < b) & (b < c)")
    return _node(op, *args)


def _variable(name: str, sort: Literal["dim", "int"]) -> Expr:
    if not isinstance(name, str):
        raise TypeError(f"expected a name as a str, not {type(name).__name__}")
    # Letters that the language lacks, such as full-width ones, are read as Python reads them.
    for spelling in (name, unicodedata.normalize("NFKC", name)):
        if _is_name(spelling):
            return _node("var", spelling, sort)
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
    return _variable(name, "dim")


def integer(name: str) -> Expr:
    """Any int64 value."""
    return _variable(name, "int")


def minimum(a: Operand, b: Operand, /, *others: Operand) -> Expr:
    """The least of its arguments."""
    return functools.reduce(functools.partial(_apply, "min"), others, _apply("min", a, b))


def maximum(a: Operand, b: Operand, /, *others: Operand) -> Expr:
    """The greatest of its arguments."""
    return functools.reduce(functools.partial(_apply, "max"), others, _apply("max", a, b))


def where(condition: Operand, a: Operand, b: Operand, /) -> Expr:
    """`a if condition else b`. Only the chosen side is evaluated."""
    return _apply("if", condition, a, b)


def _operands(expr: Expr) -> Sequence[Expr]:
    return () if expr._op in LEAVES else expr._args


def _flatten(root: Expr) -> list[_core.Node]:
    """Its distinct nodes, which refer to earlier ones by position. The root is last."""
    positions: dict[_core.Node, int] = {}
    found: dict[int, int] = {}
    for expr in post_order([root], _operands):
        args = expr._args if expr._op in LEAVES else (found[id(arg)] for arg in expr._args)
        found[id(expr)] = positions.setdefault((expr._op, *args), len(positions))
    return list(positions)


def _build(nodes: Iterable[tuple[int, _core.Node]]) -> dict[int, Expr]:
    built: dict[int, Expr] = {}
    for key, (op, *args) in nodes:
        built[key] = _node(op, *(args if op in LEAVES else (built[arg] for arg in args)))
    return built


def _unflatten(nodes: list[_core.Node]) -> Expr:
    """Pickles name this function, so it keeps its name and its argument's form."""
    return _build(enumerate(nodes))[len(nodes) - 1]


def read_outputs(graph: _core.Graph, outputs: list[int], required: list[int]) -> tuple[Expr, ...]:
    """Terms as expressions, each of which carries the requirements."""
    built = _build(graph.nodes(outputs + required).items())
    checks = [built[term] for term in required]
    return tuple(_node("checked", built[t], *checks) if checks else built[t] for t in outputs)


class Writer:
    """Adds expressions to a graph."""

    def __init__(self, graph: _core.Graph) -> None:
        self._graph = graph
        #: The sort of each name met so far.
        self.sorts: dict[str, str] = {}
        self._terms: dict[int, int] = {}
        #: Keeps alive the objects whose ids those are.
        self._roots: list[Expr] = []

    def outputs(self, exprs: Sequence[Expr]) -> tuple[list[int], list[int]]:
        """Their terms, and the requirements that they carry."""
        values: list[int] = []
        required: list[int] = []
        for expr in exprs:
            value, *checks = expr._args if expr._op == "checked" else (expr,)
            values.append(self.term(value))
            required += map(self.term, checks)
        return values, list(dict.fromkeys(required))

    def condition(self, expr: Expr) -> int:
        if not expr._is_condition:
            raise TypeError(f"expected a condition to assume, not the number `{expr}`")
        return self.term(expr)

    def term(self, root: Expr) -> int:
        terms = self._terms
        self._roots.append(root)
        for expr in post_order([root], lambda e: [a for a in _operands(e) if id(a) not in terms]):
            if expr._op in LEAVES:
                terms[id(expr)] = self._leaf(expr._op, *expr._args)
            else:
                terms[id(expr)] = self._operator(expr._op, [terms[id(arg)] for arg in expr._args])
        return terms[id(root)]

    def _leaf(self, op: str, value: Any, sort: Literal["dim", "int"] = "int") -> int:
        if op != "var":
            return self._graph.integer(value) if op == "int" else self._graph.boolean(value)
        if self.sorts.setdefault(value, sort) != sort:
            raise Error(f"`{value}` is used both as a dim and as an integer")
        return self._graph.variable(value, sort)

    def _operator(self, op: str, operands: list[int]) -> int:
        graph = self._graph
        if op != "checked":
            return graph.apply(op, *operands)
        # A `require` would fail even where a `where` skips this value; a division does not.
        value, *checks = operands
        failure = graph.apply("//", graph.integer(1), graph.integer(0))
        if graph.is_bool(value):
            failure = graph.apply("!=", failure, graph.integer(0))
        return graph.apply("if", graph.fold("and", checks), value, failure)
