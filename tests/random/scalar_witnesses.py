"""Seeded scalar programs whose facts bite: the points are drawn first, and the facts after.

A random fact seldom says anything that a simplifier can use. These hold at every point, as tightly
as a literal allows, and the terms clamp and branch exactly where the points end.
"""

import itertools
import random
from collections.abc import Callable

from scalar_programs import COMPARISONS, EXTREMES, MASKS, Program
from scalar_python import Point, as_function, outcome

LOWEST, HIGHEST = -(2**63), 2**63 - 1
MOST_POINTS = 48
MODULI = (2, 2, 3, 4, 5, 7, 8, 12)
# Ways to say `v <= c`, `v >= c` or both that no interval shows. `one` is 1 and `twin` is `v`.
AT_MOST = (
    "{one} >= 1 and ({v} - {low}) * {one} <= {high} - {low}",
    "({v} - {low}) ** 2 <= ({high} - {low}) ** 2",
    "{v} + {one} <= {twin} + 1 <= {one} + {high}",
    "{v} < {high} or {v} == {high}",
    "({v} - {low}) // ({high} - {low} + 1) <= 0",
)
AT_LEAST = (
    "{one} >= 1 and ({high} - {v}) * {one} <= {high} - {low}",
    "{v} + {one} >= {twin} + 1 >= {one} + {low}",
    "{v} > {low} or {v} == {low}",
)
BETWEEN = (
    "({v} - {low}) * ({high} - {v}) >= 0",
    "abs(2 * {v} - {low} - {high}) <= {high} - {low}",
)


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.points: list[Point] = []
        self.facts: list[str] = []
        self.leaves: list[str] = []
        # Each equals a variable, as it clamps that to a wall.
        self.clamps: list[str] = []
        # The share of divisors and factors that are not literals.
        self.nonlinear = self.random.choice((0, 0, 0.3))
        # The share of operators that are bits, C's divisions or calls.
        self.kernel = self.random.choice((0, 0.4))

    def fill(self, sides: dict[str, range]) -> None:
        """Takes the corners of a box, and as many of its other points as there is room for."""
        corners = set(itertools.product(*((side[0], side[-1]) for side in sides.values())))
        inside = list(itertools.product(*sides.values()))
        chosen = corners | set(self.random.sample(inside, min(len(inside), MOST_POINTS)))
        self.points = [dict(zip(sides, values, strict=True)) for values in sorted(chosen)]
        for name, side in sides.items():
            low, high = side[0], side[-1]
            self.leaves.append(name)
            self.clamps += [f"min({name}, {high})", f"max({name}, {low})"]

    def box(self) -> None:
        """A small box with stated walls, which may lie at the ends of int64."""
        sides = {}
        for name in "abc"[: self.random.randint(1, 3)]:
            low = self.random.choice((0, 0, 1, -5, 100, self.random.choice(EXTREMES)))
            sides[name] = range(min(low, HIGHEST - 7), HIGHEST + 1)[: self.random.randint(2, 8)]
            self.facts.append(f"{sides[name][0]} <= {name} <= {sides[name][-1]}")
        self.fill(sides)

    def indirect(self) -> None:
        """One variable, with walls that follow from the facts but are not stated."""
        low = self.random.choice((0, 0, 0, 1, -12, 20))
        high = low + self.random.choice((7, 10, 16, 25, 40))
        self.fill({"a": range(low, high + 1)})
        self.points = [point | {"one": 1, "twin": point["a"]} for point in self.points]
        walls = self.random.choice(
            (
                ["{v} >= {low}", self.random.choice(AT_MOST)],
                ["{v} <= {high}", self.random.choice(AT_LEAST)],
                [self.random.choice(BETWEEN)],
            )
        )
        names = {"v": "a", "one": "one", "twin": "twin", "low": f"({low})", "high": f"({high})"}
        self.facts += [wall.format_map(names) for wall in walls]

    def scattered(self) -> None:
        """A few points close together, tied by many facts, sometimes in dozens of variables."""
        count = self.random.choice((2, 3, 4, 40))
        centre = {f"x{i}": self.random.choice((0, 3, -9, 64, 2**31)) for i in range(count)}
        self.points = [
            {name: value + self.random.randint(0, 4) for name, value in centre.items()}
            for _ in range(self.random.randint(2, 4))
        ]
        self.leaves = list(centre)
        self.facts += [self.fact(self.points) for _ in range(count + 2)]

    def values(self, term: str, points: list[Point]) -> list[int]:
        """Empty if it fails at one of the points, or if no literal could bound it."""
        function = as_function(f"return {term}", points[0])
        values = [outcome(function, point) for point in points]
        return values if all(v is not None and LOWEST < v < HIGHEST for v in values) else []

    def fact(self, points: list[Point]) -> str:
        """True at `points`, and false just beside them."""
        term = self.term(self.random.randint(0, 1))
        values = self.values(term, points)
        if not values:
            return "True"
        low, high = min(values), max(values)
        facts = [f"{term} >= {low}", f"{term} < {high + 1}", f"{term} != {low - 1}"]
        facts += [f"{term} % {m} == {low % m}" for m in MODULI if len({v % m for v in values}) == 1]
        if len(set(values)) <= 3:
            facts.append(" or ".join(f"{term} == {value}" for value in sorted(set(values))))
        return self.random.choice(facts)

    def term(self, depth: int) -> str:
        if depth == 0:
            return self.random.choice(self.leaves)
        a = self.term(depth - 1)
        literal = self.random.randint(-3, 9)
        factor = str(self.random.choice(MODULI) * self.random.choice((1, 1, 1, -1)))
        if self.random.random() < self.nonlinear:
            factor = self.term(0)
        if self.random.random() < self.kernel:
            return self.kernel_operator(a, self.term(depth - 1), factor)
        match self.random.randrange(10):
            case 0 | 1 | 2:
                return f"({a} {self.random.choice(('//', '//', '%', '%', '*'))} {factor})"
            case 3:
                return f"({a} + {literal})"
            case 4:
                return f"{self.random.choice(('min', 'max'))}({a}, {literal})"
            case 5:
                guard = self.fact([self.random.choice(self.points)])
                return f"({a} if {guard} else {self.term(depth - 1)})"
            case 6:
                return f"{self.random.choice(('min', 'max'))}({a}, {self.term(depth - 1)})"
            case _:
                return f"({a} {self.random.choice('+-')} {self.term(depth - 1)})"

    def kernel_operator(self, a: str, b: str, factor: str) -> str:
        choice = self.random.choice
        count = choice((f"({b} % 4)", f"({b} & 3)", self.term(0), "2"))
        return choice(
            (
                f"({a} {choice('&&|^')} {choice(MASKS)})",
                f"({a} {choice('&|^')} {choice((b, b, '~' + b))})",
                f"({a} {choice(('<<', '>>'))} {count})",
                f"{choice(('tdiv', 'tmod'))}({a}, {factor})",
                choice((f"f({a})", f"g({a}, {b})")),
            )
        )

    def divided(self) -> str:
        term = self.term(self.random.randint(0, 2))
        return f"({term} {self.random.choice(('//', '%'))} {self.random.choice(MODULI)})"

    def output(self) -> str:
        """Cuts a term at one of its own values. The clamps come late in it, so that the simplifier
        learns of a wall when it has already worked without it."""
        early = self.divided()
        variables, self.leaves = self.leaves, self.clamps or self.leaves
        term = f"({early} {self.random.choice('+-')} {self.divided()})"
        self.leaves = variables
        cut = self.random.choice(self.values(term, self.points) or [0])
        chosen = f"({self.term(1)} if {term} {self.random.choice(COMPARISONS)} {cut} else {cut})"
        return self.random.choice((f"min({term}, {cut})", f"max({term}, {cut})", chosen))

    def program(self) -> Program:
        layouts: tuple[Callable[[], None], ...] = (self.box, self.scattered, *[self.indirect] * 4)
        self.random.choice(layouts)()
        if self.random.random() < 0.3:
            self.facts.append(self.fact(self.points))
        sorts = {
            name: self.random.choice(("dim", "int"))
            if all(point[name] >= 0 for point in self.points)
            else "int"
            for name in self.points[0]
        }
        # A requirement also has to reject the points outside.
        required = [self.facts.pop()] if self.random.random() < 0.15 else []
        beside = [
            point | {name: point[name] + step}
            for point, step in ((self.points[0], -1), (self.points[-1], 1))
            for name in self.random.sample(list(point), 1)
            if (0 if sorts[name] == "dim" else LOWEST) <= point[name] + step <= HIGHEST
        ]
        beside = [p for p in beside if all(self.values(fact, [p]) == [True] for fact in self.facts)]
        outputs = [self.output() for _ in range(self.random.randint(1, 4))]
        return Program(
            sorts,
            self.points + beside,
            self.facts,
            [f"require({fact})" for fact in required],
            outputs,
            [False] * len(outputs),
        )


def witnessed_program(seed: int) -> Program:
    return Generator(seed).program()
