"""Runs random tensor programs in every way there is, and reports where two ways disagree.

The unsimplified program on the interpreter is compared, in values, dtypes, shapes and rejections,
with NumPy, with the simplified program at each effort, with its printed text, and with compiled
and emitted code. It needs the targets shapesat_program, shapesat_python and cuda_stand_in.
"""

import argparse
import collections
import functools
import multiprocessing
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tensor_numpy import NoVerdict, Outcome, TooLarge, Values, with_numpy
from tensor_programs import Case, Inputs

BUILD = Path(__file__).resolve().parents[2] / "build"
sys.path.append(str(BUILD / "python"))

from tensor_emitted import Emitted  # noqa: E402

import shapesat  # noqa: E402
from shapesat._simplifier import Effort  # noqa: E402

EFFORTS: tuple[Effort, ...] = ("none", "fast", "default", "max")
#: The ways that take a compiler, and every how many programs take each by default.
COMPILED = {"cpu": 10, "cuda": 40, "emitted": 200}
#: Quick to compile, and undefined arithmetic ends the process.
CHECKED = "-O0 -fsanitize=signed-integer-overflow,shift -fsanitize-undefined-trap-on-error"
#: For NumPy and compiled code. All else must give the interpreter's very numbers.
ULPS = 4
#: How shapesat says that it needs to know more about a value than it does at this effort.
UNDECIDED = re.compile("not known|needs the tensor's rank|known (rank|dtype)|may have no value")
#: How it refuses what Python can run.
REFUSED = re.compile(
    r"may share its|is read-only|keeps its type|uint64|beyond 2\*\*53|takes no bool"
)
#: An exit code that no crash gives.
FOUND_WRONG = 3

Tally = collections.Counter[str]
#: The name of a way that disagrees, and how it does.
Difference = tuple[str, str]


class Result(NamedTuple):
    way: str
    outputs: Outcome
    error: str

    def __str__(self) -> str:
        return f"{self.way} gives {self.outputs or self.error}"


@functools.lru_cache(maxsize=len(EFFORTS))
def read_back(printed: str) -> shapesat.Executable:
    return shapesat.compile(printed, device="interpreter", effort="none")


class Way:
    """One way to run a program. If that refuses the program, it rejects every input."""

    def __init__(self, kind: Any, text: str, effort: Effort) -> None:
        self.kind, self.name, self.error = kind, f"{kind} at effort {effort}", ""
        self.function: shapesat.Executable | Emitted | None = None
        try:
            if kind == "printed":
                self.function = read_back(shapesat.simplify(text, effort=effort))
            elif kind == "emitted":
                self.function = Emitted(BUILD / "shapesat", text, effort)
            else:
                self.function = shapesat.compile(text, device=kind, effort=effort)
        except shapesat.Error as error:
            self.error = str(error)

    def __call__(self, inputs: Inputs) -> Result:
        if self.function is None:
            return Result(self.name, None, self.error)
        try:
            if isinstance(self.function, Emitted):
                # It cannot see whether the tensors have the shapes that it is told.
                outputs = self.function(inputs.values) if inputs.implied else None
                return Result(self.name, outputs, "")
            outputs = [np.asarray(output) for output in self.function(**inputs.given)]
        except shapesat.Error as error:
            return Result(self.name, None, str(error))
        notes = self.function.notes if self.kind in COMPILED else []
        return Result(self.name, None if notes else outputs, "\n".join(notes))


