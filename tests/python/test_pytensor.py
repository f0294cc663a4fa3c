"""`shapesat.pytensor`. tests/bench/python_adapters.py runs many more of the random programs."""

import itertools
import random

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from pytensor.graph.fg import FunctionGraph
from pytensor.raise_op import Assert
from pytensor.scalar import basic as ps
from pytensor.tensor.elemwise import Elemwise
from pytensor_programs import scalar_operations, scan_program, slice_program

import shapesat.pytensor
from shapesat.pytensor._rewriter import ShapeRewriter

shapesat.pytensor.register()
shapesat.pytensor.register()

# Unfused, each operator is a NumPy ufunc, which wraps as compiled code does.
WRAPPING = Mode("py", "fast_run").excluding("fusion", "add_mul_fusion")
IS_PYTENSOR_2 = pytensor.__version__.startswith("2.")
LOWEST, HIGHEST = -(2**63), 2**63 - 1

x, k, j = pt.vector("x"), pt.lscalar("k"), pt.lscalar("j")
n = x.shape[0]


def operations(function):
    return scalar_operations(function.maker.fgraph)


def runs(function, arguments):
    """With or without the rewrite, PyTensor 2 cannot run some Scans of no steps."""
    try:
        function(*arguments)
    except ValueError:
        return False
    return True


def rewritten(inputs, output):
    """A function after this rewrite alone."""
    fgraph = FunctionGraph(inputs, [output])
    ShapeRewriter().rewrite(fgraph)
    assert fgraph.outputs[0].type == output.type
    mode = Mode("py", None)
    return pytensor.function(fgraph.inputs, fgraph.outputs[0], mode, on_unused_input="ignore")


def test_three_slices_leave_two_operations():
    length = x[1:-1][1:-1][1:-1].shape[0]
    function = pytensor.function([x], length)
    assert operations(function) == 2
    assert [function(np.zeros(size)) for size in (0, 1, 6, 7, 10)] == [0, 0, 0, 1, 4]
    assert operations(pytensor.function([x], length, Mode().excluding("shapesat"))) > 2


def test_random_slices():
    before = after = 0
    for seed, program in enumerate(map(slice_program, range(32))):
        # Without the rewrite too, PyTensor 2's own rewrites reach their limit on this one.
        if IS_PYTENSOR_2 and seed == 18:
            continue
        function = program.compile(rewrite=True)
        assert not list(program.mismatches(function)), program.text
        if seed < 8:
            before += operations(program.compile(rewrite=False))
            after += operations(function)
    assert 3 * after <= before


@pytest.mark.parametrize("seed", range(20))
def test_scans(seed):
    program = scan_program(seed)
    before, after = program.compile(rewrite=False), program.compile(rewrite=True)
    if IS_PYTENSOR_2:
        program.arguments[:] = [each for each in program.arguments if runs(before, each)]
    assert len(program.arguments) > 3 and not list(program.mismatches(after))
    assert not program.grows_buffers(before, after)
    assert operations(after) <= operations(before)


def test_a_length_that_is_broadcast_into_arithmetic():
    function = pytensor.function([x], x * x[1:-1][1:-1].shape[0])
    assert operations(function) == 2
    assert function(np.ones(7)).tolist() == [3] * 7


@pytest.mark.parametrize("item", ["k:j", "k:j:2", "j:k:-3", "3:k", "k:-2:-1"])
def test_bounds_at_the_ends_of_int64(item):
    length = eval(f"lambda x, k, j: x[{item}].shape[0]")
    function = pytensor.function([x, k, j], length(x, k, j), WRAPPING, on_unused_input="ignore")
    ends = (LOWEST, LOWEST + 1, -4, 0, 3, HIGHEST - 1, HIGHEST)
    for size, a, b in itertools.product((0, 1, 9, 2**60 - 1), ends, ends):
        vector = np.broadcast_to(0.0, size)
        assert function(vector, a, b) == length(vector, a, b), (size, a, b)


def test_the_longest_array_does_not_overflow():
    # (n + 1) // 2 would.
    flags = pt.vector(dtype="bool")
    function = pytensor.function([flags], flags[::2].shape[0], WRAPPING)
    assert function(np.broadcast_to(False, HIGHEST)) == 2**62


