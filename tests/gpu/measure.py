#!/usr/bin/env python3
"""Check the example programs against NumPy, and time them beside their peers.

    measure.py [--device cuda|cpu] [--megabytes 100] [--instructions] [EXAMPLE...]

On a GPU the peers are a copy of the same bytes, PyTorch eager, torch.compile(dynamic=True) and
`--effort none`. On the CPU they are a copy of the same bytes, NumPy and `--effort none`.
It runs from a bundle (`./dev gpu-bundle`), or from a checkout whose tests are built.
"""

from __future__ import annotations

import argparse
import ast
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
IN_BUNDLE = (HERE / "bin").is_dir()
PROGRAMS = HERE / "bin" if IN_BUNDLE else HERE.parents[1] / "build"
EXAMPLES = HERE / "examples" if IN_BUNDLE else HERE.parents[1] / "docs" / "examples"

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "i64": np.int64}
TOLERANCES = {"float16": 1e-2, "float32": 1e-3}
# After this long, the slow checks and peers are left out, so the whole run stays under 8 minutes.
PATIENCE_SECONDS = 380

# Sizes at which the inputs take about 100 MB (or the output, for a gather). The first one scales.
SIZES: dict[str, dict[str, int]] = {
    "attention": {"b": 32, "s": 512, "t": 1024},
    "branches": {"n": 5, "m": 5_000_000},
    "broadcast": {"n": 6_250_000, "m": 6_250_000},
    "embedding_norm": {"b": 512, "s": 2049, "v": 50_000},
    "growing_loop": {"steps": 200},
    "rotary": {"b": 96, "s": 2048, "t": 4096, "offset": 100},
    "shuffle_round_trip": {"b": 24, "c": 16, "h": 128, "w": 128},
    "sliding_cache": {"b": 384, "past": 4096, "s": 16, "window": 4096},
    "split_heads": {"b": 128, "s": 2048},
    "stencil": {"h": 5000, "w": 5000},
    "symbolic_slices": {"n": 5000, "m": 5000, "a": 3, "b": -3, "step": 2},
    "triple_slice": {"n": 25_000_000},
    "window_partition": {"b": 48, "h": 256, "w": 256},
}
# These have a loop or a matrix product, so they stay out of the mean.
NOT_MEMORY_BOUND = {"attention", "growing_loop"}

Arrays = dict[str, Any]

# On one core, processor time is the time of a run, and other processes disturb it less.
ONE_CORE = len(os.sched_getaffinity(0)) == 1


@dataclass
class Example:
    path: Path
    sizes: dict[str, int]

    def __post_init__(self) -> None:
        body = ast.parse(self.path.read_text()).body
        self.declarations = [s for s in body if isinstance(s, ast.AnnAssign)]
        self.statements = [s for s in body if not isinstance(s, ast.AnnAssign)]

    def scaled(self, factor: float) -> Example:
        """The same with about `factor` times the data."""
        names = {"branches": ["m"], "broadcast": ["n", "m"]}.get(
            self.path.stem, list(self.sizes)[:1]
        )
        return Example(
            self.path, self.sizes | {k: math.ceil(self.sizes[k] * factor) for k in names}
        )

    def inputs(self) -> Arrays:
        numbers = np.random.default_rng(0)
        inputs: Arrays = {}
        for declaration in self.declarations:
            name, annotation = ast.unparse(declaration.target), declaration.annotation
            if not isinstance(annotation, ast.Subscript):
                inputs[name] = self.sizes[name]
                continue
            shape = eval(ast.unparse(annotation.slice), {}, self.sizes)
            dtype = DTYPES[ast.unparse(annotation.value)]
            if dtype is np.int64:
                inputs[name] = numbers.integers(0, self.sizes["v"], shape)
            else:
                inputs[name] = numbers.standard_normal(shape, dtype=np.float32).astype(dtype)
        return inputs

    def function(self, scope: dict[str, Any], statements: list[ast.stmt]) -> Callable[..., Any]:
        """The program as a Python function of its sizes and inputs."""
        names = {*self.sizes, *(ast.unparse(d.target) for d in self.declarations)}
        lines = ast.unparse(ast.Module(statements, [])).splitlines()
        source = "\n    ".join([f"def program({', '.join(sorted(names))}):", *lines])
        scope = scope | {"assume": lambda condition: None}
        exec(source, scope)
        program: Callable[..., Any] = scope["program"]
        return program


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def with_numpy(example: Example, inputs: Arrays) -> Callable[[], list[Any]]:
    program = example.function(vars(np) | DTYPES, example.statements)

    def own(value: Any) -> Any:
        """A view has cost nothing yet, so it is made a contiguous copy."""
        shared = any(np.may_share_memory(value, given) for given in inputs.values())
        return np.array(value, order="C", copy=True if shared else None)

    return lambda: [own(value) for value in as_tuple(program(**example.sizes | inputs))]


