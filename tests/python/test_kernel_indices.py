"""The language of kernel indices from Python: operators, functions, costs, C and loop questions."""

import operator
import pickle

import numpy as np
import pytest
import sympy

import shapesat
import shapesat.sympy
from shapesat import Bounds, Function, tdiv, tmod

a, b, k = map(shapesat.integer, "abk")
n, i, j = map(shapesat.dim, "nij")
f, table = Function("f"), Function("table", 2, returns="dim")


@pytest.mark.parametrize("name", ["and_", "or_", "xor", "lshift", "rshift"])
@pytest.mark.parametrize("left", [-13, 22])
def test_bit_operators_are_pythons_from_either_side(name, left):
    apply = getattr(operator, name)
    for expr in (apply(a, b), apply(left, b), apply(np.int64(left), b), apply(a, 3)):
        assert int(shapesat.simplify(expr, assume=[a == left, b == 3])) == apply(left, 3)


def test_complement_and_the_divisions_of_c():
    results = shapesat.simplify([~a, tdiv(a, 2), tmod(a, 2), tdiv(7, a)], assume=a == -7)
    assert list(map(int, results)) == [6, -3, -1, -1]


def test_on_conditions_the_operators_are_logic():
    assert shapesat.prove(((a > 0) & (b > 0)) | ~(a > 0) | ~(b > 0))
    with pytest.raises(TypeError, match="two numbers, or two conditions"):
        (a > 0) & b


def test_a_count_is_checked():
    with pytest.raises(shapesat.Error, match="a count from 0 to 63, not -1"):
        a >> -1
    assert "require(k >= 0" in repr(shapesat.simplify((a << k) - (a << k)))
    context = shapesat.Context()
    assert not context.holds(1 << k > 0)
    with context.scope(k >= 0, k < 64):
        assert context.holds(1 << k > 0)


