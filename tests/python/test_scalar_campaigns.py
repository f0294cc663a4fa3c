"""Short runs of the scalar campaigns that call the package, and proof that they can find faults."""

from pathlib import Path

import loops
import pytest
import scalar_compiled
from campaign import Tally

import shapesat


def test_questions_about_loops_agree_with_enumeration(python):
    summary = python(Path(loops.__file__), "50")
    assert summary.endswith(": 0 faults")
    for counted in ("fits True", "fits False", "injective True", "facts suggested", "may truncate"):
        assert counted in summary


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("fits", shapesat.Proof(True)),
        ("injective", shapesat.Proof(True)),
        ("injective", shapesat.Proof(False, {})),
        ("bounds", shapesat.Bounds(0, 0)),
        ("suggest", ("n >= 0",)),
    ],
)
def test_a_wrong_answer_is_found(monkeypatch, question, answer):
    monkeypatch.setattr(shapesat, question, lambda *_, **__: answer)
    cases = (case for case in map(loops.Case, range(100)) if len(case.program.outputs) == 1)
    assert any(getattr(case, question)(Tally()) for case in cases)


def test_scalar_kernels_agree_with_python(python):
    summary = python(Path(scalar_compiled.__file__), "20")
    assert summary.endswith(": 0 faults")
    assert "agree on the cpu" in summary
