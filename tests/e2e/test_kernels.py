"""Generated kernels give what the interpreter does: compiled for the CPU, and as CUDA source under
the stand-in with AddressSanitizer."""

import numpy as np
import pytest
from runner import Runner, assert_same, needs_gpu
from tensor_numpy import DTYPES
from tensor_programs import Case

DEVICES = ["cpu", "stand-in", pytest.param("cuda", marks=needs_gpu)]
# With so small a grid, the runtime takes the 64-bit variants, whose blocks loop.
TINY_GRID = {"STAND_IN_MAX_BLOCKS": "2"}

pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture
def run(program, tmp_path):
    return Runner(program, tmp_path)


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).integers(0, 8, shape).astype(dtype)


@pytest.mark.parametrize("seed", range(8))
def test_random_programs(run, device, seed):
    case = Case(2 * seed)
    options = ["--effort", "none"] if seed % 4 == 3 else []
    for k in (0, 1, 4):
        env = TINY_GRID if k == 4 and seed % 2 else {}
        run.agrees(case.text, case.inputs[k].given, device, *options, env=env)


def test_huge_shifts_and_steps_do_not_overflow(run, device):
    source = """
x: f32[n, m]
h: int
for i in range(1, 3, max(h, 1)):
    x = x + i
return (roll(x, 2**63 - 1), roll(x, h), pad(roll(x, h, axis=0), 1), roll(x.T, h).T,
        pad(x[::h], 1), concatenate([x[h:], x[::h], x[::2**62], x[m:h], x[-h:-m], x]))
"""
    for h in (2**63 - 1, -(2**63), 2):
        assert run.agrees(source, {"x": numbers(3, 4), "h": h}, device).code == 0
    # At this effort the index moves into the `min` and `max` of the bounds.
    source = "x: f32[n]\nh: int\nv = pad(x, 1)\nreturn concatenate([v, v[-h:-2]])"
    inputs = {"x": numbers(3), "h": -(2**63)}
    assert run.agrees(source, inputs, device, "--effort", "max").code == 0


@pytest.mark.parametrize("use", ["roll(x, n // k)", "x[: n % k][:0]", "arange(0, 1, n // k + 9)"])
def test_an_argument_that_divides_by_zero_stops_the_run(run, device, use):
    source = f"x: f32[n]\nk: int\nreturn {use}"
    assert run.agrees(source, {"x": numbers(0), "k": 0}, device).code == 1


def test_reductions_of_every_length(run, device):
    source = """
x: f32[n, m]
return x.sum(axis=1), x.sum(axis=0), x.max(), x - x.min(axis=1, keepdims=True), (x > 6).max(axis=0)
"""
    for shape in [(300, 3), (9, 40), (3, 700), (2, 40_000), (5000, 5), (2, 1100)]:
        run.agrees(source, {"x": numbers(*shape)}, device)
    with_nan = numbers(70, 90)
    with_nan[13, 57] = np.nan
    run.agrees(source, {"x": with_nan}, device, env=TINY_GRID)


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64"])
def test_rows_that_are_held_in_registers_or_too_long_for_that(run, device, dtype):
    source = f"""
x: {dtype}[n, m]
w: f32[m]
k: dim
e = exp(x - x.max(-1, keepdims=True))
c = pad(x, ((1, 0), (0, 0)))[:, k:] * 0.125
c = c - c.mean(-1, keepdims=True)
return e / e.sum(-1, keepdims=True) * w[::-1], c * c.sum(-1, keepdims=True) + c, (c * c).sum(-1)
"""
    for n, m, k in [(70, 8, 0), (9, 40, 8), (3, 1024, 0), (2, 1033, 1), (3, 2048, 0), (1, 8200, 0)]:
        inputs = {"x": numbers(n, m, dtype=DTYPES[dtype]), "w": numbers(m), "k": k}
        assert run.agrees(source, inputs, device, env=TINY_GRID if m == 40 else {}).code == 0


