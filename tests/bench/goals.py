"""The figures that the project holds itself to, each beside its goal."""

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corpora import SHARED, Case, Runs, sample
from tools import BENCH, FAST, OURS, SHAPESAT, Finished, batch, execute, run_ours

LARGEST_TOTAL = {"slices": 1800, "sizes": 2750, "indexing": 2850}
# How many of a corpus's known minima, constants or targets may be missed.
MISSES_ALLOWED = {"slices": 5, "bounds": 0, "reports": 2, "stress": 0}
# The most that the median may be, as a multiple of Halide's: at default effort, and at `fast`.
TIME_RATIOS = {"slices": (2, 0.5), "sizes": (20, 3), "indexing": (20, 3), "bounds": (5, 2)}


@dataclass
class Figure:
    name: str
    value: float
    goal: float
    at_least: bool = False

    def is_met(self) -> bool:
        return self.value >= self.goal if self.at_least else self.value <= self.goal


def size_figures(corpus: str, runs: Runs) -> Iterator[Figure]:
    ours = runs[OURS]
    yield Figure("wrong results", len(ours.wrong) + len(runs[FAST].wrong), 0)
    if corpus in LARGEST_TOTAL:
        yield Figure("total size", ours.total(), LARGEST_TOTAL[corpus])
    if corpus in MISSES_ALLOWED:
        goals = sum(case.goal is not None for case in ours.cases)
        reached = goals - len(ours.missed_goals())
        yield Figure(
            f"known sizes reached, of {goals}", reached, goals - MISSES_ALLOWED[corpus], True
        )
    if corpus == "stress":
        return
    peers = [run for tool, run in runs.items() if tool not in (OURS, FAST)]
    behind = sum(
        ours.size(case)
        > min([case.program.size(), *case.recorded, *(run.size(case) for run in peers)])
        for case in ours.cases
    )
    yield Figure("results larger than the best peer's", behind, len(ours.cases) // 100)


def time_figures(corpus: str, runs: Runs) -> Iterator[Figure]:
    ours, fast = runs[OURS], runs[FAST]
    if corpus in TIME_RATIOS and "halide" in runs:
        halide, (most, most_fast) = runs["halide"], TIME_RATIOS[corpus]
        yield Figure("median time / Halide's", ours.median() / halide.median(), most)
        yield Figure("`fast`: median time / Halide's", fast.median() / halide.median(), most_fast)
        yield Figure("`fast`: total size, against Halide's", fast.total(), halide.total())
    if corpus != "stress":
        tail = max(100 * ours.median(), 3 * runs["z3"].median() if "z3" in runs else 0)
        yield Figure("99th percentile of time, µs", ours.percentile_99(), tail)


def max_effort_figure(runs: Runs, count: int) -> Figure:
    """Runs the minima that default effort missed, and a sample of the others."""
    known = [case for case in runs[OURS].cases if case.goal is not None]
    cases = list({c.id: c for c in runs[OURS].missed_goals() + sample(known, count)}.values())
    reached = len(cases) - len(run_ours(cases, "max").missed_goals())
    return Figure(f"`max`: minima reached, of {len(cases)} run", reached, len(cases), True)


def long_chains(cases: list[Case]) -> list[Case]:
    """The chains of 1,000 slices: those that have a twin of 100."""
    ids = {case.id for case in cases}
    return [case for case in cases if case.id.endswith("-1000") and case.id[:-1] in ids]


def stress_figures(runs: Runs, seconds: int) -> Iterator[Figure]:
    ours = runs[OURS]
    for case in long_chains(ours.cases):
        name, micros = case.id.split("/")[1], ours.micros[case.id]
        yield Figure(f"{name}: time / that of 100 slices", micros / ours.micros[case.id[:-1]], 15)
        if "halide" in runs and case.id in runs["halide"].micros:
            yield Figure(f"{name}: time / Halide's", micros / runs["halide"].micros[case.id], 0.1)
        elif "halide" in runs and case.id in runs["halide"].timed_out:
            yield Figure(
                f"{name}: time / the {seconds} s that Halide overran", micros / seconds / 1e6, 0.1
            )
    yield Figure("peak memory, MB", max(batch([case]).megabytes for case in ours.cases), 200)


def repeatability_figure(cases: list[Case], first_output: str) -> Figure:
    def lines(output: str) -> set[str]:
        return set(re.sub(r'"micros": [\d.]+', "", output).splitlines())

    again = lines(batch(cases[::-1], "-j", "2").output)
    return Figure(
        "lines that change in reverse order on 2 threads", len(lines(first_output) - again), 0
    )


def growth_figures(with_egglog: bool) -> Iterator[Figure]:
    def best_of_three(*command: str | Path) -> Finished:
        return min((execute(*command) for _ in range(3)), key=lambda run: run.lines()[0]["seconds"])

    finished = best_of_three(BENCH, "growth", "11")
    ours = finished.lines()[0]
    if (ours["classes"], ours["nodes"]) != (2047, 173_063):
        raise SystemExit(f"growth 11 gave the wrong e-graph: {ours}")
    yield Figure("peak memory for 2,047 classes and 173,063 nodes, MB", finished.megabytes, 60)
    if with_egglog:
        script = Path(__file__).parent / "peers" / "egglog_peer.py"
        theirs = best_of_three(sys.executable, script, "11").lines()[0]["seconds"]
        name = f"egglog's {theirs:.2f} s / our {ours['seconds']:.2f} s"
        yield Figure(name, theirs / ours["seconds"], 5, True)


def extraction_figures() -> Iterator[Figure]:
    folder = SHARED / "extraction"
    if not folder.exists():
        return
    recorded = json.loads((folder / "costs.json").read_text())
    finished = {name: execute(BENCH, "extract", folder / name) for name in recorded}
    excess = [run.lines()[0]["cost"] / recorded[name]["dag"] - 1 for name, run in finished.items()]
    yield Figure(
        f"recorded costs matched, of {len(excess)}", sum(e < 1e-6 for e in excess), 17, True
    )
    yield Figure("worst excess, %", round(100 * max(0, *excess), 3), 2)
    yield Figure("longest run, s", max(run.seconds for run in finished.values()), 10)


def startup_figure() -> Figure:
    def seconds(*command: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    expression = "x[1:-1][1:-1][1:-1].shape[0]"
    ours = statistics.median(seconds(SHAPESAT, "simplify", "-e", expression) for _ in range(5))
    sympy = statistics.median(seconds(sys.executable, "-c", "import sympy") for _ in range(5))
    return Figure(f"one line in {ours * 1e3:.0f} ms / `import sympy`", ours / sympy, 0.2)
