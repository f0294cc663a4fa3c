"""A program means what it does in Python over NumPy, or is refused with what to write instead."""

import ast
import math
import warnings

import numpy as np
import pytest
from runner import Runner, assert_same

DECLARATIONS = (
    "x: f32[n]; A: f32[n, m]; z: f32[()]; h: f16[n]; u: u8[n]; w: i32[n]; l: i64[n]; k: int\n"
)
FLOATS = np.array([1.5, -2.25, 3, 0.5])
ARRAYS = {
    "x": FLOATS.astype(np.float32),
    "A": np.arange(24, dtype=np.float32).reshape(4, 6),
    "z": np.array(2.5, np.float32),
    "h": FLOATS.astype(np.float16),
    "u": np.array([250, 0, 7, 100], np.uint8),
    "w": np.array([10**8, -2, 0, 5], np.int32),
    "l": np.array([1, 2, -1, 0]),
}
NAMES = {name: getattr(np, name) for name in np.__all__ if name not in vars(__import__("builtins"))}
NAMES |= {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8}
NAMES |= {"i32": np.int32, "i64": np.int64, "np": np, "numpy": np, "math": math}


def cases(text):
    return [line.replace("\\n", "\n") for line in text.strip().splitlines()]


# Python gives each a value or fails, depending on `k`.
UPDATES = cases(r"""
t = 0\nfor i in range(k): t += x[i]\nreturn t
t = 0\nfor i in range(k): t += A[i]\nt /= n\nt *= 2.5\nreturn t
t = 0\nfor i in range(k): t += A[i]\nreturn t.sum()
t = zeros(m, f32)\nfor row in A: t += row\nreturn t, A
t = A[0].copy()\nfor i in range(1, n): t += A[i]\nreturn t, A
s = x[0]\ns += np.float64(1)\nt = s\ns *= 2\nreturn s, t, x
y = A.reshape(-1)\ny += 1\nreturn y.reshape(A.shape), len(A), zeros_like(A)
q, r, v = split(A, 3, axis=1)\nq *= 2\nv += r\nreturn q @ r.T, v
a, b = A[:, :2], A[:, 2:]\na -= 1\nreturn a, b
y = A.flatten()\ny += 1\nc = array(x)\nc *= 2\ng = A[l]\ng += 1\np = +x\np += 1\nreturn A, x
y = x\ny += 1\nx = y * 2\nreturn x, y
y = x if k > 0 else x * 2\nif k > 0: y += 1\nreturn y
p = x\nfor i in range(k):\n  c = p * 2\n  c += p\n  p = c\nreturn p, x
z += np.float64(1)\ns = zeros((), f32)\ns += w.sum()\nreturn z, s
z += x\nreturn z
s = array(0)\ns += 0.5\nreturn s
parts = []\nfor t in (x, h): parts += [t]\nmore = parts[:]\nparts += (x,)\nreturn len(more + parts)
""")
SCALARS = cases(r"""
return x / np.prod(x.shape), w * np.prod(A.shape), h * math.prod(A.shape), u + np.max(A.shape)
return u - np.abs(k), x * np.abs(k / 2), x * abs(k), h * np.absolute(-0.5), np.prod(z.shape)
return w * (np.sum((n, k)) // 2 + 1), w * int(np.min([n, k])), x * -np.amax(k), w * abs(np.sum(k))
return np.prod(A.shape) // k, np.prod(A.shape) % k, np.prod(A.shape) / k, np.divmod(n, k)[0] * u
return np.any((k > 0,)) + np.all((k > 1,)), ~np.any([k]), (np.abs(k) > 1) + True
return A.reshape(np.prod(A.shape) // 2, -1), np.prod(A.shape).astype(f32)
return np.max([k > 0]), len((1, 2) * np.sum((1, 1))), u.sum(dtype=u8)
t = n\nfor i in range(k): t = t + np.abs(i)\nreturn l * t, x[:t]
return any(x > 0) + any(x > 1), all(u) + 1, max(k > 0, k > 5), (x > 0) + min(k > 0, n > 0)
return x * (True if k > 0 else 2), k or 1, k and n, (k or n) * h, 1 if k and x[0] else 2
return (x[:1] > 0) and (x[:1] > 5), ((x[0] > 0) or (x[1] > 0)) + (x[0] > 0)
return sum(x), sum(A), sum(w), sum(x > 0), sum([x, h]), sum((n, k), 0.5), math.prod((x, 2))
return u.sum(dtype=i64), u.sum() / n, int(u.sum()), u.sum().astype(f32), u.sum() > 3
return l[0] in (1, 2), A.shape == (np.int64(4), 6), 1 if zip((), ()) else 0, np.int64(k) * w
""")
FLOAT_NUMBERS = cases(r"""
return (k > 0.5) + (k > 1.5), x * ((k / 2 > 1) + True)
return x * math.log(n), x * math.exp(-k), h * math.log(2 * math.pi), h / math.sqrt(A.sum())
return h * float(A.sum()), h * x[:1].item(), x * math.tanh(k), x * 2**-1, x * 10000 ** (k / 8)
return x * (1.0 / (k * 1.0))
return x * (n / k), x * k**-1
return x * abs(k) ** -0.5
return x * (3.0 // (k - 2.0)), x * (1 % (k - 0.5))
return x * math.sqrt(k / 2)
return x * math.log(k + 0.0 * z.item())
return x * math.exp(400 * k)
y = 10.0 ** (200 * k)\nreturn n
return int(x[0] / k), int(-x[0])
return np.uint8(k * 130.5), array([k * 1e9], dtype=i32)
return pad(w, 1, constant_values=k * 2**30), pad(u, 1, constant_values=300)
return pad(l, 1, constant_values=z / k)
return (x * np.nan).astype(i32), (x * 1e10).astype(i32), (x * 200).astype(u8)
return (x * 1e30).astype(i64)
""")
JOINS = cases(r"""
s = 1 if k >= 0 else l.sum()\nreturn s // k
s = 0\nfor i in range(k): s = s + x[i]\nreturn s / k
s = True\nif k < 0: s = x[0] > 0\nreturn s + s, (s > 0) + (s > 0), np.abs(s) * u
s = 1.5 if k > 0 else z\nreturn s.ndim
s = 3 if k > 0 else z\nreturn array(s) * u, np.sum(s), s * u
return x * max(k / 2, 1), u * min(z, k), max([1.5, k])
s = 0\nfor v in l: s = s + v\nreturn s
""")
OTHERS = cases(r"""
return A[(0, 2),], A[(0, 2)], A[:, l], A[(0, 2), :], A[[]], A[..., [1, k]]
return A[None, 1, l], A[1:, None, l]
return A[:0][:, [3 * k]]
return concatenate([1.5, h], axis=None), concatenate([u, k], axis=None), clip(u, -1, 300)
return clip(u, k, k * 200), clip(w, None, 2**40)
return x.astype('f8'), x.astype('<i4'), l.astype('?'), A.flatten('F'), arange(stop=4)
return np.float64 == float, x.dtype == 'f4', A.astype(f64).dtype == None
return f32 == 'float32', l.dtype == int
f32 = f64\nf = np.exp\nreturn f32(k), f(x)
µ = 1\nμ = 2\nﬁ = 3\nreturn µ, fi
return [n] + A.shape
return A.shape[0,]
return np.uint8(np.abs(k) * 100), full_like(u, np.abs(k * 100))
i = 0\nwhile i < k: i += 1\nreturn n
""")


