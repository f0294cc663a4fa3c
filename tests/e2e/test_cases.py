"""Runs tests/cases/*.cases. A case is `== a claim`, a program, and its result after `-->`.

The result is what follows the declarations and assumptions. Z3 checks it against the program, and
simplifying it again must not shrink it, so a wrong or unfinished expectation cannot be recorded.
"""

import json
import subprocess
from pathlib import Path

import pytest

FILES = sorted((Path(__file__).parents[1] / "cases").glob("*.cases"))


def read_cases(path):
    for block in ("\n" + path.read_text()).split("\n== ")[1:]:
        claim, _, rest = block.partition("\n")
        source, _, expected = rest.partition("\n--> ")
        yield claim, source, expected.strip()


def body_of(source):
    lines = [line for line in source.splitlines() if ": " not in line.split("(")[0]]
    kept = [line.removeprefix("return ") for line in lines if not line.startswith("assume(")]
    return "\n".join(kept)


def simplify_all(shapesat, sources, *flags):
    lines = "".join(json.dumps({"id": claim, "source": text}) + "\n" for claim, text in sources)
    done = shapesat("simplify", "--jsonl", "--verify", *flags, stdin=lines, code=None)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result for result in results if "error" in result] == []
    assert len(results) == len(sources)
    return results


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_case_gives_its_result(shapesat, path):
    cases = list(read_cases(path))
    results = simplify_all(shapesat, [(claim, source) for claim, source, _ in cases])
    actual = {result["id"]: body_of(result["source"]) for result in results}
    assert actual == {claim: expected for claim, _, expected in cases}
    again = simplify_all(shapesat, [(result["id"], result["source"]) for result in results])
    assert {r["id"]: r["size"] for r in again} == {r["id"]: r["size"] for r in results}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
@pytest.mark.parametrize("flags", ["--effort fast", "--effort max", "--prover z3"])
def test_other_settings_are_right_too(shapesat, path, flags):
    simplify_all(
        shapesat, [(claim, source) for claim, source, _ in read_cases(path)], *flags.split()
    )


@pytest.mark.unsanitized
@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_very_wide_node_stays_within_memory(program, effort):
    source = " and ".join(f"n != {value}" for value in range(3000))
    command = f'ulimit -v 800000; exec "$0" simplify --effort {effort} -'
    done = subprocess.run(
        ["sh", "-c", command, program], input=source, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "2999" in done.stdout or "3000" in done.stdout
