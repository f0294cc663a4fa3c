"""Runs random scalar programs in the interpreter and as a kernel on the CPU, against Python.

The kernel gets each point as arrays of one element. It may refuse a value that outgrows int64, but
must otherwise give the same values and reject the same points. Programs with an unknown function
are left out, as a table has no negative index.
"""

import sys
from typing import Any

import numpy as np
from campaign import Tally, command_line, run
from scalar import Case
from scalar_python import as_row

import shapesat


def fault_on(case: Case, device: Any, tally: Tally) -> str | None:
    function = shapesat.compile(case.source, device=device)
    for point, wanted in zip(case.points, case.wanted, strict=True):
        inputs = {name: np.array([v]) if device == "cpu" else v for name, v in point.items()}
        try:
            got = tuple(value.item() for value in map(np.asarray, as_row(function(**inputs))))
        except shapesat.Error as error:
            if wanted is not None and "int64" not in error.message:
                return f"at {point}, {error.message}"
            tally["points rejected" if wanted is None else "points that overflow"] += 1
            continue
        if got != as_row(wanted):
            return f"at {point}, {got} for {wanted}"
        tally[f"points that agree on the {device}"] += 1
    return None


def run_batch(seeds: range, tally: Tally) -> None:
    for case in map(Case, seeds):
        if case.is_accepted and "Callable" not in case.source:
            tally["compiled"] += 1
            for device in ("interpreter", "cpu"):
                tally.fault(case.seed, device, case.source, fault_on(case, device, tally))


if __name__ == "__main__":
    sys.exit(run(command_line(__doc__, takes_program=False).parse_args(), run_batch))
