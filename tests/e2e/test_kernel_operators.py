"""Bit operators, C's divisions and unknown functions: read, proved, and run on each device."""

import itertools
import json
import re
import subprocess

import numpy as np
import pytest
from runner import Runner
from scalar_python import tdiv, tmod
from test_cases import read_cases

DEVICES = ["interpreter", "cpu", "stand-in"]
PAGED = "page: Callable[[int], dim]\nt: int\nreturn page(t // 16) * 16 + t % 16"


@pytest.fixture
def run(program, tmp_path):
    return Runner(program, tmp_path)


@pytest.mark.parametrize(
    ("source", "place", "message"),
    [
        ("a << 65", "1:3", "`<<` takes a literal count from 0 to the limit of 64, not 65"),
        ("a >> -1", "1:3", "`>>` takes a literal count from 0 to the limit of 64, not -1"),
        ("1 + ~(a > b)", "1:5", "`~` is not for bools"),
        ("1 + tdiv(a)", "1:5", "`tdiv` takes 2 arguments, not 1"),
        ("tmod(a, 0)", "1:1", "this always divides by zero"),
        ("f: Callable[[int], int]\n1 + f(1, 2)", "2:5", "`f` takes 1 argument, not 2"),
        ("f: Callable[[int], int]\n1 + f", "2:5", "`f` is a function: call it"),
        ("f: Callable[[], int]\nf()", "1:13", "a function takes 1 to 32 arguments"),
        (f"f: Callable[[{'int, ' * 33}], int]\n1", "1:13", "a function takes 1 to 32 arguments"),
        ("f: Callable[[int], bool]\nf(1)", "1:20", "expected `int` or `dim`"),
    ],
)
def test_bad_input_is_refused_with_its_place(shapesat, source, place, message):
    errors = shapesat("simplify", "-e", source, code=1).stderr
    assert errors.startswith(f"<text>:{place}: ")
    assert message in errors


@pytest.mark.parametrize("theme", ["bits", "truncation"])
def test_each_standard_rule_fires_for_a_case(shapesat, root, theme):
    rules = re.findall(r"^(\w+):", (root / f"rules/standard/{theme}.rules").read_text(), re.M)
    cases = read_cases(root / f"tests/cases/{theme}.cases")
    lines = "".join(json.dumps({"source": source}) + "\n" for _, source, _ in cases)
    answers = shapesat("simplify", "--jsonl", "--stats", stdin=lines).stdout.splitlines()
    tried = [rule for answer in answers for rule in json.loads(answer)["stats"]["rules"]]
    assert set(rules) - {rule["name"] for rule in tried if rule["rewrites"]} == set()


def test_a_users_name_hides_a_standard_one(shapesat, tmp_path):
    assert shapesat("simplify", "-e", "tdiv + 1 + 1").stdout == "tdiv + 2\n"
    (tmp_path / "my.rules").write_text("def tmod(a, b) = a + b\n")
    assert shapesat("simplify", "--rules", "my.rules", "-e", "tmod(3, 4)").stdout == "7\n"


def test_a_counterexample_gives_the_values_of_calls(shapesat):
    done = shapesat("prove", "-e", "f: Callable[[int, int], int]; f(1, 2) != 7", code=4)
    assert done.stdout == "false\ncounterexample: f(1, 2)=7\n"


@pytest.mark.parametrize(
    ("rule", "domain"),
    [
        ("(a ^ b) & b -> ~a & b", "for all integers: 1"),
        ("a << k >> k -> a", "for all integers: 1"),
        ("(a >> 63) & 1 -> 1 if a < 0 else 0", "for all of int64: 1 (mine)"),
    ],
)
def test_rules_check_says_where_a_bit_rule_holds(shapesat, rule, domain):
    done = shapesat("rules", "check", "-e", f"mine: {rule}")
    assert done.stdout == f"1 of 1 rules proved\nwith bit operators, {domain}\n"


def test_a_rule_for_int64_fires_only_within_it(shapesat, tmp_path):
    (tmp_path / "my.rules").write_text("sign: (a >> 63) & 1 -> 1 if a < 0 else 0\n")
    simplify = ("simplify", "--rules", "my.rules", "-e")
    assert shapesat(*simplify, "((k >> 63) & 1) - (k < 0)").stdout == "0\n"
    assert ">> 63" in shapesat(*simplify, "((k * j >> 63) & 1) - (k * j < 0)").stdout


@pytest.mark.parametrize("body", ["x & m", "(x & 5) * a + b", "(x ^ a) >> b", "tdiv(x + a, d)"])
def test_a_template_with_these_operators_changes_no_value(shapesat, tmp_path, body):
    (tmp_path / "my.rules").write_text(f"template mine(x) = {body}\n")
    term = "(x & 1) + x // 4 % 2 * 4"
    simplify = ("simplify", "--rules", "my.rules", "--effort", "max", "--assume", "0 <= x < 16")
    result = shapesat(*simplify, "-e", term).stdout
    assert [eval(result, {"x": x}) for x in range(16)] == [x & 5 for x in range(16)]


