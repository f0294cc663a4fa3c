"""Compares two programs at sampled points."""

import random
from collections.abc import Iterator

from peers.scalar import INT64, Point, Program


def variable_ranges(program: Program) -> dict[str, tuple[int, int]]:
    """Each variable's range, from its sort and the assumptions that compare it with a literal."""
    ranges = {v: [0 if sort == "dim" else -INT64, INT64 - 1] for v, sort in program.sorts.items()}
    mirrored = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
    stack = list(program.assumptions)
    while stack:
        op, *args = program.nodes[stack.pop()]
        if op == "and":
            stack += args
        elif op in mirrored:
            left, right = (program.nodes[a] for a in args)
            if left[0] == "const":
                left, right, op = right, left, mirrored[op]
            if (left[0], right[0]) == ("var", "const"):
                limits = ranges[left[1]]
                if op in (">", ">=", "=="):
                    limits[0] = max(limits[0], right[1] + (op == ">"))
                if op in ("<", "<=", "=="):
                    limits[1] = min(limits[1], right[1] - (op == "<"))
    return {v: (low, high) for v, (low, high) in ranges.items()}


def points(program: Program, count: int, seed: int = 0) -> Iterator[Point]:
    """Up to `count` points within the assumptions: small, large, near literals and range ends."""
    rng, ranges = random.Random(seed), variable_ranges(program)
    holds = program.evaluator(program.assumptions)
    literals = [int(n[1]) for n in program.nodes if n[0] == "const"] or [0]

    def draw(low: int, high: int, scale: int) -> int:
        if rng.random() < 0.15:
            value = rng.choice((-1, 1)) * rng.choice(literals) + rng.randint(-2, 2)
            if low <= value <= high:
                return value
        centre = min(max(0, low), high)
        if rng.random() < 0.15:
            centre = rng.choice([centre] + [end for end in (low, high) if abs(end) < INT64 - 1])
        return rng.randint(max(low, centre - scale), min(high, centre + scale))

    if any(low > high for low, high in ranges.values()):
        return
    found = 0
    for _ in range(count * 60):
        scales = rng.choice([(2,), (5,), (12,), (40,), (1000,), (1, 4, 30), (2, 9, 300, 2**31)])
        point = {v: draw(low, high, rng.choice(scales)) for v, (low, high) in ranges.items()}
        if all(holds(point)):
            yield point
            if (found := found + 1) == count:
                return


def agree(before: Program, after: Program, count: int = 25) -> bool:
    """Whether `after` gives the outputs of `before` at sampled points where `before` has any."""
    expected = before.evaluator(before.outputs + before.requirements + before.bindings)
    actual = after.evaluator(after.outputs)
    outputs, checks = len(before.outputs), len(before.requirements)
    for point in points(before, count):
        values = expected(point)
        accepted = None not in values and all(values[outputs:][:checks])
        if accepted and values[:outputs] != actual(point):
            return False
    return True
