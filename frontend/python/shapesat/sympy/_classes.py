"""Which classes of SymPy and PyTorch are understood, and which of their arguments."""

from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from .. import _core
from .._engine import MAX_EXPONENT
from .._floats import Rounding
from .._traversal import post_order

BITWISE = {"BitwiseFn_bitwise_and": "&", "BitwiseFn_bitwise_or": "|", "BitwiseFn_bitwise_xor": "^"}
ROUNDINGS: dict[str, Rounding] = {
    "FloorToInt": "floor",
    "CeilToInt": "ceil",
    "TruncToInt": "trunc",
    "RoundToInt": "half_even",
}
FLOAT_ARITIES = {"ToFloat": 1, "TruncToFloat": 1, "IntTrueDiv": 2, "FloatTrueDiv": 2}
#: PyTorch's classes are known by their names, and by how many arguments they take.
TORCH_ARITIES = {
    "FloorDiv": 2,
    "CleanDiv": 2,
    "Mod": 2,
    "PythonMod": 2,
    "ModularIndexing": 3,
    "Min": None,
    "Max": None,
    "Where": 3,
    "Identity": 1,
    "PowByNatural": 2,
    **dict.fromkeys(BITWISE, 2),
    **dict.fromkeys(ROUNDINGS, 1),
    **FLOAT_ARITIES,
}
DIVISIONS = ("FloorDiv", "CleanDiv", "Mod", "PythonMod", "ModularIndexing")
FOLDS = {
    "FloorDiv": "//",
    "CleanDiv": "//",
    "Mod": "%",
    "PythonMod": "%",
    "Min": "min",
    "Max": "max",
    **BITWISE,
}
FUNCTIONS = (*FOLDS, "ModularIndexing", "Abs", "sign")
LOGIC = ("And", "Or", "Not", "Xor", "Implies", "ITE", "Where")
#: The classes whose arguments are read, besides sums, products, powers and relations.
_UNDERSTOOD = {*FUNCTIONS, *LOGIC, *ROUNDINGS, *FLOAT_ARITIES}
_UNDERSTOOD |= {"floor", "ceiling", "Identity", "Piecewise", "ExprCondPair"}
#: PyTorch generates C's `%` for these, which is Python's only if no operand is negative.
_C_REMAINDERS = ("Mod", "ModularIndexing")


def class_name(expr: sympy.Basic) -> str | None:
    """The name of a class that SymPy defines, or that is one of PyTorch's."""
    kind = type(expr)
    if isinstance(expr, AppliedUndef):
        return None
    if kind.__module__.startswith("sympy."):
        return kind.__name__
    return kind.__name__ if TORCH_ARITIES.get(kind.__name__, -1) in (None, len(expr.args)) else None


def is_c_remainder(expr: sympy.Basic) -> bool:
    return class_name(expr) in _C_REMAINDERS and not isinstance(expr, sympy.Mod)


def has_plain_exponent(power: sympy.Basic) -> bool:
    exponent = power.args[1]
    return bool(exponent.is_Integer) and 0 < abs(exponent.p) <= MAX_EXPONENT


def is_power_of_two(expr: sympy.Basic) -> bool:
    """PyTorch writes a shift as a product or a quotient with this."""
    return class_name(expr) == "PowByNatural" and expr.args[0] == 2 and not expr.args[1].is_Integer


def as_call(expr: sympy.Basic) -> tuple[Any, Any] | None:
    """The function and the arguments of a call of an undefined function, or of an `Indexed`."""
    if isinstance(expr, AppliedUndef):
        parts = expr.func, expr.args
    elif isinstance(expr, sympy.Indexed):
        parts = expr.base, expr.indices
    else:
        return None
    return parts if expr.is_integer and 0 < len(parts[1]) <= _core.max_parameters else None


def operands_of(expr: sympy.Basic) -> Any:
    """The arguments that translating `expr` needs."""
    if expr.is_Add or expr.is_Mul or expr.is_Relational:
        return expr.args
    if call := as_call(expr):
        return call[1]
    name = class_name(expr)
    if is_power_of_two(expr):
        return expr.args[1:]
    if name in ("Pow", "PowByNatural"):
        return expr.args[:1] if has_plain_exponent(expr) else ()
    return expr.args if name in _UNDERSTOOD else ()


def arms_of(expr: sympy.Basic) -> Any:
    """What a choice chooses from."""
    if expr.is_Piecewise:
        return [piece.expr for piece in expr.args]
    return expr.args[1:] if class_name(expr) == "Where" else ()


def outermost_calls(*roots: sympy.Basic) -> list[sympy.Basic]:
    """The distinct functions that these are polynomials of."""
    parts = post_order(roots, lambda e: e.args if e.is_Add or e.is_Mul or e.is_Pow else ())
    return list(dict.fromkeys(part for part in parts if part.is_Function))
