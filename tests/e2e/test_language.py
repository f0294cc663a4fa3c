"""The language as users write it: NumPy judges the interpreter."""

import ast
import textwrap
import warnings

import numpy as np
import pytest

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8}
DTYPES |= {"i32": np.int32, "i64": np.int64, "bool": np.bool_}

# `x` is [n, m] and `y` is [m]. NumPy gives each a value, or refuses it.
SHAPES = """
x[1:-1, ::-2], x[k:], x[:k:-1], x[::k], x[None, ..., None], x[-k:, :2**63 - 1]
x[k]
x[..., -1]
x[[0, -1]]
x.reshape(-1), x.reshape(m, n), x.T, x.transpose(1, 0), x[None].transpose(2, 0, 1)
x.reshape(k, 2)
x.reshape(n, -1)
concatenate([x, x[1:]]), concatenate([x, x[:, :1]], axis=-1), stack([x, x], axis=1)
concatenate([x, x.T])
tuple(split(x, [1, k], axis=1))
tuple(split(x, 2))
pad(x, 1), pad(x, (0, 2)), pad(x, ((1, 0), (0, n)), constant_values=7)
pad(y, k)
pad(x, (1, 5), mode="edge"), pad(x, (7, 2), "reflect"), pad(x, 4, "symmetric"), pad(x, 5, "wrap")
pad(x, ((0, 0), (k, 1)), mode="reflect")
concatenate([x, y], axis=None), x[: minimum(n, 2)], x * (1 / m)
arange(k, 3, dtype=u8)
arange(255, 256 + k, dtype=u8)
roll(x, k), roll(x, (1, k), axis=(0, 1)), flip(x), flip(x, 1), tile(y, (2, n))
take(x, [0, k], axis=1)
take(x, arange(n))
broadcast_to(y, (2, n, m)), expand_dims(x, (0, -1)), squeeze(x)
squeeze(x, 0)
x + x.T
x @ y, y @ x.T, x[None] @ stack([x.T, x.T]), y @ y
x.sum(), x.sum(axis=0), x.sum(axis=(0, 1), keepdims=True)
x.max(axis=0), x.min(axis=-1, keepdims=True)
arange(k), arange(n, k, -2), arange(1, m, dtype=f32), zeros((n, 2)), full(m, 2.5, dtype=i32)
ones(k)
x.shape, array([[n, 1], [2, k]]), array([1.5, 2]), zeros_like(x), ones_like(y, dtype=u8)
""".strip().splitlines()

# `x` and `y` are [4], in each pair of dtypes.
VALUES = """
x + y, x * y, x / y, x < y, x == y, maximum(x, y), where(x, x, y), x @ y, concatenate([x, y])
x - y, x // y, x % y
x & y, x ^ y
""".strip().splitlines()

# `x` is [4], in each dtype.
NUMBERS = """
x + 1, x * 1.0, x / 2, x > 300, x + array(1), x * array(0.5), where(x > 0, x, 2), minimum(x, 0.5)
abs(x), exp(x), tanh(x), sqrt(abs(x)), log(abs(x)), x.mean(), x.astype(bool), x.astype(f16)
x + 300
x.sum(dtype=f32), x.sum(0, bool), x.mean(dtype=f64), (x > 0).sum(dtype=u8, keepdims=True)
2.0**x, abs(x) ** (x / 4), 10000 ** (arange(4) / 8), (-2.0) ** arange(4)
-x, x**2, x // 3, x % 3, 0.5 * x**3
~x
""".strip().splitlines()


