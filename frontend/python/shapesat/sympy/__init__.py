"""`simplify` and `prove` for SymPy's integer expressions, and PyTorch's. See docs/sympy.md."""

from ._api import prove, simplify

__all__ = ["prove", "simplify"]
