"""tinygrad's symbolic rewrites. It knows each variable's range, and no other fact."""

from typing import Any

from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp, graph_rewrite
from tinygrad.uop.symbolic import sym

from peers import scalar
from peers.common import (
    COMPARISONS,
    RING,
    UNBOUNDED,
    Meanings,
    Result,
    Skipped,
    blank,
    bounds,
    warm,
)
from peers.scalar import Program

MEANINGS: Meanings = RING | COMPARISONS | {
    "//": lambda a, b: a // b, "%": lambda a, b: a % b, "abs": lambda a: a.maximum(-a),
    "min": lambda a, b: -(-a).maximum(-b), "max": UOp.maximum, "==": UOp.eq, "!=": UOp.ne,
    "and": lambda a, b: a & b, "or": lambda a, b: a | b, "not": UOp.logical_not, "if": UOp.where,
}  # fmt: skip
OPERATORS = {
    Ops.ADD: "+", Ops.MUL: "*", Ops.FLOORDIV: "//", Ops.FLOORMOD: "%", Ops.MAX: "max",
    Ops.CMPLT: "<", Ops.CMPNE: "!=", Ops.CMPEQ: "==", Ops.AND: "and", Ops.OR: "or", Ops.WHERE: "if",
}  # fmt: skip
OPPOSITES = {"<": ">=", "!=": "==", "==": "!="}


def to_tinygrad(program: Program) -> list[Any]:
    """A node for each node."""
    ranges = bounds(program)
    values: list[Any] = []
    for i, (op, *args) in enumerate(program.nodes):
        if op == "var":
            low, high = ranges[args[0]]
            ends = (-UNBOUNDED if low is None else low, UNBOUNDED if high is None else high)
            values.append(UOp.variable(args[0], *ends, param=True))
        elif op == "const":
            values.append(UOp.const(args[0]))
        else:
            values.append(MEANINGS[op](*(values[c] for c in program.children(i))))
    return values


def negated(i: int, out: Program) -> int | None:
    """What `i` is the negative of, if that takes no operator more."""
    op, *args = out.nodes[i]
    if op == "const":
        return out.const(-args[0])
    if op == "-":
        return out.node("-", args[1], args[0])
    return int(args[0]) if op == "neg" else None


def plain_node(op: str, operands: list[int], out: Program) -> int:
    first, last = (out.nodes[i] for i in (operands[0], operands[-1]))
    if op == "*" and last == ("const", -1, int):
        found = negated(operands[0], out)
        return out.node("neg", operands[0]) if found is None else found
    if op == "+" and "neg" in (first[0], last[0]):
        kept, taken = (operands[0], last[1]) if last[0] == "neg" else (operands[1], first[1])
        return out.node("-", kept, taken)
    if op == "max" and "neg" in (first[0], last[0]):
        a, b = (negated(i, out) for i in operands)
        if a is not None and b is not None:
            return out.node("neg", out.node("min", a, b))
    if op == "!=" and last == ("const", True, bool):
        if first[0] in OPPOSITES:
            return out.node(OPPOSITES[first[0]], *first[1:])
        return out.node("not", operands[0])
    return out.node(op, *operands)


def from_tinygrad(sink: Any, out: Program) -> list[int]:
    ids: dict[Any, int] = {}
    for node in list(sink.toposort())[:-1]:
        if node.op is Ops.CONST:
            ids[node] = out.const(node.val if isinstance(node.val, bool) else int(node.val))
        elif node.op is Ops.PARAM:
            ids[node] = out.var(node.expr)
        elif node.op is Ops.CAST:
            ids[node] = ids[node.src[0]]
        elif node.op in OPERATORS:
            ids[node] = plain_node(OPERATORS[node.op], [ids[s] for s in node.src], out)
        elif node.op is not Ops.STACK:
            raise Skipped(f"the result holds {node.op}")
    return [ids[output] for output in sink.src]


def simplify(source: str) -> Result:
    program = scalar.parse(source)
    values = to_tinygrad(program)
    sink = UOp.sink(*(values[i] for i in program.outputs))
    result, micros = warm(lambda: graph_rewrite(sink, sym))
    out = blank(program)
    out.outputs = from_tinygrad(result, out)
    return out, micros
