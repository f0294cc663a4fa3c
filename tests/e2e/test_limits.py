"""The limits on reading in docs/limits.md: what lies beyond one is refused by name."""

import re
import resource
import subprocess

import numpy as np
import pytest
from runner import SANITIZED


def lines(pattern, count):
    """`pattern` for each `i`, with `j` one more and `pad` that many spaces."""
    return "".join(pattern.format(i=i, j=i + 1, pad=" " * i) + "\n" for i in range(count))


@pytest.fixture
def read(program, tmp_path):
    """Reads a program or a rule file in 1 GB of memory. Gives the exit code and all output."""

    def run(text, name="big.shape", stack=8 << 20, memory=10**9):
        def restrict():
            if not SANITIZED:
                resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
                resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))

        if text is not None:
            (tmp_path / name).write_text(text)
        words = ["--rules", name, "-e", "n"] if name.endswith(".rules") else [name]
        done = subprocess.run(
            [program, "simplify", "--effort", "none", *words],
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            preexec_fn=restrict,
            timeout=120,
            check=False,
        )
        return done.returncode, done.stderr + done.stdout

    return run


def assert_refused(outcome, message):
    code, output = outcome
    assert code == 1
    assert re.match(r"big\.\w+:\d+:\d+: ", output)
    assert message in output.splitlines()[0]
    assert len(output) < 1_000


# Each takes the number of levels.
NESTS = {
    "brackets": lambda n: "(" * n + "a + 0" + ")" * n,
    "signs": lambda n: "-" * n + "a",
    "nots": lambda n: "not " * n + "a",
    "conditionals": lambda n: "1 if a else " * n + "0",
    "calls": lambda n: "abs(" * n + "a" + ")" * n,
    "powers": lambda n: "a" + " ** 1" * n,
    "subscripts": lambda n: "x[" * n + "0" + "][0]" * n,
    "methods": lambda n: "x.take(" * n + "0" + ")" * n,
    "lists": lambda n: "[" * n + "]" * n,
    "comparisons": lambda n: "0 < a < (" * n + "a" + ")" * n,
}


@pytest.mark.parametrize("nest", NESTS)
def test_deep_nesting_is_refused(read, nest):
    text = NESTS[nest](100_000)
    # A sanitizer's frames are so large that the stack may end first.
    message = "limit" if SANITIZED else "nest deeper than the limit of 1000"
    assert_refused(read(text), message)
    assert_refused(read(f"r: {text} -> a", "big.rules"), message)


@pytest.mark.unsanitized
@pytest.mark.parametrize("nest", list(NESTS)[:6])
def test_nesting_within_the_limit_fits_4_mib_of_stack(read, nest):
    assert read(NESTS[nest](998), stack=4 << 20)[0] == 0


@pytest.mark.unsanitized
@pytest.mark.parametrize("nest", NESTS)
def test_a_small_stack_does_not_overflow(read, nest):
    text = NESTS[nest](990)
    assert_refused(read(text, stack=256 << 10), "too deep for the thread's stack")
    assert_refused(read(f"r: {text} -> a", "big.rules", 256 << 10), "too deep for the thread's")


BIG_TUPLE = "t = (n,) * 100_000\n"

# A program for a size, the largest size that is read, and the refusal of the next.
EDGES = {
    "blocks": (
        lambda n: lines("{pad}if n > {i}:", n) + " " * n + "pass\nn",
        300,
        "blocks nest deeper than the limit of 300",
    ),
    "elif": (
        lambda n: "if n: pass\n" + lines("elif n == {i}: pass", n - 1) + "n",
        300,
        "blocks nest deeper than the limit of 300",
    ),
    "literal": (lambda n: f"{n}", 2**63 - 1, "beyond int64"),
    "exponent": (lambda n: f"n ** {n}", 64, "the limit of 64"),
    "shift": (lambda n: f"n << {n}", 64, "the limit of 64"),
    "declared rank": (lambda n: f"x: f32[{'1, ' * n}]\nx.ndim", 64, "limited to 64 axes"),
    "computed rank": (lambda n: f"zeros((1,) * {n}).ndim", 64, "the limit of 64 axes"),
    "axis": (lambda n: f"x.shape[{n}]", 63, "a tensor is limited to 64"),
    "items": (lambda n: f"len((1,) * {n})", 1_000_000, "limited to 1000000 items"),
    "tuple depth": (lambda n: f"len({'[' * n}{']' * n})", 64, "deeper than the limit of 64"),
}


@pytest.mark.parametrize("edge", EDGES)
def test_a_limit_is_where_the_manual_says(read, edge):
    make, largest, message = EDGES[edge]
    assert read(make(largest))[0] == 0
    assert_refused(read(make(largest + 1)), message)


BEYOND = {
    "digits": ("9" * 10_000, "beyond int64"),
    "tower": ("9**9**9", "beyond int64"),
    "recursion": ("def f(n):\n    return f(n - 1)", "`f` is recursive"),
    "repetition": ("(1,) * 10**9", "limited to 1000000 items"),
    "doubling": ("t = (1,)\n" + "t = t + t\n" * 60, "limited to 1000000 items"),
    "nested copies": (BIG_TUPLE + "(t,) * 1000", "limited to 1000000 items"),
    "unpacking": (BIG_TUPLE + f"max({'*t, ' * 1000})", "limited to 1000000 items"),
    "range": ("list(range(10**18))", "limited to 1000000 items"),
    "parts": ("x: f32[n]\nsplit(x, 10_001)", "the limit of 10000 parts"),
    "returns": (lines("if n == {i}: return {i}", 1_000), "deeper than the limit of 300"),
    "symbolic loops": (
        "k: dim\nt = 0\n" + lines("{pad}for i in range(k):\n{pad} t = {i} - t", 60),
        "read more often than the limit of 23904 times",
    ),
    "literal loops": (
        "t = (0,) * 1000\n" + lines("{pad}for i in t:", 3) + "   n += 1",
        "read more often than the limit of 20160 times",
    ),
    "long name": ("a" * 1_000_000 + "(1)", "unknown function `aaa"),
}


