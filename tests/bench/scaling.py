"""Measures how time and memory grow when a job becomes ten times as large.

    python3 tests/bench/scaling.py build/shapesat --size 1000 --families 'sum|chain' --modes default

Prints processor time and peak memory at the larger size, each with its ratio to the smaller.
A ratio near 10 is linear, and one near 100 quadratic. Start-up counts, so small jobs read low.
"""

import argparse
import os
import re
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

MEMORY_CAP = 1_000_000 * 1024


def chain(step: str, n: int, start: str = "x") -> str:
    """`n` bindings. In `step`, `{t}` is the binding before and `{i}` the count."""
    lines = [f"t0 = {start}"]
    lines += [f"t{i} = " + step.format(t=f"t{i - 1}", i=i) for i in range(1, n + 1)]
    return "\n".join([*lines, f"return t{n}"])


def each(pattern: str, n: int) -> Iterable[str]:
    return (pattern.format(i=i, j=i + 1) for i in range(1, n + 1))


def after(line: str, n: int, result: str) -> str:
    return "\n".join([*each(line, n), f"return {result}"])


def slices(subscript: str, n: int) -> str:
    return "\n".join(["x: f32[n]", "k: dim", *[f"x = x[{subscript}]"] * n, "return x.shape[0]"])


def concatenated(n: int) -> str:
    parts = ", ".join(each("x[{i}:{j} + k]", n // 50))
    return f"x: f32[n]\nk: dim\nreturn concatenate([{parts}])"


FAMILIES: dict[str, Callable[[int], str]] = {
    "sum of variables": lambda n: chain("{t} + {i} * v{i}", n),
    "sum of quotients": lambda n: chain("{t} + (x + y) // ({i} + 1)", n),
    "partial sums": lambda n: chain("{t} + v{i}", n) + "".join(each(", t{i}", n)),
    "product of sums": lambda n: chain("{t} * (v{i} + {i})", n),
    "horner": lambda n: chain("{t} * x + {i}", n),
    "min of many": lambda n: chain("min({t}, v{i} + {i})", n),
    "min and max": lambda n: chain("max(min({t}, v{i}), y - {i})", n),
    "conjunction": lambda n: chain("{t} and v{i} < x + {i}", n, "x > 0"),
    "if chain": lambda n: chain("v{i} if x == {i} else {t}", n),
    "nested div and mod": lambda n: chain("({t} * 3 + y) // 2 % ({i} + 5)", n),
    "symbolic divisors": lambda n: chain("({t} + {i}) // d{i}", n),
    "guarded divisions": lambda n: chain("{t} // d{i} + 1 if d{i} != 0 else {t}", n),
    "nested guards": lambda n: chain("{t} // d{i} if d{i} > 0 else y", n),
    "assumptions": lambda n: after("assume(v{i} < v{j})", n, f"min(v1, v3), max(v2, v{n})"),
    "requires": lambda n: after("require(v{i} + x < v{j})", n, f"min(v1, v3), max(v2, v{n})"),
    "requires of one name": lambda n: after("require(x % ({i} + 1) != {i})", n, "x % 2"),
    "outputs": lambda n: "return " + ", ".join(each("(x * {j} + v{i}) // {j} - x", n)),
    "doubling sum": lambda n: chain("{t} + {t}", n),
    "doubling product": lambda n: chain("{t} * {t}", n),
    "doubling min": lambda n: chain("min({t}, {t} // 2 + k)", n),
    "doubling division": lambda n: chain("{t} // ({t} + k)", n),
    "diamonds": lambda n: chain("{t} + 1 if {t} < v{i} else {t} - k", n),
    "guarded diamonds": lambda n: chain("k // {t} if {t} != 0 else {t} + {i}", n),
    "literal slices": lambda n: slices("1:-1", n),
    "symbolic slices": lambda n: slices("k:-1", n),
    "concatenate": concatenated,
}

MODES = {
    "none": "simplify --effort none",
    "fast": "simplify --effort fast",
    "default": "simplify",
    "max": "simplify --effort max",
    "z3": "simplify --prover z3",
    "prove": "prove",
    "bounds": "bounds",
    "verify": "simplify --verify",
    "explain": "simplify --explain",
    "stats": "simplify --stats",
    "emit": "emit --target cpp",
    **{
        name: f"simplify --format {name}" for name in ("tree", "dot", "json", "smt2", "egraph-json")
    },
}


@dataclass
class Cost:
    seconds: float
    megabytes: float
    failure: str


def measure(command: list[str], most_seconds: int) -> Cost:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (most_seconds, most_seconds))

    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=limit
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        failure = errors.readline().decode(errors="replace").strip().split(": ")[-1]
    if child.returncode != 1:
        failure = f"killed by signal {-child.returncode}" if child.returncode < 0 else ""
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, failure)


def cell(small: Cost, large: Cost) -> str:
    return large.failure or (
        f"{large.seconds:.2f} s ({large.seconds / max(small.seconds, 1e-3):.0f}x), "
        f"{large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.0f}x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--size", type=int, default=1000, help="the smaller size")
    parser.add_argument("--families", default="", help="a pattern for their names")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--seconds", type=int, default=20, help="the limit for one run")
    options = parser.parse_args()
    print("| Family |", " | ".join(options.modes), "|\n|---|" + "---|" * len(options.modes))
    with tempfile.TemporaryDirectory() as folder:
        files = {n: Path(folder, f"{n}.shape") for n in (options.size, 10 * options.size)}
        for name, family in FAMILIES.items():
            if not re.search(options.families, name):
                continue
            for n, file in files.items():
                file.write_text(family(n))
            cells = []
            for mode in options.modes:
                command = [options.program, *MODES[mode].split()]
                costs = [measure([*command, str(file)], options.seconds) for file in files.values()]
                cells.append(cell(*costs))
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
