"""What the peers' adapters share.

Results are read back in their cheapest plain spelling (`a + -1*b` as `a - b`, a choice between the
two sides of a comparison as `min` or `max`), so that no peer is charged for its notation.
"""

import operator
import time
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from peers import sampling, scalar
from peers.scalar import Program

Result = tuple[Program, float]  # the simplified program, and CPU microseconds
Peer = Callable[[str], Result]
Meanings = dict[str, Callable[..., Any]]
COMPARISONS: Meanings = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
RING: Meanings = {"+": operator.add, "-": operator.sub, "*": operator.mul, "neg": operator.neg}
UNBOUNDED = 2**40  # a bound this far out is left unstated, as peers compute in fixed widths


class Skipped(Exception):
    """The peer has no answer for this case."""


def warm(call: Callable[[], Any]) -> tuple[Any, float]:
    """The value, and the thread's CPU microseconds: the best of three batches after a first call.

    halide_peer.cpp and `shapesat_bench simplify` follow the same steps.
    """

    def timed(repeats: int) -> tuple[Any, float]:
        start = time.thread_time_ns()
        values = [call() for _ in range(repeats)]
        return values[0], (time.thread_time_ns() - start) / 1e3 / repeats

    value, cold = timed(1)
    if cold > 20_000:
        return value, cold
    batch = min(max(int(500 / cold), 1), 50)
    return value, min(cold, *(timed(batch)[1] for _ in range(3)))


def blank(program: Program) -> Program:
    return Program(sorts=dict(program.sorts))


def fold(program: Program, op: str, operands: Iterable[int]) -> int:
    return reduce(lambda a, b: program.node(op, a, b), operands)


def signed_sum(program: Program, added: list[int], subtracted: list[int]) -> int:
    if not added:
        return program.node("neg", fold(program, "+", subtracted))
    return fold(program, "-", [fold(program, "+", added), *subtracted])


def bounds(program: Program) -> dict[str, tuple[int | None, int | None]]:
    return {
        name: (low if low > -UNBOUNDED else None, high if high < UNBOUNDED else None)
        for name, (low, high) in sampling.variable_ranges(program).items()
    }


def conjuncts(program: Program) -> list[int]:
    found, stack = [], program.assumptions[::-1]
    while stack:
        i = stack.pop()
        if program.nodes[i][0] == "and":
            stack += reversed(program.children(i))
        else:
            found.append(i)
    return found


def negative_divisors(program: Program) -> set[int]:
    """The divisors that are negative at some sampled point; Euclid and Python disagree there."""
    reached = program.reached(program.assumptions + program.outputs)
    divisors = {program.nodes[i][2] for i in reached if program.nodes[i][0] in ("//", "%")}
    symbolic = [i for i in divisors if program.nodes[i][0] != "const"]
    found = {i for i in divisors.difference(symbolic) if program.nodes[i][1] < 0}
    if symbolic:
        evaluate = program.evaluator(symbolic)
        for point in sampling.points(program, 100):
            found.update(
                i for i, value in zip(symbolic, evaluate(point), strict=True) if value and value < 0
            )
    return found


def with_positive_divisors(program: Program) -> Program:
    """The same program, in a form that Euclidean division evaluates as Python does."""
    negative = negative_divisors(program)
    if any(program.nodes[i][0] != "const" for i in negative):
        raise Skipped("a symbolic divisor can be negative")
    out = blank(program)
    moved: list[int] = []
    for op, *args in program.nodes:
        if op in scalar.LEAVES:
            moved.append(out.node(op, *args))
        elif op in ("//", "%") and args[1] in negative:
            divisor = out.const(-program.nodes[args[1]][1])
            flipped = out.node(op, out.node("neg", moved[args[0]]), divisor)
            moved.append(flipped if op == "//" else out.node("neg", flipped))
        else:
            moved.append(out.node(op, *(moved[a] for a in args)))
    out.assumptions = [moved[i] for i in program.assumptions]
    out.outputs = [moved[i] for i in program.outputs]
    return out
