"""Measures the PyTensor and SymPy adapters beside what they replace. See docs/pytensor.md."""

import argparse
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import corpora

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "build" / "python"), str(ROOT / "tests" / "python")]

T = TypeVar("T")

#: SymPy takes minutes on some cases. Stopping it sooner only lowers the ratio.
SYMPY_SECONDS = 2


class OutOfTime(BaseException):
    """No `Exception`, so that SymPy does not catch it."""


def give_up(*_: object) -> None:
    raise OutOfTime


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """With the CPU seconds of this thread and of the compilers that it started."""
    before, start = os.times(), time.thread_time()
    result = work()
    seconds, after = time.thread_time() - start, os.times()
    return result, seconds + sum(after[2:4]) - sum(before[2:4])


def measure_pytensor(slices: int, scans: int, linker: str) -> bool:
    import pytensor_programs as programs

    import shapesat.pytensor

    shapesat.pytensor.register()
    for warm_up in (programs.slice_program(-1), programs.scan_program(-1)):
        warm_up.compile(rewrite=True, linker=linker)
    print(
        "programs   wrong  grown buffers  operations without, with  compile seconds without, with"
    )
    is_right = True
    for name, make, count in (
        ("slices", programs.slice_program, slices),
        ("scans", programs.scan_program, scans),
    ):
        operations, seconds, wrong, grown = [0, 0], [0.0, 0.0], 0, 0
        for seed in range(count):
            program, functions = make(seed), {}
            # Whichever goes second may find PyTensor's caches warm.
            for rewrite in (seed % 2 == 0, seed % 2 == 1):
                build = partial(program.compile, rewrite=rewrite, linker=linker)
                functions[rewrite], spent = timed(build)
                operations[rewrite] += programs.scalar_operations(functions[rewrite].maker.fgraph)
                seconds[rewrite] += spent
            wrong += any(True for _ in program.mismatches(functions[True]))
            # Numba changes a Scan's inner graph, which then cannot be run again.
            if name == "scans" and linker != "numba":
                grown += program.grows_buffers(functions[False], functions[True])
        print(
            f"{count:3} {name:7}{wrong:5}{grown:15}{operations[0]:20}{operations[1]:6}"
            f"{seconds[0]:25.2f}{seconds[1]:6.2f}"
        )
        is_right = is_right and not wrong and not grown
    return is_right


def measure_sympy(count: int) -> bool:
    import sympy
    from peers import common, sampling, sympy_peer

    import shapesat.sympy

    def cold(work: Callable[[], T]) -> tuple[T, float]:
        sympy.core.cache.clear_cache()
        return timed(work)

    def simplify_each(exprs: list[Any]) -> list[Any]:
        signal.signal(signal.SIGVTALRM, give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, SYMPY_SECONDS)
        try:
            return [sympy.simplify(expr) for expr in exprs]
        except (OutOfTime, ZeroDivisionError):
            return exprs
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    # Both load code on their first call.
    simplify_each([sympy.floor(sympy.Symbol("n") / 2) + 1 < sympy.Symbol("m")])
    shapesat.sympy.simplify(sympy.Symbol("n", integer=True) // 2)
    print(
        "corpus    cases  wrong  size: input  sympy  shapesat"
        "  seconds: sympy  shapesat  ratio  median"
    )
    is_right = True
    for corpus in ("sizes", "indexing"):
        cases = corpora.sample(corpora.load(corpus), count)
        sizes, seconds, ratios, wrong = [0, 0, 0], [0.0, 0.0], [], 0
        for case in cases:
            exprs: list[Any] = sympy_peer.to_sympy(case.program)
            known = common.bounds(case.program)
            ranges = {s: known[s.name] for expr in exprs for s in expr.free_symbols}
            ours, our_time = cold(partial(shapesat.sympy.simplify, exprs, ranges))
            theirs, their_time = cold(partial(simplify_each, exprs))
            result = sympy_peer.from_sympy(list(ours), common.blank(case.program))
            wrong += not sampling.agree(case.program, result)
            for column, form in enumerate((exprs, theirs, ours)):
                sizes[column] += sum(sympy.count_ops(expr) for expr in form)
            seconds = [seconds[0] + their_time, seconds[1] + our_time]
            ratios.append(their_time / our_time)
        print(
            f"{corpus:10}{len(cases):5}{wrong:7}{sizes[0]:13}{sizes[1]:7}{sizes[2]:10}"
            f"{seconds[0]:16.2f}{seconds[1]:10.3f}{seconds[0] / seconds[1]:7.0f}"
            f"{statistics.median(ratios):8.0f}"
        )
        is_right = is_right and not wrong
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapter", choices=("pytensor", "sympy"))
    parser.add_argument("--slices", type=int, default=300, help="random slice programs")
    parser.add_argument("--scans", type=int, default=20, help="Scan programs")
    parser.add_argument("--linker", default="py", help="PyTensor's linker, such as cvm or numba")
    parser.add_argument("--cases", type=int, default=30, help="from each corpus; 0 is all")
    options = parser.parse_args()
    if options.adapter == "pytensor":
        is_right = measure_pytensor(options.slices, options.scans, options.linker)
    else:
        is_right = measure_sympy(options.cases)
    sys.exit(0 if is_right else 1)


if __name__ == "__main__":
    main()
