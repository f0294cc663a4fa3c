"""Checks the questions about loop nests, and `--cost gpu`'s rounding, by enumerating small boxes.

A nest has the sizes `n` and `m` and the counters `i` and `j`. In half of the programs the sizes are
bounded too, so every point is tried. A proof must hold at all of them, a counterexample must be
one, bounds must hold every value, and a suggested fact must be possible and make its claim true.
"""

import itertools
import random
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

from campaign import Tally, command_line, run
from scalar_programs import COMPARISONS, Program
from scalar_python import (
    Point,
    Runnable,
    Truncating,
    as_function,
    as_row,
    functions_of,
    outcome,
    width_needed,
)

import shapesat

SORTS = {"n": "dim", "m": "int", "i": "int", "j": "int"}
BOX = {"n": range(6), "m": range(-2, 5), "i": range(-3, 10), "j": range(-3, 8)}
OUTER = ("0 <= i < n", "0 <= i < 8", "-3 <= i <= 3", "0 <= i < 2 * n", "m <= i < n",
         "0 <= i < (n + 3) // 2", "0 <= i and 2 * i < n + m", "n <= i < n + 4")  # fmt: skip
INNER = ("0 <= j < m", "0 <= j < 4", "0 <= j < 8", "0 <= j <= min(i, 7)", "-2 <= j < n",
         "0 <= j < n and j != i", "0 <= j < 8 and j % 2 == 0", "0 <= j < 4 and i * 4 + j < n * m",
         "0 <= j < min(m, n)")  # fmt: skip
FORMS = (*["({a} + {b})", "({a} * {d} + {b})"] * 3, "({a} - {b})", "({a} * {b})", "({d} - {a})",
         *["({a} // {d})", "({a} % {d})"] * 2, "(({a} + {d} - 1) // {d} * {d})", "min({a}, {b})",
         "max({a}, {b})", "abs({a})", "({a} ^ {b})", "({a} & {b})", "({a} | {d})", "({a} >> {k})",
         "({a} << {k})", "tdiv({a}, {d})", "tmod({a}, {d})", "({a} if {b} < {d} else {d})",
         "f({a})")  # fmt: skip
DIVISORS = ("2", "3", "4", "4", "5", "8", "-2", "-3", "n", "m", "(n + 1)")
# Every literal fits so many.
FEWEST_BITS = 5
FOR_GPU = shapesat.Simplifier(cost="gpu")


