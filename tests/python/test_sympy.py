"""`shapesat.sympy`, on SymPy's own classes and on look-alikes of PyTorch's."""

import copy
import pickle
import random
from types import SimpleNamespace

import pytest
import sympy as sp
import torch_like as torch
from sympy import Eq, Max, Min, Mod, Ne, Piecewise, ceiling, floor
from sympy.functions.elementary.piecewise import ExprCondPair

import shapesat
from shapesat.sympy import prove, simplify
from shapesat.sympy._arithmetic import add, multiply

n, m, i, j = sp.symbols("n m i j", integer=True, nonnegative=True)
w, h = sp.symbols("w h", integer=True, positive=True)
k = sp.Symbol("k", integer=True)
x = sp.Symbol("x", real=True)
f = sp.Function("f", integer=True)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (Max(Max(n - 2, 0) - 2, 0), Max(n - 4, 0)),
        (8 * floor(k / 8) + Mod(k, 8), k),
        (w * floor(k / w) + Mod(k, w), k),
        (floor(n / 2) + ceiling(n / 2), n),
        (floor(floor(n / 2 + sp.S.Half) / 3), floor((n + 1) / 6)),
        (Piecewise((n, n < m), (m, True)), Min(n, m)),
        (sp.Abs(n + Max(k, 0)) - n, Max(k, 0)),
        ((n < m) & (n < m + 1), n < m),
        (floor(n / 2) <= n, sp.true),
        (f(n) - 2 * floor(f(n) / 2) - Mod(f(n), 2), 0),
        (x * (floor(n / 2) + ceiling(n / 2)) + sp.sin(x), x * n + sp.sin(x)),
        (2**70 + Max(n + Min(m, 1), n + 1), 2**70 + n + 1),
        (n + ceiling((k + 3 * w) / w) - 3, n + ceiling(k / w)),
        (7, 7),
        (torch.FloorDiv(n, 8) * 8 + torch.Mod(n, 8), n),
        (torch.CleanDiv(4 * n * w, w), 4 * n),
        (torch.ModularIndexing(n, 1, 4) + 4 * torch.ModularIndexing(n, 4, 8), torch.Mod(n, 32)),
        (torch.PythonMod(k + 3 * w, w), torch.PythonMod(k, w)),
        (torch.Where(n < m, n, m), torch.Min(n, m)),
        (torch.Max(torch.Identity(n + 1), 0), torch.Identity(n + 1)),
        (torch.PowByNatural(n, 2) - n * n, 0),
        (torch.Max(torch.PowByNatural(2, n), 1), torch.PowByNatural(2, n)),
    ],
    ids=lambda expr: type(expr).__name__,
)
def test_simplify(expr, expected):
    result = simplify(expr)
    assert result == expected or result.replace(torch.ModularIndexing, as_mod) == expected


def as_mod(a, b, c):
    return torch.Mod(a, c) if b == 1 else torch.ModularIndexing(a, b, c)


@pytest.mark.parametrize(
    "expr",
    [
        2 * floor(x / 2) + Mod(x, 2),
        floor(sp.Symbol("y") / 2) + ceiling(sp.Symbol("y") / 2),
        floor(n / 2.0) + sp.pi,
        n / 2 + sp.S.Half,
        Piecewise((1, n > 2)),
        sp.Symbol("n", integer=True) - n,
        sp.Function("FloorDiv", integer=True)(2 * n, 2),
        sp.Sum(Min(i, 5), (i, 0, n)),
        torch.Where(k > 0, n >= m, torch.Max(n, 0) + 5),
    ],
    ids=lambda expr: type(expr).__name__,
)
def test_what_is_not_understood_is_left_alone(expr):
    assert simplify(expr, {i: (0, 3)}) == expr


def test_assumptions_of_symbols():
    even, odd = sp.Symbol("e", even=True), sp.Symbol("o", odd=True)
    negative = sp.Symbol("z", integer=True, negative=True)
    assert simplify(torch.PythonMod(even, 2) + torch.PythonMod(odd, 2)) == 1
    assert simplify(torch.Max(negative, -1) + torch.Min(w, 1)) == 0


def test_ranges_and_facts():
    index = [floor((i * w + j) / w), Mod(i * w + j, w)]
    assert simplify(index, {j: (0, w - 1)}) == simplify(index, assume=j < w) == (i, j)
    assert simplify(Min(k, 8), {k: SimpleNamespace(lower=-sp.oo, upper=sp.Integer(8))}) == k
    assert simplify(Max(k, 8), {k: (9, None)}) == k