def in_python(source, inputs):
    """The outputs, or None if Python fails."""
    function = ast.parse(f"def program({', '.join(inputs)}): pass")
    function.body[0].body = [s for s in ast.parse(source).body if not isinstance(s, ast.AnnAssign)]

    def require(condition, message=""):
        assert condition, message

    scope = NAMES | {"require": require}
    exec(compile(function, "program", "exec"), scope)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = scope["program"](
                *(
                    np.copy(v) if np.ndim(v) or isinstance(v, np.ndarray) else v
                    for v in inputs.values()
                )
            )
        except (ArithmeticError, AssertionError, AttributeError, IndexError, TypeError, ValueError):
            return None
    return [np.asarray(value) for value in (result if isinstance(result, tuple) else [result])]


def assert_agree(got, want, context):
    assert (got is None) == (want is None), context
    for i, (actual, desired) in enumerate(zip(got or [], want or [], strict=True)):
        assert_same(actual, desired, f"output {i} of {context}")


def check(program, folder, source, device="interpreter"):
    """Compares a run with Python's, and the printed program in Python and read back."""
    run = Runner(program, folder)
    printed = run.call([program, "simplify", "-e", source])
    for k in (-3, 0, 2):
        want = in_python(source, ARRAYS | {"n": 4, "m": 6, "k": k})
        texts = [source, printed.errors] if printed.code == 0 else [source]
        for text in texts:
            done = run(text, ARRAYS | {"k": k}, device)
            got = done.outputs if done.code == 0 else None
            assert_agree(got, want, f"{text}\nk={k}: {done.errors}")
        assert_agree(in_python(texts[-1], ARRAYS | {"n": 4, "m": 6, "k": k}), want, texts[-1])


