"""A short run of the tensor campaign, and proof that it can find a wrong result."""

import argparse
import re
from pathlib import Path

import numpy as np
import tensor
import tensor_numpy
from tensor_programs import Case


def test_no_way_to_run_a_program_disagrees(python):
    summary = python(Path(tensor.__file__), "40")
    assert summary.startswith("40 programs on ")
    assert summary.endswith(": 0 wrong")
    assert not re.search(" 0 (ran|on|as) ", summary)


def test_a_wrong_operator_is_found(monkeypatch):
    monkeypatch.setitem(tensor_numpy.NAMES, "roll", lambda x, *_, **__: np.array(x))
    options = argparse.Namespace(cpu=0, cuda=0, emitted=0)
    cases = (case for case in map(Case, range(200)) if "roll" in case.text)
    assert any(tensor.check(case, 0, options, tensor.Tally()) for case in cases)