@pytest.mark.parametrize("case", BEYOND)
def test_a_program_that_grows_without_bound_is_refused(read, case):
    text, message = BEYOND[case]
    assert_refused(read(text), message)


@pytest.mark.unsanitized
def test_large_tuples_count_as_steps(read):
    assert_refused(read(BIG_TUPLE + "u = t == t\n" * 1_000), "steps here")


@pytest.mark.unsanitized
def test_copies_of_a_tuple_take_no_memory(read):
    assert read("t = (1,) * 10**6\n" + lines("u{i} = t", 1_000) + "len(u9)") == (
        0,
        "return 1000000\n",
    )


@pytest.mark.unsanitized
def test_running_out_of_memory_has_a_place(read):
    long_sum = "a" + " + a" * 2_000_000
    assert_refused(read(long_sum, memory=10**8), "out of memory")
    assert_refused(read(f"r: {long_sum} -> a", "big.rules", memory=10**8), "out of memory")
    assert_refused(read("t = (1,) * 10**6\n" * 5, memory=10**8), "out of memory")


RULES_BEYOND = {
    "direct": ("def f(a) = f(a)", "`f` is recursive (f -> f)"),
    "mutual": ("def f(a) = g(a)\ndef g(a) = f(a)", "`f` is recursive (f -> g -> f)"),
    "tower": (
        "def f0(a) = a * a + 1\n" + lines("def f{j}(a) = f{i}(f{i}(a))", 60),
        "the limit of 20000 terms",
    ),
    "forward": (lines("def f{i}(a) = f{j}(a)", 101), "the limit of 100 `def`s"),
    "many": (lines("r{i}: a + {i} -> a", 100_000), "the limit of 10000 declarations"),
    "total": (
        f"def big(a) = a{' + a' * 9_000}\n" + lines("def f{i}(a) = big(a)", 120),
        "the limit of 1000000 terms",
    ),
    "digits": (f"r: a + {'9' * 10_000} -> a", "beyond int64"),
    "power": ("r: a + 9**9**9 -> a", "beyond int64"),
}


@pytest.mark.parametrize("case", RULES_BEYOND)
def test_a_rule_file_beyond_a_limit_is_refused(read, case):
    text, message = RULES_BEYOND[case]
    assert_refused(read(text, "big.rules"), message)


@pytest.mark.parametrize("name", ["big.shape", "big.rules"])
def test_an_endless_source_is_refused(read, tmp_path, name):
    (tmp_path / name).symlink_to("/dev/zero")
    assert read(None, name) == (1, f"{name}: longer than the limit of 16 MiB for a source\n")


@pytest.mark.unsanitized
def test_a_source_may_fill_the_limit(read):
    assert read("n #".ljust(16 << 20)) == (0, "n\n")
    assert "16 MiB" in read("n #".ljust((16 << 20) + 1))[1]


@pytest.mark.unsanitized
def test_a_run_of_slices_is_read_up_to_its_limit(read):
    assert read("x: f32[n]\nx" + "[1:]" * 100_000)[0] == 0
    assert_refused(read("x: f32[n]\nx" + "[1:]" * 200_000), "is limited to 100000")


def test_long_flat_programs_are_read(shapesat):
    assert shapesat("simplify", "-", stdin=" + ".join(["n"] * 20_000)).stdout == "20000 * n\n"
    assert shapesat("simplify", "-", stdin="x" + "[1:]" * 1_000).stdout == "x[1000:]\n"
    loop = "t = 0\nfor i in range(10**18):\n    t += 0\nt"
    assert shapesat("simplify", "-", stdin=loop).stdout == "return 0\n"


def test_deeply_nested_loops_are_not_read_exponentially_often(shapesat, tmp_path):
    start = "x: i64[n, 3]\nk: dim\nt = 0\nodd = False\n"
    body = "x = x[1:] + 1; t = t - 1 if odd else t + 3; odd = not odd\nreturn "

    def nest(depth):
        return start + lines("{pad}for i{i} in range(k):", depth) + " " * depth + body

    assert shapesat("simplify", "-e", nest(20) + "x.shape[1]").stdout.endswith("return 3\n")
    np.save(tmp_path / "x.npy", np.zeros((130, 3), np.int64))
    words = ["x=x.npy", "k=2", "--device", "interpreter"]
    ran = shapesat("run", "-e", nest(7) + "len(x), t, int(x.sum())", *words)
    assert ran.stdout.split() == ["2", "128", "768"]


def test_warnings_are_few(read):
    code, output = read("n: dim\n" + "y = (n,) == [n]\n" * 1_000)
    assert (code, output.count("warning:")) == (0, 20)
    assert read("n: dim\nfor i in (1, 2): y = (n,) == [n]")[1].count("warning:") == 1
