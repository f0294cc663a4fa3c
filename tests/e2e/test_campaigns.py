"""Short runs of the campaigns on the program, and proof that they can find a wrong rule."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from runner import SANITIZED


def campaign(root, program, count, env=None, script="scalar.py"):
    command = [sys.executable, root / "tests/random" / script, str(count), "--program", program]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), check=False
    )


def test_random_scalar_programs_agree_with_python(root, program):
    done = campaign(root, program, 100 if SANITIZED else 1000)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(": 0 faults\n")
    for call in ("--verify", "--cost gpu", "bounds", "prove"):
        assert f"with {call}" in done.stdout


@pytest.mark.unsanitized
def test_a_dropped_condition_is_found(root, program, tmp_path):
    rules = shutil.copytree(root / "rules/standard", tmp_path / "rules")
    text = (rules / "minmax.rules").read_text()
    assert "when b <= a\n" in text
    (rules / "minmax.rules").write_text(text.replace("when b <= a\n", "\n"))
    done = campaign(root, program, 100, {"SHAPESAT_RULES": str(rules)})
    assert done.returncode == 1
    assert "== seed" in done.stdout


@pytest.mark.parametrize(("script", "count"), [("c_output.py", 600), ("c_input.py", 200)])
def test_random_c_agrees_with_the_compiler(root, program, script, count):
    done = campaign(root, program, count // 10 if SANITIZED else count, script=script)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r" [1-9][\d,]* points that agree.*: 0 faults\n", done.stdout)


@pytest.mark.unsanitized
def test_c_that_truncates_where_python_floors_is_found(root, program, tmp_path):
    rules = shutil.copytree(root / "rules/standard", tmp_path / "rules")
    text = (rules / "c.rules").read_text()
    assert " - (tmod(a, b) < 0)" in text
    (rules / "c.rules").write_text(text.replace(" - (tmod(a, b) < 0)", ""))
    done = campaign(root, program, 150, {"SHAPESAT_RULES": str(rules)}, "c_output.py")
    assert done.returncode == 1
    assert "== seed" in done.stdout