def test_rows_of_a_fixed_length_and_of_several_lengths(run, device):
    source = """
x: f32[n, 197]
y: u8[n, m]
ids: i64[m]
picked = take(x, ids, axis=1)
return (x - x.min(-1, keepdims=True), x * y.max(-1, keepdims=True), y ^ y.min(-1, keepdims=True),
        picked - picked.sum(-1, keepdims=True))
"""
    for n, m in [(5, 3), (40, 64)]:
        inputs = {"x": numbers(n, 197), "y": numbers(n, m, dtype=np.uint8)}
        assert run.agrees(source, inputs | {"ids": numbers(m, dtype=np.int64)}, device).code == 0


def test_outputs_that_read_the_same_tensor_share_a_kernel(run, device):
    alike = run.agrees("x: f32[n, m]\nreturn x + 1, x > 2, x[::-1]", {"x": numbers(5, 7)}, device)
    assert alike.statistic("launches") == "1"
    source = "x: f16[b, s, 3, 16]\nreturn x[:, :, 0], x[:, :, 1].transpose(0, 2, 1), x[:, :, 2, :8]"
    for b, s, env in [(2, 300, {}), (3, 40, TINY_GRID), (0, 4, {}), (1, 1, {})]:
        result = run.agrees(source, {"x": numbers(b, s, 3, 16, dtype=np.float16)}, device, env=env)
        assert device == "cpu" or result.statistic("launches") == str(min(b, 1))
    # One of these may be empty where the other is not.
    for n in (0, 1, 5):
        assert (
            run.agrees("x: f32[n]\nreturn x[1:] + 1, x[::2]", {"x": numbers(n)}, device).code == 0
        )


def test_kernels_of_high_rank_keep_their_parameters_apart(run, device):
    source = "x: f32[" + ", ".join(f"n{k}" for k in range(14)) + "]\nreturn "
    source += ", ".join("x[" + ", ".join([f"::{step}"] * 14) + "]" for step in range(2, 10))
    assert run.agrees(source, {"x": numbers(3, *[1] * 12, 4)}, device).code == 0


def test_tiles_follow_the_sizes_at_launch(run, device):
    source = "x: f32[b, n, m]\ny: u8[n, m]\nreturn x.transpose(0, 2, 1), pad(y[:, ::-1], 1).T, y.T"
    for n, m in [(3, 900), (900, 3), (1, 2100), (16, 260), (260, 16), (128, 96), (8, 8), (67, 131)]:
        inputs = {"x": numbers(2, n, m), "y": numbers(n, m, dtype=np.uint8)}
        assert run.agrees(source, inputs, device).code == 0


def test_bf16_rounds_as_ml_dtypes_does(run, device):
    from ml_dtypes import bfloat16

    x = np.arange(2**16, dtype=np.uint16).view(bfloat16)
    wide = np.float32([1 + 2**-8, 1 + 3 * 2**-8, 3.4e38, 1e-40, np.nan, -0.0])
    source = """
x: bf16[n]
wide: f32[m]
a = x[16256:16272].reshape(4, 4)
return x * x[::-1], x + 3, wide.astype(bf16), a @ a, a.sum(0), x.astype(f32), x + x.astype(f16)
"""
    a = x[16256:16272].reshape(4, 4).astype(np.float32)
    with np.errstate(all="ignore"):
        expected = [x * x[::-1], x + bfloat16(3), wide.astype(bfloat16), (a @ a).astype(bfloat16)]
        expected += [a.sum(0).astype(bfloat16), x.astype("f4"), x.astype("f4") + x.astype("f2")]
        for where in ("interpreter", device):
            result = run(source, {"x": x, "wide": wide}, where)
            assert result.code == 0, result.errors
            for got, want in zip(result.outputs, expected, strict=True):
                assert got.itemsize == want.itemsize
                np.testing.assert_array_equal(got.view(want.dtype).astype("f4"), want.astype("f4"))


def test_a_long_sum_stays_accurate(run, device):
    count = 20_000_000 if device != "stand-in" else 100_000
    result = run("n: dim\nreturn (zeros(n, dtype=f32) + 1).sum()", {"n": count}, device)
    assert result.outputs[0] == count


