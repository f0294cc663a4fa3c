"""Compiles what `simplify --format c` prints for random scalar programs, and compares with Python.

Inputs and functions are `long long` in half of the programs and `int` in the others. C must give
Python's values, at negative ones too, and nothing undefined, wherever the result computes nothing
that is too wide for that type. It must fail where a `require` does.
"""

import re
import sys
from functools import partial
from pathlib import Path

from c_compiler import Function, Outcome, run_all
from campaign import Tally, command_line, run, simplify_all
from scalar import Case
from scalar_python import DECLARATION, Point, RejectedError, as_function, as_row, width_needed

SETTINGS = ("--cost size", "--cost gpu", "--effort none")
ASSUMPTION = re.compile(r"^assume\(.*\n", re.M)


def bits_of(case: Case) -> int:
    return 64 if case.seed // 2 % 2 else 32


def as_c_function(case: Case, text: str) -> Function:
    bits = bits_of(case)
    integer = "long long" if bits == 64 else "int"
    types = {
        name: "bool" if sort == "bool" else integer for name, sort in case.program.sorts.items()
    }
    points = [p for p in case.points if all(max(v, ~v).bit_length() < bits for v in p.values())]
    statements = ASSUMPTION.sub("", DECLARATION.sub("", text))
    statements = re.sub(r"\b[fg]\(", rf"({integer})\g<0>", statements)
    statements = re.sub("^return ", "long long out0 = ", statements, flags=re.M)
    return Function(
        types, statements, [f"out{i}" for i in range(len(case.program.outputs))], points
    )


def agrees(case: Case, result: str, point: Point, got: Outcome) -> bool:
    wanted = case.wanted[case.points.index(point)]
    if wanted is not None:
        return got == as_row(wanted)
    if isinstance(got, str):
        return True
    try:
        as_function(result, point)(**point)
    except RejectedError:
        return False
    except ArithmeticError:
        # A compiler may fold a division by zero away, as in `0 / k`.
        return True
    return False


def is_too_wide(result: str, point: Point, bits: int) -> bool:
    """A shift needs room for its power of two, and the least integer has no negative."""
    counts = [0]

    def note(count: int) -> int:
        counts.append(count)
        return min(max(count, 0), bits)

    return width_needed(result, [point], {"checked_count": note}) >= bits or max(counts) >= bits - 1


def run_batch(program: Path, seeds: range, tally: Tally) -> None:
    for turn, setting in enumerate(SETTINGS):
        cases = [Case(seed) for seed in seeds if seed % len(SETTINGS) == turn]
        sources = {case.seed: case.source for case in cases}
        in_python = simplify_all(program, setting, sources)
        in_c = simplify_all(program, f"{setting} --format c", sources)
        compiled = []
        for case, python, c in zip(cases, in_python, in_c, strict=True):
            if "error" not in c:
                compiled.append((case, python["source"], as_c_function(case, c["source"])))
            elif "error" not in python:
                tally.fault(case.seed, setting, case.source, c["error"])
        tally["compiled"] += len(compiled)
        all_outcomes = run_all([function for _, _, function in compiled])
        for (case, result, function), outcomes in zip(compiled, all_outcomes, strict=True):
            for point, got in zip(function.points, outcomes, strict=True):
                if agrees(case, result, point, got):
                    tally["points that agree"] += 1
                    tally["of them with a negative input"] += min(point.values()) < 0
                elif is_too_wide(result, point, bits_of(case)):
                    tally["points that overflow"] += 1
                else:
                    what = f"at {point}, in {bits_of(case)} bits, {got}:\n{function.statements}"
                    tally.fault(case.seed, setting, case.source, what)
                    break


if __name__ == "__main__":
    arguments = command_line(__doc__).parse_args()
    sys.exit(run(arguments, partial(run_batch, arguments.program)))
