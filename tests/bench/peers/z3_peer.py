"""Z3's simplifying tactics."""

import operator
from functools import reduce
from typing import Any

import z3

from peers import scalar
from peers.common import (
    COMPARISONS,
    RING,
    Meanings,
    Result,
    Skipped,
    blank,
    fold,
    signed_sum,
    warm,
    with_positive_divisors,
)
from peers.scalar import Program


def to_z3(program: Program) -> tuple[list[Any], list[Any]]:
    """The facts that hold, and the outputs."""

    def number(e: Any) -> Any:
        return z3.If(e, 1, 0) if z3.is_bool(e) else e

    def truth(e: Any) -> Any:
        return e if z3.is_bool(e) else e != 0

    meanings: Meanings = RING | COMPARISONS | {
        "min": lambda a, b: z3.If(a <= b, a, b), "max": lambda a, b: z3.If(a <= b, b, a),
        "abs": lambda a: z3.If(a >= 0, a, -a), "//": operator.truediv, "%": operator.mod,
    }  # fmt: skip
    values: list[Any] = []
    for i, (op, *args) in enumerate(program.nodes):
        operands = [values[c] for c in program.children(i)]
        if op == "var":
            values.append(z3.Int(args[0]))
        elif op == "const":
            values.append((z3.BoolVal if args[1] is bool else z3.IntVal)(args[0]))
        elif op == "not":
            values.append(z3.Not(truth(operands[0])))
        elif op in ("and", "or") and all(map(z3.is_bool, operands)):
            values.append((z3.And if op == "and" else z3.Or)(*operands))
        elif op in ("if", "and", "or"):
            arms = {"if": operands[1:], "and": operands[::-1], "or": operands}[op]
            arms = arms if all(map(z3.is_bool, arms)) else [number(arm) for arm in arms]
            values.append(z3.If(truth(operands[0]), *arms))
        else:
            values.append(meanings[op](*map(number, operands)))
    facts = [z3.Int(name) >= 0 for name, sort in program.sorts.items() if sort == "dim"]
    facts += [truth(values[i]) for i in program.assumptions]
    return facts, [values[i] for i in program.outputs]


def from_z3(results: list[Any], out: Program) -> Program:
    names = {
        z3.Z3_OP_MUL: "*", z3.Z3_OP_SUB: "-", z3.Z3_OP_IDIV: "//", z3.Z3_OP_MOD: "%",
        z3.Z3_OP_LT: "<", z3.Z3_OP_LE: "<=", z3.Z3_OP_GT: ">", z3.Z3_OP_GE: ">=",
        z3.Z3_OP_EQ: "==", z3.Z3_OP_DISTINCT: "!=", z3.Z3_OP_AND: "and", z3.Z3_OP_OR: "or",
    }  # fmt: skip
    opposite = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
    done: dict[int, tuple[Any, int]] = {}  # holding the term keeps its id from being reused

    def negated(e: Any) -> Any:
        """`x` if `e` is `-1 * x`, otherwise None."""
        if z3.is_mul(e) and z3.is_int_value(e.arg(0)) and e.arg(0).as_long() == -1:
            return reduce(operator.mul, e.children()[1:])
        return None

    def extremum(test: Any, a: Any, b: Any) -> str | None:
        if not z3.is_int(a) or not (z3.is_le(test) or z3.is_ge(test)):
            return None
        low, high = test.children() if z3.is_le(test) else test.children()[::-1]
        for name, difference in (("min", a - b), ("max", b - a)):
            gap = z3.simplify(low - high - difference, som=True)
            if z3.is_int_value(gap) and gap.as_long() in (0, 1):
                return name
        return None

    def read(e: Any) -> int:
        if e.get_id() not in done:
            done[e.get_id()] = e, read_new(e)
        return done[e.get_id()][1]

    def read_new(e: Any) -> int:
        kind, args = e.decl().kind(), e.children()
        if z3.is_int_value(e) or z3.is_true(e) or z3.is_false(e):
            return out.const(e.as_long() if z3.is_int(e) else z3.is_true(e))
        if kind == z3.Z3_OP_UNINTERPRETED and not args:
            return out.var(e.decl().name())
        if kind == z3.Z3_OP_ADD or negated(e) is not None:
            terms = args if kind == z3.Z3_OP_ADD else [e]
            minus = [read(x) for x in map(negated, terms) if x is not None]
            return signed_sum(out, [read(t) for t in terms if negated(t) is None], minus)
        if kind == z3.Z3_OP_ITE:
            if name := extremum(*args):
                return out.node(name, read(args[1]), read(args[2]))
            return out.node("if", *map(read, args))
        if kind == z3.Z3_OP_NOT:
            op, *operands = out.nodes[inner := read(args[0])]
            return out.node(opposite[op], *operands) if op in opposite else out.node("not", inner)
        if kind == z3.Z3_OP_UMINUS:
            return out.node("neg", read(args[0]))
        if kind in names:
            return fold(out, names[kind], map(read, args))
        raise Skipped(f"the result holds {e.decl().name()}")

    out.outputs = [read(e) for e in results]
    return out


def simplify(source: str) -> Result:
    """The outputs ride through the tactics as the arguments of an uninterpreted predicate."""
    program = with_positive_divisors(scalar.parse(source))  # Z3 is Euclidean too
    facts, outputs = to_z3(program)
    holder = z3.Function("outputs", *(e.sort() for e in outputs), z3.BoolSort())
    goal = z3.Goal()
    goal.add(holder(*outputs), *facts)  # in the other order, the tactic makes no use of the facts
    tactic = z3.Then("simplify", "ctx-solver-simplify", "simplify")
    subgoals, micros = warm(lambda: tactic(goal))
    for formula in subgoals[0]:
        if formula.decl().eq(holder):
            return from_z3(formula.children(), blank(program)), micros
    raise Skipped("the outputs are missing from the result")
