"""`--cost gpu`. tests/random/loops.py checks its promise about rounding on random programs."""

import json

import pytest


def result(shapesat, source, *options):
    return shapesat("simplify", "--verify", *options, "-e", source).stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("n // 8", "n >> 3"),
        ("n % 8", "n & 7"),
        ("(n + 127) // 128 * 128", "(n + 127) & -128"),
        ("n: dim; (n + 95) // 96 * 96", "return 96 * ((n + 95) // 96)"),
        ("i: dim; j: dim; w: dim; assume(j < w); (i * w + j) // w", "return i"),
    ],
)
def test_results_suit_a_kernel(shapesat, source, expected):
    assert result(shapesat, source, "--cost", "gpu") == expected


def test_the_default_cost_takes_the_smaller_form_that_rounds_down(shapesat):
    source = "n: dim; (n + 95) // 96 * 96"
    assert result(shapesat, source) == result(shapesat, source, "--cost", "size")
    assert result(shapesat, source) == "return -96 * (n // -96)"


def test_of_two_results_of_one_size_the_default_has_no_negative_divisor(shapesat):
    assert result(shapesat, "n: dim; -(-n // 4)") == "return (n + 3) // 4"


def test_a_batch_takes_the_cost(shapesat):
    done = shapesat("simplify", "--jsonl", "--cost", "gpu", stdin='{"source": "n // 8"}\n')
    assert json.loads(done.stdout)["source"] == "n: int\nreturn n >> 3"


def test_the_repl_changes_its_cost(shapesat):
    done = shapesat(stdin="n // 8\n:cost gpu\n:cost\nn // 8\n:cost size\nn // 8\n")
    assert done.stdout.splitlines() == ["n // 8", "gpu", "n >> 3", "n // 8"]


def test_an_unknown_cost_is_refused(shapesat):
    assert "expected size|gpu" in shapesat("simplify", "--cost", "x", "-e", "n", code=2).stderr