def test_a_guard_is_kept():
    guarded = Piecewise((floor(n * k / (k + k * m)) + n - Max(n, -k * k), Ne(k, 0)), (-1, True))
    assert simplify(guarded).subs({k: 0, n: 3, m: 1}) == -1
    assert prove(Ne(k, 0) & (floor(n / k) > -n - 1)).counterexample[k] == 0


def test_prove():
    assert prove(Eq(floor(n / 2) + ceiling(n / 2), n))
    assert prove(i * w + j < h * w, {i: (0, h - 1), j: (0, w - 1)})
    assert prove(floor(n / 2) < n).counterexample == {n: 0}


@pytest.mark.parametrize(
    "claim",
    [
        Ne(torch.PowByNatural(2, n), 3),
        sp.Gt(x * x, -1, evaluate=False),
        Eq(sp.Ge(n, 0, evaluate=False), 2, evaluate=False),
        sp.Ne(sp.Symbol("p", prime=True), 4, evaluate=False),
    ],
    ids=lambda expr: type(expr).__name__,
)
def test_an_opaque_leaf_gives_no_counterexample(claim):
    assert prove(claim).verdict is None


@pytest.mark.parametrize(
    ("mistake", "kind", "says"),
    [
        (lambda: simplify("n + 1"), TypeError, "expected a SymPy expression"),
        (lambda: simplify(sp.Matrix([n])), TypeError, "expected a SymPy expression"),
        (lambda: prove(n + 1), TypeError, "expected a condition"),
        (lambda: simplify(n, [n]), TypeError, "expected a mapping"),
        (lambda: simplify(n, {n: 4}), TypeError, r"as \(low, high\)"),
        (lambda: simplify(x, {x: (0, 4)}), TypeError, "integer=True"),
        (lambda: simplify(n, {n: (5, 4)}), shapesat.Error, "cannot hold"),
    ],
)
def test_a_mistake_says_what_was_expected(mistake, kind, says):
    with pytest.raises(kind, match=says):
        mistake()


def test_symbols_are_never_known_by_their_names():
    names = ["min", "if", "v0", "v1", "a+b", "N)", "batch size", "é", "n"]
    symbols = [sp.Symbol(name, integer=True) for name in names] + [n, sp.Dummy("n", integer=True)]
    assert simplify(sum(torch.Max(s, s - 1) for s in symbols)) == sum(symbols)


def repeated(step, count):
    expr = n
    for _ in range(count):
        expr = step(expr)
    return expr


def test_depth_needs_no_recursion():
    deep = repeated(lambda e: torch.Max(torch.FloorDiv(e, w, evaluate=False), -1), 1000)
    result = simplify(deep)
    assert type(result) is torch.FloorDiv and result.args[0] is not deep.args[0].args[0]


def test_what_is_too_deep_for_sympy_itself_is_refused():
    deep = repeated(lambda e: sp.Expr.__new__(sp.sin, e), 20_000)
    with pytest.raises(shapesat.Error, match="nested too deeply"):
        simplify(deep)


def lesser(a, b):
    """`Piecewise` itself takes as long as the tree of its conditions is large."""
    pieces = ((a, sp.Lt(a, b, evaluate=False)), (b, sp.true))
    return sp.Basic.__new__(Piecewise, *(sp.Basic.__new__(ExprCondPair, *p) for p in pieces))


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (lambda e: torch.Where(k > 0, e, e), sp.Symbol),
        (lambda e: lesser(e, sp.Mul(e, k, evaluate=False)), Min),
        (lambda e: sp.Mul(sp.Add(e, x, evaluate=False), e, evaluate=False), sp.Mul),
    ],
    ids=["where", "piecewise", "real"],
)
def test_an_exponential_tree_is_never_walked(step, kind):
    # A failure must not print the expression.
    found = type(simplify(repeated(step, 40)))
    assert found is kind


def random_expr(rng, depth, is_torch):
    if depth == 0:
        return rng.choice([n, m, w, k, sp.Integer(rng.randint(-3, 5))])
    a, b = (random_expr(rng, rng.randrange(depth), is_torch) for _ in range(2))
    d = rng.choice([w, 2 * w, 2, 3, 4, -2, -3])
    common = [lambda: a + b, lambda: a - 2 * b, lambda: a * b, lambda: abs(a) + a]
    native = [
        lambda: floor(a / d + b / 2),
        lambda: ceiling(a / d),
        lambda: Mod(a + k, d, evaluate=(a + k).is_Number),
        lambda: 3 * (a - d * floor(a / d)),
        lambda: Max(a, b, evaluate=(a - b).is_Number),
        lambda: Piecewise((a, (a < b) | Eq(k, 1)), (b, True), evaluate=False),
    ]
    alike = [
        lambda: torch.FloorDiv(a, d),
        lambda: -torch.FloorDiv(-a, d),
        lambda: torch.PythonMod(a, d),
        lambda: torch.ModularIndexing(abs(a) + n, abs(d), 3),
        lambda: torch.ModularIndexing(a, 2, 3) + torch.Mod(b, 4),
        lambda: torch.Identity(a),
        lambda: torch.Min(a, b),
        lambda: torch.Where(a <= b, a + 1, b),
    ]
    return rng.choice(common + 2 * (alike if is_torch else native))()


