"""The subcommands of shapesat_bench give right answers. Nothing here is timed."""

import json
import subprocess

import pytest


@pytest.fixture
def bench(program):
    def run(*arguments, code=0):
        command = [program.parent / "shapesat_bench", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout) if code == 0 else done.stderr

    return run


@pytest.mark.parametrize("leaves", [1, 2, 9])
def test_growth_has_a_class_for_each_subset_and_a_node_for_each_split(bench, leaves):
    grown = bench("growth", str(leaves))
    assert grown["classes"] == 2**leaves - 1
    assert grown["nodes"] == 3**leaves - 2 ** (leaves + 1) + 1 + leaves


def gym_file(path, nodes, roots):
    """The first letter of a node's name is its class."""
    listed = {
        name: {"op": name, "eclass": name[0], "cost": cost, "children": children}
        for name, (cost, children) in nodes.items()
    }
    path.write_text(json.dumps({"nodes": listed, "root_eclasses": roots}))
    return path


def test_extract_pays_for_a_shared_class_once(bench, tmp_path):
    nodes = {"a1": (1.5, []), "a2": (0.25, ["s1"]), "b1": (1.0, []), "b2": (0.25, ["s2"])}
    nodes |= {"s1": (1.25, []), "s2": (0.0, ["a1"]), "s3": (0.0, ["s1"])}
    extracted = bench("extract", gym_file(tmp_path / "g.json", nodes, ["a", "b"]))
    assert (extracted["cost"], extracted["optimal"]) == (1.75, True)
    assert extracted["choices"]["b"] == "b2"


def test_extract_refuses_a_root_that_is_only_a_cycle(bench, tmp_path):
    path = gym_file(tmp_path / "g.json", {"a1": (1.0, ["a1"])}, ["a"])
    assert "no finite term" in bench("extract", path, code=1)


def test_extract_reads_what_the_program_serializes(bench, shapesat, tmp_path):
    text = shapesat("simplify", "--format", "egraph-json", "-e", "max(a, b) // 3 + a").stdout
    (tmp_path / "g.json").write_text(text)
    extracted = bench("extract", tmp_path / "g.json")
    assert set(json.loads(text)["root_eclasses"]) <= extracted["choices"].keys()
