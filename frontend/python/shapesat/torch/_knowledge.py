"""Follows the ranges, replacements, guards and runtime assertions of a `ShapeEnv` as they come."""

from collections.abc import Iterable, Iterator

import sympy

from ._facts import Exprs, Facts
from ._internals import Range, Sizes
from ._reader import SizeReader
from ._report import Report


class Knowledge:
    """Facts only grow. Once PyTorch takes one back, `follow` says so, and a new one is needed."""

    def __init__(self, sizes: Sizes, report: Report) -> None:
        self.reader = SizeReader(lambda claim: self.ranges.holds(claim), self._add_leaf)
        self.graph = self.reader.graph
        exprs = Exprs(self.graph)
        #: The range of each leaf.
        self.ranges = Facts(exprs, report)
        #: Those, and all else.
        self.everything = Facts(exprs, report)
        #: Changes with the facts, but not with a new leaf.
        self.version = 0
        self._sizes = sizes
        self._leaves: dict[sympy.Basic, tuple[int, Range]] = {}
        self._seen_ranges: dict[sympy.Basic, object] = {}
        self._seen_replacements: dict[sympy.Basic, sympy.Basic] = {}
        #: The guards and runtime assertions, in order, and the symbols of each.
        self.conditions: dict[sympy.Basic, set[sympy.Basic]] = {}
        self._condition_count = 0

    def follow(self) -> bool:
        """Learns what is new. False if a fact is gone."""
        sizes = self._sizes
        if sizes.ranges != self._seen_ranges and not self._follow_ranges():
            return False
        if sizes.replacements != self._seen_replacements and not self._follow_replacements():
            return False
        return sizes.condition_count == self._condition_count or self._follow_conditions()

    def is_trusted(self, claim: int) -> bool:
        """Whether its leaves are numbers, and hide no zero divisor from a proof."""
        leaves = self.reader.leaves_of(claim)
        symbols = (symbol for leaf in leaves for symbol in leaf.free_symbols)
        return all(map(self._sizes.is_ordinary, symbols)) and all(map(self.reader.is_total, leaves))

    def possibly_empty(self, symbols: Iterable[sympy.Basic]) -> dict[sympy.Basic, int]:
        """The sizes among these that are traced as 2 or more but may be 0, each with `size > 0`."""
        sizes = sorted(filter(self._sizes.may_be_empty, symbols), key=str)
        return {size: self.reader.condition(sympy.Gt(size, 0, evaluate=False)) for size in sizes}

    def _follow_ranges(self) -> bool:
        seen, now = self._seen_ranges, dict(self._sizes.ranges)
        changed = {symbol for symbol, known in now.items() if seen.get(symbol) is not known}
        changed |= seen.keys() - now.keys()
        self._seen_ranges = now
        for leaf, (term, old) in list(self._leaves.items()):
            if leaf in changed or (leaf.args and not changed.isdisjoint(leaf.free_symbols)):
                self.version += 1
                if not _lies_within(self._bound(leaf, term), old):
                    return False
        return True

    def _bound(self, leaf: sympy.Basic, term: int) -> Range:
        bounds = self._sizes.bounds(leaf)
        self._leaves[leaf] = term, bounds
        self._add_lasting(list(self.in_range(term, bounds)))
        return bounds

    def _add_lasting(self, conditions: list[int]) -> None:
        self.ranges.add(conditions)
        self.everything.add(conditions)

    def _add_leaf(self, leaf: sympy.Basic, term: int) -> None:
        self._bound(leaf, term)
        self._add_lasting(self.reader.rounding_limits(leaf, term))

    def in_range(self, term: int, bounds: Range) -> Iterator[int]:
        for op, end in zip((">=", "<="), bounds, strict=True):
            if end is not None:
                yield self.graph.apply(op, term, self.graph.integer(end))

    def _follow_replacements(self) -> bool:
        seen, now = self._seen_replacements, dict(self._sizes.replacements)
        if not seen.items() <= now.items():
            return False
        self._seen_replacements = now
        self._learn(sympy.Eq(a, b, evaluate=False) for a, b in now.items() if a not in seen)
        return True

    def _follow_conditions(self) -> bool:
        seen, now = self.conditions, dict.fromkeys(self._sizes.conditions())
        if not seen.keys() <= now.keys():
            return False
        self.conditions = {each: seen.get(each) or each.free_symbols for each in now}
        self._condition_count = self._sizes.condition_count
        self._learn(condition for condition in now if condition not in seen)
        return True

    def _learn(self, conditions: Iterable[sympy.Basic]) -> None:
        self.version += 1
        for condition in conditions:
            if all(map(self._sizes.is_ordinary, condition.free_symbols)):
                self.everything.add([self.reader.condition(condition)])


def _lies_within(inner: Range, outer: Range) -> bool:
    (low, high), (least, most) = inner, outer
    is_above = least is None or (low is not None and low >= least)
    return is_above and (most is None or (high is not None and high <= most))
