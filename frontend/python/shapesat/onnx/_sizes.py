"""Sizes as the shape rules see them: Python's numbers, or terms of the core."""

from __future__ import annotations

import contextlib
import keyword
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import islice
from typing import Any, Literal, TypeAlias

from .. import _core
from .._engine import INT64_MAX, LEAVES, default_engine
from .._error import Error

#: The one stated limit: every axis is shorter.
AXIS_LIMIT = 2**31
#: Doubles hold every integer up to here, and no memory holds a tensor with more elements.
DOUBLE_LIMIT = 2**53
#: Arithmetic on a larger literal may be meant to wrap, which exact terms would not.
LARGEST_LITERAL = 2**31
#: A larger term is replaced by a fresh symbol, so that a question has a bounded cost.
LARGEST_TERM = 120
#: Likewise for a quotient by a symbol, on which each question costs far more.
LARGEST_QUOTIENT = 32
#: A new term is compared with this many earlier ones over the same variables.
COMPARED_TERMS = 48
#: A float32 holds every integer up to here.
FLOAT_LIMIT = 2**24
#: A formula that floats keep to on axes of this length is worth showing to people.
_USUAL_AXIS = 4096

_ON_LITERALS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else a,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "not": operator.not_,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
}


class CannotRun(Exception):
    """A node fails on every input that reaches it."""


def _binary(op: str, swapped: bool = False) -> Callable[[Term, Size], Size]:
    def method(self: Term, other: Size) -> Size:
        return self.sizes.apply(op, other, self) if swapped else self.sizes.apply(op, self, other)

    return method


