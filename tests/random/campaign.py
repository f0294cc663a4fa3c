"""What the scalar campaigns share: their command line, their batches and their report."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

Answer = dict[str, Any]

BATCH = 2_000


class Tally(Counter[str]):
    def fault(self, seed: int, call: str, source: str, what: str | None) -> None:
        """Prints and counts `what`, if there is one."""
        if what:
            self["faults"] += 1
            print(f"== seed {seed}, {call}\n{source}\n--> {what}", flush=True)


def simplify_all(program: Path, setting: str, sources: Mapping[int, str]) -> list[Answer]:
    """An answer for the source of each seed."""
    lines = "".join(json.dumps({"id": seed, "source": s}) + "\n" for seed, s in sources.items())
    command = [str(program), "simplify", "--jsonl", *setting.split()]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode not in (0, 1) or len(answers) != len(sources):
        seed = list(sources)[min(len(answers), len(sources) - 1)]
        sys.exit(f"{setting}: exit code {done.returncode}, at or after seed {seed}\n{done.stderr}")
    return answers


def command_line(description: str, *, takes_program: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    if takes_program:
        default = Path(__file__).parents[2] / "build/shapesat"
        parser.add_argument("--program", type=Path, default=default)
    return parser


def run(arguments: argparse.Namespace, run_batch: Callable[[range, Tally], None]) -> int:
    """Prints the counts, and gives the exit code."""
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    tally = Tally(programs=len(seeds))
    for start in range(0, len(seeds), BATCH):
        run_batch(seeds[start : start + BATCH], tally)
    faults = tally.pop("faults", 0)
    print(", ".join(f"{count:,} {name}" for name, count in tally.items()) + f": {faults} faults")
    return 1 if faults else 0
