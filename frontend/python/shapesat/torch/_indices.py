"""Simplifies an index of Inductor, and keeps the result only if its kernels can use that."""

from collections.abc import Set

import sympy

from .. import _core
from .._engine import LEAVES
from .._traversal import post_order
from ..sympy._classes import class_name
from ..sympy._durable import durable
from ..sympy._writer import Writer
from ._knowledge import Knowledge

_ARITHMETIC = ("+", "-", "neg", "*", "//", "%")
_DIVISIONS = ("FloorDiv", "CleanDiv", "Mod", "PythonMod", "ModularIndexing")
_INT32_MAX = 2**31 - 1


def simplify(
    known: Knowledge, index: sympy.Basic, source: int, variables: Set[sympy.Basic], is_final: bool
) -> tuple[sympy.Basic, int] | None:
    """An index and its term, under the facts in `known.ranges`. None leaves it to Inductor."""
    graph, reader = known.graph, known.reader
    nodes = graph.nodes([source])
    if any(node[0] == "var" and node[2] == "bool" for node in nodes.values()):
        return None
    term = _without_bits(graph, known.ranges.simplify(source), nodes.keys())
    if term is None or not _is_safe(known, source, term):
        return None
    if (terms := durable(reader, [term], has_floor_div=True)) is None:
        return None
    result = Writer(reader).write(terms)[0]
    if not result.free_symbols <= index.free_symbols:
        return None
    if is_final:
        # The shape of Triton's block, and its mask, were chosen by the variables.
        lost = index.free_symbols - result.free_symbols
        is_usable = all(symbol.name.startswith(("s", "ps", "u")) for symbol in lost)
        return (result, term) if is_usable and _cost(result, variables) < _cost(index, variables) else None
    result = sympy.expand(result)
    if _cost(result, variables) < _cost(index, variables):
        return result, term
    return index, source


def _cost(index: sympy.Basic, variables) -> tuple[int, int]:
    """Its divisions, then its other operators."""
    divisions = others = 0
    for part in set(post_order([index], lambda part: part.args)):
        if (name := class_name(part)) in _DIVISIONS:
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
            images[term] = graph.apply("*" if op == "<<" else "//", args[0], graph.integer(2**literal))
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


def _is_safe(known: Knowledge, source: int, result: int) -> bool:
    """Whether each new division is of numbers that cannot have wrapped, or turned negative.

    Inductor chose the width of its integers for the source. Sums and products may wrap on the way.
    """
    graph = known.graph
    given = _divided(graph, source)
    limits = [graph.integer(_INT32_MAX), *given, source]
    for term in _divided(graph, result):
        if term in given or graph.node(term)[0] == "var":
            continue
        is_small = any(known.ranges.holds(graph.apply("<=", term, limit)) for limit in limits)
        if not (is_small and known.reader.proves(">=", term)):
            return False
    return True


def _divided(graph: _core.Graph, root: int) -> dict[int, None]:
    """Its dividends and divisors."""
    nodes = graph.nodes([root]).values()
    return dict.fromkeys(term for op, *args in nodes if op in ("//", "%") for term in args)
