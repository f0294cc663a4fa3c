"""Runs two models in ONNX Runtime on several inputs, and compares their outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .._error import Error
from . import _feeds, _runtime
from ._axes import Premises
from ._graph import Array
from ._runtime import Failure

_RUNS = 8
#: For a model that has no small inputs, fewer will do.
_LARGE_RUNS = 3
#: Where a node is gone, the runtime may skip a rounding to 16 bits or fewer.
_NARROW_TOLERANCE = 1e-2


def _agree(want: Any, got: Any) -> bool:
    if isinstance(want, list):
        return len(want) == len(got) and all(map(_agree, want, got))
    if not isinstance(want, np.ndarray):
        return bool(want == got)
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return False
    if not _runtime.is_float(want.dtype):
        return bool(np.array_equal(got, want))
    rtol, atol = (1e-4, 1e-5) if want.itemsize > 2 else (_NARROW_TOLERANCE, _NARROW_TOLERANCE)
    return bool(np.allclose(got.astype(float), want.astype(float), rtol, atol, equal_nan=True))


@dataclass
class Check:
    #: The inputs that a run must give.
    inputs: Sequence[onnx.ValueInfoProto]
    premises: Premises
    #: The user's own inputs, by the name of their file. Without any, inputs are made up.
    feeds: Mapping[str, Mapping[str, Array]]
    progress: Callable[[str], None]

    def compare(self, before: Path, after: Path) -> list[str]:
        """Where both gave the same outputs. Raises if they differ, or if the original never ran."""
        compare = self._at_given if self.feeds else self._at_made_up
        try:
            return _runtime.isolated(lambda: compare(_runtime.load(before), _runtime.load(after)))
        except Failure as failure:
            raise Error(f"--check: {failure}") from None

    def _at_given(self, old: Any, new: Any) -> list[str]:
        for where, feed in self.feeds.items():
            if failure := self._refusal(old, new, feed, where):
                raise Error(f"--check: the original fails {failure}")
        return list(self.feeds)

    def _at_made_up(self, old: Any, new: Any) -> list[str]:
        agreed: list[str] = []
        refusal = "no sizes were found"
        for point, feed in _feeds.made_up(self.inputs, self.premises):
            is_large = max(point.values(), default=0) > max(_feeds.SMALL_SIZES)
            if len(agreed) >= (_LARGE_RUNS if is_large else _RUNS):
                break
            where = (
                ", ".join(f"{name}={size}" for name, size in point.items()) or "the declared sizes"
            )
            if failure := self._refusal(old, new, feed, where):
                refusal = failure
            else:
                agreed.append(where)
        if not agreed:
            raise Error(
                f"--check: the original never ran; pass --inputs or --assume. Last, {refusal}"
            )
        return agreed

    def _refusal(self, old: Any, new: Any, feed: Mapping[str, Array], where: str) -> str | None:
        """Why the original does not run. If it does, raises unless the new model does the same."""
        self.progress(f"checking at {where}")
        try:
            want = _runtime.run(old, feed)
        except Failure as failure:
            return f"at {where}: {failure}"
        try:
            got = _runtime.run(new, feed)
        except Failure as failure:
            raise Error(f"--check: the new model fails at {where}: {failure}") from None
        if not _agree(want, got):
            is_random = not _agree(want, _runtime.run(old, feed))
            why = ", as do two runs of the original" if is_random else ""
            raise Error(f"--check: the outputs differ at {where}{why}")
        return None
