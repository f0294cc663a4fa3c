"""Simplify, prove and run the integer arithmetic of tensor shapes.

The adapters `shapesat.pytensor`, `shapesat.sympy` and `shapesat.onnx` load on first use.
"""

import importlib as _importlib
import typing as _typing

from ._context import Context
from ._core import version as __version__
from ._error import Error
from ._executable import Executable
from ._expr import Expr, dim, integer, maximum, minimum, where
from ._simplifier import Bounds, Proof, Simplifier, bounds, compile, explain, prove, simplify

__all__ = [
    "Bounds",
    "Context",
    "Error",
    "Executable",
    "Expr",
    "Proof",
    "Simplifier",
    "__version__",
    "bounds",
    "compile",
    "dim",
    "explain",
    "integer",
    "maximum",
    "minimum",
    "prove",
    "simplify",
    "where",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        if name in ("onnx", "pytensor", "sympy"):
            return _importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'shapesat' has no attribute {name!r}")
