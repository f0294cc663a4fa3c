"""Finding the CUDA Toolkit's libraries, and what its compiler makes of the kernels."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from runner import EXAMPLES, NVCC, Runner, needs_nvcc

NVDISASM = next(
    (tool for entry in sys.path for tool in Path(entry).glob("nvidia/*/bin/nvdisasm")),
    shutil.which("nvdisasm"),
)
needs_sass = pytest.mark.skipif(not NVCC or not NVDISASM, reason="nvcc or nvdisasm is missing")


@pytest.fixture
def run(program, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Runner(program, tmp_path)


@needs_nvcc
def test_the_declarations_match_the_toolkits_headers(root):
    include = Path(NVCC).resolve().parents[1] / "include"
    command = ["c++", "-std=c++20", "-fsyntax-only", "-I", root, "-isystem", include]
    done = subprocess.run(
        [*command, root / "tests/gpu/abi_check.cpp"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def library(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["c++", "-shared", "-fPIC", "-x", "c++", "-", f"-Wl,-soname,{path.name}", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def old_nvrtc(folder):
    """It knows only sm_52, which no real one from 13 on does, and says when it is used."""
    return library(
        folder / "libnvrtc.so.12",
        """#include <dlfcn.h>
        extern "C" {
        int nvrtcVersion(int* major, int* minor) { *major = 12; *minor = 99; return 0; }
        int nvrtcGetNumSupportedArchs(int* count) { *count = 1; return 0; }
        int nvrtcGetSupportedArchs(int* all) { *all = 52; return 0; }
        int nvrtcDestroyProgram(void**) { return 0; }
        int nvrtcCreateProgram() { return 1; }
        const char* nvrtcGetErrorString(int) {
          return dlopen("libnvrtc-builtins.so.12.99", RTLD_NOW) ? "with builtins" : "found";
        }
        }""",
    )


def complaint(run, **env):
    env = run.stand_in(sanitize=False) | {"STAND_IN_CAPABILITY": "52"} | env
    return run("arange(n)", {"n": 3}, "cuda", env=env).errors


@pytest.mark.parametrize("folder", ["lib", "lib64"])
def test_an_older_nvrtc_is_taken_for_a_gpu_that_the_newest_has_dropped(run, folder):
    old_nvrtc(run.folder / "cuda" / folder)
    assert "nvrtcCreateProgram failed: found" in complaint(run, CUDA_HOME=str(run.folder / "cuda"))


@pytest.mark.unsanitized
def test_the_builtins_are_found_beside_an_nvrtc_that_is_already_loaded(run):
    loaded = old_nvrtc(run.folder / "elsewhere")
    library(loaded.with_name("libnvrtc-builtins.so.12.99"), "")
    assert "failed: with builtins" in complaint(run, LD_PRELOAD=str(loaded))


@pytest.mark.unsanitized
def test_python_finds_the_nvrtc_of_its_packages(run):
    old_nvrtc(run.folder / "packages" / "nvidia" / "cuda_nvrtc" / "lib")
    env = run.stand_in(sanitize=False) | {
        "STAND_IN_CAPABILITY": "52",
        "PYTHONPATH": os.pathsep.join([f"{run.program.parent}/python", f"{run.folder}/packages"]),
    }
    script = "import shapesat; shapesat.compile('arange(n)', device='cuda')(3)"
    assert "failed: found" in run.call([sys.executable, "-c", script], env).errors


@pytest.mark.unsanitized
def test_the_returns_of_a_shape_function_do_not_grow_with_its_outputs(shapesat, run):
    checks = "".join(f"require(n != {-k})\n" for k in range(1, 20))
    source = checks + "return " + ", ".join(f"n * m // (m + {k})" for k in range(300))
    code = shapesat("emit", "-e", source, "--target", "cuda").stdout
    functions = re.findall(r"^ANYWHERE i32 evaluate_.*?^}$", code, re.M | re.S)
    assert len(functions) == 4 and all(text.count(" return ") <= 9 for text in functions)
    n = np.array([5, 7, 2**40])
    for m, failure in [([3, 9, 4], None), ([3, -290, 4], "by zero"), ([3, 1, 2**40], "overflows")]:
        result = run(source, {"n": n, "m": np.array(m)}, "cpu")
        if failure:
            assert failure in result.errors and not result.outputs
        else:
            assert [each.tolist() for each in result.outputs] == [
                (n * m // np.add(m, k)).tolist() for k in range(300)
            ]
    assert "at element 1" in run(source, {"n": np.array([1, -19]), "m": 1}, "cpu").errors


def test_no_division_relies_on_a_sign_that_is_yet_to_be_checked(run):
    names = "abcdefghij"
    source = "".join(f"{name}: dim\n" for name in names) + "return a // (min(j, 5) + 1)"
    result = run(source, {name: np.array([1, -1 if name == "j" else 1]) for name in names}, "cpu")
    assert result.code == 1 and "j is a dim, so it cannot be negative" in result.errors


def sass(shapesat, tmp_path, source):
    """The machine code for sm_90 of each kernel with 32-bit indices."""
    (tmp_path / "k.ptx").write_text(shapesat("emit", "-e", source, "--target", "ptx").stdout)
    assembler = Path(NVCC).resolve().with_name("ptxas")
    subprocess.run([assembler, "-arch=sm_90", "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True)
    text = subprocess.check_output([NVDISASM, "-c", tmp_path / "k.cubin"], text=True)
    parts = re.findall(r"^\.text\.kernel_(\d+)_32:(.*?)(?=^//-{10}|\Z)", text, re.M | re.S)
    return [code for _, code in sorted(parts)]


def example(name):
    return next(path for path in EXAMPLES if path.stem == name).read_text()


ROWS = {
    "softmax": "e = exp(x - x.max(-1, keepdims=True))\nreturn e / e.sum(-1, keepdims=True)",
    "layer norm": "c = x - x.mean(-1, keepdims=True)\n"
    "return c / sqrt((c * c).mean(-1, keepdims=True) + 1e-5)",
}


@needs_sass
@pytest.mark.unsanitized
@pytest.mark.parametrize("length", ["1024", "n"])
@pytest.mark.parametrize(("dtype", "size"), [("f32", 4), ("f16", 2), ("bf16", 2)])
@pytest.mark.parametrize("name", ROWS)
def test_a_row_is_read_once_by_wide_loads(shapesat, tmp_path, name, dtype, size, length):
    code = sass(shapesat, tmp_path, f"x: {dtype}[rows, {length}]\n{ROWS[name]}")[0]
    # A warp shares the row. The narrow loads are the other path, for a row that is not aligned.
    packs = 1024 * size // 16 // 32
    assert len(re.findall(r"LDG\.E\.128", code)) == len(re.findall(r"STG\.E\.128", code)) == packs
    assert len(re.findall(r"LDG", code)) == packs + 32
    assert not re.search(r"\b(STL|LDL)\b", code)


@needs_sass
@pytest.mark.unsanitized
def test_tiles_and_long_sums_load_16_bytes_at_a_time(shapesat, tmp_path):
    for source in (
        example("channels_last"),
        "x: f16[n, m]\nreturn x.T",
        "x: f32[n]\nreturn x.sum()",
    ):
        code = sass(shapesat, tmp_path, source)[0]
        assert "LDG.E.128" in code and not re.search(r"\b(STL|LDL)\b", code)
    assert len(sass(shapesat, tmp_path, example("split_heads"))) == 1