class Term:
    """A size or condition that is no literal. Each exists once, so `==` compares spellings."""

    def __init__(self, sizes: Sizes, index: int) -> None:
        self.sizes = sizes
        self.index = index

    __add__, __radd__ = _binary("+"), _binary("+", swapped=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", swapped=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", swapped=True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", swapped=True)
    __mod__, __rmod__ = _binary("%"), _binary("%", swapped=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value: ask Sizes.holds")

    def __str__(self) -> str:
        return self.sizes.graph.line(self.index)

    @cached_property
    def nodes(self) -> list[_core.Node]:
        return list(self.sizes.graph.nodes([self.index]).values())

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(node[1] for node in self.nodes if node[0] == "var")

    @cached_property
    def is_exact(self) -> bool:
        """Whether it is made of extents and modest literals, on which int64 does not wrap."""
        return not any(
            (node[0] == "int" and abs(node[1]) > LARGEST_LITERAL)
            or (node[0] == "var" and node[2] != "dim")
            for node in self.nodes
        )

    @cached_property
    def parts(self) -> tuple[str, tuple[Size, ...]]:
        """The operator and its operands. A variable is `var` with none."""
        op, *rest = self.sizes.graph.node(self.index)
        return op, () if op == "var" else tuple(map(self.sizes.wrap, rest))


Size: TypeAlias = int | Term
Shape: TypeAlias = tuple[Size, ...]


def is_exact(size: Size) -> bool:
    return size.is_exact if isinstance(size, Term) else abs(size) <= LARGEST_LITERAL


def symbol(axis: str) -> str:
    """How formulas write an axis: in quotes, unless it is sure to read as that one name."""
    return axis if axis.isidentifier() and not keyword.iskeyword(axis) else repr(axis)


def list_axes(axes: Iterable[str]) -> str:
    return f"The dynamic axes are: {', '.join(map(symbol, axes)) or 'none'}"


def product(factors: Iterable[Size]) -> Size:
    result: Size = 1
    for factor in factors:
        result = result * factor
    return result


def weight(size: Size) -> int:
    return len(size.nodes) if isinstance(size, Term) else 0


@contextlib.contextmanager
def _supposing(context: _core.GraphContext, claims: Sequence[int]) -> Iterator[bool]:
    """Gives whether the claims may hold. Ask only `context` meanwhile: `Sizes` remembers."""
    context.push()
    try:
        yield all(map(context.learn, claims))
    finally:
        context.pop()


class Sizes:
    """Builds terms, and answers questions under the checks of the nodes met so far."""

    def __init__(self, taken_names: Iterable[str]) -> None:
        self.graph = _core.Graph(default_engine())
        #: How the model computed a settled term, from other settled terms.
        self.origins: dict[Term, Size] = {}
        #: What the current node requires, and the earlier nodes do not prove.
        self.checks: list[Size] = []
        #: False inside a body, which may not run: its checks say nothing of the rest.
        self.learns = True
        #: The symbolic shapes of the tensors that exist wherever the current node runs.
        self.shapes: dict[Shape, None] = {}
        #: For a symbol that stands for a size in int32, its value if it did not wrap.
        self.unwrapped: dict[Size, Size] = {}
        #: For a symbol that stands for a size in floats, its value if they did not round.
        self.nominal: dict[str, Size] = {}
        #: Whether floats are taken not to round. That serves a report, and never a rewrite.
        self.is_nominal = False
        #: What the user vouches for.
        self.assumptions: list[Size] = []
        #: The fresh symbols, oldest first.
        self.unknowns: list[str] = []
        self._context = _core.GraphContext(self.graph)
        self._bare_context = _core.GraphContext(self.graph)
        self._quotients: dict[tuple[Size, ...], Size] = {}
        self._names: dict[Term, Term] = {}
        self._taken_names = set(taken_names)
        self._sizes: dict[int, Size] = {}
        self._known: dict[frozenset[str], list[Term]] = {}
        self._proved: set[Term] = set()
        # These two are forgotten with each new fact.
        self._unproved: set[Term] = set()
        self._settled: dict[Term, Size] = {}

    def wrap(self, index: int) -> Size:
        if index not in self._sizes:
            value = self.graph.value(index)
            if value is not None and self.graph.is_bool(index):
                value = bool(value)
            self._sizes[index] = Term(self, index) if value is None else value
        return self._sizes[index]

    def index(self, size: Size) -> int:
        if isinstance(size, Term):
            return size.index
        if abs(size) > INT64_MAX + (size < 0):
            raise CannotRun(f"{size} does not fit int64")
        return self.graph.boolean(size) if isinstance(size, bool) else self.graph.integer(size)

    def variable(self, name: str, sort: Literal["int", "dim"] = "dim") -> Term:
        term = self.wrap(self.graph.variable(name, sort))
        assert isinstance(term, Term)
        self._known.setdefault(term.variables, [term])
        if sort == "dim":
            self._context.learn(self.index(term < AXIS_LIMIT))
        return term

    def fresh(self, sort: Literal["int", "dim"] = "dim") -> Term:
        name = f"unk_{len(self.unknowns)}"
        while name in self._taken_names:
            name += "_"
        self.unknowns.append(name)
        return self.variable(name, sort)

    def apply(self, op: str, *operands: Any) -> Size:
        """Folds literals and little else, so that static shapes never reach the core."""
        a, b = operands[0], operands[-1]
        if op == "if":
            if not isinstance(a, Term) or operands[1] == b:
                return self._either_arm(a, operands[1], b)
        elif not isinstance(a, Term) and not isinstance(b, Term):
            return _ON_LITERALS[op](*operands)
        elif op in ("==", "<=", ">=") and a is b:
            return True
        elif op in ("and", "or") and not (isinstance(a, Term) and isinstance(b, Term)):
            term, literal = (a, b) if isinstance(a, Term) else (b, a)
            return term if bool(literal) == (op == "and") else bool(literal)
        elif (op, b) in (("+", 0), ("-", 0), ("*", 1), ("//", 1)):
            return operands[0]  # type: ignore[no-any-return]
        elif (op, a) in (("+", 0), ("*", 1)):
            return operands[1]  # type: ignore[no-any-return]
        return self.wrap(self.graph.apply(op, *map(self.index, operands)))

    @staticmethod
    def _either_arm(condition: Size, then: Size, otherwise: Size) -> Size:
        return then if isinstance(condition, Term) or condition else otherwise

    def call(self, name: str, *arguments: Size) -> Size:
        """A `def` of the rule files, settled."""
        return self.settle(self.wrap(self.graph.call(name, [self.index(a) for a in arguments])))

    def substitute(self, size: Size, images: Mapping[str, Size]) -> Size:
        """`size` with the image of each variable that has one in its place."""
        terms: dict[int, int] = {}
        for term, (op, *rest) in self.graph.nodes([self.index(size)]).items():
            if op in LEAVES:
                terms[term] = self.index(images[rest[0]]) if rest[0] in images else term
            else:
                terms[term] = self.graph.apply(op, *(terms[operand] for operand in rest))
        return self.wrap(terms[self.index(size)])

    def equal(self, a: Size, b: Size) -> Size:
        return self.apply("==", a, b)

    def either(self, *claims: Size) -> Size:
        return reduce(lambda a, b: self.apply("or", a, b), claims)

    def holds(self, claim: Size) -> bool:
        """Whether `claim` is proved. False means nothing."""
        if not isinstance(claim, Term):
            return bool(claim)
        if claim not in self._proved and claim not in self._unproved:
            (self._proved if self._context.holds(claim.index) else self._unproved).add(claim)
        return claim in self._proved

    def all_positive(self, sizes: Iterable[Size]) -> bool:
        return all(self.holds(size > 0) for size in sizes)

    def same(self, a: Size, b: Size) -> bool:
        return a == b or self.holds(self.equal(a, b))

    def fits(self, size: Size, limit: int) -> bool:
        """Whether `size` is proved to be at least `-limit`, and below `limit`."""
        if not isinstance(size, Term):
            return -limit <= size < limit
        low, high = self._context.range(size.index)
        if low is not None and high is not None and -limit <= low and high < limit:
            return True
        if limit >= AXIS_LIMIT and any(size in shape for shape in self.shapes):
            return True
        if not self.holds(size >= -limit if limit <= INT64_MAX else size >= -INT64_MAX):
            return False
        counts = (product(shape) for shape in reversed(self.shapes) if limit >= DOUBLE_LIMIT)
        related = (n for n in counts if isinstance(n, Term) and size.variables <= n.variables)
        return self.holds(size <= limit - 1) or any(
            self.holds(size <= count) for count in islice(related, COMPARED_TERMS)
        )

    def is_unrounded(self, size: Size, limit: int) -> bool:
        """Whether floats that hold the integers below `limit` hold `size`."""
        return self.fits(size, limit) or (self.is_nominal and self._usually_fits(size, limit))

    def unless_rounded(self, formula: Size, operand: Size, limit: int) -> Size:
        """An extent that the runtime computes in floats, exactly if `operand` is below `limit`."""
        if self.is_unrounded(operand, limit):
            return formula
        extent = self.fresh()
        if self._usually_fits(operand, limit):
            self.nominal[self.unknowns[-1]] = self.substitute(self.settle(formula), self.nominal)
        return extent

    def _usually_fits(self, size: Size, limit: int) -> bool:
        if not isinstance(size, Term):
            return False
        variables = (
            self.wrap(i) for i, n in self.graph.nodes([size.index]).items() if n[0] == "var"
        )
        bounds = [self.index(variable <= _USUAL_AXIS) for variable in variables]
        with _supposing(self._context, bounds) as is_possible:
            return is_possible and self._context.holds(self.index(self.apply("abs", size) < limit))

    def settle(self, size: Size) -> Size:
        """Simplifies `size`, and gives the earlier term if it is proved equal to one."""
        if not isinstance(size, Term):
            return size
        if size not in self._settled:
            self._settled[size] = self._representative(size)
        return self._settled[size]

    def quotient(self, above: Sequence[Size], below: Sequence[Size]) -> Size:
        """The one product over the other, simplified for where all of `below` are positive."""
        size = self._cancelled(above, below)
        is_open = isinstance(size, Term) and self.graph.may_fail(size.index)
        if not is_open or max(map(weight, (size, *below))) > LARGEST_QUOTIENT:
            return size
        return self._rewritten(size, below)

    def _rewritten(self, size: Size, positive: Sequence[Size]) -> Size:
        """Under no other facts, as each would slow a question on a quotient."""
        if (key := (size, *positive)) not in self._quotients:
            context = self._bare_context
            with _supposing(
                context, [self.index(factor > 0) for factor in positive]
            ) as is_possible:
                self._quotients[key] = (
                    self.wrap(context.rewrite(self.index(size))) if is_possible else size
                )
        return self._quotients[key]

    def _cancelled(self, above: Sequence[Size], below: Sequence[Size]) -> Size:
        """Asks with a variable for each factor, which is quick at any size."""
        names: dict[Size, str] = {}

        def abstract(size: Size) -> Size:
            if not isinstance(size, Term):
                return size
            op, parts = size.parts
            if op == "*" and all(self.holds(part >= 0) for part in parts):
                return product(map(abstract, parts))
            name = names.setdefault(size, f"<factor {len(names)}>")
            return self.wrap(self.graph.variable(name, "dim"))

        divisor = product(map(abstract, below))
        positive = [self.wrap(self.graph.variable(name, "dim")) for name in names.values()]
        size = product(map(abstract, above)) // divisor
        if not isinstance(size, Term):
            return size
        return self.substitute(
            self._rewritten(size, positive), {name: s for s, name in names.items()}
        )

    def named(self, size: Size) -> Size:
        """A quotient, settled. For a large one a symbol stands, which is the same each time."""
        if (
            not isinstance(size, Term)
            or weight(size) <= LARGEST_QUOTIENT
            or not self.graph.may_fail(size.index)
        ):
            return self.settle(size)
        if size not in self._names:
            self._names[size] = self.fresh()
        return self._names[size]

    def _representative(self, raw: Term) -> Size:
        term = self.wrap(self._context.rewrite(raw.index))
        if not isinstance(term, Term) or self.graph.is_bool(term.index):
            return term
        known = self._known.setdefault(term.variables, [])
        for earlier in known[:COMPARED_TERMS]:
            if self.same(earlier, term):
                return earlier
        if term not in self.origins:
            known.append(term)
            self.origins[term] = raw
        return term

    def bounded(self, extent: Size) -> Size:
        """A fresh symbol in place of an extent that has grown too large."""
        return self.fresh() if weight(extent) > LARGEST_TERM else extent

    def extent(self, size: Size | None) -> Size:
        """A settled extent. One that is not known gets a fresh symbol."""
        if size is not None and not isinstance(size, Term):
            size = operator.index(size)  # It may be an attribute that no schema has checked.
        size = self.fresh() if size is None else self.bounded(self.settle(size))
        if isinstance(size, int) and not 0 <= size <= INT64_MAX:
            raise CannotRun(f"an extent would be {size}")
        return size

    def require(self, claim: Size, what: str) -> None:
        """Notes that the current node fails unless `claim` is true. Later nodes may rely on it."""
        if self.holds(claim):
            return
        if self.holds(self.apply("not", claim)) or (self.learns and not self._learn(claim)):
            raise CannotRun(f"{what}: {claim} cannot hold" if isinstance(claim, Term) else what)
        self.checks.append(claim)

    def assume(self, claim: Size, text: str) -> None:
        if self.holds(self.apply("not", claim)) or not self._learn(claim):
            raise Error(f"the assumption '{text}' contradicts the model or another assumption")
        self.assumptions.append(claim)

    def close(self) -> None:
        """Ends the questions, and frees their memory now: terms and sizes form a cycle."""
        del self._context, self._bare_context

    def _learn(self, claim: Size) -> bool:
        self._unproved.clear()
        self._settled.clear()
        return self._context.learn(self.index(claim))
