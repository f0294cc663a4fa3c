"""Emitted code builds by itself, and the examples become the kernels that they promise."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from runner import EXAMPLES, NVCC, NVRTC, loads, needs_nvcc, needs_nvrtc
from tensor_programs import Case

# It has a loop, a branch, a constant, a gather, a product, reductions and a division by a size.
PROGRAM = """
w: f32[n, n]
ids: i64[k]
steps: dim
require(n != 5)
x = take(w, ids, axis=0) @ w.T
for i in range(steps):
    x = roll(x, 1) + array([1, 2], dtype=f32)[i % 2] if i != 1 else x[::-1]
return x - x.max(axis=1, keepdims=True), x.size // (n - 1)
"""


def with_numpy(w, ids, steps):
    x = w[ids] @ w.T
    for i in range(steps):
        x = np.roll(x, 1) + [1, 2][i % 2] if i != 1 else x[::-1]
    return x - x.max(axis=1, keepdims=True)


def emit(shapesat, source, target, *options):
    return shapesat("emit", "-", "--target", target, *options, stdin=source).stdout


def kernels(code):
    return re.findall(r"^__device__ __forceinline__ void body_\d+\(.*?^}$", code, re.M | re.S)


def example(name):
    return next(path for path in EXAMPLES if path.stem == name).read_text()


def build(*command):
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.unsanitized
@pytest.mark.parametrize("target", ["cpp", "cuda"])
def test_the_entry_point_runs_the_program(shapesat, program, root, tmp_path, target):
    (tmp_path / "program.cpp").write_text(emit(shapesat, PROGRAM, target))
    stand_in = program.parent / "stand_in" / "libcuda.so.1"
    extra = ["-I", root / "tests/gpu/stand_in/include", stand_in, f"-Wl,-rpath,{stand_in.parent}"]
    (tmp_path / "main.cpp").write_text("""