@pytest.mark.parametrize("source", UPDATES + SCALARS + FLOAT_NUMBERS + JOINS + OTHERS)
def test_it_means_what_it_does_in_python(program, tmp_path, source):
    check(program, tmp_path, DECLARATIONS + source)


@pytest.mark.parametrize("source", FLOAT_NUMBERS + OTHERS[:2])
def test_kernels_fail_where_python_does(program, tmp_path, source):
    check(program, tmp_path, DECLARATIONS + source, "cpu")


def test_a_starred_import_binds_numpys_names(shapesat):
    source = "from numpy import *\nx: f32[e]\nsum(x[:, newaxis], axis=0) * pi, any(x > e)"
    assert "x[:, None].sum(axis=0) * 3.14159" in shapesat("simplify", "-e", source).stdout


SHARED = "may share its"
REFUSED = {
    "v = x[1:]\nv += 1\nx": SHARED,
    "v = A.T\nA -= 1\nv": SHARED,
    "a = b = zeros(n)\na += 1\nb": SHARED,
    "a, b = [zeros(n)] * 2\na += 1\nb": SHARED,
    "a, b, c = split(x, [3, 1])\na += 1\nc": SHARED,
    "v = np.float32(x)\nv += 1\nx": SHARED,
    "v = A[l[0]]\nv += 1\nA": SHARED,
    "v = x[0, ...]\nv += 1\nx": SHARED,
    "v = x.float()\nv += 1\nx": SHARED,
    "s = x.abs().sum()\nt = s\ns += 1\nt": SHARED,
    "t = (x, n)\nx *= 2\nt[0]": SHARED,
    "for t in (x, h): t += 1\nh": SHARED,
    "v = x if k else h\nh += 1\nv": SHARED,
    "v = x\nif k: v += 1\nx": SHARED,
    "v = x\nfor i in range(k):\n  t = x * 1\n  v += 1\nv": SHARED,
    "a, b = x * 1, x * 2\nfor i in range(k):\n  a += 1\n  t = b * 1\n  b = a\na": SHARED,
    "a = x\nb = c = x.copy()\nfor i in range(k):\n  b = a\na += 1\nb": SHARED,
    "a = [n]\nb = a\nb += [2]\nlen(a)": SHARED,
    "a = [1, 2]\nfor i, v in enumerate(a): a += [v][: 3 - len(a)]\nn": "yet to go through",
    "for t in (x, x): t += 1\nt": "yet to go through",
    "v = broadcast_to(x, (2, n))[0]\nv += 1\nv": "read-only",
    "s = z if k else z * 1\ns += np.float64(1)\ns": "write `x = x + y`",
    "a = [x]\na += x\nlen(a)": "write `parts += [x]`",
    "u.sum()": "write `x.sum(dtype=i64)`",
    "t = u.sum()\n-t": "write `x.sum(dtype=i64)`",
    "np.sum([u, u], 0)[0]": "write `x.sum(dtype=i64)`",
    "x.astype('u8')": "counts bytes",
    "x.astype('f32')": "counts bytes",
    "np.max(k, 0)": "write `max(a, b)`",
    "np.max(A, 0, True)": "write `keepdims=...`",
    "np.float(k)": "NumPy has no `float`",
    "any(A > 0)": "write `np.any`",
    "(x > 0) + (True if k else 0)": "a bool on only some paths",
    "w * max(np.prod(x.shape), 1)": "a NumPy scalar on only some paths",
    "zeros(k > 0)": "takes no bool",
    "int(x[:1])": "write `x.item()`",
    "(k / 2).sum()": "write `array(...)`",
    "(1, 2) * l[1]": "Python repeats a sequence",
    "A[[0, 1] if k else (0, 1)]": "write `list(...)` or `tuple(...)`",
    "A[None][0, :, l]": "index in two steps",
    "array(zip(A.shape, A.shape))": "is an iterator",
    "range(2) + range(2)": "write `tuple(...)`",
    "np.uint8(300.5)": "must fit the dtype",
    "array([np.nan], dtype=i32)": "must fit the dtype",
    "pad = 2\npad(x, pad)": "hides the function",
    "np = 2\nnp.pad(x, 1)": "hides NumPy",
    "import numpy.ma as np\nnp.log(x)": "always NumPy",
    "from numpy.ma import *": "drop this line",
    "A.transpose(0, 1)": "write `swapaxes(x, i, j)` to exchange them, or `x` alone",
    "A.transpose(-2, -1)": "write `swapaxes",
    "A.split(2, 1)[0]": "write `split(x, count, axis)`",
    "A.max(1)[0]": "write `x.max(axis=...)`",
    "A.unsqueeze(0).min(1)": "write `x.min(axis=...)`",
    "A.sum(dim=())": "PyTorch takes no axes as all",
    "l.long() / 2": "PyTorch gives f32 and NumPy f64",
    "y = x * l\ny.unsqueeze(0)": "PyTorch gives f32 and NumPy f64, and `unsqueeze` at",
    "cat([x, l], dim=0)": "PyTorch gives f32",
    "x.half() * x.sum()": "PyTorch gives f16 and NumPy f32",
    "l.clamp(0.5, 2.5)": "PyTorch gives f32",
    "l.exp()": "PyTorch gives f32",
}


