"""`shapesat.compile`, on NumPy arrays and on DLPack arrays."""

from pathlib import Path

import numpy as np
import pytest

import shapesat

SOURCE = "x: f32[n, m]\nk: int\nreturn x[k:].T * 2, n * m"


@pytest.fixture(scope="module")
def function():
    return shapesat.compile(SOURCE, device="cpu")


class Foreign:
    """Another library's array."""

    def __init__(self, array, device=1):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: (device, 0)


X = np.arange(24, dtype=np.float32).reshape(4, 6)
UNALIGNED = np.frombuffer(b" " + X.tobytes(), np.float32, offset=1).reshape(4, 6)


@pytest.mark.parametrize(
    "x",
    [X, X.T, X[::-1, ::2], X[:0], X.astype(">f4"), np.broadcast_to(X[0], (3, 6)), UNALIGNED],
    ids=["dense", "fortran", "strided", "empty", "swapped", "read-only", "unaligned"],
)
def test_every_layout_gives_numpys_result(function, x):
    for doubled, size in (function(x, 1), function(k=np.int32(1), x=x)):
        np.testing.assert_array_equal(doubled, x[1:].T * 2, strict=True)
        assert type(size) is np.int64 and size == x.size


def test_a_dlpack_array_on_the_host(function):
    np.testing.assert_array_equal(function(Foreign(X), 0)[0], X.T * 2)


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8", "f2", "f4", "f8"])
def test_a_result_owns_its_memory(dtype):
    x = np.array([1, 0, 1], dtype)
    result = shapesat.compile("x[:]", device="interpreter")(x)
    assert not np.shares_memory(result, x) and result.flags.writeable
    np.testing.assert_array_equal(result, x, strict=True)


def test_an_expression_runs_on_each_element():
    n = shapesat.dim("n")
    half = shapesat.compile((n + 1) // 2, device="cpu")
    assert half(5) == 3
    assert half(np.arange(4)).tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "kind", "says"),
    [
        ((X.astype(float), 1), shapesat.Error, r"declared f32\[n, m\], but is given f64\[4, 6\]"),
        ((X[0], 1), shapesat.Error, r"declared f32\[n, m\], but is given f32\[6\]"),
        ((X.astype(complex), 1), TypeError, "x: expected one of bool, .*, not complex128"),
        ((X.tolist(), 1), TypeError, "x: expected a number, a NumPy array"),
        ((np.ma.array(X), 1), TypeError, "masked"),
        ((Foreign(X, device=10), 1), TypeError, "on the CPU or on CUDA"),
        ((X, 0.5), shapesat.Error, "`k` takes an integer"),
        ((X, 2**63), OverflowError, "k: expected an integer that fits"),
        ((X,), shapesat.Error, "`k` needs a value"),
        ((X, 1, 2), TypeError, r"at most the arguments \(x, k\)"),
    ],
)
def test_a_wrong_argument_says_what_was_expected(function, arguments, kind, says):
    with pytest.raises(kind, match=says):
        function(*arguments)


def test_a_failed_check_has_its_place():
    checked = shapesat.compile("n: dim\nrequire(n % 8 == 0)\nreturn n // 8", device="interpreter")
    with pytest.raises(shapesat.Error) as raised:
        checked(12)
    assert raised.value.line == 2


def test_any_byte_but_zero_is_true():
    count = shapesat.compile("x: bool[n]\nreturn x.sum()", device="interpreter")
    assert count(np.uint8([255, 0, 2]).view(bool)) == 2


@pytest.mark.parametrize("source", ["a - b", shapesat.integer("a") - shapesat.integer("b")])
@pytest.mark.parametrize("assume", ["b > 0", shapesat.integer("b") > 0])
def test_an_assumption_keeps_the_order_of_the_parameters(source, assume):
    assert shapesat.compile(source, assume=assume, device="interpreter")(5, 2) == 3


def test_a_call_imports_nothing_that_a_fork_could_leave_locked(python):
    script = """
import sys, shapesat
double = shapesat.compile("n * 2", device="interpreter")
before = set(sys.modules)
print(double(4), set(sys.modules) - before)
"""
    assert python("-c", script) == "8 set()"


def test_an_unknown_device():
    with pytest.raises(ValueError, match="expected the device"):
        shapesat.compile(SOURCE, device="gpu")


def test_bf16_comes_and_goes_as_that_of_ml_dtypes():
    from ml_dtypes import bfloat16

    x = X.astype(bfloat16)[:, ::2]
    result = shapesat.compile("x: bf16[n, m]\nreturn x / 3", device="cpu")(x)
    np.testing.assert_array_equal(result, x / bfloat16(3), strict=True)


def test_strides_reach_every_kind_of_operator():
    source = """
x: f32[n, n]
for i in range(2):
    y = x
    x = x + y.T
return y, x @ y, x.reshape(-1)[1:], x.sum(0), x - x.max(-1, keepdims=True), take(x, array([1]), 0)
"""
    direct = source.replace("for i in range(2):\n    y = x\n    x = x + y.T", "y = x")
    for text in (source, direct):
        compiled, reference = (shapesat.compile(text, device=d) for d in ("cpu", "interpreter"))
        for x in (X[:, 1:5], X[::-1, 4:0:-1], X[:, :4].T):
            for got, strided, want in zip(
                compiled(x), reference(x), reference(x.copy()), strict=True
            ):
                np.testing.assert_array_equal(got, want)
                np.testing.assert_array_equal(strided, want)


@pytest.mark.parametrize(
    "scenario",
    [
        "nothing_is_copied_or_waited_for",
        "every_kind_of_array_is_read_in_place",
        "the_work_goes_to_the_callers_stream",
        "an_output_outlasts_its_readers_on_other_streams",
        "an_input_is_kept_until_it_has_been_read",
        "errors_name_the_argument",
        "a_forked_process_leaves_its_parents_gpu_alone",
    ],
)
def test_arrays_on_a_gpu(python, stand_in, tmp_path, scenario):
    script = Path(__file__).with_name("cuda_arrays.py")
    env = stand_in | {"STAND_IN_LOG": str(tmp_path / "log")}
    assert python(script, scenario, env=env) == "passed"