def test_transposes_of_every_tile_shape(run, device):
    source = """
x: f64[n, m]
y: u8[n, 3]
z: f16[2, m]
return x.T + x[::-1].T * x[:, ::-1].T, y.T, z.T
"""
    for n, m, env in [(1, 1, {}), (130, 67, {}), (700, 33, TINY_GRID), (5, 1030, {})]:
        inputs = {
            "x": numbers(n, m, dtype=np.float64),
            "y": numbers(n, 3, dtype=np.uint8),
            "z": numbers(2, m, dtype=np.float16),
        }
        run.agrees(source, inputs, device, env=env)


def test_conditions_and_wraps_inside_a_row(run, device):
    source = """
x: f16[n, m]
k: int
p: dim
padded = pad(x, ((0, 1), (p, 3)))
return roll(padded, k, axis=1), concatenate([x[:, p:], x[:, ::-1], x[:, :p]], axis=1)
"""
    for m, k, p in [(0, 1, 0), (37, -5, 8), (64, 2**62 + 3, 16), (100, 1001, 3)]:
        run.agrees(source, {"x": numbers(3, m, dtype=np.float16), "k": k, "p": p}, device)


def test_an_index_under_a_false_guard_may_divide_by_zero(run, device):
    source = "x: i32[a, b]\nreturn pad(x.T.reshape(a * b), (2, 2)), pad(roll(x, 1, axis=1), 1)"
    for shape in [(0, 3), (3, 0), (5, 7)]:
        run.agrees(source, {"x": numbers(*shape, dtype=np.int32)}, device)


def test_indices_beyond_32_bits_on_small_tensors(run, device):
    source = """
x: f32[n, 4]
step: int
d: dim
assume(d >= 1)
return x[1::step], arange(0, 5 * d, d), broadcast_to(x[1], (d, 4)).reshape(4, d)[1:, -3:]
"""
    for step, d in [(1, 5), (2**31, 2**31 + 1), (2**63 - 1, 2**40 + 7), (-(2**62), 2**31 - 70_000)]:
        x = numbers(6, 4)
        got = run(source, {"x": x, "step": step, "d": d}, device)
        positions = np.arange(1, 4)[:, None] * d + np.arange(d - 3, d)
        for actual, want in zip(
            got.outputs, [x[1::step], np.arange(5) * d, x[1][positions % 4]], strict=True
        ):
            assert_same(actual, want, got.errors)


def test_elements_at_the_edges_of_their_dtypes(run, device):
    source = """
h: f16[n]
d: f64[n]
i: i32[n]
j: i32[n]
return (h.astype(f32), d.astype(f16), d.astype(i64), h * h, d // h, d % h, maximum(d, h), -abs(d),
        i // j, i % j, i * j, abs(i), ~i ^ j, i**5, (i < j) + (i == j), i.astype(u8) - 3)
"""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        between = (halves.astype(np.float64) + np.roll(halves, 1).astype(np.float64)) / 2
        doubles = between * np.resize([1, 1 + 2**-40, 1 - 2**-40], 2**16)
    edges = np.array([0, 1, -1, 7, -7, 2**31 - 1, -(2**31), 3], np.int32)
    i, j = np.resize(edges, 2**16), np.resize(edges.repeat(8), 2**16)
    got = run(source, {"h": halves, "d": doubles, "i": i, "j": j}, device)
    with np.errstate(all="ignore"):
        wanted = eval(
            source.split("return")[1],
            vars(np) | DTYPES | {"h": halves, "d": doubles, "i": i, "j": j},
        )
    finite = np.isfinite(doubles)
    for k, (actual, want) in enumerate(zip(got.outputs, wanted, strict=True)):
        assert actual.dtype == want.dtype
        # What NumPy makes of an infinite float as an integer depends on the processor.
        where = finite if k == 2 else slice(None)
        np.testing.assert_array_equal(actual[where], want[where], f"output {k}")


def test_matrix_products(run, device):
    source = """
a: f32[b, n, k]
w: f32[k, m]
h: f16[1, k, m]
t = a.transpose(0, 2, 1)
return a @ w, a @ t, w.T @ t, a @ h, a @ w[:, 0], h[0].T @ h[0], a.astype(i32) @ w.astype(u8)
"""
    for b, n, k, m in [(2, 5, 7, 3), (3, 2, 0, 4), (0, 2, 3, 4), (1, 1, 1, 1)]:
        inputs = {
            "a": numbers(b, n, k),
            "w": numbers(k, m),
            "h": numbers(1, k, m, dtype=np.float16),
        }
        run.agrees(source, inputs, device)


