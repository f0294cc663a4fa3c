"""The figures beside the table of corpora."""

import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from corpora import Case, Runs
from tools import BENCH, FAST, OURS, SHAPESAT, Finished, batch, execute


@dataclass
class Figure:
    name: str
    value: float


def size_figures(corpus: str, runs: Runs) -> Iterator[Figure]:
    ours = runs[OURS]
    if wrong := ours.wrong + runs[FAST].wrong:
        raise SystemExit(f"wrong results: {wrong}")
    if known := sum(case.goal is not None for case in ours.cases):
        yield Figure(f"known sizes reached, of {known}", known - len(ours.missed_goals()))
    if corpus == "stress":
        return
    peers = [run for tool, run in runs.items() if tool not in (OURS, FAST)]
    behind = sum(
        ours.size(case)
        > min([case.program.size(), *case.recorded, *(run.size(case) for run in peers)])
        for case in ours.cases
    )
    yield Figure("results larger than the best peer's", behind)


def long_chains(cases: list[Case]) -> list[Case]:
    """The chains of 1,000 slices: those that have a twin of 100."""
    ids = {case.id for case in cases}
    return [case for case in cases if case.id.endswith("-1000") and case.id[:-1] in ids]


def stress_figures(runs: Runs, seconds: int) -> Iterator[Figure]:
    ours = runs[OURS]
    for case in long_chains(ours.cases):
        name, micros = case.id.split("/")[1], ours.micros[case.id]
        yield Figure(f"{name}: time / that of 100 slices", micros / ours.micros[case.id[:-1]])
        if "halide" in runs and case.id in runs["halide"].micros:
            yield Figure(f"{name}: time / Halide's", micros / runs["halide"].micros[case.id])
        elif "halide" in runs and case.id in runs["halide"].timed_out:
            yield Figure(
                f"{name}: time / the {seconds} s that Halide overran", micros / seconds / 1e6
            )
    yield Figure("peak memory, MB", max(batch([case]).megabytes for case in ours.cases))


def check_repeatability(cases: list[Case], first_output: str) -> None:
    def lines(output: str) -> set[str]:
        return set(re.sub(r'"micros": ?[\d.]+', "", output).splitlines())

    again = lines(batch(cases[::-1], "-j", "2").output)
    if changed := lines(first_output) - again:
        raise SystemExit(f"in reverse order on two threads, these change: {changed}")


def growth_figures(with_egglog: bool) -> Iterator[Figure]:
    def best_of_three(*command: str | Path) -> Finished:
        return min((execute(*command) for _ in range(3)), key=lambda run: run.lines()[0]["seconds"])

    finished = best_of_three(BENCH, "growth", "11")
    ours = finished.lines()[0]
    if (ours["classes"], ours["nodes"]) != (2047, 173_063):
        raise SystemExit(f"growth 11 gave the wrong e-graph: {ours}")
    yield Figure("peak memory for 2,047 classes and 173,063 nodes, MB", finished.megabytes)
    if with_egglog:
        script = Path(__file__).parent / "peers" / "egglog_peer.py"
        theirs = best_of_three(sys.executable, script, "11").lines()[0]["seconds"]
        name = f"egglog's {theirs:.2f} s / our {ours['seconds']:.2f} s"
        yield Figure(name, theirs / ours["seconds"])


def extraction_figures(folder: Path) -> Iterator[Figure]:
    if not folder.exists():
        return
    recorded = json.loads((folder / "costs.json").read_text())
    finished = {name: execute(BENCH, "extract", folder / name) for name in recorded}
    excess = [run.lines()[0]["cost"] / recorded[name]["dag"] - 1 for name, run in finished.items()]
    yield Figure(f"recorded costs matched, of {len(excess)}", sum(e < 1e-6 for e in excess))
    yield Figure("worst excess, %", round(100 * max(0, *excess), 3))
    yield Figure("longest run, s", max(run.seconds for run in finished.values()))


def startup_figure() -> Figure:
    def seconds(*command: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    expression = "x[1:-1][1:-1][1:-1].shape[0]"
    ours = statistics.median(seconds(SHAPESAT, "simplify", "-e", expression) for _ in range(5))
    sympy = statistics.median(seconds(sys.executable, "-c", "import sympy") for _ in range(5))
    return Figure(f"one line in {ours * 1e3:.0f} ms / `import sympy`", ours / sympy)
