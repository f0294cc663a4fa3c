"""The benchmark's cases, and what one tool made of some of them."""

import json
import math
import statistics
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from peers import sampling, scalar

ROOT = Path(__file__).resolve().parents[2]
# Other people's data is kept beside the repository, and is optional.
DATA = ROOT.parent / "shared"
CORPORA = ("slices", "sizes", "indexing", "bounds", "reports", "stress")


@dataclass
class Case:
    id: str
    source: str
    goal: int | None  # a known minimum or a target, for the size
    recorded: list[int]  # the sizes that peers reached when the corpus was made

    @cached_property
    def program(self) -> scalar.Program:
        return scalar.parse(self.source)


def load(corpus: str, data: Path = DATA) -> list[Case]:
    """Empty if the corpus is not here."""
    path = (data if corpus == "bounds" else ROOT / "tests") / "corpus" / f"{corpus}.jsonl"
    cases = []
    for row in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        constant = row.get("truth") is not None
        goal = 0 if constant else row.get("minimum_linear", row.get("target"))
        recorded = [peer["size"] for peer in row.get("peers", {}).values() if "size" in peer]
        cases.append(Case(row["id"], row["source"], goal, recorded))
    return cases


def sample(cases: list[Case], count: int) -> list[Case]:
    """Evenly spaced; all of them if `count` is 0."""
    if not 0 < count < len(cases):
        return cases
    return [cases[k * len(cases) // count] for k in range(count)]


@dataclass
class Run:
    """A case without an answer counts at its input's size, and has no time."""

    cases: list[Case]
    sizes: dict[str, int] = field(default_factory=dict)
    micros: dict[str, float] = field(default_factory=dict)
    wrong: list[str] = field(default_factory=list)
    timed_out: list[str] = field(default_factory=list)

    def record(self, case: Case, result: scalar.Program, micros: float) -> None:
        if sampling.agree(case.program, result):
            self.sizes[case.id], self.micros[case.id] = result.size(), micros
        else:
            self.wrong.append(case.id)

    def keep_faster(self, again: "Run") -> None:
        for name, micros in self.micros.items():
            self.micros[name] = min(micros, again.micros.get(name, micros))

    def size(self, case: Case) -> int:
        return self.sizes[case.id] if case.id in self.sizes else case.program.size()

    def total(self, cases: list[Case] | None = None) -> int:
        return sum(map(self.size, self.cases if cases is None else cases))

    def missed_goals(self) -> list[Case]:
        return [c for c in self.cases if c.goal is not None and self.size(c) > c.goal]

    def median(self) -> float:
        return statistics.median(self.micros.values()) if self.micros else math.nan

    def milliseconds(self) -> float:
        return sum(self.micros.values()) / 1000

    def percentile_99(self) -> float:
        times = sorted(self.micros.values())
        return times[int(0.99 * len(times))] if times else math.nan


Runs = dict[str, Run]  # by tool
