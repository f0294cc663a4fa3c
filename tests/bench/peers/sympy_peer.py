"""SymPy's `simplify`."""

import contextlib
from functools import cache
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from peers import scalar
from peers.common import COMPARISONS, RING, Result, Skipped, blank, bounds, fold, signed_sum, warm
from peers.scalar import Program


def to_sympy(program: Program) -> list[Any]:
    """Signs are the only assumptions that SymPy's symbols can carry."""

    def is_truth(e: Any) -> bool:
        return isinstance(e, Boolean) and not isinstance(e, sp.Symbol)

    def number(e: Any) -> Any:
        return sp.Piecewise((1, e), (0, True)) if is_truth(e) else e

    def truth(e: Any) -> Any:
        return e if is_truth(e) else sp.Ne(e, 0)

    def choice(condition: Any, a: Any, b: Any) -> Any:
        if is_truth(a) and is_truth(b):
            return sp.ITE(truth(condition), a, b)
        return sp.Piecewise((number(a), truth(condition)), (number(b), True))

    def symbol(name: str) -> Any:
        low, high = ranges[name]
        signs = {}
        if low is not None and low >= 0:
            signs["positive" if low else "nonnegative"] = True
        elif high is not None and high <= 0:
            signs["negative" if high else "nonpositive"] = True
        return sp.Symbol(name, integer=True, **signs)

    meanings = RING | COMPARISONS | {
        "==": sp.Eq, "!=": sp.Ne, "min": sp.Min, "max": sp.Max, "abs": sp.Abs,
        "//": lambda a, b: sp.floor(a / b), "%": sp.Mod,
    }  # fmt: skip
    ranges = bounds(program)
    values: dict[int, Any] = {}
    for i in program.reached(program.outputs):
        op, *args = program.nodes[i]
        operands = [values[c] for c in program.children(i)]
        if op in scalar.LEAVES:
            values[i] = symbol(args[0]) if op == "var" else sp.sympify(args[0])
        elif op == "not":
            values[i] = sp.Not(truth(operands[0]))
        elif op == "if":
            values[i] = choice(*operands)
        elif op in ("and", "or") and all(map(is_truth, operands)):
            values[i] = (sp.And if op == "and" else sp.Or)(*operands)
        elif op in ("and", "or"):
            values[i] = choice(operands[0], *(operands[::-1] if op == "and" else operands))
        else:
            values[i] = meanings[op](*map(number, operands))
    return [values[i] for i in program.outputs]


def from_sympy(results: list[Any], out: Program) -> Program:
    variadic = {sp.Min: "min", sp.Max: "max", sp.And: "and", sp.Or: "or", sp.Mod: "%"}
    fixed = {sp.Abs: "abs", sp.Not: "not", sp.ITE: "if"}

    def quotient(e: Any) -> int:
        top, bottom = e.as_numer_denom()
        return read(top) if bottom == 1 else out.node("//", read(top), read(bottom))

    @cache
    def read(e: Any) -> int:
        if e in (sp.true, sp.false) or e.is_Integer:
            return out.const(int(e) if e.is_Integer else bool(e))
        if e.is_Symbol:
            return out.var(e.name)
        if e.is_Relational:
            (a, p), (b, q) = e.lhs.as_numer_denom(), e.rhs.as_numer_denom()
            return out.node(e.rel_op, read(a * q), read(b * p))
        if e.func in (sp.Min, sp.Max) and (scale := sp.lcm([sp.denom(a) for a in e.args])) != 1:
            raise Skipped(f"the result compares fractions of {scale}")
        if e.func in variadic:
            return fold(out, variadic[e.func], map(read, e.args))
        if e.func in fixed:
            return out.node(fixed[e.func], *map(read, e.args))
        if e.func is sp.floor:
            return quotient(e.args[0])
        if e.func is sp.ceiling:
            return out.node("neg", quotient(-e.args[0]))
        if e.func is sp.Piecewise:
            result = read(e.args[-1].expr)
            for value, condition in reversed(e.args[:-1]):
                result = out.node("if", read(condition), read(value), result)
            return result
        if (e.is_Add or e.is_Mul) and e.as_numer_denom()[1] != 1:
            return quotient(e)
        if e.is_Add:
            minus = [term for term in e.args if term.as_coeff_Mul()[0] < 0]
            plus = [read(term) for term in e.args if term not in minus]
            return signed_sum(out, plus, [read(-term) for term in minus])
        if e.is_Mul and e.args[0] == -1:
            return out.node("neg", read(-e))
        if e.is_Mul:
            return fold(out, "*", map(read, e.args))
        if e.is_Pow and e.exp.is_Integer and e.exp > 0:
            return fold(out, "*", [read(e.base)] * int(e.exp))
        raise Skipped(f"the result holds {e.func.__name__}")

    out.outputs = [read(e) for e in results]
    return out


def simplify(source: str) -> Result:
    """Construction, which already simplifies, then simplify(); the smaller form counts."""
    program = scalar.parse(source)

    def work() -> tuple[list[Any], list[Any]]:
        sp.core.cache.clear_cache()
        built = to_sympy(program)
        return built, [sp.simplify(e) for e in built]

    (built, simplified), micros = warm(work)
    forms = []
    with contextlib.suppress(Skipped):
        forms.append(from_sympy(simplified, blank(program)))
    with contextlib.suppress(Skipped) if forms else contextlib.nullcontext():
        forms.append(from_sympy(built, blank(program)))
    return min(forms, key=Program.size), micros
