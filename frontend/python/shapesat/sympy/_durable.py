"""Keeps out of results the forms that SymPy or PyTorch get wrong when they evaluate them again.

They do that in `subs`, `doit`, pickling and copying. As of SymPy 1.14 and PyTorch 2.10:

- SymPy's `Mod` miscomputes a `Mod` in its dividend, and raises for a zero divisor behind a guard.
- SymPy takes an even factor over an even number, such as 6, to be an integer.
- PyTorch's `FloorDiv` merges with one in its dividend, whatever the divisor's sign.
- `Min` and `Max` cannot compare an `Identity`, and take C's remainder to have Python's sign.
"""

from __future__ import annotations

from .. import _core
from .._engine import LEAVES
from .._traversal import post_order
from ._reader import Reader

_LINEAR = ("+", "-", "neg", "*")


def durable(reader: Reader, roots: list[int], has_floor_div: bool) -> list[int] | None:
    """Equal terms without those forms, or None if one has no other spelling."""
    graph = reader.graph
    nodes = graph.nodes(roots)
    images: dict[int, int] = {}
    holds: dict[int, set[str]] = {}
    is_guarded = any(op in ("if", "and", "or") for op, *_ in nodes.values())
    for term, (op, *operands) in nodes.items():
        if op in LEAVES:
            images[term], holds[term] = term, {"shielded"} if term in reader.shielded else set()
            continue
        args, inside = [images[operand] for operand in operands], holds[operands[0]]
        images[term], is_new = graph.apply(op, *args), term not in reader.origins
        holds[term] = set().union(*(holds[operand] for operand in operands))
        if op in ("//", "%") and is_new and _looks_divisible(reader, nodes, *operands):
            return None
        if op == "%" and not has_floor_div:
            if "%" in inside or (is_new and is_guarded and not reader.proves("!=", args[1])):
                multiple = graph.apply("*", args[1], graph.apply("//", *args))
                images[term], op = graph.apply("-", args[0], multiple), "//"
        elif op == "//" and "//" in inside and has_floor_div and is_new:
            if graph.value(args[1]) is None and not reader.proves(">=", args[1]):
                return None
        elif op in ("min", "max") and "shielded" in holds[term] and is_new:
            images[term] = graph.apply("if", graph.apply("<" if op == "min" else ">", *args), *args)
        holds[term] |= {op} & {"//", "%"}
    return [images[root] for root in roots]


def _looks_divisible(reader: Reader, nodes: dict[int, _core.Node], top: int, bottom: int) -> bool:
    """Whether SymPy may see an even factor in a summand of `top`, and be misled by it."""
    graph, literal = reader.graph, reader.graph.value(bottom)
    if literal is not None and (literal % 2 or abs(literal).bit_count() == 1):
        return False
    factors = []
    for term in post_order(
        [top], lambda t: nodes[t][1:] if nodes[t][0] in _LINEAR else (), key=int
    ):
        op, *operands = nodes[term]
        if op in ("var", "abs"):
            factors.append(term)
        elif op in ("min", "max", "if"):
            # A substitution may make the other arm even too.
            factors += [term, *(arm for arm in operands[-2:] if graph.value(arm) is None)]
        elif op == "*" and all(graph.value(operand) is None for operand in operands):
            factors += [operand for operand in operands if nodes[operand][0] in ("+", "-")]
    return any(reader.proves("==", graph.apply("%", f, graph.integer(2))) for f in factors)
