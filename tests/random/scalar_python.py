"""Runs the text of a scalar program in Python, which shares no code with shapesat."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

Point = dict[str, int]
Runnable = Callable[..., Any]

DECLARATION = re.compile(r"^\w+: (\w+|Callable.*)\n", re.M)
FUNCTIONS = {"f": "Callable[[int], int]", "g": "Callable[[int, int], dim]"}
LARGEST_COUNT = 63


class RejectedError(Exception):
    pass


def require(condition: bool, _message: str = "") -> None:
    if not condition:
        raise RejectedError


def range_len(start: int, stop: int, step: int) -> int:
    require(step != 0)
    items = range(start, stop, step)
    # `len` is limited to int64.
    return items.index(items[-1]) + 1 if items else 0


def slice_len(n: int, start: int, stop: int, step: int) -> int:
    require(step != 0)
    return range_len(*slice(start, stop, step).indices(n))


def tdiv(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def tmod(a: int, b: int) -> int:
    return a - tdiv(a, b) * b


def checked_count(count: int) -> int:
    if not 0 <= count <= LARGEST_COUNT:
        raise ArithmeticError
    return count


BUILTINS: dict[str, Runnable] = {
    "assume": require,
    "require": require,
    "ceildiv": lambda a, b: a // b + (a % b != 0),
    "clamp": lambda a, low, high: min(max(a, low), high),
    "range_len": range_len,
    "slice_len": slice_len,
    "tdiv": tdiv,
    "tmod": tmod,
    "checked_count": checked_count,
    # These stand for the unknown functions. They are neither monotone nor injective.
    "f": lambda a: (a % 13 * 5 + 3) % 13 - 4,
    "g": lambda a, b: (a % 7 * 3 + b % 7 * 5) % 7,
}


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class CheckedShifts(ast.NodeTransformer):
    """Python takes any count that is not negative."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.RShift):
            node.right = call("checked_count", node.right)
        return node


class Truncating(ast.NodeTransformer):
    """Gives `//` and `%` the meaning that they have in Triton."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.FloorDiv | ast.Mod):
            return call("tmod" if isinstance(node.op, ast.Mod) else "tdiv", node.left, node.right)
        return node


class Watching(ast.NodeTransformer):
    """Passes each value outside the assumptions through `watch`."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "assume":
            return node
        # `-8` is one literal, and no negation of 8.
        is_literal = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
        if not is_literal:
            self.generic_visit(node)
        is_value = isinstance(node, ast.expr) and not isinstance(
            getattr(node, "ctx", None), ast.Store
        )
        return call("watch", node) if isinstance(node, ast.expr) and is_value else node


def as_function(
    source: str,
    names: Iterable[str],
    meaning: ast.NodeTransformer | None = None,
    builtins: Mapping[str, Runnable] | None = None,
) -> Runnable:
    body = DECLARATION.sub("", source).replace("\n", "\n ")
    code: Any = f"def program({', '.join(names)}):\n {body}"
    if meaning or "<<" in code or ">>" in code:
        tree = CheckedShifts().visit(ast.parse(code))
        tree = meaning.visit(tree) if meaning else tree
        code = compile(ast.fix_missing_locations(tree), "<program>", "exec")
    scope: dict[str, Runnable] = {}
    exec(code, {**BUILTINS, **builtins} if builtins else BUILTINS, scope)
    return scope["program"]


def outcome(function: Runnable, point: Point) -> Any:
    """What it returns, or None if it rejects the point."""
    try:
        return function(**point)
    except (RejectedError, ArithmeticError):
        return None


def as_row(values: Any) -> tuple[int, ...]:
    return values if isinstance(values, tuple) else (values,)


def width_needed(
    source: str, points: Iterable[Point], builtins: Mapping[str, Runnable] | None = None
) -> int:
    """The bits of a signed integer that holds all that `source` computes at these points."""
    widths = [0]

    def watch(value: Any) -> Any:
        if isinstance(value, int) and not isinstance(value, bool):
            widths.append(max(value, ~value).bit_length() + 1)
        return value

    function = None
    for point in points:
        function = function or as_function(
            source, point, Watching(), {**(builtins or {}), "watch": watch}
        )
        outcome(function, point)
    return max(widths)


def functions_of(counterexample: Mapping[str, int]) -> dict[str, Runnable]:
    """Unknown functions with the values that it gives, as in `f(3)=5`, and otherwise 0."""

    def table(name: str) -> Runnable:
        return lambda *at: counterexample.get(f"{name}({', '.join(str(+a) for a in at)})", 0)

    return {name: table(name) for name in FUNCTIONS}