def test_a_rule_for_int64_is_no_lemma(shapesat, tmp_path):
    rules = "sign: (a >> 63) & 1 -> 1 if a < 0 else 0\nmine: a + a -> 2 * a  by sign(a)\n"
    (tmp_path / "my.rules").write_text(rules)
    errors = shapesat("simplify", "--rules", "my.rules", "-e", "n", code=1).stderr
    assert errors.startswith("my.rules:2:")
    assert "sign is proved only for int64" in errors


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("mine: a | b -> a + b", "mine is false at a=1, b=1: 1 != 2"),
        ("mine: tdiv(a, 2) -> a // 2", "mine is false at a=-"),
        ("f: Callable[[int], int]\nmine: f(a) + f(b) -> f(a + b)", "mine is false at a="),
    ],
)
def test_a_false_rule_is_refused(shapesat, rules, message):
    done = shapesat("rules", "check", "-e", rules, code=1)
    assert message in done.stderr


def test_a_rule_about_any_function_applies_to_each(shapesat, tmp_path):
    rule = "mine: max(f(a), f(b)) - min(f(a), f(b)) -> abs(f(a) - f(b))"
    (tmp_path / "my.rules").write_text(f"f: Callable[[int], int]\n{rule}\n")
    source = "row: Callable[[int], dim]; i: int; max(row(i), row(0)) - min(row(i), row(0))"
    assert "return abs(row(" in shapesat("simplify", "--rules", "my.rules", "-e", source).stdout


@pytest.mark.parametrize("device", DEVICES[1:])
def test_a_kernel_gives_pythons_values_at_every_sign(run, device):
    points = list(itertools.product([-(2**40) - 1, -7, 0, 6, 2**40], [-3, -1, 2, 9], [0, 1, 20]))
    outputs = "a & b, a | b, a ^ b, ~a, a << k, a >> k, tdiv(a, b), tmod(a, b)"
    got = run(f"return {outputs}", dict(zip("abk", np.array(points).T, strict=True)), device)
    wanted = [
        [a & b, a | b, a ^ b, ~a, a << k, a >> k, tdiv(a, b), tmod(a, b)] for a, b, k in points
    ]
    assert np.array(got.outputs).T.tolist() == wanted, got.errors


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("source", "a", "b", "message"),
    [
        ("a >> b", 1, 64, "count"),
        ("a << b", 0, -1, "count"),
        ("a << b", 3, 62, "int64"),
        ("tmod(a, b)", 1, 0, "zero"),
        ("tdiv(a, b)", -(2**63), -1, "int64"),
    ],
)
def test_a_run_stops_where_there_is_no_value(run, device, source, a, b, message):
    inputs = {"a": a if device == "interpreter" else np.array([a]), "b": b}
    got = run(source, inputs, device)
    assert (got.code, got.outputs) == (1, [])
    assert message in got.errors


@pytest.mark.parametrize("device", DEVICES)
def test_the_operators_compute_sizes(run, device):
    source = "x: i64[n]\nk: int\nreturn x[tdiv(k, 2) : n ^ 1 : 1 << (k & 1)]"
    x = np.arange(9)
    np.testing.assert_array_equal(run(source, {"x": x, "k": -15}, device).outputs[0], x[-7:8:2])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8])
def test_a_function_is_given_as_a_table(run, device, dtype):
    got = run(PAGED, {"page": np.array([5, 3, 9], dtype), "t": 20}, device)
    assert got.outputs == [52], got.errors


@pytest.mark.parametrize("device", DEVICES[:2])
@pytest.mark.parametrize(
    ("table", "t", "message"),
    [
        ([5, 3], 32, "an index must lie within its axis"),
        ([5, 3], -1, "a table has no negative index"),
        ([5, -3], 16, "a dim cannot be negative"),
        ([5.0], 0, "is given f64[1]"),
        ([[5]], 0, "is given i64[1, 1]"),
    ],
)
def test_a_table_that_is_no_such_function_is_refused(run, device, table, t, message):
    got = run(PAGED, {"page": np.array(table), "t": t}, device)
    assert (got.code, got.outputs) == (1, [])
    assert message in got.errors


@pytest.mark.parametrize("device", DEVICES[:2])
def test_a_table_is_not_read_in_a_branch_that_is_not_taken(run, device):
    source = "f: Callable[[int, int], int]\ni: int\nreturn f(i, 1) if i >= 0 else -1, f(0, 2)"
    assert run(source, {"f": np.arange(6).reshape(2, 3), "i": -4}, device).outputs == [-1, 2]


@pytest.mark.unsanitized
def test_emitted_code_takes_a_table(shapesat, tmp_path):
    main = """
        int main() {
          const long long page[] = {5, 3, 9};
          long long at = 0;
          return shapesat_run(page, 3, 20, &at) || at != 52 || !shapesat_run(page, 3, 48, &at);
        }"""
    source = shapesat("emit", "--target", "cpp", "-e", PAGED).stdout + main
    command = ["c++", "-std=c++17", "-pthread", "-xc++", "-", "-o", tmp_path / "paged"]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.run([tmp_path / "paged"], check=False).returncode == 0


def test_guarded_loads_survive_the_compilers_vectorizer(run):
    source = """x: f64[n, m, p]
j: dim
a = x
q = -a.size % 2
a = pad(a.flatten(), (0, q)).reshape(1, (a.size + q) // 2, 2)
for i in range(j):
    a = concatenate([a[:, 1:], a[:, :2]], 1)
return a, a.shape[0], a.size"""
    got = run.agrees(source, {"x": np.arange(7.0).reshape(1, 7, 1), "j": 2}, "cpu")
    assert got.outputs[0].ravel().tolist() == [4, 5, 6, 0, 0, 1, 2, 3, 2, 3, 4, 5]
