"""Includes run one way: between the layers, between the folders of each, and between files."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["egraph", "rules", "backend", "frontend"]
RULES = ["term", "text", "z3", "load", "explain", "algebra"]
RULES += ["prove", "rewrite", "guess", "extract", "context", "loops"]


@pytest.fixture(scope="module")
def includes():
    """Pairs of paths from the root."""
    return [
        (path.relative_to(ROOT), Path(name))
        for layer in LAYERS
        for path in (ROOT / layer).rglob("*")
        if path.suffix in (".h", ".cpp")
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        if (ROOT / name).exists()
    ]


def test_a_layer_uses_only_those_below_it(includes):
    rank = lambda path: LAYERS.index(path.parts[0])  # noqa: E731
    assert [(a, b) for a, b in includes if rank(a) < rank(b)] == []


def test_the_folders_of_rules_come_in_the_order_of_the_manual(includes):
    folders = {Path("rules", name): rank for rank, name in enumerate(RULES)}
    inside = [(a, b) for a, b in includes if a.parent in folders and b.parent in folders]
    assert [(a, b) for a, b in inside if folders[a.parent] < folders[b.parent]] == []


@pytest.mark.parametrize("unit", ["file", "folder"])
def test_there_is_no_circle(includes, unit):
    def name_of(path):
        # A layer's loose files are what its folders share, so each is a unit by itself.
        is_in_folder = unit == "folder" and len(path.parts) > 2
        return path.parent if is_in_folder else path.with_suffix("")

    needs = defaultdict(set)
    for a, b in includes:
        if name_of(a) != name_of(b):
            needs[name_of(a)].add(name_of(b))
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) >= len(needs) > 0
