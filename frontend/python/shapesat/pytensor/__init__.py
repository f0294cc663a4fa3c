"""A PyTensor graph rewrite that simplifies shape arithmetic. See docs/pytensor.md."""

from pytensor.compile.mode import optdb as _optdb

from ._rewriter import ShapeRewriter as _ShapeRewriter

__all__ = ["register"]

_POSITIONS = {"shapesat_before_scan": 1.59, "shapesat_before_fusion": 47}


def register() -> None:
    """Adds the rewrite to every `fast_run` mode. Calling it again does nothing.

    `mode.excluding("shapesat")` leaves it out of one function.
    """
    for name, position in _POSITIONS.items():
        if name not in _optdb:
            _optdb.register(name, _ShapeRewriter(), "fast_run", "shapesat", position=position)
