"""`shapesat.Context`: facts in scopes, questions under them, and misuse."""

import contextlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import shapesat
from shapesat import Context, maximum, minimum, where

n, m, i = map(shapesat.dim, "nmi")
k = shapesat.integer("k")

# True for x, y, z > 0, but Z3 cannot tell.
HARD_CLAIM = "(n * m == 0) | (n**3 + m**3 != i**3)"


@pytest.fixture
def context():
    return Context()


def test_facts_end_with_their_scope(context):
    context.assume(n % 8 == 0)
    with context.scope(i < n // 8):
        assert context.holds(8 * i + 7 < n) is True
        assert context.simplify([(8 * i + 3) // 8, n // 8 * 8]) == (i, n)
        with context.scope():
            context.assume(i < 4)
            assert context.bounds([8 * i, k]) == ((0, 24), (None, None))
        assert context.bounds(i) == (0, None)
    assert context.holds(8 * i + 7 < n) is False
    assert context.simplify(n % 4) == 0


def test_a_counterexample_meets_the_facts(context):
    with context.scope(n % 8 == 0, i < n // 8):
        point = context.prove(8 * i + 8 < n).counterexample
    assert point["n"] == 8 * point["i"] + 8


def test_a_claim_must_be_defined(context):
    assert not context.holds(k // k == 1)
    assert context.prove(k // k == 1).counterexample == {"k": 0}
    with context.scope(n // k >= 0):
        assert context.holds(k // k == 1)


def test_every_claim_holds_in_dead_code(context):
    with context.scope(i < n, n <= i):
        assert not context.is_consistent()
        assert context.holds(False) and context.prove(n < 0)
    assert context.is_consistent() and not context.holds(False)


def test_a_result_outlives_its_scope_and_context():
    context = Context()
    with context.scope(i < 8):
        result = context.simplify((8 * n + i) // 8 + i)
    del context
    assert shapesat.simplify(result - i) == n


def test_it_takes_rules_effort_and_timeout(tmp_path):
    assert Context(timeout=0.05).prove(eval(HARD_CLAIM)).verdict is None
    assert Context(effort="max").simplify(n + m - m) == n
    (tmp_path / "own.rules").write_text("wrong: a // 2 * 2 -> a")
    with pytest.raises(shapesat.Error, match="wrong is false"):
        Context(rules=tmp_path / "own.rules")


def test_deep_and_shared_expressions(context):
    deep = shared = n
    for _ in range(100_000):
        deep = deep + 1
    for _ in range(200):
        shared = maximum(shared, shared)
    with context.scope(shared < 5):
        assert context.bounds(deep) == (100_000, 100_004)
        assert context.holds(deep > shared)


@pytest.mark.parametrize(
    ("mistake", "kind", "says"),
    [
        (lambda context: context.assume(n), TypeError, "expected a condition"),
        (lambda context: context.scope(n > 0, 1), TypeError, "expected a condition"),
        (lambda context: context.holds("n > 0"), TypeError, "expected a shapesat.Expr"),
        (lambda context: context.prove(None), TypeError, "expected a shapesat.Expr"),
        (lambda context: context.simplify([n, 1.5]), TypeError, "expected a shapesat.Expr"),
        (
            lambda context: context.scope(n > 5, shapesat.integer("n") < 9).__enter__(),
            shapesat.Error,
            "both as a dim",
        ),
    ],
)
def test_a_mistake_says_what_was_expected_and_changes_nothing(context, mistake, kind, says):
    with pytest.raises(kind, match=says):
        mistake(context)
    assert context.bounds(shapesat.integer("n")) == (None, None)


def test_a_scope_counts_only_while_it_is_entered(context):
    scope = context.scope(n < 4)
    for _ in range(2):
        assert not context.holds(n < 4)
        with pytest.raises(RuntimeError, match="open already"), scope:
            assert context.holds(n < 4)
            scope.__enter__()


def test_scopes_that_are_left_out_of_order(context):
    outer, inner = context.scope(n < 4), context.scope(m < 4)
    outer.__enter__(), inner.__enter__()
    with pytest.raises(RuntimeError, match="before the scopes inside"):
        outer.__exit__(None, None, None)
    with context.scope(i < 4):
        inner.__exit__(None, None, None)
        assert [context.holds(size < 4) for size in (n, m, i)] == [False, False, True]


def test_a_thread_never_sees_the_scope_of_another(context):
    with ThreadPoolExecutor(1) as pool:
        with context.scope(n < 4), pytest.raises(RuntimeError, match="another thread"):
            pool.submit(context.holds, n < 4).result()
        assert pool.submit(context.holds, n < 4).result() is False


def test_a_thread_is_refused_during_the_search_of_another():
    context = Context(timeout=1)
    worker = threading.Thread(target=context.prove, args=[eval(HARD_CLAIM)])
    worker.start()
    with pytest.raises(RuntimeError, match="another thread"):
        while worker.is_alive():
            context.holds(n >= 0)
    worker.join()
    assert context.holds(n >= 0)


def test_ctrl_c_and_a_fork_leave_it_usable(python):
    script = f"""
import os, signal, threading, shapesat
signal.signal(signal.SIGINT, signal.default_int_handler)
n, m, i = map(shapesat.dim, "nmi")
context = shapesat.Context()
with context.scope(n > 2):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        while True:
            context.prove({HARD_CLAIM})
    except KeyboardInterrupt:
        print(context.holds(n > 1), flush=True)
    if os.fork() == 0:
        print(context.prove(n > 3).counterexample, flush=True)
        os._exit(0)
    os.wait()
"""
    assert python("-c", script) == "True\n{'n': 3}"


def test_a_thread_with_a_small_stack(python):
    script = """
import threading, shapesat
def work():
    deep = n = shapesat.dim("n")
    for _ in range(50_000):
        deep = abs(deep) + 1
    print(shapesat.Context().holds(deep > 0))
threading.stack_size(64 << 10)
threading.Thread(target=work).start()
"""
    assert python("-c", script) == "True"


@pytest.mark.unsanitized
def test_scopes_and_questions_leave_memory_flat(python):
    script = """
import resource, shapesat
context, n = shapesat.Context(), shapesat.dim("n")
context.assume(n > 0)
def peak_after(numbers):
    for number in numbers:
        i = shapesat.dim(f"i{number}")
        with context.scope(i < n + number):
            assert context.holds(i <= n + number)
        assert context.holds(i + number >= 0)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(-peak_after(range(1000)) + peak_after(range(1000, 20_000)))
"""
    assert int(python("-c", script)) < 512


def random_term(rng, depth):
    if depth == 0:
        return rng.choice([n, m, i, k])
    a, b = random_term(rng, depth - 1), random_term(rng, rng.randrange(depth))
    c = rng.choice([2, 3, 4, -2])
    terms = [a + b, a - b, a + c, a * c, a * b, a // c, a % c, a // b, minimum(a, b), maximum(a, c)]
    return rng.choice([*terms, where(a < b, a, c)])


def random_condition(rng):
    a = random_term(rng, rng.randrange(3))
    b = rng.choice([random_term(rng, rng.randrange(2)), rng.randint(0, 6)])
    return rng.choice([a < b, a <= b, a >= b, a == b, a != b, (a < b) | (n == 0)])


def value_at(expr, point):
    """None where it divides by zero."""
    try:
        return eval(repr(expr).partition("#")[0], {}, point)
    except ZeroDivisionError:
        return None


def answers(context, claim, term):
    simplest, ends = context.simplify(term), context.bounds(term)
    return context.is_consistent(), context.holds(claim), repr(simplest), ends


POINTS = [
    dict(zip("nmik", values, strict=True))
    for values in itertools.product((0, 1, 4), (0, 2, 5), (0, 1, 3), (-2, 0, 1, 4))
]


@pytest.mark.parametrize("seed", range(12))
def test_answers_are_those_of_a_fresh_context_and_true(seed):
    rng, context, stacks, facts = random.Random(seed), Context(), [], [[]]
    for _ in range(40):
        step, condition = rng.random(), random_condition(rng)
        if step < 0.2:
            stacks.append(contextlib.ExitStack())
            stacks[-1].enter_context(context.scope(condition))
            facts.append([condition])
        elif step < 0.3 and stacks:
            context.assume(condition)
            facts[-1].append(condition)
        elif step < 0.55 and stacks:
            stacks.pop().close()
            facts.pop()
        else:
            fresh, term, known = Context(), random_term(rng, 2), list(itertools.chain(*facts))
            for fact in known:
                fresh.assume(fact)
            found = answers(context, condition, term)
            assert found == answers(fresh, condition, term), (known, condition, term)
            is_consistent, holds, simplest, (low, high) = found
            for point in (p for p in POINTS if all(value_at(fact, p) for fact in known)):
                assert is_consistent and (not holds or value_at(condition, point)), (known, point)
                if (value := value_at(term, point)) is not None:
                    assert eval(simplest, {}, point) == value, (known, term, point)
                    assert (low is None or low <= value) and (high is None or value <= high)
