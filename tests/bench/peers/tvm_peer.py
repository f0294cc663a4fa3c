"""TVM's arithmetic analyzer, on int64 expressions."""

import contextlib
from typing import Any

from tvm import sym, tirx

from peers import scalar
from peers.common import Result, Skipped, blank, bounds, conjuncts, warm
from peers.scalar import Program

NODES = {
    "+": tirx.Add, "-": tirx.Sub, "*": tirx.Mul, "//": tirx.FloorDiv, "%": tirx.FloorMod,
    "min": tirx.Min, "max": tirx.Max, "<": tirx.LT, "<=": tirx.LE, ">": tirx.GT, ">=": tirx.GE,
    "==": tirx.EQ, "!=": tirx.NE, "and": tirx.And, "or": tirx.Or, "not": tirx.Not,
    "if": tirx.Select,
}  # fmt: skip
OPERATORS = {node: op for op, node in NODES.items()}
FIELDS = {"not": ("a",), "if": ("condition", "true_value", "false_value")}


def to_tvm(program: Program) -> list[Any]:
    """An expression for each node."""
    zero = tirx.IntImm("int64", 0)
    values: list[Any] = []
    for i, (op, *args) in enumerate(program.nodes):
        operands = [values[c] for c in program.children(i)]
        if op == "var":
            values.append(tirx.Var(args[0], "int64"))
        elif op == "const":
            values.append(tirx.IntImm("bool" if args[1] is bool else "int64", int(args[0])))
        elif op == "neg":
            values.append(tirx.Sub(zero, operands[0]))
        elif op == "abs":
            values.append(tirx.Max(operands[0], tirx.Sub(zero, operands[0])))
        else:
            values.append(NODES[op](*operands))
    return values


def from_tvm(e: Any, out: Program) -> int:
    if isinstance(e, tirx.Var):
        return out.var(e.name)
    if isinstance(e, tirx.IntImm):
        return out.const(bool(e.value) if str(e.ty) == "bool" else int(e.value))
    if type(e) not in OPERATORS:
        raise Skipped(f"the result holds {type(e).__name__}")
    op = OPERATORS[type(e)]
    operands = [from_tvm(getattr(e, name), out) for name in FIELDS.get(op, ("a", "b"))]
    if op == "max" and out.nodes[operands[1]] == ("-", out.const(0), operands[0]):
        return out.node("abs", operands[0])
    return out.node(op, *operands)


def simplify(source: str) -> Result:
    """Times only the calls of `simplify`, with the bounds and the facts already in place."""
    program = scalar.parse(source)
    values, ranges, analyzer = to_tvm(program), bounds(program), sym.Analyzer()
    for value, (op, *args) in zip(values, program.nodes, strict=True):
        if op == "var":
            low, high = ranges[args[0]]
            low = sym.ConstIntBound.NEG_INF if low is None else low
            high = sym.ConstIntBound.POS_INF if high is None else high
            analyzer.update(value, sym.ConstIntBound(low, high))
    with contextlib.ExitStack() as scopes:
        for fact in conjuncts(program):
            scopes.enter_context(analyzer.constraint_scope(values[fact]))
        results, micros = warm(lambda: [analyzer.simplify(values[i]) for i in program.outputs])
    out = blank(program)
    out.outputs = [from_tvm(e, out) for e in results]
    return out, micros