def with_numpy(expression, inputs):
    scope = {name: getattr(np, name) for name in np.__all__ if name not in ("max", "min", "abs")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = eval(expression, scope | DTYPES | inputs)
        except (ValueError, IndexError, TypeError, ArithmeticError):
            return None
    return [np.asarray(value) for value in (result if isinstance(result, tuple) else [result])]


@pytest.fixture
def agrees(shapesat, tmp_path):
    def check(declarations, expression, **inputs):
        expected = with_numpy(expression, inputs)
        arguments = ["run", "--device", "interpreter", "--out", "out"]
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                np.save(tmp_path / f"{name}.npy", value)
            arguments.append(f"{name}={f'{name}.npy' if isinstance(value, np.ndarray) else value}")
        # NumPy's int8 and uint64 are not dtypes here.
        refused = expected is None or any(v.dtype.type not in DTYPES.values() for v in expected)
        shapesat(*arguments, "-e", f"{declarations}; return {expression}", code=int(refused))
        for k, want in enumerate([] if refused else expected):
            got = np.load(tmp_path / "out" / f"{k}.npy")
            assert (k, got.dtype, got.shape) == (k, want.dtype, want.shape)
            close = 8 * np.finfo(want.dtype).eps if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, want, rtol=close, err_msg=f"output {k}")

    return check


@pytest.mark.parametrize("expression", SHAPES)
def test_shapes_and_errors_are_numpys(agrees, expression):
    for n, m, k in [(4, 3, -1), (2, 2, 2), (0, 1, -3), (1, 0, 0)]:
        x, y = np.arange(n * m).reshape(n, m), np.arange(m, dtype=np.float32)
        agrees("x: i64[n, m]; y: f32[m]; k: int", expression, x=x, y=y, n=n, m=m, k=k)


@pytest.mark.parametrize("first", DTYPES)
def test_dtypes_and_values_are_numpys(agrees, first):
    x = np.array([7, -3, 0, 2]).astype(DTYPES[first])
    for expression in NUMBERS:
        agrees(f"x: {first}[4]", expression, x=x)
    for second, dtype in list(DTYPES.items())[list(DTYPES).index(first) :]:
        y = np.array([-2, 2, 5, 0]).astype(dtype)
        for expression in VALUES:
            agrees(f"x: {first}[4]; y: {second}[4]", expression, x=x, y=y)


def test_literals_reach_the_ends_of_int64(shapesat):
    assert shapesat("simplify", "-e", "-9223372036854775808 + 2**62").stdout == f"{-(2**62)}\n"


def test_optimized_examples_are_python(shapesat, root):
    examples = sorted((root / "docs" / "examples").glob("*.shape"))
    assert examples
    for example in examples:
        printed = shapesat("simplify", "--types", example).stdout
        assert isinstance(ast.parse(printed).body[-1], ast.Return)
        shapesat("simplify", "-", stdin=printed)


JOINS = [
    "t = n if {test} else u[2:]",
    "t = 2.5\nif not {test}: t = u[2:] * 2",
    "t = n\nfor i in range(0 if {test} else 1): t = t + u[2:]",
]


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("test", ["-1 < 0", "n > 2"])
def test_a_join_of_a_number_and_a_tensor_prints_as_python(shapesat, tmp_path, join, test):
    body = f"{join.format(test=f'({test})')}\nreturn 1 if t < 3 else 2, np.sum(-t), t + h, size(t)"
    inputs = {"u": np.array([1, 2, 0], np.int32), "h": np.ones(2, np.float16)}
    for name, value in inputs.items():
        np.save(tmp_path / f"{name}.npy", value)
    declared = "n: dim; u: i32[3]; h: f16[2]\n"
    printed = shapesat("simplify", "--effort", "none", "-e", declared + body).stdout
    for n in (1, 4):
        results = []
        for text in (body, "\n".join(printed.splitlines()[3:])):
            scope = {"np": np, "array": np.array, "size": np.size, "require": lambda *_: None}
            scope |= DTYPES | inputs | {"n": n, "bool": bool}
            exec("def f():\n" + textwrap.indent(text, "  "), scope)
            results.append([np.asarray(value) for value in scope["f"]()])
        words = ["u=u.npy", "h=h.npy", f"n={n}", "--device", "interpreter", "--out", "out"]
        shapesat("run", "-e", printed, *words)
        results.append([np.load(tmp_path / "out" / f"{k}.npy") for k in range(4)])
        for want, in_python, here in zip(*results, strict=True):
            np.testing.assert_array_equal(in_python, want, strict=True)
            np.testing.assert_array_equal(here, want, strict=True)
