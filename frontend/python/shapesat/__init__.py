"""Simplify the integer arithmetic of tensor shapes."""

from ._core import version as __version__
from ._error import Error

__all__ = ["Error", "__version__"]
