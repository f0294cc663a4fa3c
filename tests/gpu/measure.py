#!/usr/bin/env python3
"""Check the example programs against NumPy, and time them beside their peers.

    measure.py [--device cuda|cpu] [--megabytes 100] [EXAMPLE...]

Each is called from Python, as a user calls it. On a GPU the peers are a copy of the same bytes,
PyTorch eager and torch.compile(dynamic=True); on the CPU they are a copy and NumPy.
It runs from a bundle (`./dev gpu-bundle`), or from a checkout whose tests are built.
"""

from __future__ import annotations

import argparse
import ast
import math
import os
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
if wheel := next(HERE.glob("shapesat-*.whl"), None):
    # It holds every library that it needs, so it runs wherever it is unpacked.
    UNPACKED = tempfile.TemporaryDirectory()
    shutil.unpack_archive(wheel, UNPACKED.name, "zip")
    PROGRAM, EXAMPLES = Path(UNPACKED.name, "shapesat", "shapesat"), HERE / "examples"
    PROGRAM.chmod(0o755)
    sys.path.insert(0, UNPACKED.name)
else:
    PROGRAM, EXAMPLES = HERE.parents[1] / "build/shapesat", HERE.parents[1] / "docs/examples"
    sys.path.append(str(PROGRAM.parent / "python"))

import shapesat  # noqa: E402

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "i64": np.int64}
TOLERANCES = {"float16": 1e-2, "float32": 1e-3}
# After this long, the slow peer and the sanitizer are left out, so a run stays under 8 minutes.
PATIENCE_SECONDS = 400

# Sizes at which the inputs take about 100 MB (or the output, for a gather). The first one scales.
SIZES: dict[str, dict[str, int]] = {
    "attention": {"b": 32, "s": 512, "t": 1024},
    "branches": {"n": 5, "m": 5_000_000},
    "broadcast": {"n": 6_250_000, "m": 6_250_000},
    "channels_last": {"b": 166, "c": 3, "h": 224, "w": 224},
    "embedding_norm": {"b": 512, "s": 2049, "v": 50_000},
    "growing_loop": {"steps": 200},
    "layer_norm": {"rows": 24_576, "n": 1024},
    "rotary": {"b": 96, "s": 2048, "t": 4096, "offset": 100},
    "shuffle_round_trip": {"b": 24, "c": 16, "h": 128, "w": 128},
    "sliding_cache": {"b": 384, "past": 4096, "s": 16, "window": 4096},
    "softmax": {"rows": 49_152, "n": 1024},
    "split_heads": {"b": 128, "s": 2048},
    "stencil": {"h": 5000, "w": 5000},
    "symbolic_slices": {"n": 5000, "m": 5000, "a": 3, "b": -3, "step": 2},
    "triple_slice": {"n": 25_000_000},
    "window_partition": {"b": 48, "h": 256, "w": 256},
}
# These have a loop or a matrix product, so they stay out of the mean.
NOT_MEMORY_BOUND = {"attention", "growing_loop"}

Arrays = dict[str, Any]
#: Seconds, by column.
Row = dict[str, float]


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
        node.attr = {"transpose": "permute", "max": "amax", "astype": "to"}.get(
            node.attr, node.attr
        )
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.slice, ast.Tuple) and ast.unparse(node.slice.elts[0]) == "::-1":
            node.slice.elts[0] = ast.Slice()
            return ast.parse(f"{ast.unparse(node)}.flip(0)", mode="eval").body
        return node


