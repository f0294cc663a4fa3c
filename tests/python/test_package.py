"""`import shapesat`: text, expressions, options, errors, threads and signals."""

import copy
import itertools
import pickle
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import shapesat
from shapesat import Simplifier, maximum, minimum, prove, simplify, where

n, m, k = shapesat.dim("n"), shapesat.dim("m"), shapesat.integer("k")

# True for x, y, z > 0, but Z3 cannot tell.
HARD_CLAIM = "x: dim\ny: dim\nz: dim\nassume(x * y > 0)\nreturn x**3 + y**3 != z**3"
ENDLESS = "n: dim\nx = zeros(1)\nwhile n > 0:\n    x = x + 1\nreturn x"


def test_text_gives_text():
    assert simplify("x[1:-1][1:-1][1:-1].shape[0]") == "max(x.shape[0] - 6, 0)"


def test_expressions_give_expressions():
    assert repr(simplify(maximum(maximum(n - 2, 0) - 2, 0))) == "max(n - 4, 0)"
    assert simplify([n + m - m, 2 + n - n, True]) == (n, 2, True)
    assert int(simplify(np.int64(4) * n % 2 + 7)) == 7


def random_pair(rng, depth):
    """An expression, and its text."""
    if depth == 0:
        leaf = rng.choice([n, m, k, n, k, n * 0 + rng.randint(-4, 4)])
        return leaf, f"({leaf})"
    (a, x), (b, y) = random_pair(rng, depth - 1), random_pair(rng, depth - 1)
    return rng.choice(
        [
            (a + b, f"({x} + {y})"),
            (3 - a * b, f"(3 - {x} * {y})"),
            (a // b, f"({x} // {y})"),
            (-a % -3, f"(-{x} % -3)"),
            (abs(a) ** 3, f"(abs({x}) ** 3)"),
            (minimum(a, b, 5), f"min({x}, {y}, 5)"),
            (where((a < b) | ~(b != 0), a, b), f"({x} if {x} < {y} or not {y} != 0 else {y})"),
            (where(b == 0, 1, 7 % b), f"(1 if {y} == 0 else 7 % {y})"),
        ]
    )


def test_results_mean_what_python_does():
    rng = random.Random(1)
    for _ in range(100):
        expr, text = random_pair(rng, rng.randint(1, 3))
        try:
            result, _, required = repr(simplify(expr)).partition("  # ")
        except shapesat.Error:
            result, required = "None", "False"
        for _ in range(20):
            point = {"n": rng.randint(0, 6), "m": rng.randint(0, 6), "k": rng.randint(-6, 6)}
            try:
                expected = eval(text, point)
            except ZeroDivisionError:
                expected = None
            try:
                accepts = eval(required or "True", point | {"require": bool})
                got = eval(result, point) if accepts else None
            except ZeroDivisionError:
                got = None
            assert got == expected, (text, result, required, point)


def test_a_cancelled_division_is_carried_along():
    result = simplify(n * k // k)
    assert repr(result) == "n  # require(k != 0)"
    assert repr(simplify(result + 1)) == "n + 1  # require(k != 0)"
    assert prove(where(k != 0, result, n) == n)
    assert "require" not in repr(simplify(where(k != 0, result, 0)))


def test_prove_has_three_answers():
    assert prove(n // 2 <= n).verdict is True
    refuted = prove(n // 2 < n)
    assert (bool(refuted), refuted.verdict, refuted.counterexample) == (False, False, {"n": 0})
    unknown = Simplifier(timeout=0.05).prove(HARD_CLAIM)
    assert (bool(unknown), unknown.verdict, unknown.counterexample) == (False, None, None)


def test_bounds():
    assert shapesat.bounds(n % 8 - 1) == (-1, 6)
    assert shapesat.bounds([n]) == ((0, None),)
    assert shapesat.bounds("n: dim\nreturn -n, n > 3") == ((None, 0), (0, 1))


def test_explain_names_rules():
    assert "min_dominated" in shapesat.explain(minimum(n // 2, n))


@pytest.mark.parametrize("assume", ["0 <= n < 8", n < 8, [m > 1, "n < 8", n >= 0]])
def test_assumptions_of_either_form_apply_to_both(assume):
    simplifier = Simplifier(assume=assume)
    assert simplifier.simplify("n // 8") == "0"
    assert simplifier.simplify(n // 8) == 0


def test_an_assumption_cannot_name_a_shared_term():
    shared = [(k + m) // 8, (k + m) % 8]
    names = [f"0 <= {prefix}{index} < 8" for prefix in ("t", "t_") for index in range(3)]
    assert simplify(shared, assume=names) == simplify(shared)


@pytest.mark.parametrize(
    "name", ["t0", "np", "ceildiv", "range", "len", "dim", "f32", "_", "名", "μ"]
)
def test_a_name_means_nothing_else(name):
    size = shapesat.dim(name)
    results = simplify([(size + m) * (size + m) + size - size, maximum(size, 0)])
    assert results[1] == size and prove(results[0] == (size + m) ** 2)
    assert prove(size != 3).counterexample == {name: 3}


def test_names_that_look_alike_are_one_as_in_python():
    micro, mu = shapesat.dim("\u00b5"), shapesat.dim("\u03bc")
    assert prove(micro == mu)
    assert shapesat.dim("\uff4e") == n
    assert simplify([micro // 8, mu // 8], assume="\u00b5 < 8") == (0, 0)
    assert shapesat.compile(micro + 1, device="interpreter")(**{"\u03bc": 1}) == 2


def test_text_and_paths_as_people_save_them(tmp_path):
    file = tmp_path / "règles d'été.rules"
    file.write_text("def twice(a) = a + a\r\n", encoding="utf-16")
    simplifier = Simplifier(rules=file, assume="\ufeffn < 8\r\n")
    assert simplifier.simplify("\ufeffn: dim\r\nreturn twice(n) // 16\r\n").endswith("return 0")


def test_numpys_scalars_are_operands():
    assert simplify([(n >= 0) & np.True_, np.False_ | (n < 0), np.int32(3)]) == (True, False, 3)
    assert Simplifier(timeout=np.float32(60)).prove(np.True_)


def test_effort():
    assert repr(simplify(n + 0, effort="none")) == "n + 0"
    assert simplify(n + 0, effort="max") == n


def test_rule_files(tmp_path):
    file = tmp_path / "own.rules"
    file.write_text("def twice(a) = a + a\n")
    assert Simplifier(rules=file).simplify("twice(n) - n") == "n"
    assert "//" in Simplifier(default_rules=False).simplify("(n + 1) // 2 // 2")
    file.write_text("\nwrong: a // 2 * 2 -> a\n")
    with pytest.raises(shapesat.Error, match="wrong is false") as raised:
        Simplifier(rules=[file])
    assert (raised.value.file, raised.value.line) == (str(file), 2)


def test_an_error_carries_its_place():
    with pytest.raises(shapesat.Error) as raised:
        simplify("n: dim\nreturn n +")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.file, error.line, error.column) == ("<text>", 2, 11)
        assert str(error).startswith(f"<text>:2:11: {error.message}\nreturn n +\n")


def test_a_possible_typo_is_a_warning():
    with pytest.warns(UserWarning, match="sqe"):
        simplify("seq: dim\nreturn seq + sqe")


@pytest.mark.parametrize(
    ("mistake", "kind", "says"),
    [
        (lambda: simplify(1.5), TypeError, "expected source text"),
        (lambda: simplify(b"n"), TypeError, "expected source text.*decode"),
        (lambda: simplify(Path("a.shape")), TypeError, "expected source text.*read_text"),
        (lambda: simplify("n", assume=b"n > 0"), TypeError, "not bytes"),
        (lambda: simplify("n", assume=sum([n] * 2000) > 0), shapesat.Error, "1,000 operators"),
        (lambda: Simplifier(rules=None), TypeError, "path of a rule file"),
        (lambda: Simplifier(rules="/dev/null\0.rules"), shapesat.Error, "null character"),
        (lambda: n + 10**5000, OverflowError, "fits int64"),
        (lambda: n**10**5000, TypeError, "exponent"),
        (lambda: simplify(["n"]), TypeError, "expected a shapesat.Expr"),
        (lambda: simplify([]), ValueError, "at least one"),
        (lambda: simplify("\ud800"), ValueError, "surrogates"),
        (lambda: simplify("(" * 100_000), shapesat.Error, "<text>:1"),
        (lambda: simplify(n, effort="high"), ValueError, "expected the effort"),
        (lambda: simplify(n, assume=3), TypeError, "expected an assumption"),
        (lambda: simplify(n, assume=n), TypeError, "expected a condition"),
        (lambda: simplify(n, assume=n < 0), shapesat.Error, "cannot hold"),
        (lambda: simplify(n + shapesat.integer("n")), shapesat.Error, "both as a dim"),
        (lambda: simplify(n // 0), shapesat.Error, "divides by zero"),
        (lambda: Simplifier(timeout=float("nan")), ValueError, "positive timeout"),
        (lambda: Simplifier(rules="missing.rules"), shapesat.Error, "cannot read"),
        (lambda: shapesat.dim("a b"), ValueError, "identifier"),
        (lambda: shapesat.dim("\uff49\uff46"), ValueError, "not reserved"),
        (lambda: shapesat.dim("n\u00b7m"), ValueError, "identifier"),
        (lambda: shapesat.dim(3), TypeError, "expected a name"),
        (lambda: shapesat.Expr(), TypeError, "shapesat.dim"),
        (lambda: n / 2, TypeError, "write `//`"),
        (lambda: n + 0.5, TypeError, "expected an integer"),
        (lambda: n + 2**63, OverflowError, "fits int64"),
        (lambda: n**m, TypeError, "exponent"),
        (lambda: n & (n > 1), TypeError, "two conditions in brackets"),
        (lambda: max(n, 1), TypeError, "shapesat.maximum"),
        (lambda: 0 <= n < 4, TypeError, "no truth value"),
        (lambda: bool(n == m), TypeError, "no truth value"),
    ],
)
def test_a_mistake_says_what_was_expected(mistake, kind, says):
    with pytest.raises(kind, match=says):
        mistake()


def test_expressions_are_values():
    expr = simplify(where(n > 3, n * k // k, abs(k)))
    assert pickle.loads(pickle.dumps(expr)) == copy.deepcopy(expr) == expr
    assert {n + 1: "found"}[shapesat.dim("n") + 1] == "found"


def test_deep_and_shared_expressions_take_linear_time():
    deep = shared = n
    for _ in range(10_000):
        deep = deep + 1
    for _ in range(200):
        shared = maximum(shared, shared)
    assert simplify(pickle.loads(pickle.dumps([deep, shared]))) == (n + 10_000, n)
    assert len(repr(deep) + repr(shared)) < 10_000


def test_outputs_share_their_walk():
    sums = list(itertools.accumulate([n] + [1] * 10_000))
    assert len(simplify(sums, effort="none")) == len(sums)


def test_a_thread_with_a_small_stack(python):
    script = """
import concurrent.futures, threading, shapesat
threading.stack_size(64 << 10)
with concurrent.futures.ThreadPoolExecutor() as pool:
    print(pool.submit(shapesat.simplify, "(" * 990 + "n" + ")" * 990).result())
"""
    assert python("-c", script) == "n"


def test_the_interpreter_ends_while_a_daemon_works(python):
    script = """
import threading, time, shapesat
def work():
    while True:
        shapesat.simplify("n + 0")
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
print("ended")
"""
    assert python("-c", script) == "ended"


def test_a_wait_for_another_thread_ends_at_a_fork_or_ctrl_c(python):
    script = f"""
import os, signal, threading, time, shapesat
signal.signal(signal.SIGINT, signal.default_int_handler)
endless = shapesat.compile({ENDLESS!r}, device="interpreter")
endless(0)
threading.Thread(target=endless, args=[1], daemon=True).start()
time.sleep(0.2)
if os.fork() == 0:
    try:
        endless(0)
    except RuntimeError as error:
        print("forked" in str(error), shapesat.simplify("n + 0"), flush=True)
    os._exit(0)
os.wait()
threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    endless(0)
except KeyboardInterrupt:
    print("stopped", flush=True)
os._exit(0)
"""
    assert python("-c", script) == "True n\nstopped"


def test_threads_may_share_a_simplifier():
    simplifier = Simplifier(timeout=60)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: simplifier.simplify((n + i) * 4 // 4 - n), range(200)))
    assert list(map(int, results)) == list(range(200))


def test_other_threads_run_meanwhile():
    worker = threading.Thread(target=Simplifier(timeout=0.3).prove, args=[HARD_CLAIM])
    worker.start()
    turns = 0
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 10


@pytest.mark.parametrize(
    "call",
    [
        f"shapesat.prove({HARD_CLAIM!r})",
        f"shapesat.compile({ENDLESS!r}, device='cpu')(1)",
        f"shapesat.compile({ENDLESS!r}, device='interpreter')(1)",
    ],
    ids=["prove", "cpu", "interpreter"],
)
def test_ctrl_c_stops_a_call(python, call):
    script = f"""
import os, signal, threading, numpy, shapesat
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    while True:
        {call}
except KeyboardInterrupt:
    print(shapesat.simplify("n + n - n"))
"""
    assert python("-c", script) == "n"


@pytest.mark.parametrize("imports", ["z3, shapesat", "shapesat, z3"])
def test_it_lives_beside_the_z3_package(python, imports):
    script = f"""
import sys, {imports}
print(shapesat.prove("a * a != 49").verdict, z3.Solver().check(z3.Int("a") > 0))
print(sorted({{"numpy", "pytensor", "sympy"}} & set(sys.modules)))
"""
    assert python("-c", script) == "False sat\n[]"


def test_sets_tell_apart_literals_that_hash_alike():
    assert len({n * literal for literal in (-1, -2, 0, 2**61 - 1, 1, True, -1)}) == 6


@pytest.mark.parametrize("number", [2.0, np.float32(2), 2j])
def test_a_comparison_with_a_float_is_refused(number):
    for compare in (lambda: n == number, lambda: n != number, lambda: number == n):
        with pytest.raises(TypeError, match="expected an integer"):
            compare()