def test_loops_and_branches_run_on_the_host(run, device):
    source = """
x: f32[n]
y: f32[m]
steps: dim
scale = x.sum() + array([1, 2, 3], dtype=f32)
for i in range(steps, 0, -1):
    x, y = y[::-1], concatenate([x, scale * i])
    if len(x) % 2 == 0:
        y = y[1:] + 1
while y.sum() < 200:
    y = concatenate([y * 2, ones(1, dtype=f32)])
return x, y, y, len(y), scale
"""
    for n, m, steps in [(3, 4, 0), (0, 0, 1), (5, 2, 6)]:
        run.agrees(source, {"x": numbers(n), "y": numbers(m), "steps": steps}, device)


def test_programs_too_large_for_one_kernel(run, device):
    parts = ", ".join(f"x[{k % 5}:] + {k}" for k in range(30))
    chain = "".join(f"y = y[::-1] + y * {k % 2}\n" for k in range(7))
    source = f"x: i32[n]\ny = x\n{chain}return concatenate([{parts}]), stack([x, y] * 13, 1), y"
    got = run.agrees(source, {"x": numbers(9, dtype=np.int32)}, device)
    assert int(got.statistic("kernels")) > 2


def test_a_gather_checks_even_the_indices_that_it_does_not_read(run, device):
    source = "table: f32[v, 4]\nids: i64[n]\nreturn take(table, ids, axis=0)[:2]"
    run.agrees(source, {"table": numbers(5, 4), "ids": np.array([4, -5, 0])}, device)
    for rows, ids, element in [
        (5, [0, 1, 2, 5, 9], 3),
        (5, [-6, 0], 0),
        (5, [2**63 - 1], 0),
        (0, [0], None),
    ]:
        got = run.agrees(source, {"table": numbers(rows, 4), "ids": np.array(ids)}, device)
        assert got.code == 1
        assert "program.shape:3:8: take: an index is out of range" in got.errors
        assert element is None or f"at element {element}" in got.errors


def test_a_million_sizes(run, device):
    sizes = np.random.default_rng(0).integers(0, 2**63 - 1, 10**6) >> np.resize(
        np.arange(64), 10**6
    )
    source = "n: dim\nreturn zeros(n)[1:-1][1:-1][1:-1].shape[0], n > 6"
    got = run(source, {"n": sizes}, device)
    assert_same(got.outputs[0], np.maximum(sizes - 6, 0), got.errors)
    assert_same(got.outputs[1], sizes > 6)
    assert got.statistic("kernels") == "1"


def test_sizes_are_exact_or_refused(run, device):
    source = """
a: int
b: int
n: dim
require(n != 7)
return a // b if b != 0 else -1, a % b if b != 0 and n > 0 else a, a * n + abs(b), n // (b - 5)
"""
    low, high = -(2**63), 2**63 - 1
    a, b = (
        np.array([7, -7, 7, -7, 5, high, low, 0]),
        np.array([2, 2, -2, -2, 0, 0, 3, -1], np.int32),
    )
    got = run(source, {"a": a, "b": b, "n": 1}, device)
    rows = [
        (x // y if y else -1, x % y if y else x, x + abs(y), 1 // (y - 5))
        for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]
    assert np.transpose(got.outputs).tolist() == [list(row) for row in rows], got.errors

    for bad, message in [
        ((low, -1, 0), "overflows"),
        ((2**62, 1, 2), "overflows"),
        ((high, 1, 1), "overflows"),
        ((1, 5, 1), "division by zero"),
        ((1, 1, 7), "program.shape:5:1: "),
        ((1, 1, -1), "cannot be negative"),
    ]:
        columns = np.array([(1, 1, 1)] * 700 + [bad] * 2).T
        got = run(source, dict(zip("abn", columns, strict=True)), device)
        assert (got.code, got.outputs) == (1, [])
        assert message in got.errors
        assert "at element 700" in got.errors
