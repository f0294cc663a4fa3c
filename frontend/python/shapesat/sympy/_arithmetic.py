"""Sums and products in SymPy's canonical form.

`Add` and `Mul` give the same, but first ask each operand whether it is zero, infinite or
commutative, which takes longer than simplifying did. Here all are known to be finite numbers.
"""

import functools
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

Number: TypeAlias = int | Fraction

_ORDER = functools.cmp_to_key(sympy.Basic.compare)


def add(summands: Iterable[tuple[Number, Any]]) -> Any:
    """The sum of each weight times its expression."""
    weights: dict[tuple[Any, ...], Number] = {}
    for weight, expr in summands:
        for part in sympy.Add.make_args(expr):
            factors = sympy.Mul.make_args(part)
            if factors[0].is_Rational:
                scale, factors = weight * _value(factors[0]), factors[1:]
            else:
                scale = weight
            weights[factors] = weights.get(factors, 0) + scale
    constant = weights.pop((), 0)
    parts = [_join(sympy.Mul, scale, rest) for rest, scale in weights.items() if scale]
    return _join(sympy.Add, constant, sorted(parts, key=_ORDER))


def multiply(powers: Iterable[tuple[Any, int]]) -> Any:
    """The product of each expression to its exponent, which is 1 or -1."""
    scale: Number = 1
    exponents: dict[Any, int] = {}
    for expr, sign in powers:
        for part in sympy.Mul.make_args(expr):
            if part.is_Rational and (part.p or sign > 0):
                scale = scale * _value(part) if sign > 0 else Fraction(scale) / _value(part)
            elif part.is_Pow and part.exp.is_Integer:
                exponents[part.base] = exponents.get(part.base, 0) + sign * part.exp.p
            else:
                exponents[part] = exponents.get(part, 0) + sign
    factors = [
        base if exponent == 1 else sympy.Pow(base, exponent, evaluate=False)
        for base, exponent in exponents.items()
        if exponent
    ]
    if len(factors) == 1 or not scale:
        return add((scale, factor) for factor in factors)
    return _join(sympy.Mul, scale, sorted(factors, key=_ORDER))


def _value(number: Any) -> Number:
    return int(number.p) if number.q == 1 else Fraction(number.p, number.q)


def _join(kind: Any, number: Number, args: Iterable[Any]) -> Any:
    literal = sympy.Rational(number.numerator, number.denominator)
    return kind._from_args((*args,) if literal is kind.identity else (literal, *args), True)
