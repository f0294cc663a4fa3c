"""The `smt2` format means what Python does, as read by a Z3 apart from the program's own."""

import itertools

import pytest
import z3

EXPRESSIONS = [
    "a // b",
    "a % b",
    "min(a, -b) * max(a - 1, abs(b))",
    "a // b if b > 0 else a % (b + 1)",
    "b != 0 and a % b >= 0",
    "a == 0 or not b // a < 1",
    "(a <= b) + 1",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_values_and_rejections_are_pythons(shapesat, expression):
    script = shapesat("simplify", "--effort", "none", "--format", "smt2", "-e", expression).stdout

    def literal(value):
        return f"(- {-value})" if value < 0 else str(value).lower()

    for a, b in itertools.product((-7, 0, 5), (-2, -1, 0, 3)):
        try:
            value = eval(expression, {"a": a, "b": b})
            expected = f"(and accepted.all (= output.0 {literal(value)}))"
        except ZeroDivisionError:
            expected = "(not accepted.all)"
        solver = z3.SimpleSolver()
        solver.from_string(
            f"{script}(assert (= a {literal(a)})) (assert (= b {literal(b)})) (assert {expected})"
        )
        assert solver.check() == z3.sat, (a, b)


def test_a_name_that_smtlib_reserves_stays_a_variable(shapesat):
    script = shapesat("simplify", "--format", "smt2", "-e", "div + ite * größe + x.shape[0]").stdout
    solver = z3.SimpleSolver()
    solver.from_string(script + "(assert (= output.0 3))")
    assert solver.check() == z3.sat
    assert len(solver.model()) >= 4