class Torchify(ast.NodeTransformer):
    """Respells what PyTorch does not take as NumPy writes it."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        node.attr = {"transpose": "permute", "max": "amax"}.get(node.attr, node.attr)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.slice, ast.Tuple) and ast.unparse(node.slice.elts[0]) == "::-1":
            node.slice.elts[0] = ast.Slice()
            return ast.parse(f"{ast.unparse(node)}.flip(0)", mode="eval").body
        return node


def torch_function(example: Example) -> Callable[..., Any]:
    import torch

    same = ("concatenate", "exp", "maximum", "ones_like", "sqrt", "where", "zeros_like")
    scope = {name: getattr(torch, name) for name in same} | {
        "f32": torch.float32,
        "arange": lambda n: torch.arange(n, device="cuda"),
        "take": lambda table, ids, axis: table[ids],
        "roll": lambda x, shifts, axis: torch.roll(x, shifts, axis),
        "pad": lambda x, pairs: torch.nn.functional.pad(x, [w for p in pairs[::-1] for w in p]),
    }
    source = ast.unparse(ast.Module(example.statements, []))
    program = example.function(scope, Torchify().visit(ast.parse(source)).body)

    def own(**arguments: Any) -> list[Any]:
        tensors = [v for v in as_tuple(program(**arguments)) if isinstance(v, torch.Tensor)]
        is_view = example.path.stem in ("triple_slice", "split_heads")
        dense = torch.contiguous_format
        return [v.clone(memory_format=dense) if is_view else v.contiguous() for v in tensors]

    return own


def median_seconds(
    run: Callable[[], Any], runs: int, wait: Callable[[], Any] = lambda: None
) -> float:
    """Timed as `shapesat_time` does: the median of five batches."""
    clock = time.process_time if ONE_CORE else time.perf_counter
    run()
    times = []
    for _ in range(5):
        wait()
        start = clock()
        for _ in range(runs):
            run()
        wait()
        times.append((clock() - start) / runs)
    return statistics.median(times)


def environment(folder: Path) -> dict[str, str]:
    """An empty cache, the bundle's libraries, and the CUDA libraries that came with PyTorch."""
    wheels = [lib for entry in sys.path for lib in Path(entry).glob("nvidia/*/lib")]
    libraries = [os.environ.get("LD_LIBRARY_PATH"), HERE / "lib" if IN_BUNDLE else None, *wheels]
    return os.environ | {
        "XDG_CACHE_HOME": str(folder / "cache"),
        "LD_LIBRARY_PATH": ":".join(str(path) for path in libraries if path),
    }


def save(inputs: Arrays, folder: Path) -> list[str]:
    words = []
    for name, value in inputs.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
        words.append(
            f"{name}={folder / name}.npy" if isinstance(value, np.ndarray) else f"{name}={value}"
        )
    return words


