"""Runs shapesat-onnx beside onnxslim, and each model in ONNX Runtime before and after.

    PYTHONPATH=build/python python tests/bench/onnx_peers.py NAME.onnx ...

Beside each model lie its inputs, in NAME.0.npz, NAME.1.npz and so on. The last are timed. Needs
onnxslim and GNU time. Times are CPU times on one thread, the least of several runs taken in turn.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from shapesat.onnx._table import counts

LEVELS = onnxruntime.GraphOptimizationLevel
#: A model is run for about this many seconds in each round.
RUNNING_TIME = 0.3


def least(jobs: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - start)
    return best


def command(module: str, source: Path, target: Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    arguments = ["time", "-f", "%U %S %M", sys.executable, "-m", module, str(source), str(target)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(arguments, check=True, capture_output=True, env=environment)
    user, system, peak = map(float, done.stderr.split()[-3:])
    return user + system, peak * 1024 / 1e6


def session(path: Path, level: Any = LEVELS.ORT_ENABLE_ALL) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options)


def difference(runners: Sequence[Any], feeds: Sequence[dict[str, Any]]) -> str:
    """The largest between the outputs of two sessions, as a share of an output's largest value."""
    before, after = ([out for feed in feeds for out in each.run(None, feed)] for each in runners)
    if [out.shape for out in before] != [out.shape for out in after]:
        return "other shapes"
    pairs = zip(before, after, strict=True)
    return f"{max(np.abs(a - b).max() / (np.abs(a).max() or 1) for a, b in pairs):.0g}"


def measure(path: Path, scratch: Path, rounds: int, with_peer: bool) -> dict[str, str]:
    feeds = [dict(np.load(file)) for file in sorted(path.parent.glob(f"{path.stem}.*.npz"))]
    modules = ["onnxslim"] * with_peer + ["shapesat.onnx"]
    results = [scratch / f"{module}.onnx" for module in modules]
    runs = [list(map(command, modules, [path] * 2, results)) for _ in range(rounds)]
    seconds, peaks = np.min(runs, axis=0).T
    totals = [counts(onnx.load(each, load_external_data=False)) for each in (path, *results)]
    pair = path, results[-1]
    plain = difference([session(each, LEVELS.ORT_DISABLE_ALL) for each in pair], feeds)
    loads = least([partial(session, each) for each in pair], rounds)
    runners = list(map(session, pair))
    jobs = [partial(each.run, None, feeds[-1]) for each in runners]
    latencies = least(jobs, rounds * int(1 + RUNNING_TIME / least(jobs, 1)[0]))
    return {
        "Model": path.stem,
        "Shape nodes": " / ".join(f"{total['shape nodes']:,}" for total in totals),
        "All nodes": " / ".join(f"{total['all nodes']:,}" for total in totals),
        "Seconds": " / ".join(f"{each:.1f}" for each in seconds),
        "Peak MB": " / ".join(f"{each:,.0f}" for each in peaks),
        "Load": f"{loads[1] / loads[0]:.2f}",
        "Latency": f"{latencies[1] / latencies[0]:.2f}",
        "Difference, optimizer off / on": f"{plain} / {difference(runners, feeds)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true", help="leave onnxslim out")
    args = parser.parse_args()
    for path in args.models:
        with tempfile.TemporaryDirectory() as scratch:
            row = measure(path, Path(scratch), args.rounds, not args.no_peer)
        if path == args.models[0]:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
