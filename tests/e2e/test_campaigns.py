"""A short run of the scalar campaign, and proof that it can find a wrong rule."""

import os
import shutil
import subprocess
import sys

import pytest
from runner import SANITIZED


def campaign(root, program, count, env=None):
    command = [sys.executable, root / "tests/random/scalar.py", str(count), "--program", program]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), check=False
    )


def test_random_scalar_programs_agree_with_python(root, program):
    done = campaign(root, program, 100 if SANITIZED else 1000)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(": 0 faults\n")
    for call in ("--verify", "bounds", "prove"):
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