@pytest.mark.parametrize("is_torch", [False, True])
def test_random_expressions_keep_their_values(is_torch):
    rng = random.Random(2)
    changed = 0
    for _ in range(80):
        expr = random_expr(rng, 4, is_torch) + random_expr(rng, 2, is_torch)
        result = simplify(expr)
        changed += result != expr
        for _ in range(5):
            ends = {n: (0, 9), m: (0, 3), w: (1, 4), k: (-9, 9)}
            point = {symbol: sp.Integer(rng.randint(*ends[symbol])) for symbol in ends}
            assert result.xreplace(point) == expr.xreplace(point), (expr, result, point)
        assert result.doit().xreplace(point) == expr.doit().xreplace(point), (expr, result)
    assert changed > 20


e = sp.Symbol("e", even=True)
REBUILDS = [
    lambda expr: expr.subs(n, i).subs(i, n),
    lambda expr: pickle.loads(pickle.dumps(expr)),
    copy.deepcopy,
    lambda expr: expr.doit(),
]


@pytest.mark.parametrize(
    "expr",
    [
        Mod(3 * n - 15 * floor(n / 5), 7),
        Mod(6 * n - 24 * floor(n / 4), 10),
        Mod(n + 2 * (n - 5 * floor(n / 5)) * (n - 3 * floor(n / 3)), 7),
        floor(floor(Max(2 * n, 4) / 3) / 2),
        Piecewise((n - k * floor(n / k), Ne(k, 0)), (0, True)),
    ],
    ids=["nested", "common factor", "product", "even", "guarded"],
)
def test_a_result_keeps_its_values_when_sympy_builds_it_again(expr):
    points = [{n: sp.Integer(a), k: sp.Integer(a % 3)} for a in range(30)]
    for rebuild in REBUILDS:
        result = rebuild(simplify(expr))
        assert [result.xreplace(p) for p in points] == [expr.xreplace(p) for p in points]


def test_a_fraction_that_sympy_takes_for_an_integer_stays_one():
    assert simplify(e / 6 + Max(n, -m, evaluate=False) + floor(n / 2) + ceiling(n / 2)).has(e / 6)
    assert simplify((e + 6 * Min(n, n + m)) / 6).subs({e: 2, n: 0, m: 0}) == sp.Rational(1, 3)


@pytest.mark.parametrize("remainder", [torch.Mod(k, 4), torch.ModularIndexing(k, 1, 4)], ids=str)
def test_cs_remainder_is_opaque_unless_its_operands_are_not_negative(remainder):
    whole = 4 * torch.FloorDiv(k, 4) + remainder
    assert simplify(whole) == whole
    assert simplify(whole, {k: (0, None)}) == k
    assert prove(sp.Ge(remainder, 0, evaluate=False)).verdict is None
    assert simplify(k - 4 * torch.FloorDiv(k, 4) + remainder) == torch.PythonMod(k, 4) + remainder


def test_an_identity_stays():
    shifted = torch.Identity(n - 8)
    assert simplify(shifted + 8 + torch.FloorDiv(2 * m, 2)) == shifted + 8 + m
    assert simplify(torch.Identity(i) + torch.Max(m, 0), {i: (3, 3)}).has(torch.Identity)
    assert prove(Eq(shifted + 8, n))


def test_a_divisor_of_unknown_sign_gets_no_nested_floor_div():
    inner = torch.FloorDiv(n, 2)
    expr = torch.FloorDiv(torch.Max(inner, 0), k)
    assert simplify(expr) != torch.FloorDiv(inner, k)


def test_sums_and_products_are_canonical():
    rng = random.Random(3)
    parts = [
        n,
        m,
        w**2,
        n * w,
        2 * m,
        n + 1,
        m - w / 2,
        f(n),
        -sp.S.One,
        sp.Integer(6),
        floor(n / 2),
    ]
    for _ in range(300):
        a, b = rng.choice(parts), rng.choice(parts)
        assert add([(2, a), (-1, b)]) == 2 * a - b
        assert multiply([(a, 1), (b, 1)]) == a * b
        assert multiply([(a, 1), (b, -1)]) == a / b