def torch_function(example: Example, device: str) -> Callable[..., Any]:
    import torch

    same = ("concatenate", "exp", "maximum", "ones_like", "sqrt", "where", "zeros_like")
    scope = {name: getattr(torch, name) for name in same} | {
        "f16": torch.float16,
        "f32": torch.float32,
        "arange": lambda n: torch.arange(n, device=device),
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


def median_seconds(run: Callable[[], Any], runs: int, wait: Callable[[], Any]) -> float:
    """Of five batches. Each ends when its work has."""
    run()
    times = []
    for _ in range(5):
        wait()
        start = time.perf_counter()
        for _ in range(runs):
            run()
        wait()
        times.append((time.perf_counter() - start) / runs)
    return statistics.median(times)


def check(outputs: Any, expected: list[Any]) -> None:
    for k, (output, want) in enumerate(zip(as_tuple(outputs), expected, strict=True)):
        got = np.asarray(output.cpu() if hasattr(output, "cpu") else output)
        # NumPy adds long columns one by one in float32, so the scale of a sum counts too.
        scale = float(np.abs(want).max(initial=0))
        tolerance = TOLERANCES.get(want.dtype.name, 0) * max(min(scale, 1), scale / 10)
        if (got.dtype, got.shape) != (want.dtype, want.shape) or not np.allclose(
            got, want, 0, tolerance
        ):
            raise AssertionError(f"output {k} differs from NumPy's")


def measure(example: Example, device: str, uses_torch: bool, has_time: bool) -> Row:
    inputs = example.inputs()
    in_numpy = with_numpy(example, inputs)
    expected = in_numpy()
    half = sum(np.asarray(value).nbytes for value in [*inputs.values(), *expected]) // 2
    source: Any = np.ones(half, np.uint8)
    wait: Callable[[], Any] = lambda: None  # noqa: E731
    if uses_torch:
        import torch

        wait = torch.cuda.synchronize if device == "cuda" else wait
        source = torch.from_numpy(source).to(device)
        inputs = {
            name: torch.from_numpy(value).to(device) if isinstance(value, np.ndarray) else value
            for name, value in inputs.items()
        }
    runs = 50 if device == "cuda" else 2
    function = shapesat.compile(example.path.read_text(), device=device)  # type: ignore[arg-type]
    start = time.perf_counter()
    outputs = function(**inputs)
    wait()
    row = {"first call": time.perf_counter() - start}
    check(outputs, expected)
    if function.notes:
        raise AssertionError(function.notes[0])
    del outputs
    row["shapesat"] = median_seconds(lambda: function(**inputs), runs, wait)
    target = source + 0
    row["copy"] = median_seconds(lambda: target.__setitem__(..., source), runs, wait)
    if not uses_torch:
        return row | {"numpy": median_seconds(in_numpy, runs, wait)}
    try:
        eager, arguments = torch_function(example, device), example.sizes | inputs
        row["eager"] = median_seconds(lambda: eager(**arguments), runs, wait)
        if has_time and example.path.stem != "growing_loop":
            torch.compiler.reset()
            compiled = torch.compile(eager, dynamic=True)
            row["torch.compile"] = median_seconds(lambda: compiled(**arguments), runs, wait)
    except Exception as error:  # A peer's failure must not hide shapesat's own figures.
        print(f"PyTorch failed on {example.path.stem}: {error!r:.200}")
    return row


def sanitize(tool: str, example: Example, folder: Path) -> str | None:
    """Gives the end of the report, if compute-sanitizer or the program fails."""
    words = []
    for name, value in example.inputs().items():
        np.save(folder / f"{name}.npy", value)
        words.append(f"{name}={folder / name}.npy")
    libraries = [str(lib) for entry in sys.path for lib in Path(entry).glob("nvidia/*/lib")]
    path = ":".join([*filter(None, [os.environ.get("LD_LIBRARY_PATH")]), *libraries])
    for kind in ("memcheck", "racecheck"):
        run = [PROGRAM, "run", example.path, "--device", "cuda", "--out", folder / "out", *words]
        done = subprocess.run(
            [tool, "--tool", kind, "--error-exitcode", "9", *map(str, run)],
            env=os.environ | {"LD_LIBRARY_PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            return (done.stdout + done.stderr).strip()[-600:]
    return None


def sanitize_all(examples: list[Example], folder: Path, deadline: float) -> bool:
    """Returns whether no fault was found."""
    tool = shutil.which("compute-sanitizer", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
    # On some machines it refuses the GPU, whatever the program. This one has no kernel.
    (folder / "nothing.shape").write_text("return 1")
    probe = Example(folder / "nothing.shape", {})
    if tool is None or (refusal := sanitize(tool, probe, folder)):
        print(
            "compute-sanitizer "
            + ("is not installed" if tool is None else f"does not run here: {refusal}")
        )
        return True
    reports = []
    for example in examples:
        if time.monotonic() < deadline:
            reports.append(sanitize(tool, example.scaled(0.01), folder))
            print(f"compute-sanitizer on {example.path.stem}: {reports[-1] or 'clean'}", flush=True)
    return not any(reports)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("examples", nargs="*", default=list(SIZES), metavar="EXAMPLE")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--torch", action="store_true", help="take PyTorch's tensors on the CPU too"
    )
    parser.add_argument("--megabytes", type=float, default=100)
    args = parser.parse_args()
    uses_torch = args.torch or args.device == "cuda"
    if args.device == "cuda":
        import torch

        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    peers = ["copy", "eager", "torch.compile"] if uses_torch else ["copy", "numpy"]
    columns = ["shapesat", *peers, "first call"]
    print(f"{'milliseconds':20}" + "".join(f"{column:>14}" for column in columns), flush=True)

    deadline, failed, rows = time.monotonic() + PATIENCE_SECONDS, False, {}
    examples = [
        Example(EXAMPLES / f"{name}.shape", SIZES[name]).scaled(args.megabytes / 100)
        for name in args.examples
    ]
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{temporary}/inductor"
        os.environ["XDG_CACHE_HOME"] = temporary
        for example in examples:
            name = example.path.stem
            try:
                row = measure(example, args.device, uses_torch, time.monotonic() < deadline)
            except (AssertionError, ValueError, RuntimeError) as error:
                print(f"{name:20}FAILED: {error}", flush=True)
                failed = True
                continue
            rows[name] = row
            cells = [f"{row[c] * 1000:14.3f}" if c in row else f"{'-':>14}" for c in columns]
            print(f"{name:20}{''.join(cells)}  right", flush=True)
        bound = [row for name, row in rows.items() if name not in NOT_MEMORY_BOUND]
        for peer in peers:
            if ratios := [row[peer] / row["shapesat"] for row in bound if peer in row]:
                summary = f"{statistics.geometric_mean(ratios):.2f} (least {min(ratios):.2f})"
                print(f"{peer} / shapesat over {len(ratios)} memory-bound examples: {summary}")
        if args.device == "cuda":
            failed |= not sanitize_all(examples, Path(temporary), deadline)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
