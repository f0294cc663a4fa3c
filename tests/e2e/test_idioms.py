"""What users of Python, NumPy and PyTorch type means what it does there, or gets advice."""

import math
import warnings

import numpy as np
import pytest

DECLARATIONS = "x: f32[n, m, 2]; u: u8[m]; k: int\n"

# Python is the judge of each. The last statement is the result.
PYTHON = """
k << 2, k >> 1, k & 7, 7 & k, k & -8, k & ~3, ~k, 1 << 20, 0xFF & 0x0F | 0b1, -1024 >> 2, 1_000
(k > 0) & (n > 0), (k > 0) | (n > 9), (k > 0) ^ (n > 0), (k < 0) | (n // k > 0)
(k != 0) & (n // k > 0)
bits = 4; k ** (bits - 2), k << (bits + 1), k & (2**bits - 1), k >> 64
a = k; a += 9; a -= 1; a *= 3; a //= 2; a %= 50; a **= 2; a <<= 3; a >>= 1; a &= 63; a
q, r = divmod(k, n); q, r
divmod(n, k)[:0] + (1,)
divmod(u.max(), 7)[0] * 100, divmod(u, 3)[1]
import os, sys; from typing import Any; a: int = 3; a + k
math.prod(x.shape), np.prod(x.shape[1:]), max([k > 0]), x.nbytes, u.itemsize, x.shape[-1]
x * math.log(10000), x * math.exp(1.5), x / math.sqrt(n), x * math.pi
all([n > 0, k]), any((k > 0, False)), all([]), k in range(-4, 0), tuple(reversed(x.shape))[0]
np.any(x > 3), (x > 3).all(axis=0), x.any(-1, keepdims=True), np.all(u), np.any([x, x])
x.transpose(*reversed(range(x.ndim))), x[range(2)], x.mT, x.swapaxes(0, -1), x.ravel()
np.moveaxis(x, 0, -1), np.moveaxis(x, (0, 1), (-1, 0)), np.permute_dims(x, (1, 0, 2))
x.clip(0, 1), np.clip(x, None, k), np.clip(u, 0.5, x[0, 0, 0]), np.clip(k, a_min=0, a_max=n)
x.copy(), np.asarray(x.shape), np.concat([x, x]), np.amax(x, 0), np.amin(x), np.absolute(x)
np.float32(k), np.int32(x), x.astype(np.double), x.astype('half'), numpy.zeros(2, 'int32')
x.shape == [n, m, 2], list(x.shape) == [n, m, 2], x.dtype == 'float32', x is not None
t = 0\\nfor i, (a, b) in enumerate(zip(x.shape, (1, 2)), 1): t += i * a * b\\nt
t = 0\\nfor i in range(n): t += x[i]\\nt
t = 1.0\\nfor i in range(n):\\n  for j in range(m): t *= x[i, j]\\nt
from numpy import maximum as minimum, float16; minimum(x, 1).astype(float16)
import numpy as xp, math as maths; from math import (pi, sqrt); xp.abs(x) * maths.e * pi * sqrt(2)
r'''doc'''\\nassert n > 0, f"bad {n}"\\nassert n > 0, "a" "b"\\nassert n > 0, x.shape\\nn
""".strip().splitlines()

# PyTorch's spelling, and NumPy's.
TORCH = {
    "x.size()[0], x.size(-1), x.size(dim=1), x.numel()": "n, 2, m, x.size",
    "x.view(n, -1), x.permute(2, 0, 1)": "x.reshape(n, -1), x.transpose(2, 0, 1)",
    "x.flatten(1), x.flatten(0, 1)": "x.reshape(n, -1), x.reshape(-1, 2)",
    "x.unsqueeze(-1), x.detach().clone()": "x[..., None], x",
    "x.sum(dim=0, keepdim=True), cat([x, x], dim=1)": "x.sum(0)[None], np.concat([x, x], 1)",
    "x.where(x > 0, 1), x.clamp(min=0).contiguous()": "np.where(x > 0, x, 1), np.maximum(x, 0)",
    "u.float(), x.long(), x.int(), x.to(f16)": "np.single(u), np.int64(x), np.int32(x), np.half(x)",
}


