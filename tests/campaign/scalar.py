"""Checks `shapesat simplify` on random scalar programs, with Python as the evaluator.

Input and result both run as Python functions. Wherever the assumptions hold, they must give the
same values or both fail. The result must be no larger, and a refused program must accept no input.
"""

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scalar_programs import EXTREMES, SORTS, Program, random_program

Point = tuple[int, ...]
Answer = dict[str, Any]

DECLARATION = re.compile(r"^\w+: \w+\n", re.M)
BATCH = 2_000
POINTS_TRIED = 80
POINTS_COMPARED = 16
# Each setting, and one in how many programs it takes. The first gives the size of the input.
SETTINGS = {
    "--effort none": 1,
    "--effort fast": 1,
    "--effort default": 1,
    "--effort max": 1,
    "--prover z3": 25,
}


class RejectedError(Exception):
    pass


def require(condition: bool, _message: str = "") -> None:
    if not condition:
        raise RejectedError


def range_len(start: int, stop: int, step: int) -> int:
    require(step != 0)
    items = range(start, stop, step)
    # `len` is limited to int64.
    return items.index(items[-1]) + 1 if items else 0


def slice_len(n: int, start: int, stop: int, step: int) -> int:
    require(step != 0)
    return range_len(*slice(start, stop, step).indices(n))


BUILTINS = {
    "assume": require,
    "require": require,
    "ceildiv": lambda a, b: a // b + (a % b != 0),
    "clamp": lambda a, low, high: min(max(a, low), high),
    "range_len": range_len,
    "slice_len": slice_len,
}


def random_point(source: random.Random) -> Point:
    scale = source.choice((1, 2, 4, 4, 9, 9, 14, 40, 1000))
    point = []
    for sort in SORTS.values():
        is_extreme = source.random() < 0.04
        value = source.choice(EXTREMES) if is_extreme else source.randint(-scale, scale)
        point.append(
            value > 0 if sort == "bool" else value if sort == "int" else max(value, ~value)
        )
    return tuple(point)


POINTS = [random_point(source) for source in [random.Random(0)] for _ in range(10_007)]


def as_function(source: str) -> Callable[..., Any]:
    scope: dict[str, Any] = {}
    body = DECLARATION.sub("", source).replace("\n", "\n ")
    exec(f"def f({', '.join(SORTS)}):\n {body}", BUILTINS, scope)
    function: Callable[..., Any] = scope["f"]
    return function


def outcome(function: Callable[..., Any], point: Point) -> Any:
    """What it returns, or None if it rejects the point."""
    try:
        return function(*point)
    except (RejectedError, ZeroDivisionError):
        return None


def satisfy(program: Program, seed: int) -> list[Point]:
    """Points at which the assumptions hold. Most assumptions that would leave none are dropped."""
    first = seed * POINTS_TRIED % (len(POINTS) - POINTS_TRIED)
    points = POINTS[first : first + POINTS_TRIED]
    kept = []
    for condition in program.assumptions:
        holds = as_function(f"return {condition}")
        remaining = [point for point in points if outcome(holds, point)]
        if remaining or seed % 37 == 0:
            points = remaining
            kept.append(condition)
    program.assumptions = kept
    return points[:POINTS_COMPARED]


class Case:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.program = random_program(seed)
        self.points = satisfy(self.program, seed)
        self.source = self.program.source()
        function = as_function(self.source)
        self.wanted = [outcome(function, point) for point in self.points]
        self.is_accepted = any(wanted is not None for wanted in self.wanted)
        self.size: int | None = None
        self.checked: set[str] = set()

    def fault(self, answer: Answer) -> str | None:
        if "error" in answer:
            return (
                f"refused, though it accepts inputs:\n{answer['error']}"
                if self.is_accepted
                else None
            )
        result = answer["source"]
        self.size = answer["size"] if self.size is None else self.size
        if answer["size"] > self.size:
            return f"grew from {self.size} to {answer['size']}:\n{result}"
        if result in self.checked or not self.points:
            return None
        self.checked.add(result)
        function = as_function(result)
        for point, wanted in zip(self.points, self.wanted, strict=True):
            got = outcome(function, point)
            if got != wanted or not self.keeps_truths(got):
                return f"at {dict(zip(SORTS, point, strict=True))}, {got} for {wanted}:\n{result}"
        return None

    def keeps_truths(self, got: Any) -> bool:
        if got is None or not any(self.program.is_truth):
            return True
        values = got if isinstance(got, tuple) else (got,)
        pairs = zip(values, self.program.is_truth, strict=True)
        return all(isinstance(value, bool) for value, is_truth in pairs if is_truth)


def simplify_all(program: Path, setting: str, cases: list[Case]) -> list[Answer]:
    lines = "".join(json.dumps({"id": case.seed, "source": case.source}) + "\n" for case in cases)
    command = [str(program), "simplify", "--jsonl", *setting.split()]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode not in (0, 1) or len(answers) != len(cases):
        seed = cases[min(len(answers), len(cases) - 1)].seed
        sys.exit(f"{setting}: exit code {done.returncode}, at or after seed {seed}\n{done.stderr}")
    return answers


def run_batch(program: Path, seeds: range, tally: Counter[str]) -> None:
    cases = [Case(seed) for seed in seeds]
    tally["programs"] += len(cases)
    tally["expressions"] += sum(len(case.program.outputs) for case in cases)
    tally["programs that accept a point"] += sum(case.is_accepted for case in cases)
    tally["points"] += sum(len(case.points) for case in cases)
    for setting, share in SETTINGS.items():
        chosen = [case for case in cases if case.seed % share == 0]
        tally[f"with {setting}"] += len(chosen)
        for case, answer in zip(chosen, simplify_all(program, setting, chosen), strict=True):
            if fault := case.fault(answer):
                tally["faults"] += 1
                print(f"== seed {case.seed}, {setting}\n{case.source}\n--> {fault}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).parents[2] / "build/shapesat"
    )
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    tally: Counter[str] = Counter()
    for start in range(0, len(seeds), BATCH):
        run_batch(arguments.program, seeds[start : start + BATCH], tally)
    faults = tally.pop("faults", 0)
    print(", ".join(f"{count:,} {name}" for name, count in tally.items()) + f": {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