class Case:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.is_closed = seed % 2 == 0
        facts = [self.random.choice(OUTER), self.random.choice(INNER)]
        if self.random.random() < 0.5:
            facts = [" and ".join(facts)]
        facts += ["n <= 5 and -2 <= m <= 4"] * self.is_closed
        outputs = [self.term(self.random.randint(1, 3)) for _ in range(self.random.randint(1, 2))]
        self.program = Program(SORTS, [], facts, [], outputs, [])
        self.source = self.program.source()
        self.over = self.random.choice((["i", "j"], ["i", "j"], ["i"], ["j"]))
        box = (dict(zip(BOX, each, strict=True)) for each in itertools.product(*BOX.values()))
        self.rows = list(self.accepted(as_function(self.source, SORTS), box))

    @staticmethod
    def accepted(
        function: Runnable, points: Iterator[Point]
    ) -> Iterator[tuple[Point, tuple[int, ...]]]:
        for point in points:
            if (values := outcome(function, point)) is not None:
                yield point, as_row(values)

    def term(self, depth: int) -> str:
        choice = self.random.choice
        if depth == 0:
            return choice("iiijjjnm")
        a, b = self.term(depth - 1), self.term(self.random.randrange(depth))
        return choice(FORMS).format(a=a, b=b, d=choice(DIVISORS), k=choice(("1", "2", "(j & 3)")))

    def points_of(self, found: Mapping[str, int]) -> Iterator[Point]:
        """A counterexample leaves out the inputs that do not matter to it."""
        sides = [[found[name]] if name in found else side for name, side in BOX.items()]
        return (dict(zip(BOX, each, strict=True)) for each in itertools.product(*sides))

    def fits(self, tally: Tally) -> str | None:
        needed = width_needed(self.source, (point for point, _ in self.rows))
        for bits in sorted({max(needed - 1, FEWEST_BITS), max(needed, FEWEST_BITS)}):
            proof = shapesat.fits(self.source, bits=bits)
            tally[f"fits {proof.verdict}"] += 1
            if proof and bits < needed:
                return f"proved to fit {bits} bits, but needs {needed}"
            if (found := proof.counterexample) is not None:
                function = as_function(self.source, SORTS, builtins=functions_of(found))
                points = (point for point, _ in self.accepted(function, self.points_of(found)))
                if width_needed(self.source, points, functions_of(found)) <= bits:
                    return f"{found} fits {bits} bits"
        return None

    def injective(self, tally: Tally) -> str | None:
        proof = shapesat.injective(self.source, over=self.over)
        tally[f"injective {proof.verdict}"] += 1
        fixed = [name for name in SORTS if name not in self.over]
        images = {(*map(point.get, fixed), *values) for point, values in self.rows}
        if proof and len(images) < len(self.rows):
            return f"proved injective in {self.over}"
        if (found := proof.counterexample) is None:
            return None
        function = as_function(self.source, SORTS, builtins=functions_of(found))
        for point, values in self.accepted(function, self.points_of(found)):
            other = point | {name: found.get(f"{name}'", point[name]) for name in self.over}
            if other != point and as_row(outcome(function, other)) == values:
                return None
        return f"{found} is no collision in {self.over}"

    def bounds(self, tally: Tally) -> str | None:
        found = shapesat.bounds(self.source, over=self.over)
        for output, ends in enumerate([found] if len(self.program.outputs) == 1 else found):
            for sign, end in zip((1, -1), ends, strict=True):
                tally["ends missing" if end is None else "ends found"] += 1
                if end is None:
                    continue
                if set(re.findall(r"\w+", str(end))) & set(self.over):
                    return f"{end} mentions one of {self.over}"
                function = as_function(f"return {end}", SORTS)
                for point, values in self.rows:
                    value = outcome(function, point)
                    if value is None or sign * value > sign * values[output]:
                        return f"over {self.over}, {ends} leaves out {values[output]} at {point}"
        return None

    def suggest(self, tally: Tally) -> str | None:
        limit = self.random.choice(("0", "n", "m", "n * m", "8", "j"))
        claim = f"{self.program.outputs[0]} {self.random.choice(COMPARISONS)} {limit}"
        program = replace(self.program, outputs=[claim])
        for fact in shapesat.suggest(program.source()):
            tally["facts suggested"] += 1
            source = replace(program, assumptions=[*program.assumptions, fact]).source()
            rows = list(self.accepted(as_function(source, SORTS), self.points_of({})))
            if not all(values[0] for _, values in rows):
                return f"{fact} does not make {claim} true"
            if not rows and self.is_closed and "Callable" not in source:
                return f"{fact}, suggested for {claim}, is impossible"
        return None

    def rounding(self, tally: Tally) -> str | None:
        """The promise is about inputs that may truncate at every point, so all must be tried."""

        def may_truncate(source: str) -> bool:
            function = as_function(source, SORTS, Truncating())
            return all(as_row(outcome(function, point)) == values for point, values in self.rows)

        if not self.is_closed or "Callable" in self.source or not may_truncate(self.source):
            return None
        tally["programs that may truncate"] += 1
        result = FOR_GPU.simplify(self.source)
        return None if may_truncate(result) else f"may not truncate:\n{result}"


def run_batch(seeds: range, tally: Tally) -> None:
    for seed in seeds:
        case = Case(seed)
        tally["points"] += len(case.rows)
        for check in (case.fits, case.injective, case.bounds, case.suggest, case.rounding):
            fault = check(tally) if case.rows else None
            tally.fault(seed, check.__name__, case.source, fault)


if __name__ == "__main__":
    sys.exit(run(command_line(__doc__, takes_program=False).parse_args(), run_batch))