def ways_for(text: str, seed: int, options: argparse.Namespace) -> list[Way]:
    """The first is the reference."""
    ways = [Way("interpreter", text, effort) for effort in EFFORTS]
    printed = [Way("printed", text, effort) for effort in EFFORTS]
    ways += {way.function or way.error: way for way in printed}.values()
    for kind in COMPILED:
        every = getattr(options, kind)
        if every and seed % every == 0:
            ways.append(Way(kind, text, EFFORTS[seed // every % len(EFFORTS)]))
    return ways


def same(a: Outcome, b: Outcome, ulps: int) -> bool:
    if a is None or b is None:
        return a is b
    return len(a) == len(b) and all(same_array(*pair, ulps) for pair in zip(a, b, strict=True))


def same_array(a: Any, b: Any, ulps: int) -> bool:
    if isinstance(a, int):
        return bool(b.shape == () and b.dtype.kind in "bi" and a == b)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    if a.tobytes() == b.tobytes() or a.dtype.kind != "f":
        return bool(a.tobytes() == b.tobytes())
    info = np.finfo(a.dtype)
    return bool(np.allclose(a, b, ulps * info.eps, ulps * info.smallest_subnormal, equal_nan=True))


def compare(
    inputs: Inputs, numpy: Callable[[Values], Outcome], ways: list[Way], tally: Tally
) -> Difference | None:
    try:
        verdicts = [Result("NumPy", numpy(inputs.values) if inputs.implied else None, "")]
    except NoVerdict:
        verdicts, ways = [], [way for way in ways if way.kind not in COMPILED]
    except TooLarge:
        return None
    wanted = ways[0](inputs)
    # Where the program can be read only once it is folded, NumPy is the reference.
    needs_folding = bool(UNDECIDED.search(wanted.error) or REFUSED.search(wanted.error))
    if needs_folding and not verdicts:
        return None
    wanted = verdicts[0] if needs_folding else wanted
    tally.update(inputs=1, rejected=wanted.outputs is None, numpy=len(verdicts))
    results = [("NumPy", verdict) for verdict in verdicts]
    for kind, got in results + [(way.kind, way(inputs)) for way in ways[1:]]:
        if (needs_folding or kind in COMPILED) and UNDECIDED.search(got.error):
            continue
        if REFUSED.search(got.error):
            continue
        # Its host function computes in int64, and says so when that is not enough.
        if kind == "emitted" and "overflows int64" in got.error:
            continue
        is_exact = kind in ("interpreter", "printed") and not needs_folding
        if not same(got.outputs, wanted.outputs, 0 if is_exact else ULPS):
            return got.way, f"with {inputs.given}\n{wanted}\n{got}"
        tally[kind] |= got.outputs is not None
    return None


def check(case: Case, seed: int, options: argparse.Namespace, tally: Tally) -> Difference | None:
    ways, numpy = ways_for(case.text, seed, options), with_numpy(case.text)
    return next(filter(None, (compare(inputs, numpy, ways, tally) for inputs in case.inputs)), None)


def report(case: Case, seed: int, options: argparse.Namespace, found: Difference) -> None:
    """Drops the statements that the difference does not need."""
    for at in reversed(range(len(case.statements) - 1)):
        dropped = case.statements.pop(at)
        smaller = check(case, seed, options, Tally())
        if smaller and smaller[0] == found[0]:
            found = smaller
        else:
            case.statements.insert(at, dropped)
    print(f"== {command(seed, options)}\n{case.text}{found[1]}\n", flush=True)


def command(seed: int, options: argparse.Namespace) -> str:
    words = [f"--{kind} {getattr(options, kind)}" for kind in COMPILED]
    return " ".join(
        [f"tests/random/tensor.py 1 {seed}", *words, *["--optimize"] * options.optimize]
    )


def campaign(options: argparse.Namespace, current: Any) -> None:
    warnings.simplefilter("ignore")
    tally = Tally()
    for seed in range(options.first, options.first + options.count):
        current.value = seed
        case, own = Case(seed), Tally()
        if found := check(case, seed, options, own):
            own["wrong"] = 1
            report(case, seed, options, found)
        tally.update(own)
    print(
        f"{options.count} programs on {tally['inputs']} inputs ({tally['rejected']} rejected, "
        f"{tally['numpy']} judged by NumPy), at {len(EFFORTS)} efforts and read back; "
        f"{tally['cpu']} ran on the CPU, {tally['cuda']} on the CUDA stand-in and "
        f"{tally['emitted']} as emitted C++: {tally['wrong']} wrong"
    )
    sys.exit(FOUND_WRONG if tally["wrong"] else 0)


def prepare(folder: Path, optimize: bool) -> None:
    """Sets the environment of the process that runs the programs."""
    os.environ |= {"XDG_CACHE_HOME": str(folder), "LD_LIBRARY_PATH": str(BUILD / "stand_in")}
    os.environ |= {"STAND_IN_FLAGS": CHECKED, "OPENBLAS_NUM_THREADS": "1"}
    if not optimize:
        wrapper = folder / "compiler"
        wrapper.write_text(f'#!/bin/sh\nexec {os.environ.get("CXX", "c++")} "$@" {CHECKED}\n')
        wrapper.chmod(0o700)
        os.environ["CXX"] = str(wrapper)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first one's seed")
    for kind, every in COMPILED.items():
        parser.add_argument(
            f"--{kind}", type=int, default=every, metavar="N",
            help=f"compile every Nth program, or with 0 none (default: {every})",
        )  # fmt: skip
    parser.add_argument("--optimize", action="store_true", help="compile for the CPU as users do")
    options = parser.parse_args()
    # In a process of its own, a crash still leaves the seed to report.
    context = multiprocessing.get_context("spawn")
    current = context.RawValue("q", options.first)
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), options.optimize)
        child = context.Process(target=campaign, args=(options, current))
        child.start()
        child.join()
    if child.exitcode not in (0, FOUND_WRONG):
        print(f"== {command(current.value, options)}\n{Case(current.value).text}", end="")
        print(f"ended with status {child.exitcode}")
    return 1 if child.exitcode else 0


if __name__ == "__main__":
    sys.exit(main())
