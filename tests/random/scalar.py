"""Checks `shapesat simplify`, `bounds` and `prove` on random scalar programs, against Python.

Input and result both run as Python functions. Wherever the assumptions hold, they must give the
same values or both fail. Under the default cost the result must be no larger. A refused program
must accept no input. Bounds must hold every value, a claim that fails at a point must not be
proved, and a counterexample must be one.
"""

import random
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from campaign import Answer, Tally, command_line, run, simplify_all
from scalar_programs import BINDING, EXTREMES, SORTS, Program, random_program
from scalar_python import Point, as_function, as_row, functions_of, outcome
from scalar_witnesses import HIGHEST, LOWEST, witnessed_program

# A result has an operator of one of these families only if its input has.
BITS, TRUNCATION = re.compile(r"[&|^~]|<<|>>"), re.compile(r"\bt(div|mod)\(")
MESSAGE = re.compile(r'".*"')
POINTS_TRIED = 80
POINTS_COMPARED = 16
# Each setting, and one in how many programs it takes. The first gives the size of the input.
SETTINGS = {
    "--effort none": 1,
    "--effort fast": 1,
    "--effort default": 1,
    "--effort max": 1,
    "--cost gpu": 1,
    "--prover z3": 25,
}
# One in how many programs goes to `bounds` and `prove`, which take a process each.
QUESTIONED = 15


def random_point(source: random.Random) -> Point:
    scale = source.choice((1, 2, 4, 4, 9, 9, 14, 40, 1000))
    point = {}
    for name, sort in SORTS.items():
        is_extreme = source.random() < 0.04
        value = source.choice(EXTREMES) if is_extreme else source.randint(-scale, scale)
        point[name] = (
            value > 0 if sort == "bool" else value if sort == "int" else max(value, ~value)
        )
    return point


POINTS = [random_point(source) for source in [random.Random(0)] for _ in range(10_007)]


def satisfied_program(seed: int) -> Program:
    """Draws the facts first. Most of those that would leave no point are dropped."""
    program = random_program(seed)
    first = seed * POINTS_TRIED % (len(POINTS) - POINTS_TRIED)
    points = POINTS[first : first + POINTS_TRIED]
    kept = []
    for condition in program.assumptions:
        holds = as_function(f"return {condition}", SORTS)
        remaining = [point for point in points if outcome(holds, point)]
        if remaining or seed % 37 == 0:
            points = remaining
            kept.append(condition)
    return replace(program, assumptions=kept, points=points[:POINTS_COMPARED])


class Case:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.program = witnessed_program(seed) if seed % 2 else satisfied_program(seed)
        self.points = self.program.points
        self.source = self.program.source()
        function = as_function(self.source, self.program.sorts)
        self.wanted = [outcome(function, point) for point in self.points]
        self.is_accepted = any(wanted is not None for wanted in self.wanted)
        self.size: int | None = None
        self.checked: set[str] = set()

    def fault(self, answer: Answer, is_for_gpu: bool) -> str | None:
        if "error" in answer:
            # A program that accepts nothing may be refused, but no step may be refuted.
            is_fault = self.is_accepted or "verification failed" in answer["error"]
            return f"refused:\n{answer['error']}" if is_fault else None
        result = answer["source"]
        self.size = answer["size"] if self.size is None else self.size
        if answer["size"] > self.size and not is_for_gpu:
            return f"grew from {self.size} to {answer['size']}:\n{result}"
        for family in () if is_for_gpu else (BITS, TRUNCATION):
            if family.search(MESSAGE.sub("", result)) and not family.search(self.source):
                return f"brought in an operator:\n{result}"
        if result in self.checked or not self.points:
            return None
        self.checked.add(result)
        function = as_function(result, self.program.sorts)
        for point, wanted in zip(self.points, self.wanted, strict=True):
            got = outcome(function, point)
            if got != wanted or not self.keeps_truths(got):
                return f"at {point}, {got} for {wanted}:\n{result}"
        return None

    def keeps_truths(self, got: Any) -> bool:
        if got is None or not any(self.program.is_truth):
            return True
        pairs = zip(as_row(got), self.program.is_truth, strict=True)
        return all(isinstance(value, bool) for value, is_truth in pairs if is_truth)

    def columns(self) -> list[tuple[int, ...]]:
        """For each output, its values at the accepted points."""
        rows = [as_row(wanted) for wanted in self.wanted if wanted is not None]
        return list(zip(*rows, strict=True))


def ask(program: Path, command: str, source: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program, command, "-"], input=source, capture_output=True, text=True, check=False
    )


def bounds_fault(program: Path, case: Case) -> str | None:
    done = ask(program, "bounds", case.source)
    if done.returncode != 0:
        return f"exit code {done.returncode}: {done.stderr}"
    for line, values in zip(done.stdout.splitlines(), case.columns(), strict=True):
        low, high = (float(e) if "inf" in e else int(e) for e in line.strip("[]").split(", "))
        if not low <= min(values) <= max(values) <= high:
            return f"{line} leaves out {min(values)} or {max(values)}"
    return None


def proof_fault(program: Path, case: Case) -> str | None:
    """Claims that the first output is below its highest value so far, or at most that."""
    highest = int(max(case.columns()[0]))
    if not LOWEST <= highest <= HIGHEST:
        return None
    for comparison in ("<", "<="):
        claim = f"({case.program.outputs[0]}) {comparison} {highest}"
        source = replace(case.program, outputs=[claim]).source()
        done = ask(program, "prove", source)
        if done.returncode not in (0, 3, 4):
            return f"exit code {done.returncode} for {claim}: {done.stderr}"
        if done.returncode == 0 and comparison == "<":
            return f"proved {claim}"
        if done.returncode == 4:
            pairs = re.findall(r"(\w+(?:\(.*?\))?)=(-?\d+)", done.stdout)
            found = {name: int(value) for name, value in pairs}
            point = {name: found.get(name, value) for name, value in case.points[0].items()}
            function = as_function(source, point, builtins=functions_of(found))
            got = outcome(function, point)
            # The checks of a binding that the claim does not read are no facts.
            has_unread = not set(BINDING.findall(source)) <= set(BINDING.findall(claim))
            if got is not False and not (got is None and has_unread):
                return f"{found} is no counterexample to {claim}"
    return None


def run_batch(program: Path, settings: dict[str, int], seeds: range, tally: Tally) -> None:
    def note(case: Case, call: str, fault: str | None) -> None:
        tally[f"with {call}"] += 1
        tally.fault(case.seed, call, case.source, fault)

    cases = [Case(seed) for seed in seeds]
    tally["expressions"] += sum(len(case.program.outputs) for case in cases)
    tally["programs that accept a point"] += sum(case.is_accepted for case in cases)
    tally["points"] += sum(len(case.points) for case in cases)
    for setting, share in settings.items():
        chosen = [case for case in cases if case.seed % share == 0]
        answers = simplify_all(program, setting, {case.seed: case.source for case in chosen})
        for case, answer in zip(chosen, answers, strict=True):
            note(case, setting, case.fault(answer, "gpu" in setting))
    for case in cases:
        if case.seed % QUESTIONED == 0 and case.is_accepted:
            note(case, "bounds", bounds_fault(program, case))
            note(case, "prove", proof_fault(program, case))


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument(
        "--verify", type=int, default=25, metavar="N", help="have Z3 check every Nth simplification"
    )
    arguments = parser.parse_args()
    settings = SETTINGS | dict.fromkeys(("--verify", "--verify --cost gpu"), arguments.verify)
    return run(arguments, partial(run_batch, arguments.program, settings))


if __name__ == "__main__":
    sys.exit(main())