@pytest.mark.parametrize("big", [2**63, 2**64, 2**64 + 5, 10**40])
def test_a_literal_beyond_int64_keeps_its_value(big):
    top = 2**63 - 1
    assert prove(2**n < big).verdict is None
    assert simplify(Min(2**n, big)) == Min(2**n, big)
    assert not prove(Max(k, big) <= Max(n, top))
    assert not prove(Min(k, -big - 1) >= Min(n, -top - 1, evaluate=False))
    for expr in (Min(Mod(k, big + 1), top), Max(Mod(k, -big - 2), -top - 1), Mod(k + big, 7)):
        for value in (-1, 0, 1):
            assert simplify(expr).subs(k, value) == expr.subs(k, value)


def test_a_symbol_may_be_beyond_int64():
    top = 2**63 - 1
    halved = repeated(lambda expr: floor(expr / 2**16), 4)
    for expr in (Min(n, top), Min(2**m, top), halved):
        assert simplify(expr).subs({n: 2**70, m: 70}) == expr.subs({n: 2**70, m: 70})
    assert prove(n <= top).verdict is None
    assert simplify(Min(n, top), {n: (0, top)}) == simplify(torch.Min(n, top)) == n


@pytest.mark.parametrize("assumption", ["prime", "composite"])
@pytest.mark.parametrize("holds", [True, False])
def test_a_counterexample_meets_the_assumptions(assumption, holds):
    p = sp.Symbol("p", integer=True, positive=True, **{assumption: holds})
    for value in (4, 5):
        is_possible = getattr(sp.Integer(value), f"is_{assumption}") == holds
        assert prove(Ne(p, value, evaluate=False)).verdict is (False if is_possible else None)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (torch.BitwiseFn_bitwise_and(k, 15) + 16 * torch.FloorDiv(k, 16), k),
        (torch.BitwiseFn_bitwise_or(4 * k, 3) - 4 * k, 3),
        (
            torch.BitwiseFn_bitwise_xor(k + torch.Max(n, -1) - n, 5),
            torch.BitwiseFn_bitwise_xor(k, 5),
        ),
        (torch.FloorDiv(k * torch.PowByNatural(2, i), torch.PowByNatural(2, i)), k),
        (torch.TruncToInt(torch.IntTrueDiv(w * h, h)), w),
        (torch.CeilToInt(torch.IntTrueDiv(w, 8)) - torch.FloorDiv(w + 7, 8), 0),
        (torch.TruncToInt(2.0 * torch.ToFloat(h)), 2 * h),
        (torch.FloorToInt(0.5 * torch.ToFloat(4 * h) + 0.25), 2 * h),
        (sp.Lt(torch.IntTrueDiv(w, 2), torch.ToFloat(w), evaluate=False), sp.true),
    ],
    ids=str,
)
def test_bits_and_exact_floats(expr, expected):
    assert simplify(expr, {w: (1, 10_000), h: (1, 10_000), i: (0, 31)}) == expected


@pytest.mark.parametrize("rounding", ["FloorToInt", "CeilToInt", "TruncToInt", "RoundToInt"])
@pytest.mark.parametrize(
    "number",
    [
        torch.IntTrueDiv(k, 6),
        torch.IntTrueDiv(k, -2),
        torch.FloatTrueDiv(torch.ToFloat(k), 1.5),
        0.75 * torch.ToFloat(k) - 0.5,
    ],
    ids=str,
)
def test_a_float_rounds_as_in_python(number, rounding):
    expr = getattr(torch, rounding)(number)
    for value in range(-9, 10):
        exact = expr.xreplace({k: sp.Integer(value)})
        assert prove(Eq(expr, exact, evaluate=False), {k: (value, value)}).verdict is True


@pytest.mark.parametrize(
    ("claim", "high", "witness"),
    [
        (Eq(torch.TruncToInt(torch.ToFloat(n)), n), 2**53 + 1, 2**53 + 1),
        (Eq(torch.FloorToInt(torch.IntTrueDiv(n, 3)), torch.FloorDiv(n, 3)), 2**55, 2**54 + 1),
        (Eq(torch.FloorToInt(0.7 * torch.ToFloat(10 * n)), 7 * n), 99, 9),
    ],
    ids=str,
)
def test_a_float_that_may_round_is_opaque(claim, high, witness):
    assert claim.xreplace({n: sp.Integer(witness)}) is sp.false
    assert prove(claim, {n: (0, high)}).verdict is None
