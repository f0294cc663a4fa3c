"""Simplifies an index of Inductor, and keeps the result only if its kernels can use that."""

from collections.abc import Set

import sympy

from .. import _core
from .._engine import LEAVES
from .._traversal import post_order
from ..sympy._classes import DIVISIONS, class_name
from ..sympy._durable import durable
from ..sympy._writer import Writer
from ._internals import Sizes
from ._knowledge import Knowledge

_ARITHMETIC = ("+", "-", "neg", "*", "//", "%")
_INT32_MAX = 2**31 - 1


class Indices:
    """For the loops that are open in `known.ranges`."""

    def __init__(self, known: Knowledge, sizes: Sizes) -> None:
        self._graph = known.graph
        self._reader = known.reader
        self._facts = known.ranges
        self._sizes = sizes

    def simplify(self, index: sympy.Basic, is_final: bool) -> sympy.Basic | None:
        """A better one, if there is one. Unless it `is_final`, it is better when expanded."""
        graph, source = self._graph, self._reader.integer(index)
        if source is None or (term := self._cheapest(source)) is None:
            return None
        # Inductor compares indices to fuse loops, so a mere change of spelling does harm.
        if not is_final and len(_divisions(graph, term)) >= len(_divisions(graph, source)):
            return None
        result = Writer(self._reader).write([term])[0]
        if not result.free_symbols <= index.free_symbols:
            return None
        if not is_final:
            result = sympy.expand(result)
            return result if sum(_operators(result)) < sum(_operators(index)) else None
        # The shape of Triton's block, and its mask, were chosen by the variables.
        keeps_shape = all(map(self._sizes.is_size, index.free_symbols - result.free_symbols))
        return result if keeps_shape and _operators(result) < _operators(index) else None

    def _cheapest(self, source: int) -> int | None:
        graph, given = self._graph, self._graph.nodes([source])
        # An opaque condition would not come back from the context as the same leaf.
        if any(node[0] == "var" and node[2] == "bool" for node in given.values()):
            return None
        term = _without_bits(graph, self._facts.simplify(source), given.keys())
        if term is None or term == source:
            return None
        terms = durable(self._reader, [term], has_floor_div=True)
        if terms and self._cannot_wrap(source, terms[0]) and self._divides_safely(source, terms[0]):
            return terms[0]
        return None

    def _is_size(self, term: int) -> bool:
        leaves = self._reader.leaves_of(term)
        return all(self._sizes.is_size(symbol) for leaf in leaves for symbol in leaf.free_symbols)

    def _divides_safely(self, source: int, result: int) -> bool:
        """Whether each new divisor is a literal, or else positive and used only in the loop.

        Inductor moves a division of sizes out of the loop, to where its divisor may be 0.
        """
        given = _divisions(self._graph, source)
        return all(
            not self._is_size(top) and self._reader.proves(">=", bottom)
            for top, bottom in _divisions(self._graph, result)
            if (top, bottom) not in given and self._graph.value(bottom) is None
        )

    def _cannot_wrap(self, source: int, result: int) -> bool:
        """Whether each new operand of a division fits 32 bits if those of the source do.

        Sums and products may wrap on the way. Sizes alone are computed in 64 bits.
        """
        graph, holds = self._graph, self._facts.holds
        given = _divided(graph, source)
        limits = [graph.integer(_INT32_MAX), *given, source]
        for term in _divided(graph, result):
            if term in given or graph.node(term)[0] == "var" or self._is_size(term):
                continue
            if not holds(graph.apply(">=", term, graph.integer(-_INT32_MAX))):
                return False
            if not any(holds(graph.apply("<=", term, limit)) for limit in limits):
                return False
        return True


def _operators(index: sympy.Basic) -> tuple[int, int]:
    """The number of its divisions, and of the others."""
    divisions = others = 0
    for part in set(post_order([index], lambda part: part.args)):
        if (name := class_name(part)) in DIVISIONS:
            divisions += 1 + (name == "ModularIndexing" and part.args[1] != 1)
        elif part.args:
            others += max(1, len(part.args) - 1)
    return divisions, others


def _without_bits(graph: _core.Graph, root: int, given: Set[int]) -> int | None:
    """Inductor analyses divisions, and leaves it to the next compiler to make shifts of them.

    None if an operator is left that is neither arithmetic nor among the `given` terms.
    """
    images: dict[int, int] = {}
    for term, (op, *operands) in graph.nodes([root]).items():
        if op in LEAVES or term in given:
            images[term] = term
            continue
        args = [images[operand] for operand in operands]
        literal = graph.value(args[-1])
        if op in _ARITHMETIC:
            images[term] = graph.apply(op, *args)
        elif op in ("<<", ">>") and literal is not None and 0 <= literal < 63:
            images[term] = graph.apply(
                "*" if op == "<<" else "//", args[0], graph.integer(2**literal)
            )
        elif op == "&" and literal and (image := _masked(graph, args[0], literal)) is not None:
            images[term] = image
        else:
            return None
    return images[root]


def _masked(graph: _core.Graph, term: int, mask: int) -> int | None:
    """`term & mask`, for a mask that is one run of ones."""
    low = mask & -mask
    count = mask // low + 1
    if count < 0 or count.bit_count() > 1 or max(low, count) > _INT32_MAX:
        return None
    if low > 1:
        term = graph.apply("//", term, graph.integer(low))
    if count:
        term = graph.apply("%", term, graph.integer(count))
    return graph.apply("*", graph.integer(low), term) if low > 1 else term


def _divisions(graph: _core.Graph, root: int) -> list[tuple[int, ...]]:
    """The operands of each. A quotient and its remainder count once."""
    nodes = graph.nodes([root]).values()
    return list(dict.fromkeys(node[1:] for node in nodes if node[0] in ("//", "%")))


def _divided(graph: _core.Graph, root: int) -> list[int]:
    return [term for operands in _divisions(graph, root) for term in operands]