def test_calls_merge_and_facts_speak_of_them():
    assert int(shapesat.simplify(f(2 * a // 2) - Function("f")(a))) == 0
    assert shapesat.prove(table(a, b) >= 0)
    assert shapesat.prove(f(a) < 9, assume=[f(b) < 5, a == b])
    at = shapesat.prove(f(a) == f(b)).counterexample
    assert at[f"f({at['a']})"] != at[f"f({at['b']})"]


def test_expressions_and_functions_can_be_pickled():
    expr = table(a, f(b)) ^ tdiv(a, k) << k | tmod(a, 3) >> k & b
    copy, function = pickle.loads(pickle.dumps((expr, table)))
    assert (repr(copy), hash(copy)) == (repr(expr), hash(expr))
    assert shapesat.prove(function(a, b) >= 0)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda: f(a, b), TypeError, "`f` takes 1 argument, not 2"),
        (lambda: f(1.5), TypeError, "not float"),
        (lambda: Function("f", 0), ValueError, "1 to 32 parameters"),
        (lambda: Function("min"), ValueError, "not reserved"),
        (lambda: Function("f", returns="bool"), ValueError, "'int' or 'dim'"),
        (lambda: shapesat.simplify(f(a) + Function("f", 2)(a, b)), shapesat.Error, "`f` is used"),
        (lambda: shapesat.simplify(a, cost="cpu"), ValueError, "'size' or 'gpu'"),
        (lambda: shapesat.simplify("a", input="rust"), ValueError, "'text' or 'c'"),
        (lambda: shapesat.simplify("a +;", input="c"), shapesat.Error, "<text>:1:4: "),
        (lambda: shapesat.bounds("i", over="z"), shapesat.Error, "`z` is no input"),
        (lambda: shapesat.injective(i, over=[]), ValueError, "at least one input"),
        (lambda: shapesat.fits(i, bits=1), shapesat.Error, "2 to 64 bits"),
        (lambda: shapesat.Context().fits(i, bits=65), shapesat.Error, "2 to 64 bits"),
        (lambda: shapesat.Context().bounds(i, over=[i + 1]), shapesat.Error, "variable"),
        (lambda: shapesat.Context().injective(i, over=["i"]), TypeError, "not str"),
    ],
)
def test_misuse_is_named(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()


def test_the_cost_is_chosen_for_a_call_a_simplifier_or_a_context():
    assert repr(shapesat.simplify(a // 8, cost="gpu")) == "a >> 3"
    assert shapesat.Simplifier(cost="gpu").simplify("a // 8") == "a >> 3"
    assert repr(shapesat.Context(cost="gpu").simplify(a // 8)) == "a >> 3"
    assert repr(shapesat.simplify(a // 8)) == "a // 8"


def test_c_goes_in_and_comes_out():
    assert shapesat.simplify("a / 3", input="c") == "tdiv(a, 3)"
    assert shapesat.simplify("a // 3", format="c") == "a / 3 - (a % 3 < 0)"
    assert shapesat.simplify(n // 3, format="c") == "n: dim\nreturn n / 3;"
    in_c = shapesat.Simplifier(input="c", assume="threadIdx.x < 32")
    assert in_c.injective("threadIdx.x ^ 5", over="threadIdx.x")
    assert in_c.compile("a / 2 + (int)threadIdx.x", device="interpreter")(a=-7, threadIdx_x=1) == -2


def test_questions_about_a_source():
    assert shapesat.bounds("8 * i + 7", over="i", assume="0 <= i < n") == Bounds(7, "8 * n - 1")
    assert repr(shapesat.bounds(8 * i + 7, over=i, assume=i < n).high) == "8 * n - 1"
    assert shapesat.injective(i * n + j, over=[i, j], assume=j < n)
    assert shapesat.injective(i, over=[i, j]).verdict is False
    assert shapesat.fits(i * n, assume=[i < n, n < 1000])
    assert shapesat.fits(i * n, bits=16, assume=[i < n, n < 1000]).verdict is False
    assert shapesat.suggest("n // 8 * 8 == n") == ("n % 8 == 0",)


def test_a_contexts_answers_follow_its_scopes():
    context = shapesat.Context()
    context.assume(n % 8 == 0)
    with context.scope(i < n // 8, j < 8):
        assert repr(context.bounds(8 * i + 7, over=[i])) == "Bounds(low=7, high=n - 1)"
        assert context.bounds([j, -j], over=j) == (Bounds(0, 7), Bounds(-7, 0))
        assert context.injective(8 * i + j, over=[i, j])
        assert context.fits(8 * i + j).verdict is False
        with context.scope(n <= 2**30):
            assert context.fits(8 * i + j)
        facts = context.suggest(i < 4)
        assert facts
        for fact in facts:
            with context.scope(fact):
                assert context.is_consistent()
                assert context.prove(i < 4)
    assert context.bounds(8 * i + 7, over=[i]) == Bounds(7, None)
    at = context.injective(8 * i + j, over=[i, j]).counterexample
    assert 8 * at["i"] + at["j"] == 8 * at["i'"] + at["j'"]


def test_a_compiled_function_takes_a_table():
    compiled = shapesat.compile(table(i, j) + 1, device="cpu")
    assert compiled(table=np.arange(6).reshape(2, 3), i=1, j=2) == 6
    with pytest.raises(shapesat.Error, match="an index must lie within its axis"):
        compiled(table=np.arange(6).reshape(2, 3), i=2, j=0)


class TestSympy:
    x, y = sympy.symbols("x y", integer=True)
    long_x = sympy.Mod(x, 4) + 4 * sympy.floor(x / 4)
    load = sympy.Function("load", integer=True)
    rows = sympy.IndexedBase("rows", integer=True)

    def test_arguments_are_simplified_and_equal_calls_merge(self):
        assert shapesat.sympy.simplify(self.load(self.long_x) - self.load(self.x)) == 0
        assert shapesat.sympy.simplify(self.rows[self.long_x, self.y]) == self.rows[self.x, self.y]

    def test_functions_of_one_name_are_told_apart_as_sympy_does(self):
        other = sympy.Function("load", integer=True, nonnegative=True)
        difference = shapesat.sympy.simplify(self.load(self.long_x) - other(self.long_x))
        assert difference == self.load(self.x) - other(self.x) != 0

    def test_facts_speak_of_calls(self):
        first, second = self.rows[self.x], self.rows[self.x + 1]
        least = sympy.Min(first, self.rows[self.long_x + 1])
        assert shapesat.sympy.simplify(least, assume=first <= second) == first

    def test_a_function_that_may_give_a_fraction_is_left_alone(self):
        call = sympy.Function("real")(self.long_x)
        assert shapesat.sympy.simplify(call) == call

    def test_a_claim_that_fails_for_some_function_is_unknown(self):
        assert shapesat.sympy.prove(self.load(self.x) > 0).verdict is None