def in_python(source, inputs):
    scope = {"np": np, "numpy": np, "math": math} | inputs
    start = max(source.rfind("\n"), source.rfind("; ") + 1) + 1 if set(source) & set("\n;") else 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            exec(source[:start], scope)
            result = eval(source[start:], scope)
        except ZeroDivisionError:
            return None
    return [np.asarray(value) for value in (result if isinstance(result, tuple) else [result])]


@pytest.mark.parametrize(("source", "python"), [*zip(PYTHON, PYTHON, strict=True), *TORCH.items()])
def test_a_habit_keeps_its_meaning(shapesat, tmp_path, source, python):
    x = np.arange(24, dtype=np.float32).reshape(4, 3, 2) / 2 - 3
    u = np.array([0, 7, 200], dtype=np.uint8)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "u.npy", u)
    for k in (-3, 0, 21):
        expected = in_python(python.replace("\\n", "\n"), {"x": x, "u": u, "n": 4, "m": 3, "k": k})
        text = DECLARATIONS + source.replace("\\n", "\n")
        words = ["x=x.npy", "u=u.npy", f"k={k}", "--device", "interpreter", "--out", "out"]
        shapesat("run", "-e", text, *words, code=int(expected is None))
        for i, want in enumerate(expected or []):
            got = np.load(tmp_path / "out" / f"{i}.npy")
            assert (i, got.dtype, got.shape) == (i, want.dtype, want.shape)
            np.testing.assert_allclose(got, want, rtol=1e-5, err_msg=f"output {i}")


def test_a_def_around_the_program_declares_its_inputs(shapesat):
    wrapped = (
        'import numpy as np\ndef f(x: f32[n], y: np.ndarray) -> int:\n  "Doc."\n  return n + 0'
    )
    assert shapesat("simplify", "-e", wrapped).stdout == "x: f32[n]\ny: any[...]\nreturn n\n"


def test_a_defs_inputs_keep_their_order(shapesat):
    source = "def f(b, n, x: f32[n], unused, a: dim, y): return a - b + len(y)"
    declared = shapesat("simplify", "-e", source).stdout.splitlines()[:6]
    assert declared == ["b: int", "n: dim", "x: f32[n]", "unused: int", "a: dim", "y: any[...]"]


@pytest.mark.parametrize(
    "text",
    [
        "\tp: a + 0\n    -> a\n\tq: a * 1 -> a",
        "    p: a + 0 -> a\n\tq: a * 1 -> a",
        "p: a + 0 -> a\n\N{NO-BREAK SPACE}def f(a) = a\n  q: a * 1 ->\n    a\n",
    ],
)
def test_rules_may_be_indented_unevenly(shapesat, text):
    assert "2 of 2" in shapesat("rules", "check", "-e", text).stdout


def test_an_array_annotation_makes_a_tensor(shapesat):
    assert "x - x" in shapesat("simplify", "-e", "def f(x: np.ndarray): return x - x").stdout


def test_where_on_a_condition_keeps_the_order_of_the_function(shapesat):
    done = shapesat("simplify", "-e", "c: bool[n]; a: f32[n]; b: f32[n]; c.where(a, b)")
    assert done.stdout.endswith("return where(c, a, b)\n")


