"""A short run of the campaign of branches, loops and checks."""

from pathlib import Path

import control_flow


def test_results_give_and_reject_what_python_does(python):
    assert python(Path(control_flow.__file__), "3000") == "3000 programs: 0 wrong"