def test_arithmetic_on_data_still_wraps():
    assert not rewritten([k], pt.gt(k + 1, k))(HIGHEST)
    mixed = rewritten([x], pt.lt(n * 6364136223846793005, 0))
    assert [mixed(np.zeros(size)) for size in (1, 2)] == [False, True]


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint8", "uint64", "float32"])
def test_other_arithmetic_is_opaque(dtype):
    a = pt.scalar(dtype=dtype)
    value = np.array(2**24 if dtype == "float32" else np.iinfo(dtype).max, dtype)
    one = np.ones((), dtype)
    function = rewritten([x, a], pt.switch(pt.gt(a + one, a), n, -1) + n - n)
    assert function(np.zeros(3), value) == -1


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint16", "int64", "bool"])
def test_dtypes_are_kept(dtype):
    a = pt.scalar(dtype=dtype)
    function = rewritten([x, a], pt.switch(pt.ge(n + 1, 0), a, np.zeros((), dtype)))
    assert operations(function) == 0
    assert function(np.zeros(2), np.ones((), dtype)).dtype == dtype


@pytest.mark.parametrize(
    ("build", "value"),
    [
        (lambda a: pt.sum(pt.stack([a, a]), acc_dtype="int8", dtype="int64"), -56),
        (lambda a: pt.max(pt.stack([a, a])), 100),
        (lambda a: Elemwise(ps.Maximum(ps.specific_out(ps.int8)))(a, n + 200), -56),
    ],
    ids=["accumulator", "reduction", "result"],
)
def test_an_operator_that_narrows_still_does(build, value):
    a = pt.bscalar()
    assert rewritten([x, a], build(a) + n - n)(np.zeros(0), 100) == value


def test_a_deep_and_shared_graph():
    size = n
    for _ in range(400):
        size = pt.maximum(size, size - 1)
    assert operations(rewritten([x], size)) == 0


def test_checks_are_not_copied_without_end():
    sizes = [n]
    for limit in range(150):
        sizes.append(Assert()(sizes[-1] + 0, pt.gt(k, limit)))
    fgraph = FunctionGraph([x, k], sizes)
    before = len(fgraph.apply_nodes)
    ShapeRewriter().rewrite(fgraph)
    assert len(fgraph.apply_nodes) <= before


def test_literals_are_int64():
    a = pt.bscalar()
    function = rewritten([x, a], a + (n + 100 - n))
    assert function(np.zeros(2), 100) == 200