def call(command: list[Any], folder: Path, expected: list[Any]) -> str:
    """Runs a command that writes to `folder/out`, and raises unless that is what NumPy gives."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    done = subprocess.run(
        command, env=environment(folder), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise AssertionError((done.stdout + done.stderr).strip()[-600:])
    for k, want in enumerate(expected):
        got = np.load(folder / "out" / f"{k}.npy")
        # NumPy adds long columns one by one in float32, so the scale of a sum counts too.
        tolerance = TOLERANCES.get(want.dtype.name, 0) * max(1, np.abs(want).max(initial=0) / 10)
        if (got.dtype, got.shape) != (want.dtype, want.shape) or not np.allclose(
            got, want, 0, tolerance
        ):
            raise AssertionError(f"output {k} differs from NumPy's")
    return done.stdout


def time_shapesat(
    example: Example, inputs: Arrays, device: str, runs: int, folder: Path
) -> dict[str, float]:
    expected = with_numpy(example, inputs)()
    words = save(inputs, folder)
    row = {}
    for effort, column in (("default", "shapesat"), ("none", "effort none")):
        command = [
            PROGRAMS / "shapesat_time",
            example.path,
            device,
            effort,
            str(runs),
            folder / "out",
            *words,
        ]
        try:
            fields = dict(line.split(": ") for line in call(command, folder, expected).splitlines())
            if not fields["device"].startswith(device):
                raise AssertionError(f"it cannot run on {device}, only on the {fields['device']}")
        except AssertionError as error:
            # Without folding, a rank may stay unknown, and then nothing can be compiled.
            if effort == "none" and "cannot run on" in str(error):
                continue
            raise
        row[column] = float(fields["cpu seconds" if ONE_CORE else "median seconds"])
        row.setdefault("compile", float(fields["compile seconds"]))
    moved = sum(np.asarray(value).nbytes for value in [*inputs.values(), *expected])
    return row | {"bytes": moved}


def time_cpu_peers(example: Example, inputs: Arrays, runs: int, moved: int) -> dict[str, float]:
    source = np.ones(moved // 2, np.uint8)
    target = source.copy()
    return {
        "copy": median_seconds(lambda: np.copyto(target, source), runs),
        "numpy": median_seconds(with_numpy(example, inputs), 1),
    }


def time_gpu_peers(
    example: Example, inputs: Arrays, runs: int, moved: int, with_compile: bool
) -> dict[str, float]:
    import torch

    wait = torch.cuda.synchronize
    source = torch.ones(moved // 2, dtype=torch.uint8, device="cuda")
    target = source.clone()
    arrays = {k: torch.from_numpy(v).cuda() for k, v in inputs.items() if isinstance(v, np.ndarray)}
    arguments = example.sizes | arrays
    eager = torch_function(example)
    row = {
        "copy": median_seconds(lambda: target.copy_(source), runs, wait),
        "eager": median_seconds(lambda: eager(**arguments), runs, wait),
    }
    if with_compile and example.path.stem != "growing_loop":
        torch.compiler.reset()
        compiled = torch.compile(eager, dynamic=True)
        start = time.perf_counter()
        compiled(**arguments)
        wait()
        row["torch compile"] = time.perf_counter() - start
        row["torch.compile"] = median_seconds(lambda: compiled(**arguments), runs, wait)
    return row


def sanitize(example: Example, folder: Path) -> str:
    tool = shutil.which("compute-sanitizer") or shutil.which(
        "compute-sanitizer", path="/usr/local/cuda/bin"
    )
    if tool is None:
        return "right; no compute-sanitizer"
    inputs = example.inputs()
    run = [
        PROGRAMS / "shapesat",
        "run",
        example.path,
        "--device",
        "cuda",
        "--out",
        folder / "out",
        *save(inputs, folder),
    ]
    for check in ("memcheck", "racecheck"):
        call(
            [tool, "--tool", check, "--error-exitcode", "9", *run],
            folder,
            with_numpy(example, inputs)(),
        )
    return "right; sanitizer clean"


def measure(
    example: Example, device: str, folder: Path, has_time: bool
) -> tuple[dict[str, float], str]:
    runs = 20 if device == "cuda" else 2
    inputs = example.inputs()
    row = time_shapesat(example, inputs, device, runs, folder)
    if device == "cpu":
        return row | time_cpu_peers(example, inputs, runs, int(row["bytes"])), "right"
    verdict = sanitize(example.scaled(0.01), folder) if has_time else "right; out of time"
    try:
        row |= time_gpu_peers(example, inputs, runs, int(row["bytes"]), has_time)
    except Exception as error:  # A peer's failure must not hide shapesat's own figures.
        verdict += f"; PyTorch failed: {error!r:.120}"
    return row, verdict


def count_instructions(names: list[str]) -> None:
    """The PTX instructions in the 32-bit variants of each example's kernels, as a table's rows."""
    for name in names:
        cells = []
        for effort in ("default", "none"):
            command = [
                PROGRAMS / "shapesat",
                "emit",
                EXAMPLES / f"{name}.shape",
                "--target",
                "ptx",
                "--effort",
                effort,
            ]
            ptx = subprocess.run(
                list(map(str, command)), capture_output=True, text=True, check=False
            ).stdout
            kernels = [text for text in ptx.split(".entry ") if re.match(r"kernel_\d+_32", text)]
            cells += [len(kernels), len(re.findall(r"^\t[a-z@].*;$", "".join(kernels), re.M))]
        print(f"| `{name}` | {cells[0]} | {cells[1]} | {cells[3] or '-'} |")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("examples", nargs="*", default=list(SIZES), metavar="EXAMPLE")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--instructions", action="store_true", help="only count PTX instructions")
    args = parser.parse_args()
    if args.instructions:
        count_instructions(args.examples)
        return 0
    peers = ["numpy"] if args.device == "cpu" else ["eager", "torch.compile"]
    columns = ["shapesat", "copy", *peers, "effort none", "compile"]
    columns += ["torch compile"] if args.device == "cuda" else []
    print(f"{'milliseconds':20}" + "".join(f"{column:>14}" for column in columns), flush=True)

    start, failed, rows = time.monotonic(), False, {}
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{temporary}/inductor"
        for name in args.examples:
            example = Example(EXAMPLES / f"{name}.shape", SIZES[name]).scaled(args.megabytes / 100)
            try:
                rows[name], verdict = measure(
                    example,
                    args.device,
                    Path(temporary),
                    time.monotonic() - start < PATIENCE_SECONDS,
                )
            except AssertionError as error:
                print(f"{name:20}FAILED: {error}", flush=True)
                failed = True
                continue
            cells = [
                f"{rows[name][c] * 1000:14.3f}" if c in rows[name] else f"{'-':>14}"
                for c in columns
            ]
            print(f"{name:20}{''.join(cells)}  {verdict}", flush=True)

    bound = [row for name, row in rows.items() if name not in NOT_MEMORY_BOUND]
    for peer in ["copy", *peers, "effort none"]:
        if ratios := [row[peer] / row["shapesat"] for row in bound if peer in row]:
            mean = statistics.geometric_mean(ratios)
            summary = f"{mean:.2f} (least {min(ratios):.2f})"
            print(f"{peer} / shapesat over {len(ratios)} memory-bound examples: {summary}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
