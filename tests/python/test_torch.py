"""`shapesat.torch`, on PyTorch itself. `./dev test-torch` installs that."""
# ruff: noqa: E402

import concurrent.futures
import dataclasses
import io
import itertools
import math
import random
import re
import types
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

import sympy
import torch.nn.functional as F
from torch._dynamo.source import ConstantSource
from torch._inductor.codecache import FxGraphCachePickler, FxGraphHashDetails
from torch._inductor.codegen.triton import TritonKernel, texpr
from torch._inductor.sizevars import SizeVarAllocator
from torch._inductor.utils import sympy_index_symbol
from torch._inductor.virtualized import V
from torch.fx.experimental.symbolic_shapes import (
    DimDynamic,
    GuardOnDataDependentSymNode,
    ShapeEnv,
    statically_known_true,
)
from torch.utils._sympy import functions as fn
from torch_cases import ANY_LENGTH, CASES, CONTROLS, Case, length, values, vector

import shapesat
import shapesat.torch
from shapesat.torch import _facts, _indices

REFUSED = "data-dependent expression|Constraints violated"


@pytest.fixture
def hook():
    """Z3 checks each proof of each test."""
    pytest.importorskip("z3")
    with shapesat.torch.enable() as enabled:
        enabled.verify = True
        yield enabled
    assert enabled.refuted == 0
    torch._dynamo.reset()


def agrees(case, module, point):
    expected, actual = (each(*case.arguments(point)) for each in (case.function, module))
    return actual.shape == expected.shape and torch.allclose(actual, expected, atol=1e-5)


def backed(env, *hints):
    sources = [ConstantSource(f"n{next(backed.names)}") for _ in hints]
    return [
        env.create_symintnode(env.create_symbol(hint, source, DimDynamic.DYNAMIC), hint=hint)
        for hint, source in zip(hints, sources, strict=True)
    ]


backed.names = itertools.count()


# Export.


@pytest.mark.parametrize("name", CASES)
def test_what_follows_exports(hook, name):
    case = CASES[name]
    module = case.export().module()
    assert all(agrees(case, module, point) for point in case.points)
    for point in case.rejects:
        with pytest.raises((RuntimeError, AssertionError)):
            module(*case.arguments(point))
    assert hook.confirmed > 0


@pytest.mark.parametrize("name", ["cache_has_room", "window_partition", "unbacked_split"])
def test_strict_export(hook, name):
    case = CASES[name]
    module = case.export(strict=True).module()
    assert all(agrees(case, module, point) for point in case.points)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", CONTROLS)
def test_what_does_not_follow_is_refused(hook, name, strict):
    with pytest.raises(Exception, match=REFUSED):
        CONTROLS[name].export(strict)


def test_plain_pytorch_refuses_again_after_disable():
    shapesat.torch.enable()
    shapesat.torch.disable()
    with pytest.raises(Exception, match=REFUSED):
        CASES["ordered_chain"].export()


def saved_and_loaded(program):
    torch.export.save(program, file := io.BytesIO())
    return torch.export.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("strict", [False, True])
