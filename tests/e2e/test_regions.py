"""Branches and loop bodies are scopes: their facts hold inside, and nowhere else."""

import pytest

NEST = """n: dim
K: dim
t = 0
for i in range(n):
    for k in range(K):
        t += {}
return t
"""


def simplified(shapesat, source):
    done = shapesat("simplify", "--verify", "-e", source)
    assert "verified by Z3" in done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("passes", "check"),
    [
        ("range(n)", "i < n"),
        ("range(n, 0, -1)", "0 < i <= n"),
        ("range(1, n, 4)", "i % 4 == 1"),
    ],
)
def test_a_check_that_the_range_implies_goes(shapesat, passes, check):
    source = f"n: dim\nfor i in {passes}:\n    assert {check}\nreturn n"
    assert simplified(shapesat, source) == "n: dim\nreturn n\n"


def test_a_check_that_can_fail_stays_and_serves_the_next(shapesat):
    source = "n: dim\nfor i in range(n):\n    assert i < 5\n    assert i < 7\nreturn n"
    assert simplified(shapesat, source).count("require(") == 1
    shapesat("run", "-e", source, "n=5", "--device", "interpreter")
    shapesat("run", "-e", source, "n=6", "--device", "interpreter", code=1)


def test_an_index_in_a_nest_is_simplified_under_its_ranges(shapesat):
    text = simplified(shapesat, NEST.format("(i * K + k) // K"))
    assert "//" not in text
    assert "require" not in text
    assert shapesat("run", "-e", text, "n=4", "K=3", "--device", "interpreter").stdout == "18\n"


def test_a_division_that_can_fail_in_a_loop_still_does(shapesat):
    text = simplified(shapesat, NEST.format("i * k // k"))
    shapesat("run", "-e", text, "n=1", "K=1", "--device", "interpreter", code=1)


@pytest.mark.parametrize("output", ["n * k // k", "n // k * k + n % k"])
def test_an_outputs_division_outlasts_a_loop_that_goes(shapesat, output):
    source = f"n: dim; m: dim; k: dim\nfor i in range(n // m):\n    assert i < n\nreturn {output}"
    assert simplified(shapesat, source).endswith("require(m != 0)\nrequire(k != 0)\nreturn n\n")


def test_an_arm_that_raises_is_not_ruled_out_by_its_own_check(shapesat):
    source = """n: dim
for i in range(n):
    if i >= 2:
        assert n < 0
        raise ValueError("late")
return n"""
    assert shapesat("run", "-e", source, "n=2", "--device", "interpreter").stdout == "2\n"
    shapesat("run", "-e", source, "n=3", "--device", "interpreter", code=1)


def test_a_loops_facts_end_with_it(shapesat):
    source = "n: dim\nt = 0\nfor i in range(n):\n    t += max(n, 1)\nreturn t + max(n, 1)"
    text = simplified(shapesat, source)
    assert shapesat("run", "-e", text, "n=0", "--device", "interpreter").stdout == "1\n"


def test_a_branchs_condition_reaches_its_tensors(shapesat):
    source = "x: f32[n]\nif n > 4:\n    y = x[:min(n, 4)]\nelse:\n    y = -x[:max(n, 4)]\nreturn y"
    text = simplified(shapesat, source)
    assert "y = x[:4]" in text
    assert "y = -x\n" in text


SUM = "n: dim\nt = 0\nfor i in range(n):\n    t += i\nreturn "


@pytest.mark.parametrize(
    ("source", "answer", "code"),
    [
        (SUM + "t >= 0", "true\n", 0),
        (SUM + "t < 10", "false\ncounterexample: n=5\n", 4),
        (SUM + "t != 2", "unknown\n", 3),
        ("n: dim\nfor i in range(n):\n    assert i < 5\nreturn n < 9", "unknown\n", 3),
    ],
)
def test_prove_takes_loops(shapesat, source, answer, code):
    assert shapesat("prove", "-e", source, code=code).stdout == answer


def test_bounds_takes_loops(shapesat):
    assert shapesat("bounds", "-e", SUM + "min(t, 7)").stdout == "[0, 7]\n"
