"""Whether a term is safe to evaluate eagerly, in int64 arithmetic that wraps.

`+`, `-` and `*` are exact modulo 2**64, so a value must fit only where it is *observed*: by a
comparison, a division, `min`, `max` or `abs`. Even there it need not if a select then discards it.
"""

from collections.abc import Iterator, Sequence

from .. import _core
from .._engine import INT64_MAX, INT64_MIN, LEAVES
from .._error import Error

_OBSERVERS = frozenset(("abs", "//", "%", "min", "max", "<", "<=", ">", ">=", "==", "!="))
_MAY_WRAP = frozenset(("+", "-", "*", "neg", "abs", "//"))
#: A variable that can be larger is clamped.
_WIDE = 2**62
#: Room for the literals that are added to a bound.
_MARGIN = 2**32


class Int64:
    """Questions about the terms of `graph`, whose variables satisfy `facts`."""

    def __init__(self, graph: _core.Graph, facts: Sequence[int]) -> None:
        self._graph = graph
        self._facts = facts
        self._true = graph.boolean(True)
        self._context = _core.GraphContext(graph)
        for fact in facts:
            self._context.learn(fact)

    def is_safe(self, roots: Sequence[int]) -> bool:
        """Whether no divisor below `roots` can be zero, and nothing is observed after wrapping."""
        return next(self.hazards(roots), None) is None

    def hazards(self, roots: Sequence[int]) -> Iterator[int]:
        """The observed terms that may have wrapped, and the divisors that may be zero."""
        graph = self._graph
        for term, when, is_divisor in self._observations(roots):
            is_nonzero = graph.apply("!=", term, graph.integer(0))
            may_fail = is_divisor and not self._context.holds(is_nonzero)
            if may_fail or (graph.node(term)[0] in _MAY_WRAP and not self._fits(term, when)):
                yield term

    def make_safe(self, root: int) -> int | None:
        """`root` or an equal term that is safe, if one is found.

        A slice's bound may be any int64, but all that lie beyond the axis act alike. So where
        `root` overflows only for such values, it is enough to clamp them first.
        """
        graph = self._graph
        if self.is_safe([root]):
            return root
        nodes = graph.nodes([root])
        variables = [term for term, node in nodes.items() if node[0] == "var"]
        sizes = {
            term: max(abs(end or 0) for end in self._context.range(term)) for term in variables
        }
        wide = [term for term, size in sizes.items() if size > _WIDE]
        limit = max((size for size in sizes.values() if size <= _WIDE), default=0) + _MARGIN
        low, high = graph.integer(-limit), graph.integer(limit)
        images = {
            term: graph.call("clamp", [term, low, high])
            for term in wide
            if self._ignores(root, term, graph.apply("<=", term, low))
            and self._ignores(root, term, graph.apply(">=", term, high))
        }
        if not images:
            return None
        for term, (op, *operands) in nodes.items():
            if op in LEAVES:
                images.setdefault(term, term)
            else:
                images[term] = graph.apply(op, *(images[each] for each in operands))
        return images[root] if self.is_safe([images[root]]) else None

    def _ignores(self, root: int, variable: int, condition: int) -> bool:
        """Whether `root` does not depend on `variable` where that meets `condition`."""
        try:
            results, _ = self._graph.simplify([root], [*self._facts, condition])
        except Error:
            return False
        return variable not in self._graph.nodes(results)

    def _fits(self, term: int, when: int) -> bool:
        graph, (low, high) = self._graph, self._context.range(term)
        sides = [(">=", INT64_MIN)] * (low is None or low < INT64_MIN)
        sides += [("<=", INT64_MAX)] * (high is None or high > INT64_MAX)
        claims = (graph.apply(op, term, graph.integer(end)) for op, end in sides)
        unless = graph.apply("not", when)
        return all(self._context.holds(graph.apply("or", unless, claim)) for claim in claims)

    def _observations(self, roots: Sequence[int]) -> Iterator[tuple[int, int, bool]]:
        """Each computed number that is observed, when that counts, and whether as a divisor."""
        graph = self._graph
        nodes = graph.nodes(roots)
        counts_when = dict.fromkeys(roots, self._true)
        #: A select hands the observation on to its arms.
        observed_when: dict[int, int] = {}
        for term, (op, *operands) in reversed(nodes.items()):
            for position, operand in enumerate(() if op in LEAVES else operands):
                is_divisor = op in ("//", "%") and position == 1
                if nodes[operand][0] in LEAVES and not is_divisor:
                    continue
                when = self._path(counts_when[term], op, operands, position)
                counts_when[operand] = self._either(counts_when.get(operand, when), when)
                if op == "if" and term in observed_when:
                    when = self._path(observed_when[term], op, operands, position)
                elif op not in _OBSERVERS:
                    continue
                if not graph.is_bool(operand):
                    observed_when[operand] = self._either(observed_when.get(operand, when), when)
                    yield operand, when, is_divisor

    def _path(self, when: int, op: str, operands: list[int], position: int) -> int:
        """When an operand counts, if its operator counts under `when`."""
        if op in ("//", "%") and position == 1:
            return self._true
        if op not in ("if", "and", "or") or position == 0:
            return when
        is_negated = op == "or" or position == 2
        guard = self._graph.apply("not", operands[0]) if is_negated else operands[0]
        return guard if when == self._true else self._graph.apply("and", when, guard)

    def _either(self, a: int, b: int) -> int:
        if self._true in (a, b):
            return self._true
        return a if a == b else self._graph.apply("or", a, b)
