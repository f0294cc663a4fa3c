"""Whether a simplified term is safe to evaluate eagerly, in int64 arithmetic that wraps.

`+`, `-` and `*` are exact modulo 2**64, so a value must fit only where it is *observed*: by a
comparison, a division, `min`, `max` or `abs`. Even there it need not if a select then discards it.
"""

from collections.abc import Iterator, Sequence

from . import _core
from ._engine import INT64_MAX, INT64_MIN, LEAVES
from ._error import Error

_OBSERVERS = frozenset(("abs", "//", "%", "min", "max", "<", "<=", ">", ">=", "==", "!="))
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
        self._reasoner = _core.Reasoner(graph)
        for fact in facts:
            self._reasoner.add_fact(fact)
        self._exact: set[int] = set()
        self._unstated: list[int] = []

    def trust(self, sources: Sequence[int], results: Sequence[int]) -> None:
        """Takes as given that `sources` do not overflow, and that `results` equal them."""
        observed = [term for term, when, _ in self._observations(sources) if when == self._true]
        self._exact.update(observed, sources, results)
        self._unstated += [*observed, *results]

    def is_safe(self, roots: Sequence[int]) -> bool:
        """Whether no divisor below `roots` can be zero, and nothing is observed after wrapping."""
        graph = self._graph
        for term, when, is_divisor in self._observations(roots):
            if is_divisor and not self._holds(graph.apply("!=", term, graph.integer(0))):
                return False
            if term in self._exact or self._is_in_range(term):
                continue
            if not self._holds(graph.apply("or", graph.apply("not", when), self._fits(term))):
                return False
        return True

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
            term: max(abs(end or 0) for end in self._reasoner.range(term)) for term in variables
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
        if root in self._exact:
            self._exact.add(images[root])
        return images[root] if self.is_safe([images[root]]) else None

    def _ignores(self, root: int, variable: int, condition: int) -> bool:
        """Whether `root` does not depend on `variable` where that meets `condition`."""
        try:
            results, _ = self._graph.simplify([root], [*self._facts, condition])
        except Error:
            return False
        return variable not in self._graph.nodes(results)

    def _holds(self, claim: int) -> bool:
        # Ranges settle most questions, so the trusted facts are stated only now.
        while self._unstated:
            if not self._is_in_range(known := self._unstated.pop()):
                self._reasoner.add_fact(self._fits(known))
        return self._reasoner.decide(claim) is True

    def _is_in_range(self, term: int) -> bool:
        low, high = self._reasoner.range(term)
        return low is not None and high is not None and INT64_MIN <= low <= high <= INT64_MAX

    def _fits(self, term: int) -> int:
        graph = self._graph
        above = graph.apply(">=", term, graph.integer(INT64_MIN))
        return graph.apply("and", above, graph.apply("<=", term, graph.integer(INT64_MAX)))

    def _observations(self, roots: Sequence[int]) -> Iterator[tuple[int, int, bool]]:
        """Each computed number that is observed, when that counts, and whether as a divisor."""
        graph = self._graph
        nodes = graph.nodes(roots)
        counts_when = dict.fromkeys(roots, self._true)
        for root in roots:
            if not graph.is_bool(root):
                yield root, self._true, False
        for term, (op, *operands) in reversed(nodes.items()):
            if op in LEAVES:
                continue
            for position, operand in enumerate(operands):
                is_divisor = op in ("//", "%") and position == 1
                if nodes[operand][0] in LEAVES and not is_divisor:
                    continue
                when = self._path(counts_when[term], op, operands, position)
                counts_when[operand] = self._either(counts_when.get(operand, when), when)
                if op in _OBSERVERS and not graph.is_bool(operand):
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
