"""Random programs of branches, loops and checks, each compared with its result in Python.

    control_flow.py COUNT [FIRST_SEED]

Conditions and terms recur, as they are or negated, so that a region's facts often decide what comes
in it or after it. Every point of a small box is tried.
"""

from __future__ import annotations

import itertools
import random
import sys
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

sys.path.append(str(Path(__file__).resolve().parents[2] / "build" / "python"))

import shapesat

DECLARATIONS = ["n: dim", "m: dim", "k: int"]
POINTS = list(itertools.product(range(4), range(3), range(-1, 3)))
EFFORTS: list[Literal["fast", "default"]] = ["fast", "default"]
FORMS = ["({} + {})", "({} - {})", "({} // {})", "({} % {})", "min({}, {})", "max({}, {})"]
FORMS += ["({0} * {1} // {1})", "({0} // {1} * {1} + {0} % {1})"]


def indented(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]


class Writer:
    """Only `t` is assigned to, and no loop's bound reads it, so every loop is short."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = ["n", "m", "k"]
        self.conditions: list[str] = []

    def atom(self) -> str:
        return self.random.choice([*self.names, *self.names[3:], "0", "1", "2"])

    def term(self) -> str:
        if self.random.random() < 0.6:
            return self.atom()
        return self.random.choice(FORMS).format(self.term(), self.random.choice([*self.names, "2"]))

    def condition(self) -> str:
        if self.conditions and self.random.random() < 0.4:
            return self.random.choice(["{}", "not ({})"]).format(
                self.random.choice(self.conditions)
            )
        left = "t" if self.random.random() < 0.15 else self.term()
        self.conditions.append(
            f"{left} {self.random.choice(['<', '>=', '==', '!='])} {self.atom()}"
        )
        return self.conditions[-1]

    def arm(self, depth: int) -> list[str]:
        endings = [[], [], ['raise ValueError("no")']]
        if len(self.names) == len(DECLARATIONS):
            endings.append([f"return t, {self.term()}"])
        return indented(self.block(depth) + self.random.choice(endings))

    def loop(self, depth: int) -> list[str]:
        counter = f"i{len(self.names)}"
        step = self.random.choice(["-1", "2", "k"])
        bounds = self.random.choice([[], [self.term()], [self.term(), step]])
        start, stop = self.term(), self.term()
        known = len(self.conditions)
        self.names.append(counter)
        body = indented(self.block(depth))
        self.names.pop()
        del self.conditions[known:]
        if self.random.random() < 0.25:
            step_up = f"    {counter} += 1"
            return [f"{counter} = {start}", f"while {counter} < {stop}:", *body, step_up]
        return [f"for {counter} in range({', '.join([start, *bounds])}):", *body]

    def statement(self, depth: int) -> list[str]:
        kind = self.random.choice(["assign", "check"] + ["branch", "loop"] * min(depth, 2))
        if kind == "assign":
            return [f"{self.random.choice(['t +=', 't =', 'unused ='])} {self.term()}"]
        if kind == "check":
            return [f"assert {self.condition()}"]
        if kind == "loop":
            return self.loop(depth - 1)
        lines = [f"if {self.condition()}:", *self.arm(depth - 1)]
        return [*lines, "else:", *self.arm(depth - 1)] if self.random.random() < 0.3 else lines

    def block(self, depth: int) -> list[str]:
        return [line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth)]

    def program(self) -> str:
        body = self.block(self.random.randint(1, 3))
        first = self.random.choice(["t", "t", "n"])
        return "\n".join([*DECLARATIONS, "t = 0", *body, f"return {first}, {self.term()}"])


def require(condition: object, message: str = "") -> None:
    assert condition, message


def values(source: str) -> list[object]:
    """What Python gives at each point, or None where it fails."""
    body = "\n".join(line for line in source.splitlines() if line not in DECLARATIONS)
    names: dict[str, Any] = {"require": require}
    exec("def program(n, m, k):\n" + textwrap.indent(body, "    "), names)
    program: Callable[..., object] = names["program"]

    def at(point: tuple[int, ...]) -> object:
        try:
            return program(*point)
        except (AssertionError, ValueError, ZeroDivisionError):
            return None

    return list(map(at, POINTS))


def fault_of(seed: int) -> str | None:
    source = Writer(seed).program()
    expected = values(source)
    try:
        result = shapesat.simplify(source, effort=EFFORTS[seed % len(EFFORTS)])
    except shapesat.Error as error:
        runs = any(value is not None for value in expected)
        return f"{source}\n# is refused, though it runs: {error}" if runs else None
    for point, wanted, found in zip(POINTS, expected, values(result), strict=True):
        if wanted != found:
            return f"{source}\n# gives {wanted} at {point}, but this gives {found}:\n{result}"
    return None


def main(count: int, first_seed: int = 0) -> int:
    warnings.simplefilter("ignore")
    wrong = 0
    for seed in range(first_seed, first_seed + count):
        if fault := fault_of(seed):
            wrong += 1
            print(f"# seed {seed}\n{fault}\n")
    print(f"{count} programs: {wrong} wrong")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
