"""Items and slices of an `arange`, and chains of reshapes and transposes, against NumPy."""

import itertools
import random

import numpy as np
import pytest

import shapesat


def run(source, **inputs):
    """The result of the simplified text, or None if it rejects the inputs."""
    try:
        return shapesat.compile(source, device="interpreter", effort="none")(**inputs)
    except shapesat.Error:
        return None


@pytest.mark.parametrize(
    ("source", "goes"),
    [
        ("int(arange(n)[abs(k)])", True),
        ("arange(n)[1:-1]", True),
        ("arange(2, n, 3)[:4:2]", True),
        ("arange(2, n, 3)[k]", False),
        ("arange(n)[k:]", False),
        ("arange(n, 0, -2)[::-1][:k]", False),
    ],
)
def test_a_part_of_an_arange_needs_no_whole_one(source, goes):
    simplified = shapesat.simplify(f"n: dim\nk: int\nreturn {source}")
    assert not goes or ")[" not in simplified
    for n, k in itertools.product(range(9), range(-9, 10)):
        try:
            want = eval(source, {"arange": np.arange, "n": n, "k": k})
        except IndexError:
            assert run(simplified, n=n, k=k) is None
        else:
            np.testing.assert_array_equal(run(simplified, n=n, k=k), want, strict=True)


def test_a_chain_that_ends_where_it_began_goes():
    there = "x.reshape(b, h, 2, w).transpose(0, 2, 1, 3).reshape(b, 2 * h, w)"
    back = ".reshape(b, 2, h, w).transpose(0, 2, 1, 3).reshape(b, h, 2 * w)"
    assert shapesat.simplify(f"x: f32[b, h, 2 * w]\nreturn {there}{back}").endswith("return x")


@pytest.mark.parametrize("seed", range(4))
def test_any_chain_keeps_its_elements(seed):
    draw = random.Random(seed)
    x = np.arange(24).reshape(4, 6)
    shapes = [(4, 6), (6, 4), (2, 12), (24,), (2, 3, 4), (2, 2, 6), (4, 1, 6), (3, 2, 4)]
    for _ in range(50):
        chain, rank = "x", 2
        for _ in range(draw.randint(2, 4)):
            shape = draw.choice(shapes)
            chain += f".transpose({tuple(draw.sample(range(rank), rank))}).reshape({shape})"
            rank = len(shape)
        simplified = shapesat.simplify(f"x: i64[4, 6]\nreturn {chain}")
        np.testing.assert_array_equal(run(simplified, x=x), eval(chain), chain, strict=True)