@pytest.mark.parametrize("source", REFUSED)
def test_what_it_cannot_give_is_refused(shapesat, source):
    error = shapesat("simplify", "-e", DECLARATIONS + source, code=1).stderr.splitlines()[0]
    assert error.startswith("<text>:")
    assert REFUSED[source] in error


@pytest.mark.parametrize("device", ["interpreter", "cpu"])
@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("x * ((k + 1) / k - 1)", "beyond 2**53"),
        ("k == 9007199254740992.0", "beyond 2**53"),
        ("np.prod((k, k)) % 7", "would wrap"),
        ("(k if k > 0 else l[0]) * 4096", "does not fit int64"),
        ("(u if k > 0 else x).sum()", "uint64"),
    ],
)
def test_a_run_refuses_what_it_would_round_or_wrap(program, tmp_path, source, reason, device):
    done = Runner(program, tmp_path)(DECLARATIONS + source, ARRAYS | {"k": 2**53 + 1}, device)
    assert done.code == 1
    assert reason in done.errors


@pytest.mark.parametrize(
    ("loop", "ends"),
    [
        ("while i != k: i += 2", False),
        ("while i < n: i += k", False),
        ("while x.sum() > 0: x = x * 2", False),
        ("while len(x) > 0: x = x[::2]", False),
        ("while i < k: i += 2", True),
        ("while i < 9 and x.size > k: i += n + 1", True),
        ("i = n\nwhile i != 0: i -= 1", True),
        ("while len(x) > 1: x = x[::2]", True),
    ],
)
def test_an_unused_loop_goes_only_if_it_ends(shapesat, loop, ends):
    printed = shapesat("simplify", "-e", f"x: f32[n]; k: int; i = 0\n{loop}\nreturn k").stdout
    assert ("while" not in printed) == ends


SHADOWING = {
    "pad": "np.pad(x, pad)",
    "take": "x[arange(n) % 2][:take]",
    "max": "len(x[max:]), np.maximum(x, max)",
    "min": "len(x[:2]) + min, x",
    "abs": "np.abs(x) * abs",
    "range": "x * 1\nfor v in x: y = roll(y, range)",
    "f32": "zeros(f32, np.float32), x.astype(np.float64).astype(np.float32)",
    "bool": "np.any(x > bool)",
    "np": "w * numpy.any([np]), numpy.pad(x, np)",
    "math": "x * root(math)",
    "require": "x[require]",
    "float": "x * x[:1].item() * float",
}


@pytest.mark.parametrize("name", SHADOWING)
def test_a_printed_program_runs_whatever_its_inputs_are_called(shapesat, program, tmp_path, name):
    value, _, loop = SHADOWING[name].partition("\n")
    body = f"y = {value}\n{loop}\nreturn y"
    source = f"x: f32[n]; w: i32[n]; {name}: dim\nfrom math import sqrt as root\n{body}"
    inputs = {"x": ARRAYS["x"], "w": ARRAYS["w"], name: 2}
    want = in_python(source, inputs | {"n": 4})
    printed = shapesat("simplify", "-e", source).stdout
    assert want is not None
    assert_agree(in_python(printed, inputs | {"n": 4}), want, printed)
    assert_agree(Runner(program, tmp_path)(printed, inputs, "interpreter").outputs, want, printed)
