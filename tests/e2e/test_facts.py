"""What `prove` and `bounds` take as facts, and what `--assume` speaks of."""

import pytest

DECLARATIONS = "x: f32[n, 2]; w: f32[m, 2]; i: dim; k: int\n"

# Each would follow from the check of an operator that it is not computed from.
OPEN = [
    "assume(i <= n); y = x[i]; i < n",
    "x[i]\ni < len(x)",
    "q = n // k; k != 0",
    "y = x[i]; len(x[i:]) > 0",
    "y = x[i]; j = 1 if i < n else 0; j == 1",
    "y = x[i]\nif i < n:\n  return True\nreturn False",
    "y = x[i]; assert i < n or k > 0; i < n",
    "y = x[i]; y = n; i < y",
    "y, j = x[i], i; j < n",
    "(y, j), z = (x[i], i), x[i]; j < n",
    "y = x + w; len(concatenate([x, w])) != 5 or n * m <= 4",
    "j = i\nif k > 0:\n  y = x[i]\n  j = i + 0\nk <= 0 or j < n",
    "for j in range(i):\n  y = x[0]\ni == 0 or n > 0",
    "j = 0\nwhile j < 3:\n  y = x[j]\n  j += 1\nn > 0",
    "t = i\nfor j in range(2):\n  y = x[i]\n  y = t\n  t = y\nt < n",
]

FOLLOWS = [
    "y = x[i]; y.ndim == 1 and i < n",
    "q = n // k; r = q; r == q and k != 0",
    "y = x[i]; assert i < n; i < n",
    "y = x[i]; require(i + 1 < n); i < n",
    "y = x[i]; assert len(y) == 2; i < n",
    "if i >= n:\n  raise ValueError('too far')\ni < n",
    "y = x.reshape(k, 4); len(y) * 2 == n",
    "a, b = 0, i\nfor j in range(3):\n  a, b = b, a + 1\na == i + 1",
    "y = take(x, w.astype(i64)); n >= 0",
]


@pytest.mark.parametrize("claim", OPEN)
def test_the_check_of_another_operator_is_no_fact(shapesat, claim):
    assert shapesat("prove", "-e", DECLARATIONS + claim, code=4).stdout.startswith("false")


@pytest.mark.parametrize("claim", FOLLOWS)
def test_stated_checks_and_those_behind_the_output_are_facts(shapesat, claim):
    assert shapesat("prove", "-e", DECLARATIONS + claim).stdout == "true\n"


def test_bounds_take_the_same_facts(shapesat):
    assert shapesat("bounds", "-e", "x: f32[8]; i: dim; y = x[i]; i").stdout == "[0, inf]\n"
    assert shapesat("bounds", "-e", "x: f32[8]; i: dim; i + x[i].ndim").stdout == "[0, 7]\n"


def test_the_repl_takes_the_same_facts(shapesat):
    session = "x: f32[8]\ni: dim\ny = x[i]\n:bounds i\nassert i < 4\n:prove i < 8\n"
    assert shapesat(stdin=session).stdout == "[0, inf]\ntrue\n"


@pytest.mark.parametrize(
    "source",
    [
        "n = n - 1; n >= k",
        "n -= 1; n >= k",
        "n: int; n = n - 1; k: int; n >= k",
        "x: f32[n]; n, j = n - 1, 0; n >= k",
        "def f(n, k):\n  n = n - 1\n  return n >= k",
    ],
)
def test_an_assumption_speaks_of_the_inputs(shapesat, source):
    assert shapesat("prove", "--assume", "n >= k", "-e", source, code=4).stdout.startswith("false")
    assert shapesat("prove", "--assume", "n > k", "-e", source).stdout == "true\n"


def test_every_command_assumes_of_the_inputs(shapesat):
    words = ["--assume", "n >= 1", "-e", "n = n - 1; max(n, 1)"]
    assert shapesat("run", *words, "n=1", "--device", "interpreter").stdout == "1\n"
    assert shapesat("simplify", *words).stdout.endswith("assume(n >= 1)\nreturn max(n - 1, 1)\n")


def test_an_assumption_about_a_binding_draws_a_warning(shapesat):
    done = shapesat("prove", "--assume", "m >= 1", "-e", "m = n - 1; m >= 1", code=4)
    assert "write `assume(...)`" in done.stderr