#include "program.cpp"
#ifdef KERNEL
#define STREAM , nullptr
const Gpu device{};
void wait() { cudaStreamSynchronize(nullptr); }
void release(void* data) { cudaFreeAsync(data, nullptr); }
#else
#define STREAM
const Cpu device{};
void wait() {}
void release(void* data) { std::free(data); }
#endif
template <class T> T* place(T* data, int count) {
  return static_cast<T*>(device.hand_over(device.upload(data, count * sizeof(T))));
}
int main(int, char** words) {
  long long n = std::atoi(words[1]), ids[] = {std::atoi(words[2]), 0}, shape[2], number;
  float w[25], *out = nullptr;
  for (int k = 0; k < 25; ++k) w[k] = float(k % 7);
  float* given_w = place(w, 25);
  long long* given_ids = place(ids, 2);
  const char* error = shapesat_run(given_w, given_ids, n, 2, 4, &out, shape, &number STREAM);
  wait();
  if (error != nullptr) std::printf("%s %d", error, out == nullptr);
  for (int k = 0; error == nullptr && k < shape[0] * shape[1]; ++k) std::printf("%g ", out[k]);
  if (error == nullptr) std::printf("%lld", number), release(out);
  release(given_w);
  release(given_ids);
}
""")
    build(
        "c++",
        "-std=c++20",
        "-Wall",
        "-Wno-sequence-point",
        "-Wno-unknown-pragmas",
        "-Wno-unused-function",
        "-pthread",
        tmp_path / "main.cpp",
        "-o",
        tmp_path / "main",
        *(extra if target == "cuda" else []),
    )

    def output(*words):
        return subprocess.run(
            [tmp_path / "main", *words], capture_output=True, text=True, check=True
        ).stdout

    w = (np.arange(9) % 7).astype(np.float32).reshape(3, 3)
    assert [float(word) for word in output("3", "-1").split()] == [
        *with_numpy(w, [-1, 0], 4).flat,
        3,
    ]
    assert output("3", "3") == "6:5: take: an index is out of range for its axis, at element 0 1"
    assert output("5", "0").startswith("5:1: ")
    assert "zero" in output("1", "0")


@pytest.mark.unsanitized
@needs_nvcc
@pytest.mark.parametrize(
    "source", [PROGRAM, "n: dim\nk: int\nreturn n * k // (k - 1), n > k"], ids=["tensors", "sizes"]
)
@pytest.mark.unsanitized
def test_nvcc_builds_the_file_alone(shapesat, tmp_path, source):
    (tmp_path / "program.cu").write_text(emit(shapesat, source, "cuda"))
    build(
        NVCC,
        "-std=c++17",
        "-arch=sm_90",
        "--fmad=false",
        "-c",
        tmp_path / "program.cu",
        "-o",
        tmp_path / "program.o",
    )


@needs_nvrtc
def test_nvrtc_makes_machine_code_of_a_shape_function(shapesat):
    code = emit(shapesat, "x[1:-1][1:-1][1:-1].shape[0]", "cuda")
    start = code.index("#ifdef __CUDACC__")
    source = (
        code[start : code.index("// What the entry point")]
        + code[code.index("// Fills") : code.index("void run(")]
    )
    loads(*Path("/usr/local/cuda/lib64").glob("libnvrtc-builtins.so.*"))
    program = ctypes.c_void_p()
    NVRTC.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernels.cu", 0, None, None)
    assert NVRTC.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90")) == 0


@needs_nvrtc
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_nvrtc_compiles_each_example(shapesat, path):
    ptx = emit(shapesat, path.read_text(), "ptx")
    assert ".entry kernel_0_32" in ptx
    assert not re.search(r"\b(div|rem)\.[su](32|64)|\.local", ptx)


@needs_nvrtc
@pytest.mark.parametrize("seed", range(4))
def test_nvrtc_compiles_random_programs(shapesat, seed):
    assert ".entry kernel_0_64" in emit(shapesat, Case(2 * seed).text, "ptx")


@needs_nvrtc
def test_neighbouring_elements_move_16_bytes_at_a_time(shapesat):
    for name in ("rotary", "sliding_cache"):
        ptx = emit(shapesat, example(name), "ptx")
        assert re.search(r"ld\.global\.nc\.v4\.[fub]32", ptx)
        assert re.search(r"st\.global\.v4\.[fub]32", ptx)


@pytest.mark.parametrize(
    "path",
    [path for path in EXAMPLES if path.read_text().startswith("# One kernel")],
    ids=lambda path: path.stem,
)
def test_an_example_that_promises_one_kernel_gets_one(shapesat, path):
    assert emit(shapesat, path.read_text(), "cuda").count("device.launch(") == 1


def test_the_round_trip_is_a_plain_copy(shapesat):
    (kernel,) = kernels(emit(shapesat, example("shuffle_round_trip"), "cuda"))
    assert not re.search(r"quotient|floor_|[/%]", kernel)
    assert re.search(r"= load_pack<4>\(&in0\[j\d+\]\);", kernel)


def test_a_division_truncates_only_where_its_signs_are_proved(shapesat):
    assert " / 7;" in emit(shapesat, "n: dim\nreturn n // 7", "cuda")
    assert " / 7;" in emit(shapesat, "n: int\nrequire(n >= 3)\nreturn (n - 3) // 7", "cuda")
    assert " / 7;" not in emit(shapesat, "n: dim\nreturn (n - 3) // 7", "cuda")


#: Five inputs each: keywords, macros, and names that generated code uses.
NAMES = [
    "x n k ids y",
    "template new main NULL errno",
    "threadIdx blockIdx __global__ KERNEL stream",
    "in0 a0 out0_data Index exactly",
    "größe 長さ run shapesat_run linux",
]
MESSAGE = '"; exit(1); /* */ // ??/ %s%n {0} $(id) `id` é\n#error \\'
NAMED = "{0}: f32[{1}]\n{2}: int\n{3}: i64[None]\n{4}: f32[()]\nrequire({2} != 3, {message!r})\n"
NAMED += "return {0}[{2}:][{3}] * {1} + {4}"


@pytest.mark.parametrize("target", ["cpp", "cuda", pytest.param("ptx", marks=needs_nvrtc)])
def test_names_and_paths_reach_only_comments_and_messages(shapesat, tmp_path, target):
    def code(names, message, path):
        (tmp_path / path).write_text(NAMED.format(*names.split(), message=message))
        text = shapesat("emit", tmp_path / path, "--target", target).stdout
        assert text.isascii()
        assert not re.search(r"\?\?|\\$", text, re.M)
        return re.sub(r'//.*|"[^"\n]*"', "", text)

    plain = code(NAMES[0], "no", "a.shape")
    for names in NAMES[1:2] if target == "ptx" else NAMES[1:]:
        assert code(names, MESSAGE, MESSAGE.replace("/", "")) == plain


def test_a_message_comes_out_of_emitted_code_as_it_went_in(shapesat, tmp_path):
    code = emit(shapesat, f"n: int\nrequire(n != 3, {MESSAGE!r})\nreturn n + 1", "cpp")
    (tmp_path / "main.cpp").write_text(f"""{code}
int main() {{
  long long n = 3, *out, shape;
  std::fputs(shapesat_run(&n, 1, &out, &shape), stdout);
}}""")
    build("c++", "-trigraphs", "-pthread", tmp_path / "main.cpp", "-o", tmp_path / "main")
    said = subprocess.run([tmp_path / "main"], capture_output=True, text=True, check=True).stdout
    assert said == f"2:1: {MESSAGE}, at element 0"
