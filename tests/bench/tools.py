"""Runs shapesat and its peers."""

import importlib
import importlib.metadata
import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpora import ROOT, Case, Run
from peers import scalar
from peers.common import Peer, Skipped
from peers.halide_peer import Halide
from peers.isolated import Isolated

BUILD = ROOT / "build"
SHAPESAT, BENCH = BUILD / "shapesat", BUILD / "shapesat_bench"
OURS, FAST = "shapesat", "shapesat fast"
HALIDES = ("halide", "halide-pypi")
# The peers that are called from Python, by the distribution that each needs.
PYTHON_PEERS = {"tvm": "apache-tvm", "tinygrad": "tinygrad", "z3": "z3-solver", "sympy": "sympy"}
PEERS = (*HALIDES, *PYTHON_PEERS, "egglog")


@dataclass
class Finished:
    output: str
    seconds: float
    megabytes: float

    def lines(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]


def execute(*command: str | Path, stdin: str = "") -> Finished:
    """GNU time reads the peak memory, as a child of Python would start at Python's own."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        output = subprocess.check_output(
            ["time", "-f", "%M", "-o", peak.name, *command], input=stdin, text=True
        )
        return Finished(output, time.perf_counter() - start, int(peak.read()) / 1024)


def as_lines(cases: list[Case]) -> str:
    return "".join(json.dumps({"id": case.id, "source": case.source}) + "\n" for case in cases)


def batch(cases: list[Case], *options: str) -> Finished:
    """One pass of the program itself."""
    return execute(SHAPESAT, "simplify", "--jsonl", *options, stdin=as_lines(cases))


def run_ours(cases: list[Case], effort: str) -> Run:
    run = Run(cases)
    replies = execute(BENCH, "simplify", effort, "/dev/stdin", stdin=as_lines(cases)).lines()
    for case, reply in zip(cases, replies, strict=True):
        run.record(case, scalar.parse(reply["source"]), reply["micros"])
    return run


def run_peer(peer: Peer, cases: list[Case]) -> Run:
    run = Run(cases)
    for case in cases:
        try:
            run.record(case, *peer(case.source))
        except Skipped as reason:
            if str(reason) == "timeout":
                run.timed_out.append(case.id)
    return run


def version(name: str) -> str | None:
    """None if the peer is not installed."""
    if name in HALIDES and not (BUILD / "peers" / name).exists():
        return None
    if name == "halide":
        needs = subprocess.check_output(["ldd", BUILD / "peers" / name], text=True)
        return str(re.findall(r"libHalide(\d*)", needs)[0])
    try:
        return importlib.metadata.version(PYTHON_PEERS.get(name, name.removesuffix("-pypi")))
    except importlib.metadata.PackageNotFoundError:
        return None


def start_peer(name: str, seconds: int) -> Peer:
    if name in HALIDES:
        return Halide(BUILD / "peers" / name, seconds)
    return Isolated(importlib.import_module(f"peers.{name}_peer").simplify, seconds)
