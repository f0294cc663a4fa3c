"""Translates SymPy expressions into terms."""

import collections
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import sympy
from sympy.logic.boolalg import Boolean

from .. import _core
from .._engine import INT64_MAX, INT64_MIN, LEAVES
from .._floats import Exact, Float, Floats
from .._traversal import post_order
from ._classes import (
    FLOAT_ARITIES,
    FOLDS,
    FUNCTIONS,
    LOGIC,
    ROUNDINGS,
    TORCH_ARITIES,
    arms_of,
    as_call,
    class_name,
    has_plain_exponent,
    is_c_remainder,
    is_power_of_two,
    operands_of,
)

_DIGIT_BITS = 62
_NEAR_INT64 = 2**56
_WIDEST_SHIFT = 63


class _Fraction(NamedTuple):
    """`top / (scale * bottom)`, where `scale` is a positive number and the others are terms."""

    top: int
    scale: int = 1
    bottom: int | None = None

    @property
    def is_whole(self) -> bool:
        return self.scale == 1 and self.bottom is None


class Reader:
    """An integer or a condition that it does not understand becomes a leaf.

    An expression must be `read` before it is asked about. PyTorch's `Identity` shields its argument
    from rewriting, so it is a leaf too if `keeps_identity`.
    """

    def __init__(self, graph: _core.Graph, keeps_identity: bool) -> None:
        self.graph = graph
        self._keeps_identity = keeps_identity
        self._stated = 0
        #: What is known of the leaves.
        self.facts: list[int] = []
        #: The expression that each variable stands for.
        self.leaves: dict[str, sympy.Basic] = {}
        #: What builds a call of each unknown function, by the name of its variable.
        self.functions: dict[str, Callable[..., sympy.Basic]] = {}
        self._variables_of_functions: dict[tuple[Any, int], int] = {}
        #: The leaves that are or hold an `Identity` or C's remainder.
        self.shielded: set[int] = set()
        #: For each term, `>=` and `<=` if a literal bounds it on that side.
        self.bounded: dict[int, set[str]] = collections.defaultdict(set)
        #: An expression for each term that was read whole.
        self.origins: dict[int, sympy.Basic] = {}
        #: PyTorch's classes that were met.
        self.classes: dict[str, Any] = {}
        #: The expressions that were read through floats. A result never uses them again.
        self.through_floats: set[sympy.Basic] = set()
        self._fractions: dict[sympy.Basic, _Fraction | None] = {}
        self._truths: dict[sympy.Basic, int] = {}
        #: By id, as the hash of a deep expression recurses unless its parts have theirs.
        self._read: dict[int, sympy.Basic] = {}
        self._choices_of_conditions: set[sympy.Basic] = set()

    def is_faithful(self, roots: list[int]) -> bool:
        """Whether the core, whose variables are int64, can stand in for SymPy's, which are not.

        The two differ only if an unbounded leaf meets numbers that together come near 2**63.
        """
        graph = self.graph
        reach: dict[int, int] = {}
        unbounded: dict[int, frozenset[int]] = {}
        observed: dict[int, int] = {}
        for term, (op, *operands) in graph.nodes([*roots, *self.facts]).items():
            if op in LEAVES:
                low, high = self._informed().range(term) if op == "var" else (operands[0],) * 2
                reach[term], observed[term] = max(1, low or 0, -(high or 0)), 1
                unbounded[term] = frozenset([term] if self._is_unbounded(term) else [])
                continue
            parts = [reach[operand] for operand in operands if not graph.is_bool(operand)]
            is_product = op in ("*", "//") or graph.is_bool(term)
            reach[term] = min(math.prod(parts) if is_product else max(parts), _NEAR_INT64)
            if op == "<<":
                reach[term] = _NEAR_INT64
            unbounded[term] = frozenset().union(*(unbounded[operand] for operand in operands))
            is_observer = unbounded[term] and op not in ("+", "-", "*", "neg", "partial", "call")
            own = math.prod(parts) if op in ("min", "max", "%") else reach[term]
            observed[term] = max(own if is_observer else 1, *map(observed.__getitem__, operands))
        links = [observed[fact] for fact in self.facts if len(unbounded[fact]) > 1]
        return max(map(observed.__getitem__, roots), default=1) * math.prod(links) < _NEAR_INT64

    def _is_unbounded(self, term: int) -> bool:
        """PyTorch's own symbols are int64."""
        op, name, *sort = self.graph.node(term)
        if op == "var" and name in self.functions:
            return True
        if op != "var" or sort == ["bool"] or (self.classes and self.leaves[name].is_Symbol):
            return False
        return len(self.bounded[term] | ({">="} if sort == ["dim"] else set())) < 2

    @functools.cached_property
    def _context(self) -> _core.GraphContext:
        return _core.GraphContext(self.graph)

    def _informed(self) -> _core.GraphContext:
        for fact in self.facts[self._stated :]:
            self._context.learn(fact)
        self._stated = len(self.facts)
        return self._context

    def holds(self, claim: int) -> bool:
        """Whether the facts so far prove it."""
        return self._informed().holds(claim)

    def proves(self, op: str, *terms: int) -> bool:
        """Whether the facts so far prove `term op 0` of each term."""
        zero = self.graph.integer(0)
        return all(self.holds(self.graph.apply(op, term, zero)) for term in terms)

    def read(self, root: sympy.Basic) -> None:
        """Translates the parts of `root` from the bottom up, so that none recurses far."""
        if not root.args or id(root) in self._read:
            return
        for expr in post_order([root], self._unread_operands):
            self._read[id(expr)] = expr
            if expr.is_Function and any(map(self.is_condition, arms_of(expr))):
                self._choices_of_conditions.add(expr)
            if self.through_floats and not self.through_floats.isdisjoint(expr.args):
                self.through_floats.add(expr)
            if self.is_condition(expr):
                self.truth(expr)
            elif isinstance(expr, sympy.Expr):
                self._fraction(expr)

    def _unread_operands(self, expr: sympy.Basic) -> list[sympy.Basic]:
        return [arg for arg in operands_of(expr) if arg.args and id(arg) not in self._read]

    def is_condition(self, expr: sympy.Basic) -> bool:
        """A `Symbol` is a `Boolean` to SymPy, but is taken as a number."""
        if isinstance(expr, Boolean):
            return not expr.is_Symbol
        return expr in self._choices_of_conditions

    def can_be_condition(self, expr: sympy.Basic) -> bool:
        return self.is_condition(expr) or bool(expr.is_Symbol and not expr.is_integer)

    def integer(self, expr: sympy.Basic) -> int | None:
        """None unless `expr` is known to be an integer."""
        fraction = self._fraction(expr)
        if fraction is None or fraction.is_whole:
            return fraction and fraction.top
        # SymPy says so of an even number over 6, too.
        rest = self.graph.apply("%", fraction.top, self._divisor(fraction))
        return self._floor(fraction) if expr.is_integer and self.proves("==", rest) else None

    def truth(self, expr: sympy.Basic) -> int:
        if (term := self._truths.get(expr)) is None:
            term = self._read_truth(expr)
            if term is None:
                term = self.graph.variable(self._name(expr), "bool")
            self._truths[expr] = term
            # An integer that is used as a condition does not stand for its `!= 0`.
            if self.is_condition(expr) or self.graph.node(term)[0] == "var":
                self._note_origin(term, expr)
        return term

    def _note_origin(self, term: int, expr: sympy.Basic) -> None:
        is_leaf = (node := self.graph.node(term))[0] == "var" and self.leaves[node[1]] is expr
        if is_leaf or expr not in self.through_floats:
            self.origins.setdefault(term, expr)

    def _read_truth(self, expr: sympy.Basic) -> int | None:
        graph, name = self.graph, self._note_class(expr)
        if expr is sympy.true or expr is sympy.false:
            return graph.boolean(bool(expr))
        if expr.is_Relational:
            term = self._comparison(expr.rel_op, *expr.args)
            return self._float_comparison(expr) if term is None else term
        if not self.is_condition(expr):
            whole = self.integer(expr) if isinstance(expr, sympy.Expr) else None
            return None if whole is None else graph.apply("!=", whole, graph.integer(0))
        if not all(map(self.can_be_condition, arms_of(expr))):
            return None
        if name == "Piecewise":
            return self._piecewise(expr, list(map(self.truth, arms_of(expr))))
        if name not in LOGIC:
            return None
        terms = [self.truth(arg) for arg in expr.args]
        if name in ("And", "Or"):
            # Their arguments have no order, so any of them may guard a division in another.
            return graph.fold(name.lower(), sorted(terms, key=graph.may_fail))
        if name == "Implies":
            return graph.apply("or", graph.apply("not", terms[0]), terms[1])
        if name == "Xor":
            return graph.fold("!=", terms)
        return graph.apply("not" if name == "Not" else "if", *terms)

    def _comparison(self, op: str, left: sympy.Basic, right: sympy.Basic) -> int | None:
        if self.is_condition(left) or self.is_condition(right):
            if not (self.can_be_condition(left) and self.can_be_condition(right)):
                return None
            return self.graph.apply(op, self.truth(left), self.truth(right))
        a, b = self._fraction(left), self._fraction(right)
        if a is None or b is None or a.bottom is not None or b.bottom is not None:
            return None
        return self.graph.apply(op, self._scaled(a.top, b.scale), self._scaled(b.top, a.scale))

    def _fraction(self, expr: sympy.Basic) -> _Fraction | None:
        if expr in self._fractions:
            return self._fractions[expr]
        fraction = self._read_fraction(expr)
        if fraction is not None and fraction.scale > INT64_MAX:
            fraction = None
        if fraction is None and isinstance(expr, sympy.Expr) and expr.is_integer:
            fraction = _Fraction(self._leaf(expr))
        if fraction is not None and fraction.is_whole:
            self._note_origin(fraction.top, expr)
        self._fractions[expr] = fraction
        return fraction

    def _read_fraction(self, expr: sympy.Basic) -> _Fraction | None:
        if expr.is_Rational:
            return _Fraction(self._literal(expr.p), expr.q)
        if expr.is_Add:
            return self._sum(expr.args)
        if expr.is_Mul:
            return self._product(expr.args)
        if call := as_call(expr):
            return self._unknown_call(expr, *call)
        name = self._note_class(expr)
        if name in ("Pow", "PowByNatural") and not is_power_of_two(expr):
            return self._power(*expr.args) if has_plain_exponent(expr) else None
        if name == "Identity" and "Identity" in self.classes:
            return self._identity(expr) if self._keeps_identity else self._fraction(expr.args[0])
        term = self._function(name, expr) if name and expr.args else None
        return None if term is None else _Fraction(term)

    def _unknown_call(self, expr: sympy.Basic, function: Any, args: Any) -> _Fraction | None:
        graph, key = self.graph, (function, len(args))
        if not (terms := self._integers(args)):
            return None
        if key not in self._variables_of_functions:
            name = f"f{len(self.functions)}"
            is_table = isinstance(expr, sympy.Indexed)
            self.functions[name] = (
                functools.partial(sympy.Indexed, function) if is_table else function
            )
            self._variables_of_functions[key] = graph.variable(
                name, "dim" if expr.is_nonnegative else "int", len(args)
            )
        term = graph.apply(
            "call",
            graph.fold("partial", [self._variables_of_functions[key], *terms[:-1]]),
            terms[-1],
        )
        self._note_sign(term, expr, expr)
        return _Fraction(term)

    def _identity(self, expr: sympy.Basic) -> _Fraction | None:
        """A leaf with the range of its argument, but never a single value, which would fold it."""
        if (inner := self.integer(expr.args[0])) is None:
            return None
        graph, term = self.graph, self._leaf(expr)
        self.shielded.add(term)
        self.bounded[term] = {">=", "<="}
        low, high = self._informed().range(inner)
        if (low is None or low < 0) and self.proves(">=", inner):
            low = 0
        for op, end in ((">=", low), ("<=", high if high is None or high != low else high + 1)):
            if end is not None and INT64_MIN <= end <= INT64_MAX:
                self.facts.append(graph.apply(op, term, graph.integer(end)))
        return _Fraction(term)

    def _literal(self, number: int) -> int:
        """One beyond int64 is computed from its digits, as a leaf would be taken to fit."""
        graph, digits = self.graph, []
        while not INT64_MIN <= number <= INT64_MAX:
            digits.append(number & (2**_DIGIT_BITS - 1))
            number >>= _DIGIT_BITS
        term = graph.integer(number)
        for digit in reversed(digits):
            term = graph.apply("+", self._scaled(term, 2**_DIGIT_BITS), graph.integer(digit))
        return term

    def _function(self, name: str, expr: sympy.Basic) -> int | None:
        graph = self.graph
        if name in ("floor", "ceiling"):
            fraction = self._fraction(expr.args[0])
            if fraction is None or name == "floor":
                return fraction and self._floor(fraction)
            return graph.call("ceildiv", [fraction.top, self._divisor(fraction)])
        if name in ROUNDINGS:
            if (value := self._float(expr.args[0])) is None:
                return None
            self.through_floats.add(expr)
            return self._floats.round(value, ROUNDINGS[name])
        if is_power_of_two(expr):
            return self._power_of_two(expr.args[1])
        if name == "Piecewise":
            values = self._integers(arms_of(expr))
            return self._piecewise(expr, values) if values else None
        if name == "Where":
            arms = self._integers(arms_of(expr))
            return graph.apply("if", self.truth(expr.args[0]), *arms) if arms else None
        if name not in FUNCTIONS:
            return None
        if not (terms := self._integers(expr.args)):
            return None
        if self._may_truncate(expr) and not self.proves(">=", *terms):
            return None
        if name == "ModularIndexing":
            return graph.apply("%", graph.apply("//", terms[0], terms[1]), terms[2])
        if name == "sign":
            return graph.call("clamp", [terms[0], graph.integer(-1), graph.integer(1)])
        return graph.apply("abs", terms[0]) if name == "Abs" else graph.fold(FOLDS[name], terms)

    def _may_truncate(self, expr: sympy.Basic) -> bool:
        return is_c_remainder(expr)

    def _power_of_two(self, exponent: sympy.Basic) -> int | None:
        graph, count = self.graph, self.integer(exponent)
        if count is None or not self.proves(">=", count):
            return None
        is_narrow = self.holds(graph.apply("<=", count, graph.integer(_WIDEST_SHIFT)))
        return graph.apply("<<", graph.integer(1), count) if is_narrow else None

    @property
    def _floats(self) -> Floats:
        return Floats(self.graph, self.holds, "float64")

    def _float(self, expr: sympy.Basic) -> Float | None:
        """What Python's floats give for `expr`."""
        floats, name = self._floats, self._note_class(expr)
        if expr.is_Float or expr.is_Rational:
            is_double = math.isfinite(expr) and sympy.Rational(expr) == sympy.Rational(float(expr))
            return floats.literal(float(expr)) if is_double else None
        if (whole := self._fraction(expr)) is not None:
            return floats.convert(Exact(whole.top)) if whole.is_whole else None
        if name == "TruncToFloat":
            value = self._float(expr.args[0])
            return value and Exact(floats.round(value, "trunc"))
        if name not in ("Add", "Mul", "ToFloat", "IntTrueDiv", "FloatTrueDiv"):
            return None
        if not (args := self._exact_floats(expr.args)):
            return None
        if name in ("Add", "Mul"):
            return floats.add(args) if name == "Add" else floats.multiply(args)
        return args[0] if name == "ToFloat" else floats.divide(*args)

    def _exact_floats(self, exprs: Any) -> list[Exact] | None:
        values = [value for expr in exprs if isinstance(value := self._float(expr), Exact)]
        return values if len(values) == len(exprs) else None

    def _float_comparison(self, expr: sympy.Basic) -> int | None:
        """SymPy's own floats have no fixed precision, so one of PyTorch's must be in it."""
        parts = post_order([expr], operands_of)
        if not any(class_name(part) in FLOAT_ARITIES for part in parts):
            return None
        if not (sides := self._exact_floats(expr.args)):
            return None
        self.through_floats.add(expr)
        return self._floats.compare(expr.rel_op, *sides)

    def _integers(self, exprs: Any) -> list[int] | None:
        terms = [term for expr in exprs if (term := self.integer(expr)) is not None]
        return terms if len(terms) == len(exprs) else None

    def _piecewise(self, expr: sympy.Basic, values: list[int]) -> int | None:
        if expr.args[-1].cond is not sympy.true:
            return None
        term = values[-1]
        for piece, value in reversed(list(zip(expr.args[:-1], values, strict=False))):
            term = self.graph.apply("if", self.truth(piece.cond), value, term)
        return term

    def _sum(self, args: tuple[sympy.Basic, ...]) -> _Fraction | None:
        """A negated summand is subtracted, so that the term is no larger than it is written."""
        parts: list[tuple[bool, _Fraction]] = []
        for arg in args:
            is_negated = bool(arg.is_Mul and arg.args[0] is sympy.S.NegativeOne)
            part = self._product(arg.args[1:]) if is_negated else self._fraction(arg)
            if part is None:
                return None
            parts.append((is_negated, part))
        parts.sort(key=lambda item: item[0])
        scale = math.lcm(*(part.scale for _, part in parts))
        if scale > INT64_MAX:
            return None
        graph = self.graph
        bottoms = list(dict.fromkeys(p.bottom for _, p in parts if p.bottom is not None))
        total = None
        for is_negated, part in parts:
            term = self._scaled(part.top, scale // part.scale)
            if bottoms:
                term = graph.fold("*", [term, *(b for b in bottoms if b != part.bottom)])
            if total is None:
                total = graph.apply("neg", term) if is_negated else term
            else:
                total = graph.apply("-" if is_negated else "+", total, term)
        assert total is not None
        return _Fraction(total, scale, graph.fold("*", bottoms) if bottoms else None)

    def _product(self, args: tuple[sympy.Basic, ...]) -> _Fraction | None:
        graph, tops, bottoms, scale = self.graph, [], [], 1
        for arg in args:
            if (factor := self._fraction(arg)) is None:
                return None
            if graph.value(factor.top) != 1:
                tops.append(factor.top)
            if factor.bottom is not None:
                bottoms.append(factor.bottom)
            scale *= factor.scale
        top = graph.fold("*", tops) if tops else graph.integer(1)
        return _Fraction(top, scale, graph.fold("*", bottoms) if bottoms else None)

    def _power(self, base: sympy.Basic, exponent: sympy.Basic) -> _Fraction | None:
        power = self._product((base,) * abs(exponent.p))
        if power is None or power.scale > INT64_MAX or exponent.p > 0:
            return power if exponent.p > 0 else None
        return _Fraction(self._divisor(power), 1, power.top)

    def _scaled(self, term: int, factor: int) -> int:
        return term if factor == 1 else self.graph.apply("*", self.graph.integer(factor), term)

    def _divisor(self, fraction: _Fraction) -> int:
        if fraction.bottom is None:
            return self.graph.integer(fraction.scale)
        return self._scaled(fraction.bottom, fraction.scale)

    def _floor(self, fraction: _Fraction) -> int:
        return self.graph.apply("//", fraction.top, self._divisor(fraction))

    def _note_class(self, expr: sympy.Basic) -> str | None:
        name = class_name(expr)
        if name in TORCH_ARITIES and not type(expr).__module__.startswith("sympy."):
            self.classes[name] = type(expr)
        return name

    def _name(self, leaf: sympy.Basic) -> str:
        name = f"v{len(self.leaves)}"
        self.leaves[name] = leaf
        return name

    def _leaf(self, expr: sympy.Basic) -> int:
        graph = self.graph
        # Those classes claim Python's sign, and so does all that is built on them.
        if any(map(is_c_remainder, post_order([expr], lambda part: part.args))):
            self.shielded.add(term := graph.variable(self._name(expr), "int"))
            return term
        signed = expr.args[0] if class_name(expr) == "PowByNatural" else expr
        term = graph.variable(self._name(expr), "dim" if signed.is_nonnegative else "int")
        self._note_sign(term, expr, signed)
        if expr.is_Symbol and expr.is_even is not None:
            parity = graph.apply("%", term, graph.integer(2))
            self.facts.append(graph.apply("==", parity, graph.integer(0 if expr.is_even else 1)))
        return term

    def _note_sign(self, term: int, expr: sympy.Basic, signed: sympy.Basic) -> None:
        graph, zero = self.graph, self.graph.integer(0)
        if signed.is_positive:
            self.facts.append(graph.apply(">", term, zero))
        elif expr.is_nonpositive:
            self.facts.append(graph.apply("<" if expr.is_negative else "<=", term, zero))
        elif expr.is_nonzero:
            self.facts.append(graph.apply("!=", term, zero))
