"""`bounds --over`, and `prove` with `--injective`, `--fits` and `--suggest`."""

import re

import pytest

NEST = "n: dim; m: dim; i: dim; j: dim; assume(i < n and j < m); return "


def counterexample(done):
    line = done.stdout.splitlines()[1].removeprefix("counterexample: ")
    return {name: int(value) for name, value in re.findall(r"([\w']+(?:\(.*?\))?)=(-?\d+)", line)}


@pytest.mark.parametrize(
    ("over", "outputs", "expected"),
    [
        ("i", "8 * i + 7", ["[7, 8 * n - 1]"]),
        ("i", "i // 4, n - i", ["[0, (n - 1) // 4]", "[1, n]"]),
        ("i,j", "i + j", ["[0, n + m - 2]"]),
        ("i, j", "i % 4", ["[0, min(n - 1, 3)]"]),
        ("j", "i", ["[i, i]"]),
        ("n", "n - i", ["[1, inf]"]),
    ],
)
def test_ends_do_not_mention_the_counters(shapesat, over, outputs, expected):
    found = shapesat("bounds", "--over", over, "-e", NEST + outputs).stdout.splitlines()
    assert found == expected


def test_a_load_at_the_counter_has_no_symbolic_end(shapesat):
    source = "f: Callable[[int], dim]; " + NEST + "f(i), f(n) + i"
    first, second = shapesat("bounds", "--over", "i", "-e", source).stdout.splitlines()
    assert first == "[0, inf]"
    assert second.startswith("[f(n), ")


@pytest.mark.parametrize(
    "outputs", ["i * m + j", "j, i", "i * m + (j + i) % m", "i // 2, i % 2, j ^ i", "j * n + n - i"]
)
def test_a_layout_without_collisions_is_proved(shapesat, outputs):
    assert shapesat("prove", "--injective", "i,j", "-e", NEST + outputs).stdout == "true\n"


def test_a_collision_shows_both_points(shapesat):
    at = counterexample(shapesat("prove", "--injective", "i,j", "-e", NEST + "i * n + j", code=4))
    assert (at["i"], at["j"]) != (at["i'"], at["j'"])
    assert at["i"] * at["n"] + at["j"] == at["i'"] * at["n"] + at["j'"]
    assert max(at["i"], at["i'"]) < at["n"]
    assert max(at["j"], at["j'"]) < at["m"]


def test_a_counter_that_the_output_lacks_collides(shapesat):
    at = counterexample(shapesat("prove", "--injective", "i,j", "-e", NEST + "i", code=4))
    assert at["j"] != at["j'"]


def test_a_table_may_send_two_indices_to_one_place(shapesat):
    source = "f: Callable[[int], dim]; i: dim; f(i)"
    at = counterexample(shapesat("prove", "--injective", "i", "-e", source, code=4))
    first, second = at["i"], at["i'"]
    assert first != second
    assert at[f"f({first})"] == at[f"f({second})"]


@pytest.mark.parametrize(
    ("bits", "source", "code"),
    [
        (8, "assume(-128 <= k <= 127); k", 0),
        (8, "assume(-128 <= k <= 127); -k", 4),
        (8, "assume(0 <= k <= 127); k + 1 - 1", 4),
        (8, "assume(0 <= k <= 127); k + 1 if k < 127 else k", 0),
        (8, "assume(0 <= k <= 127); k, k < 100 and k + 28 > 0", 0),
        (8, "assume(0 <= k <= 9); min(k, 1000)", 4),
        (8, "assume(0 <= n < 2 and 0 <= k <= 127); (k + (1 - n)) // n", 0),
        (32, "assume(0 <= k <= 46340); k * k", 0),
        (32, "assume(0 <= k <= 46341); k * k // k", 4),
        (32, "assume(0 <= k < 31); 1 << k", 0),
        (32, "assume(0 <= k < 32); 1 << k", 4),
        (32, "assume(0 <= k < 64); 5 >> k", 4),
        (64, "k // 2", 0),
        (64, "k + 1", 4),
    ],
)
def test_every_part_that_is_computed_must_fit(shapesat, bits, source, code):
    done = shapesat("prove", "--fits", bits, "-e", source, code=code)
    assert done.stdout.startswith("true" if code == 0 else "false\ncounterexample: ")


@pytest.mark.parametrize(
    ("options", "source", "fact"),
    [
        ((), "n: dim; n // 8 * 8 == n", "n % 8 == 0"),
        (("--injective", "i,j"), "assume(0 <= i < 4 and 0 <= j < n); i * m + j", "n <= m"),
        (("--fits", "32"), "n: dim; i: dim; assume(i < n); i * n", "n <= 46341"),
    ],
)
def test_each_suggested_fact_makes_the_claim_true(shapesat, options, source, fact):
    done = shapesat("prove", "--suggest", *options, "-e", source, code=4)
    facts = re.findall(r"^true if: (.*)", done.stdout, re.MULTILINE)
    assert fact in facts
    assert len(facts) <= 3
    for each in facts:
        assert shapesat("prove", *options, "--assume", each, "-e", source).stdout == "true\n"


def test_nothing_is_suggested_for_a_claim_that_is_true_or_cannot_be(shapesat):
    assert shapesat("prove", "--suggest", "-e", "n <= n").stdout == "true\n"
    done = shapesat("prove", "--suggest", "-e", "n: dim; n < 0", code=4)
    assert "true if" not in done.stdout
    assert "no simple fact was found" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("bounds", "--over", "rwo", "-e", "row"), 1, "`rwo` is no input of the program; did you"),
        (("bounds", "--over", "t", "-e", "t = i + 1; t"), 1, "`t` is no input of the program"),
        (("bounds", "--over", "i,", "-e", "i"), 2, "--over: expected names as in i,j"),
        (("prove", "--injective", "x", "-e", "x: f32[n]; n"), 1, "1:1: `x` is no integer"),
        (("prove", "--fits", "65", "-e", "n"), 2, "--fits: expected 2 to 64"),
        (("prove", "--fits", "8", "--injective", "i", "-e", "i"), 2, "excludes"),
    ],
)
def test_a_wrong_question_is_refused(shapesat, arguments, code, message):
    assert message in shapesat(*arguments, code=code).stderr


def test_counters_may_have_their_names_in_c(shapesat):
    source = "assume(threadIdx.x < 64); blockIdx.x * 64 + threadIdx.x"
    question = ("--input", "c", "-e", source)
    assert shapesat("prove", "--injective", "blockIdx.x,threadIdx.x", *question).stdout == "true\n"
    found = shapesat("bounds", "--over", "threadIdx.x", *question).stdout
    assert eval(found, {"blockIdx_x": 2}) == [128, 191]


def test_the_repl_asks_each_question_of_the_last_expression(shapesat):
    entries = [
        "assume(0 <= i < 4 and 0 <= j < n < 100)",
        "i * n + j",
        ":over i,j",
        ":injective i,j",
    ]
    done = shapesat(stdin="\n".join([*entries, ":fits 16", ":suggest i < n"]))
    assert done.stdout.splitlines()[1:5] == ["[0, 4 * n - 1]", "true", "true", "false"]
    assert "true if: n >= 4\n" in done.stdout


def test_the_repl_goes_on_after_a_wrong_question(shapesat):
    done = shapesat(stdin=":fits wide i\n:over z i\n:cost cpu\n1 + 1\n", code=1)
    assert done.stdout == "2\n"
    for message in ("usage: :fits BITS", "`z` is no input", "expected size or gpu"):
        assert message in done.stderr
