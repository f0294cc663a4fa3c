"""Classes with the names and meanings of those in `torch.utils._sympy.functions`."""

import math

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
