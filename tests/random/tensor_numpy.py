"""Runs the text of a tensor program in Python with NumPy, which shares no code with shapesat."""

import ast
import copy
import math
import warnings
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import numpy as np
from scalar_python import CheckedShifts, checked_count, tdiv, tmod

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8,
          "i32": np.int32, "i64": np.int64, "bool": np.bool_}  # fmt: skip
MAX_ELEMENTS = 60_000
MAX_RANK = 6
SUPPORTED = {np.dtype(dtype) for dtype in DTYPES.values()}
FUNCTIONS = """arange array broadcast_to clip concatenate exp expand_dims flip full full_like log
    matmul maximum minimum ones ones_like pad roll split sqrt squeeze stack take tanh tile where
    zeros zeros_like"""
REJECTIONS = (ArithmeticError, AssertionError, AttributeError, IndexError, NameError, TypeError,
              ValueError)  # fmt: skip

Values = Mapping[str, Any]
#: The outputs, or None if the inputs are rejected.
Outcome = list[Any] | None


class NoVerdict(Exception):
    """NumPy's result is not one that the language promises, or depends on the order of a sum."""


class TooLarge(Exception):
    """Nothing should run these inputs."""


class Return(Exception):
    """Stands for the statement, outside a function."""


def watched(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.size > MAX_ELEMENTS or value.ndim > MAX_RANK:
            raise TooLarge
        if value.dtype not in SUPPORTED:
            raise NoVerdict
    return value


def addends(value: Any, operator: str) -> Any:
    """An operand whose sums, or sums of products, are exact in any order."""
    array: Any = np.asarray(value)
    factors = 2 if operator == "@" else 1
    if operator == "mean" and array.dtype.kind != "f":
        array = array.astype(np.float64)
    if array.dtype.kind == "f":
        finite = np.abs(array[np.isfinite(array)], dtype=np.float64)
        unit = 1 / 16 if (finite % 1).any() else 1
        reach = finite.sum() * finite.max(initial=1) ** (factors - 1) / unit**factors
        if (finite % unit).any() or reach > 2.0 ** np.finfo(array.dtype).nmant:
            raise NoVerdict
    return value


def castable(value: Any, dtype: Any) -> Any:
    """A sum does not say, as a cast does, that an item has no value in its `dtype`."""
    addends(np.asarray(value).astype(dtype), "sum")
    return value


def with_axes(value: Any) -> Any:
    """At rank 0, some functions take an axis 0, which shapesat refuses."""
    if np.ndim(value) == 0:
        raise NoVerdict
    return value


def require(condition: Any, message: str = "") -> None:
    if not condition:
        raise ValueError(message)


def specify_shape(x: Any, shape: tuple[int | None, ...]) -> Any:
    require(all(want in (None, have) for have, want in zip(x.shape, shape, strict=True)))
    return x


NAMES: dict[str, Any] = {name: getattr(np, name) for name in FUNCTIONS.split()} | DTYPES
NAMES |= {"bool": bool, "watched": watched, "addends": addends, "with_axes": with_axes}
NAMES |= {"np": np, "math": math, "tdiv": tdiv, "tmod": tmod, "checked_count": checked_count}
NAMES |= {"Return": Return, "castable": castable, "specify_shape": specify_shape}
NAMES |= {"assume": require, "require": require, "size": lambda x, optimize: x.size}
NAMES |= {"shape": lambda x, optimize: x.shape, "rank": lambda x, optimize: x.ndim}


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class Watcher(ast.NodeTransformer):
    """Passes each intermediate value through `watched`, and drops the declarations."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) != "np":
            if node.func.attr in ("sum", "mean"):
                node.func.value = call("addends", node.func.value, ast.Constant(node.func.attr))
            for dtype in (each.value for each in node.keywords if each.arg == "dtype"):
                node.func.value = call("castable", node.func.value, dtype)
            if node.keywords:
                node.func.value = call("with_axes", node.func.value)
        elif ast.unparse(node.func) in ("squeeze", "take") and len(node.args) > 1:
            node.args[0] = call("with_axes", node.args[0])
        return call("watched", node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            node.left = call("addends", node.left, ast.Constant("@"))
            node.right = call("addends", node.right, ast.Constant("@"))
        return call("watched", node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        return None

    def visit_Return(self, node: ast.Return) -> ast.AST:
        assert node.value is not None
        return ast.Raise(call("Return", self.visit(node.value)))


def translate(text: str) -> CodeType:
    tree = Watcher().visit(CheckedShifts().visit(ast.parse(text)))
    return compile(ast.fix_missing_locations(tree), "case", "exec")


def execute(code: CodeType, values: Values) -> dict[str, Any] | None:
    """The names afterwards, or None if Python raises."""
    names = NAMES | {name: copy.copy(value) for name, value in values.items() if name not in NAMES}
    with warnings.catch_warnings(), np.errstate(all="ignore", invalid="warn"):
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "invalid value encountered in cast")
        try:
            exec(code, names)
        except Return as returned:
            names["outputs"] = returned.args[0]
        except RuntimeWarning:
            # What these casts give depends on the processor.
            raise NoVerdict from None
        except MemoryError:
            raise TooLarge from None
        except REJECTIONS:
            return None
    return names


def with_numpy(text: str) -> Callable[[Values], Outcome]:
    code = translate(text)

    def run(values: Values) -> Outcome:
        names = execute(code, values)
        return [watched(np.asarray(output)) for output in names["outputs"]] if names else None

    return run