ADVICE = {
    "n > 0 || m > 0": "write `or`",
    "!n": "write `not`",
    "n ? 1 : 2": "write `a if condition else b`",
    "n === m": "write `==`",
    "n <> m": "write `!=`",
    "~(n > 0)": "write `not`",
    "2 ** n": "takes a literal exponent",
    "2n": "a product needs `*`",
    "2(n + 1)": "is an operator or a comma missing?",
    "010": "drop the leading zeros",
    "n +\n1": "put brackets around it",
    "// note": "a comment starts with `#`",
    "n ÷ 2": "write `//`",
    "n²": "write `**2`",
    "n > 0 and true": "write `True`",
    "if n = 1: pass": "write `==`",
    "if n: pass\nelse if m: pass": "write `elif`",
    "int(n / 2)": "write `//` to round down",
    "math.ceil(n / 2)": "write `ceildiv(a, b)`",
    "x: f32[n]; x[: int(n / 2)]": "write `//` to round down",
    "print(n)": "write `return a, b`",
    "len(range(n))": "`range_len`",
    "x: f32[n]\nfor i, row in enumerate(x): pass": "`for i in range(len(x))`",
    "np.zeros(n, m)": "write `zeros((n, m), f32)`",
    "np.dot(x, y)": "write `x @ y`",
    "np.sin(x)": "it is not supported",
    "x.reshpae(-1)": "did you mean `reshape`?",
    "x.sum": "write `.sum()`",
    "x.shape(0)": "write `x.shape[0]`",
    "x.astype('flaot32')": "did you mean `float32`?",
    "x.astype(flaot32)": "did you mean `float32`?",
    "x.astype(np.int16)": "the dtypes are f16",
    "split(x, 2, dim=0)": "PyTorch's `split` takes sizes",
    "x.max(dim=0)": "write `x.max(axis=...)`",
    "x: f32[a, b, c]; x.transpose(1, 2)": "write `swapaxes`",
    "torch.cat([x, x])": "write `np.concatenate`",
    "import torch.nn.functional as F\nF.relu(x)": "write `maximum(x, 0)`",
    "from jax.numpy import zeros\nzeros(n)": "write `np.zeros`",
    "from torch import *": "drop this line",
    "import jax.numpy as np\nnp.zeros(n)": "always NumPy",
    "y = (1, 2) if k else [1, 2]; y[:] == (1, 2)": "compare `tuple(...)`",
    "y = (1,)\nfor i in range(n):\n  k += y == (1,)\n  y = [1]\nk": "compare `tuple(...)`",
    "range(2) == [0, 1]": "compare `tuple(...)`",
    "z = zip((a, b), (c, d))": "assign `list(...)`",
    "def f(x: f32[n], n): return n": "put `n` before the tensor",
    "h: f16[n]; y: f32[n]; t = 0\nfor q in range(k):\n  for z in (h, y): t += z\nt": "`x = x + y`",
    "x * math.sqrt(-1)": "must not be negative",
    "x * math.exp(1000)": "too large for a float",
    "k in range(10**6)": "limit",
    "n·m": "write `*`",
    "*4 == m": "expected the end of the line",
    "def f(n) = n + 1": "goes in a rule file",
    "def f(n):\n  return n\nf(3)": "nothing can follow the `def`",
    "x: f32[n, m]\nt = 0\nfor i in range(n):\n  t += x[: i + 1]": "write `x = x + y`",
}


@pytest.mark.parametrize("source", ADVICE)
def test_a_habit_that_does_not_work_gets_advice(shapesat, source):
    assert ADVICE[source] in shapesat("simplify", "-e", source, code=1).stderr.splitlines()[0]


RULE_ADVICE = {
    "add-zero: a + 0 -> a": "write `_` for `-`",
    "r: a + 0 = a": "a rule has an arrow",
    "r: a + 0 => a": "in a rule `->`",
    "r: a // a -> 1 if a != 0": "condition follows `when`",
    "r: a // a -> 1 where a != 0": "condition follows `when`",
    "r: a // a -> 1\nwhen a != 0": "indent this line",
    "r: a + 0 -> a  s: a * 1 -> a": "starts a new line",
    "r: a < a -> false": "write `False`",
    "def f(a): return a": "write `=` and one expression",
}


@pytest.mark.parametrize("source", RULE_ADVICE)
def test_a_slip_in_a_rule_file_gets_advice(shapesat, source):
    error = shapesat("rules", "check", "-e", source, code=1).stderr
    assert RULE_ADVICE[source] in error.splitlines()[0]


DOUBTS = {
    "x: f32[n]; x.shape == [n]": "a list never equals a tuple",
    "assert (n > 0, 'small')\nn": "a tuple is always true",
    "n + true": "write `True`",
}


@pytest.mark.parametrize("source", DOUBTS)
def test_what_may_mean_something_else_draws_a_warning(shapesat, source):
    first = shapesat("simplify", "-e", source).stderr.splitlines()[0]
    assert "warning" in first
    assert DOUBTS[source] in first


@pytest.mark.parametrize("name", ["ravel", "swapaxes", "flip", "clip", "divmod"])
def test_a_users_def_goes_before_a_function_of_its_name(shapesat, tmp_path, name):
    (tmp_path / "my.rules").write_text(f"def {name}(a, b) = a + b")
    assert shapesat("simplify", "--rules", "my.rules", "-e", f"{name}(n, 2)").stdout == "n + 2\n"
