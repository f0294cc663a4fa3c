"""Large and runaway jobs end, and are right. Each timeout only catches a hang."""

import importlib.util
import json
import random
import resource
import subprocess
from pathlib import Path

import pytest

_spec = importlib.util.spec_from_file_location(
    "scaling", Path(__file__).parents[1] / "bench" / "scaling.py"
)
scaling = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(scaling)

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def capped(program, tmp_path):
    """Runs the program under `ulimit -v`, and with a limit on processor time."""

    def run(*arguments, stdin="", megabytes=1000):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes * 10**6,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

        return subprocess.run(
            [program, *arguments],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            preexec_fn=limit,
            check=False,
        )

    return run


def assert_same_values(source, result, names):
    """Runs both as Python, at points where zero divisors are common."""

    def require(condition, message=""):
        if not condition:
            raise ZeroDivisionError(message)

    def function_of(text):
        body = [line for line in text.splitlines() if not line.endswith((": int", ": dim"))]
        scope = {"require": require}
        exec("\n    ".join([f"def f({', '.join(names)}):", *body]), scope)
        return scope["f"]

    def outcome(function, point):
        try:
            return function(*point)
        except ZeroDivisionError:
            return None

    before, after = function_of(source), function_of(result)
    dice = random.Random(0)
    for _ in range(40):
        point = [dice.randint(-3, 9) for _ in names]
        assert outcome(before, point) == outcome(after, point), point


@pytest.mark.parametrize("arrow", ["->", "~>", "<->"])
@pytest.mark.parametrize(
    "rules",
    [
        "r: a // b {0} (2 * a) // (2 * b)",
        "r: a // b {0} (a * b) // (b * b)",
        "r: min(a, b) {0} (min(a, b + 1) if a <= b else min(a + 1, b))",
        "r: min(a, b) {0} a + b - max(a, b)\ns: max(a, b) {0} a + b + 1 - min(a + 1, b + 1)",
        "r: min(a, b) {0} min(a, b, max(a, b) + 1)  when min(a * a, b * b, a + 1) <= a * a",
    ],
)
def test_a_rule_that_grows_without_end(capped, tmp_path, rules, arrow):
    (tmp_path / "a.rules").write_text(rules.format(arrow))
    source = "return min(x, y) + max(y, z * x) // w, max(min(x, 3), y // 7) + 0"
    done = capped("simplify", "--rules", "a.rules", "-", stdin=source)
    assert done.returncode == 0, done.stderr
    assert_same_values(source, done.stdout, "xyzw")


def test_a_rule_too_hard_for_z3_is_refused(capped):
    rule = "fermat: a**7 + b**7 == c**7 -> False  when a > 0 and b > 0 and c > 0"
    assert "Z3 cannot decide" in capped("rules", "check", "-e", rule).stderr


@pytest.mark.parametrize(
    ("family", "size", "mode"),
    [
        ("doubling division", 10_000, "default"),
        ("conjunction", 20_000, "default"),
    ],
)
def test_a_long_program(capped, family, size, mode):
    done = capped(*scaling.MODES[mode].split(), "-", stdin=scaling.FAMILIES[family](size))
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("return ")


def test_many_outputs_are_verified(capped):
    done = capped("simplify", "--verify", "-", stdin=scaling.FAMILIES["outputs"](1500))
    assert "verified by Z3" in done.stderr


@pytest.mark.parametrize(
    "step",
    [
        "({t} + x) // (d + {i}) + 0 if d + {i} != 0 else {t} - 1",
        "x // {t} + 0 if {t} != 0 else {t} + {i}",
        "{t} // (d * d + 1) + {t} % 7 + 0 if x > {i} else d",
        "({t} * 1) // max(d - {i}, 1) if x > {i} else {t} + 1",
    ],
)
def test_the_text_of_guarded_divisions_is_no_larger(shapesat, step):
    source = scaling.chain(step, 100)
    text = shapesat("simplify", "-", stdin=source).stdout

    def size(program):
        options = ("--effort", "none", "--format", "json")
        return json.loads(shapesat("simplify", *options, "-", stdin=program).stdout)["size"]

    assert size(text) < size(source)
    assert len(text) < 2 * len(source)
    assert_same_values(source, text, "xd")


@pytest.mark.parametrize("step", ["t * t % 1001 + {i}", "(t + {i}) // (x + {i})"])
@pytest.mark.parametrize("option", ["--effort=none", "--effort=fast", "--timeout=0"])
def test_checks_that_share_a_guarded_division_do_not_each_repeat_it(capped, step, option):
    lines = ["if d > 0:", "  t = x // d", *scaling.each("  t = " + step, 60)]
    lines += [*scaling.each("  require(t != d + {i})", 1000), "return x"]
    source = "\n".join(lines)
    text = capped("simplify", option, "-", stdin=source).stdout
    assert len(text) < 10 * len(source)
    assert_same_values(source, text, "xd")


@pytest.mark.parametrize("megabytes", [100, 115, 130])
def test_z3_without_memory_is_an_error(capped, megabytes):
    source = scaling.FAMILIES["assumptions"](5000)
    done = capped("prove", "-", stdin=source, megabytes=megabytes)
    assert (done.returncode, done.stderr) == (1, "out of memory\n")


def test_many_threads_fit_under_a_memory_cap(capped):
    rows = [{"id": i, "source": f"min(a{i}, a{i} + 1)"} for i in range(40)]
    text = "\n".join(map(json.dumps, rows))
    done = capped("simplify", "--jsonl", "--verify", "-j", "256", stdin=text)
    assert [json.loads(line)["verified"] for line in done.stdout.splitlines()] == [True] * 40


def test_a_batch_line_with_a_huge_field(capped):
    line = '{"id": 1, "notes": [' + "{}," * 1_000_000 + '0], "source": "n + 0"}'
    assert json.loads(capped("simplify", "--jsonl", stdin=line).stdout)["size"] == 0
    line = line.replace('"id": 1, "notes"', '"id"')
    assert "the id holds" in json.loads(capped("simplify", "--jsonl", stdin=line).stdout)["error"]
