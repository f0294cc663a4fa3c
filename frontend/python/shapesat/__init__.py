"""Simplify, prove and run the integer arithmetic of tensor shapes.

The adapters `shapesat.torch`, `.pytensor`, `.sympy` and `.onnx` load on first use.
"""

import importlib as _importlib
import typing as _typing

from ._answers import Bounds, Proof
from ._context import Context
from ._core import version as __version__
from ._error import Error
from ._executable import Executable
from ._expr import Expr, Function, dim, integer, maximum, minimum, tdiv, tmod, where
from ._shortcuts import bounds, compile, explain, fits, injective, prove, simplify, suggest
from ._simplifier import Simplifier

__all__ = [
    "Bounds",
    "Context",
    "Error",
    "Executable",
    "Expr",
    "Function",
    "Proof",
    "Simplifier",
    "__version__",
    "bounds",
    "compile",
    "dim",
    "explain",
    "fits",
    "injective",
    "integer",
    "maximum",
    "minimum",
    "prove",
    "simplify",
    "suggest",
    "tdiv",
    "tmod",
    "where",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        if name in ("onnx", "pytensor", "sympy", "torch"):
            return _importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'shapesat' has no attribute {name!r}")
