"""Classes with the names and meanings of those in `torch.utils._sympy.functions`."""

import math
import operator

import sympy


class _Function(sympy.Function):
    is_integer = True

    @classmethod
    def eval(cls, *args):
        if all(arg.is_Integer for arg in args):
            return sympy.Integer(cls.meaning(*map(int, args)))
        return None


class FloorDiv(_Function):
    meaning = staticmethod(lambda a, b: a // b)


class CleanDiv(FloorDiv):
    pass


class PythonMod(_Function):
    meaning = staticmethod(lambda a, b: a % b)


class Mod(_Function):
    """As generated code computes it. The class claims Python's sign all the same."""

    is_nonnegative = True
    meaning = staticmethod(lambda a, b: int(math.fmod(a, b)))


class ModularIndexing(_Function):
    meaning = staticmethod(lambda a, b, c: int(math.fmod(a // b, c)))


class Min(_Function):
    meaning = staticmethod(min)


class Max(_Function):
    meaning = staticmethod(max)


class Identity(_Function):
    meaning = staticmethod(lambda a: a)


class PowByNatural(_Function):
    meaning = staticmethod(pow)


class Where(_Function):
    @classmethod
    def eval(cls, condition, a, b):
        return {sympy.true: a, sympy.false: b}.get(condition)


def _bitwise(name):
    meaning = staticmethod(getattr(operator, f"__{name}__"))
    return type(
        f"BitwiseFn_bitwise_{name}", (_Function,), {"meaning": meaning, "__module__": __name__}
    )


BitwiseFn_bitwise_and, BitwiseFn_bitwise_or, BitwiseFn_bitwise_xor = map(
    _bitwise, ("and", "or", "xor")
)


class _OfFloats(sympy.Function):
    @classmethod
    def eval(cls, *args):
        if all(arg.is_Number for arg in args):
            numbers = (int(arg) if arg.is_Integer else float(arg) for arg in args)
            return sympy.sympify(cls.meaning(*numbers))
        return None


class ToFloat(_OfFloats):
    meaning = float


class IntTrueDiv(_OfFloats):
    meaning = staticmethod(operator.truediv)


class FloatTrueDiv(IntTrueDiv):
    pass


class FloorToInt(_OfFloats):
    is_integer = True
    meaning = staticmethod(math.floor)


class CeilToInt(FloorToInt):
    meaning = staticmethod(math.ceil)


class TruncToInt(FloorToInt):
    meaning = staticmethod(math.trunc)


class RoundToInt(FloorToInt):
    meaning = staticmethod(round)