def test_a_guarded_division_keeps_its_guard():
    function = rewritten([x, k], pt.switch(pt.eq(k, 0), -1, n * k // k) + n - n)
    with np.errstate(divide="ignore"):
        assert [function(np.zeros(5), divisor) for divisor in (0, 2)] == [-1, 5]


def test_no_division_by_zero_is_added():
    safe = pt.switch(pt.gt(k, 0), k, 1)
    function = rewritten([x, k], pt.switch(pt.gt(k, 0), n // safe, 0) + n - n)
    with np.errstate(divide="raise"):
        assert [function(np.zeros(6), divisor) for divisor in (0, 2)] == [0, 3]


def test_negative_divisors_floor():
    function = rewritten([x], -((0 - n) // 3) + (n + 8) % -4)
    assert all(function(np.zeros(s)) == -(-s // 3) + s % -4 for s in range(9))


@pytest.mark.parametrize(
    "checked",
    [
        lambda check: check(n + 1 - 1, pt.gt(n + 2, 4)),
        lambda check: check(x, pt.gt(n + 2, 4)).shape[0],
    ],
    ids=["size", "tensor"],
)
def test_an_assert_outlives_its_value(checked):
    value = checked(Assert("too short"))
    function = rewritten([x], value - value + pt.maximum(n + 7 - n, 0))
    assert function(np.zeros(3)) == 7
    with pytest.raises(AssertionError, match="too short"):
        function(np.zeros(2))


def test_a_size_that_depends_on_another():
    inner = pt.maximum(n - 1, 0) + 0
    outer = pt.unique(x[:inner]).shape[0] + inner + 0
    assert rewritten([x], pt.stack([inner, outer]))([1, 1, 2, 3]).tolist() == [3, 5]


@pytest.mark.parametrize(
    "build",
    [
        lambda: (n + k) // 2 - k // 2 > -1,
        lambda: n * n * n * 4 // 4,
        lambda: pt.maximum(n * k, 0) // n,
    ],
    ids=["sum", "cube", "product"],
)
def test_arithmetic_on_sizes_still_wraps(build):
    output = build() + n - n
    plain = pytensor.function([x, k], output, Mode("py", None), on_unused_input="ignore")
    arguments = np.broadcast_to(0.0, 2**21 - 1), HIGHEST
    assert rewritten([x, k], output)(*arguments) == plain(*arguments)


def test_the_size_of_an_array_does_not_wrap():
    matrix = pt.matrix()
    function = pytensor.function([matrix], matrix.ravel()[1:-1][1:-1].shape[0])
    assert operations(function) == 3
    assert function(np.zeros((3, 4))) == 8


def random_integer(rng, depth):
    if depth == 0:
        return rng.choice([n, n, k, j, pt.constant(rng.randint(-4, 6), dtype="int64")])
    a, b, c = (random_integer(rng, rng.randrange(depth)) for _ in range(3))
    d = rng.choice([2, 3, 8, -2])
    builders = [
        lambda: a + b + c,
        lambda: a - b,
        lambda: a * d - b,
        lambda: a * b,
        lambda: (a + b) // d,
        lambda: a - a % d,
        lambda: a // pt.maximum(b, 1),
        lambda: pt.minimum(a, abs(b)),
        lambda: pt.clip(a, b, c) + pt.sign(a),
        lambda: pt.where((a < b) & (b <= c), a + 1, b),
        lambda: pt.where((a >= 0) | (c > b), a, a + c),
    ]
    return rng.choice(builders)()


def test_random_arithmetic_keeps_its_values_even_where_it_wraps():
    rng = random.Random(4)
    ends = (LOWEST, LOWEST + 1, -(2**62), -5, -1, 0, 1, 7, 2**62, HIGHEST - 1, HIGHEST)
    for _ in range(40):
        output = pt.maximum(random_integer(rng, 3), LOWEST + n - n)
        plain = pytensor.function([x, k, j], output, Mode("py", None), on_unused_input="ignore")
        function = rewritten([x, k, j], output)
        for _ in range(30):
            point = rng.choice((0, 1, 6, 2**60 - 1)), rng.choice(ends), rng.choice(ends)
            arguments = np.broadcast_to(0.0, point[0]), *point[1:]
            assert function(*arguments) == plain(*arguments), (pytensor.pp(output), point)


h = pt.minimum(n, 4096)


def floats(function):
    nodes = function.maker.fgraph.toposort()
    return sum(node.outputs[0].type.dtype.startswith("float") for node in nodes)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (pt.floor(h.astype("float64") * 2).astype("int64"), lambda n: 2 * n),
        (pt.ceil(h / 8).astype("int64") - (h + 7) // 8, lambda n: 0),
        (pt.arange(0, 4 * h, 4).shape[0], lambda n: n),
        (pt.arange(0, h, 2).shape[0] + pt.arange(1, h, 2).shape[0], lambda n: n),
        (pt.floor(h.astype("float32") * np.float32(0.75)).astype("int64"), lambda n: 3 * n // 4),
    ],
    ids=["doubled", "eighths", "stepped", "evens and odds", "float32"],
)
def test_exact_floats_become_integers(size, expected):
    function = pytensor.function([x], size, WRAPPING, on_unused_input="ignore")
    assert floats(function) == 0
    assert [function(np.zeros(size)) for size in range(20)] == list(map(expected, range(20)))


@pytest.mark.parametrize("rounding", [pt.floor, pt.ceil, pt.trunc, pt.round, lambda value: value])
@pytest.mark.parametrize(
    "number",
    [
        lambda k: k / 2,
        lambda k: (pt.clip(k, -99, 99) - 0.25) * 1.5,
        lambda k: pt.clip(k, -99, 99) / (pt.clip(j, 0, 9) + 2),
        lambda k: pt.clip(k, -99, 99) * 0.1,
        lambda k: pt.clip(k, 0, 2**25).astype("float32") * np.float32(0.5),
        lambda k: -pt.clip(k, -99, 99).astype("float64") / 6,
    ],
)
def test_floats_keep_their_values(number, rounding):
    # The second part cancels, so that a result is smaller whenever the float is read.
    size = rounding(number(k)).astype("int64") + (pt.maximum(n, -1) + pt.minimum(n, -1) + 1 - n)
    plain = pytensor.function([k, j, x], size, Mode("py", None), on_unused_input="ignore")
    function = rewritten([k, j, x], size)
    for point in itertools.product([*range(-31, 32), 2**24 + 1, 2**24 + 3, 2**53 + 1], [0, 1, 4]):
        assert function(*point, []) == plain(*point, [])


def test_a_check_stays_on_a_size_that_passes_through_floats():
    checked = Assert("too short")(h, n > 2)
    function = rewritten([x], pt.floor(checked.astype("float64") * 2).astype("int64") - 2 * h)
    assert floats(function) == 0 and function(np.zeros(5)) == 0
    with pytest.raises(AssertionError, match="too short"):
        function(np.zeros(1))
