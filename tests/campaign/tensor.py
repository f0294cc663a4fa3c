"""Runs random tensor programs in every way there is, and reports where two ways disagree.

The unsimplified program on the interpreter is compared, in values, dtypes, shapes and rejections,
with NumPy, with the simplified program at each effort, with its printed text, and with compiled
code. It needs the targets shapesat_python and cuda_stand_in.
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
from typing import Any

import numpy as np
from tensor_numpy import NoVerdict, Outcome, TooLarge, Values, with_numpy
from tensor_programs import Case, Inputs

BUILD = Path(__file__).resolve().parents[2] / "build"
sys.path.append(str(BUILD / "python"))

import shapesat  # noqa: E402
from shapesat._executable import Device  # noqa: E402
from shapesat._simplifier import Effort  # noqa: E402

EFFORTS: tuple[Effort, ...] = ("none", "fast", "default", "max")
#: Quick to compile, and undefined arithmetic ends the process.
CHECKED = "-O0 -fsanitize=signed-integer-overflow,shift -fsanitize-undefined-trap-on-error"
#: For NumPy and compiled code. All else must give the interpreter's very numbers.
ULPS = 4
#: How shapesat says that it needs to know more about a value than it does at this effort.
UNDECIDED = re.compile("not known|needs the tensor's rank|known (rank|dtype)|may have no value")

Tally = collections.Counter[str]
#: The name of a way that disagrees, and how it does.
Difference = tuple[str, str]


class Declined(Exception):
    """This way does not claim to run the program."""


class Way:
    """One way to run a program. If that refuses the program, it rejects every input."""

    def __init__(self, text: str, effort: Effort, device: Device, printed: bool = False) -> None:
        self.name = f"{'the printed text' if printed else device} at effort {effort}"
        self.device, self.error, self.function = device, "", None
        try:
            if printed:
                self.function = read_back(shapesat.simplify(text, effort=effort))
            else:
                self.function = shapesat.compile(text, device=device, effort=effort)
        except shapesat.Error as error:
            self.error = str(error)

    def __call__(self, given: Values) -> Outcome:
        try:
            outputs = self.function and self.function(**given)
        except shapesat.Error as error:
            outputs, self.error = None, str(error)
        notes = self.function.notes if self.function and outputs else []
        if any(map(UNDECIDED.search, notes if outputs else [self.error])):
            raise Declined
        assert not notes, notes
        return [np.asarray(output) for output in outputs] if outputs else None


@functools.lru_cache(maxsize=len(EFFORTS))
def read_back(printed: str) -> shapesat.Executable:
    return shapesat.compile(printed, device="interpreter", effort="none")


def ways_for(text: str, seed: int, options: argparse.Namespace) -> list[Way]:
    ways = [Way(text, effort, "interpreter") for effort in EFFORTS[1:]]
    printed = [Way(text, effort, "interpreter", printed=True) for effort in EFFORTS]
    ways += {way.function: way for way in printed}.values()
    device: Device
    for device in ("cpu", "cuda"):
        every = getattr(options, device)
        if every and seed % every == 0:
            ways.append(Way(text, EFFORTS[seed // every % len(EFFORTS)], device))
    return ways


def same(a: Outcome, b: Outcome, ulps: int) -> bool:
    if a is None or b is None:
        return a is b
    return len(a) == len(b) and all(same_array(*pair, ulps) for pair in zip(a, b, strict=True))


def same_array(a: Any, b: Any, ulps: int) -> bool:
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    if a.tobytes() == b.tobytes() or a.dtype.kind != "f":
        return bool(a.tobytes() == b.tobytes())
    info = np.finfo(a.dtype)
    return bool(np.allclose(a, b, ulps * info.eps, ulps * info.smallest_subnormal, equal_nan=True))


def compare(
    inputs: Inputs, numpy: Callable[[Values], Outcome], ways: list[Way], tally: Tally
) -> Difference | None:
    """The first of `ways` is the reference. Where it declines, NumPy is."""
    try:
        verdict = None if inputs.implied is None else numpy({**inputs.given, **inputs.implied})
        results = [("NumPy", verdict, "")]
    except NoVerdict:
        results, ways = [], [way for way in ways if way.device == "interpreter"]
    except TooLarge:
        return None
    tally["numpy"] += len(results)
    for way in ways:
        try:
            result = way(inputs.given)
        except Declined:
            tally["declined"] += way is ways[0]
            continue
        results.insert(0 if way is ways[0] else len(results), (way.name, result, way.error))
        tally[way.device] += result is not None
    for name, result, error in results[1:]:
        reference, wanted, refusal = results[0]
        is_exact = all(
            each.startswith(("interpreter", "the printed")) for each in (reference, name)
        )
        if not same(result, wanted, 0 if is_exact else ULPS):
            return name, (
                f"with {inputs.given}\n{reference} gives {wanted or refusal}\n"
                f"{name} gives {result or error}"
            )
    if results:
        tally.update({"inputs": 1, "rejected": results[0][1] is None})
    return None


def check(case: Case, seed: int, options: argparse.Namespace, tally: Tally) -> Difference | None:
    ways = [Way(case.text, "none", "interpreter"), *ways_for(case.text, seed, options)]
    numpy = with_numpy(case.text)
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
    return f"tests/campaign/tensor.py 1 {seed} --cpu {options.cpu} --cuda {options.cuda}"


def campaign(options: argparse.Namespace, current: Any) -> None:
    warnings.simplefilter("ignore")
    tally = Tally()
    for seed in range(options.first, options.first + options.count):
        current.value = seed
        case, own = Case(seed), Tally()
        if found := check(case, seed, options, own):
            own["wrong"] = 1
            report(case, seed, options, found)
        tally.update(dict(own, cpu=min(own["cpu"], 1), cuda=min(own["cuda"], 1)))
    print(
        f"{options.count} programs on {tally['inputs']} inputs ({tally['rejected']} rejected, "
        f"{tally['numpy']} judged by NumPy, {tally['declined']} readable only once folded) "
        f"at {len(EFFORTS)} efforts and read back; "
        f"{tally['cpu']} compiled for the CPU, {tally['cuda']} for the CUDA stand-in: "
        f"{tally['wrong']} wrong"
    )
    sys.exit(1 if tally["wrong"] else 0)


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
    for device, every in (("cpu", 10), ("cuda", 20)):
        parser.add_argument(
            f"--{device}", type=int, default=every, metavar="N",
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
    if child.exitcode and child.exitcode < 0:
        print(f"== {command(current.value, options)}\n{Case(current.value).text}", end="")
        print(f"ended with signal {-child.exitcode}")
    return 1 if child.exitcode else 0


if __name__ == "__main__":
    sys.exit(main())
