"""Times shapesat.onnx beside onnxslim, and the models in ONNX Runtime before and after.

    PYTHONPATH=build/python python tests/bench/onnx_peers.py FOLDER

FOLDER holds the models and a models.json with their input shapes. Needs onnxslim.
Times are this machine's CPU time on one thread, the least of several runs taken in turn.
"""

import argparse
import json
import os
import resource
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
import onnxslim

from shapesat.onnx import optimize

LEVELS = onnxruntime.GraphOptimizationLevel


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least(jobs: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = cpu_seconds()
            job()
            best[index] = min(best[index], cpu_seconds() - start)
    return best


def command(module: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [sys.executable, "-m", module, str(path), str(Path(scratch, "out.onnx"))]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        subprocess.run(arguments, check=True, capture_output=True, env=environment)


def runner(model: onnx.ModelProto, record: dict[str, Any], level: Any) -> Callable[[], object]:
    """Runs the model at the second of its recorded sizes, which is the smallest."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feed = {
        info.name: np.ones(
            record["input_shapes"][1][info.name],
            onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type),
        )
        for info in model.graph.input
    }
    return partial(session.run, None, feed)


def measure(path: Path, record: dict[str, Any], rounds: int) -> list[str]:
    """Each cell is a pair: the peer or the original first, then ours."""
    calls = [lambda: onnxslim.slim(onnx.load(path)), lambda: optimize(onnx.load(path))]
    commands = [partial(command, module, path) for module in ("onnxslim", "shapesat.onnx")]
    cells = ["{:.2f} / {:.2f}".format(*least(jobs, rounds)) for jobs in (calls, commands)]
    models = [onnx.load(path), optimize(onnx.load(path))]
    for level in (LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL):
        before, after = least([runner(model, record, level) for model in models], 100 * rounds)
        cells.append(f"{before * 1e6:.0f} / {after * 1e6:.0f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| Model | Call, s | Command, s | Latency, optimizer off, µs | Optimizer on, µs |")
    print("|---|---|---|---|---|")
    for name, record in json.loads((args.folder / "models.json").read_text())["models"].items():
        cells = measure(args.folder / record["file"], record, args.rounds)
        print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