def test_a_size_that_a_proof_needs_above_zero_is_checked(hook, strict):
    def has_room(x):
        n = x.shape[0]
        return x.sum() + (1 if (n + 7) // 8 * 8 > n // 2 else 2)

    for case, empty in (
        (Case(has_room, vector, [21, 1], dynamic=ANY_LENGTH[:1]), 0),
        (Case(has_room, vector, [21, 2], dynamic=length(0)), 0),
        (CASES["cache_has_room"], (0, 5, 5)),
    ):
        program = case.export(strict)
        for each in (program, program.run_decompositions(), saved_and_loaded(program)):
            assert agrees(case, each.module(), case.points[1])
            with pytest.raises(RuntimeError, match="Runtime assertion failed"):
                each.module()(*case.arguments(empty))


HALF = torch.export.Dim("half", max=99)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("axis", [torch.export.Dim.DYNAMIC, HALF, 2 * HALF], ids=["any", "n", "2n"])
def test_that_check_outlives_a_replacement_of_the_size(hook, axis, strict):
    def has_room(x, y):
        a, b = (1 if (len_ + 7) // 8 * 8 > len_ // 2 else 2 for len_ in (x.shape[0], y.shape[0]))
        return (x + y).sum() + a + b

    def later_equal(x, y):
        first = 1 if (x.shape[0] + 7) // 8 * 8 > x.shape[0] // 2 else 2
        return (x + y).sum() + (y + x).sum() + first

    for function in (has_room, later_equal, lambda x, y: later_equal(y, x)):
        case = Case(function, lambda n: vector(n) + vector(n), [20], dynamic=({0: axis}, {0: axis}))
        module = case.export(strict).module()
        assert agrees(case, module, 6)
        with pytest.raises((RuntimeError, AssertionError), match="assertion failed|Guard failed"):
            module(*case.arguments(0))


def test_an_empty_input_is_accepted_where_no_proof_needs_more(hook):
    def padded(x):
        n = x.shape[0]
        return x.sum() + (1 if (n + 7) // 8 * 8 >= n else 2)

    case = Case(padded, vector, [21], dynamic=ANY_LENGTH[:1])
    assert agrees(case, case.export().module(), 0)


def rescued_by_data(x, t):
    """PyTorch takes the first branch whatever the length, and cannot decide the last."""
    first = 10 if x.shape[0] > 1 else 20
    a, b, c = t.tolist()
    torch._check(a <= b)
    torch._check(b <= c)
    return x.sum() + first + (1 if a <= c else 2)


def rescued_by_ranges(x, t):
    n = x.shape[0]
    return x.sum() + (1 if (n + 7) // 8 * 8 >= n else 2) + (10 if n > 1 else 20)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("function", "axis"),
    [
        (rescued_by_data, torch.export.Dim.DYNAMIC),
        (rescued_by_data, 2 * HALF),
        (rescued_by_ranges, HALF),
        (rescued_by_ranges, torch.export.Dim("n", min=2)),
    ],
)
def test_what_only_the_hook_exports_rejects_sizes_below_two(hook, function, axis, strict):
    case = Case(function, lambda n: values(n, 1, 2, 3), [20], dynamic=({0: axis}, None))
    program = case.export(strict)
    for each in (program, program.run_decompositions(), saved_and_loaded(program)):
        module = each.module()
        assert agrees(case, module, 2)
        for size in (0, 1):
            with pytest.raises(RuntimeError, match="Runtime assertion failed"):
                module(*case.arguments(size))


@pytest.mark.parametrize("strict", [False, True])
def test_a_guard_that_is_proved_only_after_the_trace_rejects_them_too(hook, strict):
    def later_equal(x, y):
        n, m = x.shape[0], y.shape[0]
        first = (1 if (n + 7) // 8 * 8 >= m else 2) + (10 if n > 1 else 20)
        return (x + y).sum() + first

    case = Case(later_equal, lambda n: vector(n) + vector(n), [20], dynamic=({0: HALF}, {0: HALF}))
    module = case.export(strict).module()
    assert agrees(case, module, 2)
    with pytest.raises(RuntimeError, match="Runtime assertion failed"):
        module(*case.arguments(1))


def test_what_pytorch_exports_too_still_accepts_small_sizes(hook):
    def checked(x, t):
        a, b, c = t.tolist()
        for low, high in ((a, b), (b, c), (a, c)):
            torch._check(low <= high)
        rows, columns = x.shape
        return x.sum() + (1 if rows * columns % rows + rows + columns > rows // 2 else 2)

    axes = {0: HALF, 1: torch.export.Dim("columns")}
    case = Case(
        checked, lambda *n: (torch.ones(n), torch.arange(3)), [(5, 7)], dynamic=(axes, None)
    )
    assert agrees(case, case.export().module(), (1, 1))


@pytest.mark.parametrize("axis", [torch.export.Dim.DYNAMIC, HALF], ids=["any", "n"])
def test_a_guard_that_comes_with_decomposing_rejects_no_size(hook, axis):
    def decomposed(x):
        n = x.shape[0]
        return x * (2 if (n + 7) // 8 * 8 >= n else 3)

    case = Case(torch.relu, vector, [21], dynamic=({0: axis},))
    program = case.export().run_decompositions({torch.ops.aten.relu.default: decomposed})
    assert program.module()(torch.ones(1)).tolist() == [2]


@pytest.mark.parametrize("name", ["cache_has_room", "pad_and_crop"])
def test_a_trace_that_allows_for_size_one_accepts_it(hook, name):
    case = CASES[name]
    case = dataclasses.replace(case, dynamic=(*length(1), *case.dynamic[1:]))
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):
        module = case.export().module()
    assert agrees(case, module, (1, 3, 9) if name == "cache_has_room" else 1)


def test_a_guard_that_is_needed_stays(hook):
    def odd_rest(x):
        rest = x.shape[0] % 4
        return x + 1 if torch.sym_max(1, rest) == rest else x - 1

    case = Case(odd_rest, vector, [21], dynamic=ANY_LENGTH[:1])
    module = case.export().module()
    assert agrees(case, module, 22)
    with pytest.raises((AssertionError, RuntimeError), match="Guard failed|assertion failed"):
        module(*case.arguments(24))


def test_an_integer_with_one_value_is_known(hook):
    def repeated(x, t):
        (n,) = t.tolist()
        torch._check(n % 6 == 4)
        return x.repeat(len(range(n % 3 + 1)))

    case = Case(repeated, values, [(4, 10), (4, -2)])
    assert all(agrees(case, case.export().module(), point) for point in case.points)


def test_a_check_in_a_branch_gives_no_wrong_result(hook):
    def branching(x, t):
        (n,) = t.tolist()

        def aligned(x):
            torch._check(n % 8 == 0)
            return x + n

        x = torch.cond(x.sum() > 100, aligned, lambda x: x - n, (x,))
        return x + 1 if n % 4 == 0 else x - 1

    case = Case(branching, values, [(4, 16)])
    with pytest.raises(Exception, match=f"{REFUSED}|Runtime assertion failed"):
        case.export(strict=True).module()(*case.arguments((4, 3)))


def test_a_branch_on_data_exports(hook):
    def branching(x):
        def padded(x):
            n = x.shape[0]
            return F.pad(x, (0, (n + 7) // 8 * 8 - n)).cumsum(0)[:n].sum() + x

        return torch.cond(x.sum() > 0, padded, lambda x: x - 1, (x,))

    case = Case(branching, vector, [21, 8, 9, 30], dynamic=length(2))
    module = case.export().module()
    assert all(agrees(case, module, point) for point in case.points)


# Notes.


@pytest.mark.parametrize("strict", [False, True])
def test_the_note_on_data(hook, strict):
    def gap(x, t):
        a, b = t.tolist()
        torch._check(a >= 0)
        torch._check(b >= 1)
        return x + 1 if a * b + 3 > b + 2 else x - 1

    with pytest.raises(Exception, match=REFUSED) as caught:
        Case(gap, values, [(4, 2, 3)]).export(strict)
    text = str(caught.value)
    a, b = map(int, re.search(r"It is false at u0=(\d+), u1=(\d+)\.", text).groups())
    assert b >= 1 and not a * b + 3 > b + 2
    remedy = re.search(r"It is true after torch._check\((.*)\)\.", text)[1]
    points = itertools.product(range(1, 6), repeat=2)
    allowed = [(a, b) for a, b in points if eval(remedy, {"u0": a, "u1": b})]
    assert allowed and all(a * b + 3 > b + 2 for a, b in allowed)
    assert "_internals.py" not in text


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("length_may_be_one", r"do not imply \(1 \+ n\) // 2 < n\.\n  It is false at n=1\."),
        ("divisor_may_be_zero", r"It is false, or divides by zero, at u0=0, u1=0\."),
        ("float_may_round", r"A float in it may round\. Bound u0"),
    ],
)
def test_notes(hook, name, note):
    with pytest.raises(Exception, match=note):
        CONTROLS[name].export()


# A ShapeEnv.


def test_facts_are_followed_as_they_come_and_go(hook):
    env = ShapeEnv()
    a, b = env.create_unbacked_symint(), env.create_unbacked_symint()
    assert not statically_known_true(a % 4 == 0)
    torch._check(a % 8 == 0)
    assert statically_known_true(a % 4 == 0)
    before = env.var_to_range[b.node.expr]
    env.constrain_symbol_range(b.node.expr, 0, 3)
    assert statically_known_true((a + b) // 4 == a // 4)
    env.var_to_range[b.node.expr] = before
    assert not statically_known_true((a + b) // 8 == a // 8)


def test_contradictory_checks_prove_nothing(hook):
    env = ShapeEnv()
    a, b, c = (env.create_unbacked_symint() for _ in range(3))
    env.guard_or_defer_runtime_assert((a < b).node.expr, "")
    env.deferred_runtime_asserts[b.node.expr] += [types.SimpleNamespace(expr=(b < a).node.expr)]
    env.num_deferred_runtime_asserts += 1
    with pytest.raises(GuardOnDataDependentSymNode):
        bool(c > 5)


def test_a_cached_graph_keeps_what_other_guards_implied(hook):
    env = ShapeEnv()
    a, b, c = backed(env, 3, 5, 7)
    assert a < b and b < c and statically_known_true(a < c)
    code = env.produce_guards_expression([a, c], guards=env.get_pruned_guards([a, c]))
    assert env.evaluate_guards_expression(code, [5, 9])
    assert not env.evaluate_guards_expression(code, [9, 5])


def test_a_false_proof_is_caught(monkeypatch):
    pytest.importorskip("z3")
    monkeypatch.setattr(_facts.Context, "holds", lambda *_: True)
    with shapesat.torch.enable() as hook, pytest.warns(UserWarning, match="Z3 refutes"):
        hook.verify = True
        assert not statically_known_true(ShapeEnv().create_unbacked_symint() % 4 == 0)
    assert hook.refuted > 0 and "refuted 0" not in str(hook)


def test_a_common_factor_still_cancels(hook):
    a, b = sympy.symbols("p q", integer=True, positive=True)
    half = fn.FloorDiv(a + 5, 2)
    assert fn.FloorDiv(6 * b * half + 6 * b, half + 1) == 6 * b
    assert fn.FloorDiv(b * half + 1, half).args == (b * half + 1, half)


# Inductor.


def random_index(rng, variables, sizes, depth):
    if depth == 0:
        return rng.choice(variables) * rng.choice([1, 1, 4, 7, *sizes]) + rng.choice([0, 0, 3])
    a, b = (random_index(rng, variables, sizes, rng.randrange(depth)) for _ in range(2))
    d, m = (rng.choice([2, 4, 7, 8, 28, *sizes]) for _ in range(2))
    return rng.choice(
        [
            fn.FloorDiv(a + b, d),
            fn.ModularIndexing(a + b, rng.choice([1, d]), m),
            fn.ModularIndexing(a, 1, d) + d * fn.ModularIndexing(a, d, m),
            sizes[0] * fn.FloorDiv(a, d) + sizes[0] * sizes[1] * b,
            fn.FloorDiv(a - b, d),
        ]
    )


class Truncating(int):
    """An integer of Triton."""

    def __floordiv__(self, other):
        return Truncating(math.trunc(int(self) / int(other)))

    def __mod__(self, other):
        return self - self // other * other


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "neg"):
    _method = getattr(int, f"__{_name}__")
    setattr(Truncating, f"__{_name}__", lambda *args, f=_method: Truncating(f(*args)))

TRITON_HELPERS = types.SimpleNamespace(
    div_floor_integer=lambda a, b: Truncating(int(a) // int(b)),
    remainder_integer=lambda a, b: Truncating(int(a) % int(b)),
)


def test_indices_keep_their_values(hook):
    hook.verify = False
    rng, env = random.Random(0), ShapeEnv()
    sizes = [each.node.expr for each in backed(env, 5, 6)]
    variables = [sympy_index_symbol(name) for name in ("x0", "x1", "x2")]
    extents = dict(zip(variables, [sympy.Integer(4), *sizes], strict=True))
    sizevars = SizeVarAllocator(env)
    kernel = types.SimpleNamespace(
        var_ranges=lambda: extents, rename_indexing=lambda index: index, kexpr=texpr
    )
    for _ in range(40):
        index = random_index(rng, variables, sizes, 2)
        simpler = sizevars.simplify_with_ranges(index, extents)
        with V.set_graph_handler(types.SimpleNamespace(sizevars=sizevars)):
            text = TritonKernel.index_to_str(kernel, index)
        for _ in range(8):
            point = {size: sympy.Integer(rng.randint(1, 9)) for size in sizes}
            point |= {
                v: sympy.Integer(rng.randrange(e.xreplace(point))) for v, e in extents.items()
            }
            names = {str(symbol): Truncating(value) for symbol, value in point.items()}
            scope = names | {"triton_helpers": TRITON_HELPERS}
            assert eval(text, scope) == eval(texpr(index, simplify=False), scope), (index, text)
            assert simpler.xreplace(point) == index.xreplace(point), (index, simpler)
    assert hook.indices.answered >= 20


def test_a_printed_index_keeps_its_factors(hook):
    env = ShapeEnv()
    h, w = (each.node.expr for each in backed(env, 5, 6))
    x, y, z = map(sympy_index_symbol, "xyz")
    kernel = types.SimpleNamespace(
        var_ranges=lambda: {x: w, y: h, z: 3}, rename_indexing=lambda index: index, kexpr=texpr
    )
    with V.set_graph_handler(types.SimpleNamespace(sizevars=SizeVarAllocator(env))):
        assert TritonKernel.index_to_str(kernel, x + w * y + w * h * z).count("*") == 2


@pytest.mark.parametrize("mask", [1, 7, 24, -1, -8, 5, -3])
def test_masks_become_arithmetic(mask):
    graph = shapesat._core.Graph(shapesat._engine.default_engine())
    term = _indices._masked(graph, graph.variable("a", "int"), mask)
    assert (term is None) == (mask in (5, -3))
    assert term is None or all(eval(graph.line(term), {"a": a}) == a & mask for a in range(-40, 40))


@pytest.mark.unsanitized
def test_a_compiled_function_agrees_with_eager(hook, tmp_path, monkeypatch):
    def windows(x):
        n = x.shape[0]
        x = F.pad(x, (0, -n % 7)).roll(-3)
        return x.view(x.shape[0] // 7, 7).flip(1).reshape(-1).roll(3)[:n] + 1

    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    compiled = torch.compile(windows, dynamic=True, fullgraph=True)
    with torch._inductor.config.patch({"compile_threads": 1, "cpp.vec_isa_ok": False}):
        compiled(torch.randn(23))
    with torch.compiler.set_stance("fail_on_recompile"):
        for x in map(torch.randn, (9, 23, 40)):
            assert torch.equal(compiled(x), windows(x))
    assert hook.conditions.answered > 0 and hook.indices.answered > 0


def test_only_torch_compile_has_sizes_of_two_or_more(hook):
    def shrinks(x):
        return x + statically_known_true((x.shape[0] + 1) // 2 < x.shape[0])

    assert torch.compile(shrinks, dynamic=True, backend="eager")(torch.zeros(5))[0] == 1
    case = Case(shrinks, lambda n: (torch.zeros(n),), [5], dynamic=ANY_LENGTH[:1])
    assert case.export(strict=True).module()(torch.zeros(5))[0] == 0


# Turning it on and off.


def test_it_is_idempotent_and_leaves_nothing_behind():
    owners = ShapeEnv, SizeVarAllocator, TritonKernel, FxGraphHashDetails, fn.FloorDiv
    before = [dict(vars(owner)) for owner in owners]
    with shapesat.torch.enable() as outer:
        patched = ShapeEnv._maybe_evaluate_static
        with shapesat.torch.enable() as inner:
            assert inner is outer
        assert ShapeEnv._maybe_evaluate_static is patched is not before[0]["_maybe_evaluate_static"]
    assert [dict(vars(owner)) for owner in owners] == before
    shapesat.torch.enable(), shapesat.torch.enable(), shapesat.torch.disable()
    assert [dict(vars(owner)) for owner in owners] == before
    shapesat.torch.disable()


def test_an_unknown_release_is_left_alone(monkeypatch):
    monkeypatch.setattr(SizeVarAllocator, "_simplify_with_ranges", lambda self, other: other)
    before = dict(vars(ShapeEnv))
    with pytest.raises(shapesat.Error, match="does not support PyTorch .*_simplify_with_ranges"):
        shapesat.torch.enable()
    assert dict(vars(ShapeEnv)) == before


def test_it_changes_the_cache_key_in_every_thread():
    module = torch.fx.symbolic_trace(lambda x: x + 1)

    def key():
        return FxGraphCachePickler(module).get_hash(FxGraphHashDetails(module, [], {}, []))

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        plain = pool.submit(key).result()
        with shapesat.torch.enable():
            assert pool.submit(key).result() != plain
        assert pool.submit(key).result() == plain


def test_threads_share_it():
    def chain(length):
        with shapesat.torch.enable():
            env = ShapeEnv()
            sizes = [env.create_unbacked_symint() for _ in range(length)]
            for a, b in itertools.pairwise(sizes):
                torch._check(a < b)
            return [
                statically_known_true(sizes[0] + gap <= sizes[-1]) for gap in (length - 1, length)
            ]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(chain, [3, 4] * 6)) == [[True, False]] * 12
    assert shapesat.torch._hook._current is None


def test_the_example_of_the_manual():
    page = (Path(__file__).parents[2] / "docs/torch.md").read_text()
    try:
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    finally:
        shapesat.torch.disable()
    assert names["program"].module()(torch.ones(4), torch.tensor([0, 5, 5])).tolist() == [2] * 4


def test_the_report(hook):
    CASES["ordered_chain"].export()
    assert ("u0 <= u2", True) in [(str(question), answer) for question, answer in hook.decisions]
    assert hook.conditions.asked > hook.conditions.answered > 0 and hook.conditions.seconds > 0
    assert re.match(rf"decided {len(hook.decisions)} of \d+ conditions in [\d.]+ s\n", str(hook))


def test_importing_shapesat_does_not_import_pytorch(python):
    assert python("-c", "import shapesat.sympy, sys; print('torch' in sys.modules)") == "False"


def test_the_look_alikes_have_the_names_of_pytorch():
    from shapesat.sympy._classes import TORCH_ARITIES

    assert all(getattr(fn, name).__name__ == name for name in TORCH_ARITIES)
