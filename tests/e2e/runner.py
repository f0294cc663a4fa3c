"""Runs programs on each device, the CUDA stand-in among them, and reads what they give."""

import ctypes
import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = sorted((Path(__file__).resolve().parents[2] / "docs" / "examples").glob("*.shape"))
# Whether the program has a sanitizer: it is then slow, and cannot run under `ulimit -v`.
SANITIZED = "SHAPESAT_SANITIZED" in os.environ
KERNEL_SANITIZERS = (
    "-fsanitize=address,alignment,signed-integer-overflow,integer-divide-by-zero,shift"
    " -fsanitize=float-cast-overflow -fno-sanitize-recover=all"
)


def loads(*names):
    for name in names:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


def has_gpu():
    driver = loads("libcuda.so.1")
    return driver is not None and driver.cuInit(0) == 0


NVCC = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
NVRTC = loads(*(f"{at}libnvrtc.so.{v}" for at in ("", "/usr/local/cuda/lib64/") for v in (13, 12)))
needs_nvcc = pytest.mark.skipif(NVCC is None, reason="nvcc is not installed")
needs_nvrtc = pytest.mark.skipif(NVRTC is None, reason="NVRTC is not installed")
needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")
needs_no_gpu = pytest.mark.skipif(has_gpu(), reason="there is a GPU")


@functools.cache
def sanitizer_library():
    found = subprocess.run(
        ["c++", "-print-file-name=libasan.so"], capture_output=True, text=True, check=True
    )
    return found.stdout.strip()


@dataclass
class Result:
    code: int
    errors: str
    outputs: list

    def statistic(self, name):
        lines = [line for line in self.errors.splitlines() if line.startswith(f"{name}: ")]
        return lines[-1].split(": ")[1]


class Runner:
    """A device is `interpreter`, `cpu`, `cuda`, `auto`, or `stand-in`: CUDA on the host."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def stand_in(self, sanitize=True):
        """The environment in which the stand-in takes the place of CUDA."""
        env = {"LD_LIBRARY_PATH": str(self.program.parent / "stand_in")}
        # A sanitized program has a runtime of its own, and a process can hold only one.
        if sanitize and not SANITIZED:
            env |= {
                "LD_PRELOAD": sanitizer_library(),
                "ASAN_OPTIONS": "detect_leaks=0",
                "STAND_IN_FLAGS": KERNEL_SANITIZERS,
            }
        return env

    def words(self, source, inputs):
        """Saves the program and its arrays, and gives the words that name them."""
        (self.folder / "program.shape").write_text(source)
        words = ["program.shape"]
        for k, (name, value) in enumerate(inputs.items()):
            if isinstance(value, np.ndarray):
                np.save(self.folder / f"input{k}.npy", value)
            words.append(
                f"{name}=input{k}.npy" if isinstance(value, np.ndarray) else f"{name}={value}"
            )
        return words

    def call(self, command, env=None):
        out = self.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=os.environ | (env or {}),
            timeout=120,
            check=False,
        )
        written = sorted(out.glob("*"), key=lambda path: int(path.stem))
        return Result(
            done.returncode, done.stderr + done.stdout, [np.load(path) for path in written]
        )

    def __call__(self, source, inputs, device, *options, env=None):
        if device == "stand-in":
            device, env = "cuda", self.stand_in() | (env or {})
        command = [self.program, "run", *self.words(source, inputs), "--device", device]
        return self.call([*command, "--out", "out", "--stats", *options], env)

    def agrees(self, source, inputs, device, *options, env=None):
        """Asserts that compiled code gives what the interpreter does, or refuses as it does."""
        want = self(source, inputs, "interpreter", *options)
        got = self(source, inputs, device, *options, env=env)
        sizes = {name: np.shape(value) or value for name, value in inputs.items()}
        context = f"{source}\n{sizes}\n{want.errors}\n{got.errors}"
        assert want.code in (0, 1), context
        assert (got.code, len(got.outputs)) == (want.code, len(want.outputs)), context
        assert got.code != 0 or got.statistic("device") != "interpreter", context
        for k, (actual, desired) in enumerate(zip(got.outputs, want.outputs, strict=True)):
            assert_same(actual, desired, f"output {k} of\n{context}")
        return got


def assert_same(got, want, context=""):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), context
    tolerance = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}.get(want.dtype.name)
    if tolerance is None:
        np.testing.assert_array_equal(got, want, context)
        return
    # A difference of large numbers is only as exact as they are.
    scale = float(np.abs(want[np.isfinite(want)]).max(initial=8))
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale, err_msg=context)
