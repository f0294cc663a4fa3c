"""Random tensor programs over the whole operator table, with inputs for them.

A program is grown a statement at a time, and keeps those that NumPy can run on its first inputs.
Its other inputs are drawn blindly, so many of them must be rejected.
"""

import random
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from tensor_numpy import DTYPES, NoVerdict, TooLarge, Values, execute, translate

HUGE = [2**63 - 1, -(2**63), 2**62 + 3, -(2**62), 2**32, 2**31, -(2**31) - 1, 2**31 - 2, 3, -2]
SMALL = [0, 1, 1, 2, 3, 3, 4, 6]
#: Beyond a vector, a warp and a tile.
LARGE = [1, 5, 8, 12, 33, 64, 70]
#: The shapes of `x` and `y`. Each pair settles `n` and `m`.
RANKED = [("n, m", "m"), ("n, m", "m, n"), ("n, 2 * m, 3", "n, 1, 1"), ("4, m", "n"),
          ("n", "m + 1"), ("n, m", "()"), ("n, None", "m"), ("n, m, 8", "m, 8"),
          ("2, 3", "n, m")]  # fmt: skip
UNRANKED = [("...", "n, m"), ("n, m", "...")]

# `$X` is drawn from the list X each time. A lower-case one is drawn once for each statement.
GRAMMAR = {
    "statement": [
        *["$Update"] * 14,
        "require($Cond)",
        "assert $Cond, 'so it says'",
        "if $Cond:\n  $Keep",
        "if $Cond:\n  $Keep\nelse:\n  $Keep\n  $Keep",
        "if $Cond:\n  require($Cond)\n  $Keep\nelif $Cond:\n  raise ValueError('no')",
        "for i in range($Int % 4):\n  $Keep\n  $Keep",
        "for i in range($Int, $Int % 5, $Step):\n  if i > $Int:\n    $t = $t[i:]\n  s = len($t)",
        "for i in range(2):\n  for c in range(i, j):\n    $t = roll($t, c + i)",
        "for u in $V[:2]:\n  s = s + u.ndim",
        "c = 0\nwhile c < 3 and $Cond:\n  $Keep\n  c = c + 1",
    ],
    # After these a dtype or rank may be unknown, so that only the interpreter can go on.
    "open": [
        "if $Cond:\n  $Update",
        "if $Cond:\n  u = $Expr\nelif $Cond:\n  u = $Expr\nv = u",
        "for i in range($Int % 4):\n  $Update\n  $Update",
        "for i in range(j):\n  u = $Expr\nw = u",
        "for u in (x, y):\n  $t = $t + u",
        "$t = $Expr if $Cond else $t",
        "$t = squeeze($t)",
        "v, w = (w, v) if $Fixed else (v, w)",
        "if $Cond:\n  u = $Expr\nelse:\n  u = s\nw = w + u",
    ],
    "Update": [*["$t = $Expr"] * 6, "v = $Expr", "w = $Expr", "v, w = w, $Expr",
               "$t = $Chain$Index", "s = ($Int + $Int) % 7 - 2", "$t $Assigning $Operand",
               "$t = array($t); $t $Assigning $Operand"],
    # These keep the dtype and the rank.
    "Keep": ["$t = $t[$Slice]", "$t = $t[..., $Slice]", "$t = roll($t, $Int)", "$t = pad($t, 1)",
             "$t = concatenate([$t, $t[$Slice]])", "$t = maximum($t, flip($t, $Axis))",
             "$t = $t.T", "$t = $t[$Slice] if $Cond else $t", "s = s - $Int % 3"],
    "Expr": ["$Slicing"] * 3 + ["$Moving"] * 5 + ["$Math"] * 4 + ["$Reducing"] * 2 + ["$Making"],
    "Slicing": ["$t$Index", "$t$Index", "$t$Index$Index", "$t[$Slice][$Slice][$Slice]",
                "$t[::-1][$Slice]", "$t[$Slice][$Int]"],
    "Index": ["[$Slice]", "[$Slice]", "[:, $Slice]", "[..., $Slice]", "[$Slice, $Slice]", "[$Int]",
              "[None, $Slice]", "[..., $Int, None]", "[$Slice, ..., $Int]", "[$Huge]", "[...]"],
    "Chain": ["$t.T", "pad($t, 1)", "roll($t, $Int)", "$t.reshape(-1)", "tile($t, 2)"],
    "Slice": ["$Bound:$Bound", "$Bound:$Bound:$Step"],
    "Bound": ["", "", "", "", "1", "2", "-1", "-2", "$Int", "$Int", "$Huge", "-h", "h + $Int"],
    "Step": ["1", "2", "3", "-1", "-1", "-2", "k", "j + 1", "$Huge"],
    "Moving": [
        "$t.reshape(-1)", "$t.flatten()", "$t.reshape($Size, -1)", "$t.reshape($Size, $Size)",
        "$t.reshape($t.shape[::-1])", "$t.reshape($t.shape[:-2] + (-1,))", "$t.reshape($V.shape)",
        "$t[: len($t) // $d * $d].reshape((len($t) // $d, $d) + $t.shape[1:])",
        "$t.T", "$t.transpose($Order)", "$t.transpose($Order).transpose($Order)",
        "concatenate([$t, $V], axis=$Axis)", "concatenate([$t[$Slice], flip($t), $t])",
        "concatenate([$t[..., $Slice], $t], axis=-1)", "concatenate([$t, $V], axis=None)",
        "concatenate([$t[$Slice], $t[:1], $t[$Slice]] * 9)",
        "stack([$t, flip($t)] * 13, axis=$Axis)",
        "stack([$t, $V], axis=$Axis)", "stack([$t, flip($t, $Axis), $t], axis=$Axis)",
        "split($t, 2, axis=$Axis)[1]", "split($t, [$Int, $Int], axis=$Axis)[1]",
        "pad($t, ($Size, $Size))", "pad($t, (($Size, 0), (1, $Size)), constant_values=$Size)",
        "pad($t, ($Size, $Size), mode=$Mode)",
        "roll($t, $Shift, axis=$Axis)", "roll($t, $Shift)",
        "roll($t, ($Shift, $Shift), ($Axis, $Axis))",
        "flip($t, $Axis)", "tile($t, ($Size, 2))", "tile($t, $Size)",
        "take($t, ids, axis=$Axis)", "take($t, arange($Size), axis=$Axis)", "take($t, [0, -2])",
        "take($t, ids[:, None] % $t.shape[$a], axis=$a)", "$t[ids % len($t)]",
        "$t[$Slice, ids]", "$t[..., (0, -1), None]", "clip($t, $Int, 300)",
        "broadcast_to($t, ($Size, $Size))", "broadcast_to($t, ($Size,) + $t.shape)",
        "expand_dims($t, $Axis)", "squeeze($t, $Axis)", "specify_shape($t, (None, $Size))",
    ],
    "Math": [
        *["$t $Infix $Operand"] * 5, "$Number $Infix $t", "($t $Infix $Operand) $Infix $Operand",
        "-$t", "~$t", "abs($t)", "sqrt(abs($t))", "($t * 1) ** 2", "($t % 4) ** 3",
        "maximum($t, $Operand)", "minimum($Operand, $t)", "where($t > 0, $Operand, $Operand)",
        "where($V, $t, $Number)", "$t.astype($Dtype)", "$t.astype($Dtype)", "$t.astype($V.dtype)",
    ],
    "Operand": ["$V", "$V", "flip($t, $Axis)", "$t[$Slice]", "$t[..., :1]", "$V.T", "$V[:, None]",
                "arange($t.shape[-1])", "$Number", "$Number", "$Number"],
    "Number": ["$Int", "$Int", "0", "1", "1.0", "0.5", "-2.5", "300", "True", "flag", "$Huge",
               "$Python", "$Python"],
    # Python's floats fail where NumPy's do not, and NumPy's scalars promote where Python's do not.
    "Python": ["(2 / $Int)", "(1.0 // ($Int - 1.0))", "(k > 0.5)", "math.sqrt($Int * j)",
               "max(flag, k > 0)", "float($V.max())", "np.abs($Int)", "(np.prod((n, 2)) // $Int)",
               "np.any([flag])", "(k or 2)"],
    "Infix": [*"+-*+-*/%&|^<>", "//", "<=", ">=", "==", "!="],
    "Assigning": ["+=", "-=", "*="],
    "Reducing": [
        "$t.$Reduce(axis=$Axis)", "$t.$Reduce(axis=$Axis, keepdims=True)", "$t.$Reduce()",
        "$t.$Reduce(axis=($Axis, $Axis))", "$t.sum(axis=$Axis, dtype=$Dtype)",
        "$t - $t.$Reduce(axis=-1, keepdims=True)", "$t * $t.$Reduce(axis=$Axis, keepdims=True)",
        "$t @ $V", "$t @ $t.T", "$t[..., None] @ $t[..., None, :]",
        "$t @ ones(($t.shape[-1], $Size), dtype=$Dtype)",
    ],
    "Reduce": ["sum", "sum", "mean", "max", "min"],
    "Making": [
        "zeros_like($t)", "ones_like($t, dtype=$Dtype)", "full_like($t, $Int)",
        "ones(($Size, $Size))", "zeros($t.shape, dtype=$Dtype)",
        "full(($Size, 2), $Number)", "full((), $Int, dtype=$Dtype)",
        "arange($Int, $Int, $Step)", "arange($Int, dtype=i32)", "arange(h // 2, h // 2 + $Size)",
        "array([[1, 0, 3], [4, 5, 6]], dtype=$Dtype)", "array([$Int, $Int])",
    ],
    # These may differ in their last bits, so they come last.
    "Smooth": ["tanh($V)", "exp(-abs($V))", "log(abs($V) + 1)", "abs($V) ** 1.5", "0.5 ** $V"],
    "Last": ["s", "$Query", "$Query", "$Smooth", "$Expr"],
    "Outputs": ["v, w, s", "v, w, $Last", "v, $Query", "$Query, $Query, s"],
    "ending": [*["return $Outputs"] * 9, "if $Cond:\n  return v, s\n$Keep\nreturn v, $Int"],
    "Query": ["$V.size", "$V.ndim", "len($V)", "$V.shape[$Axis]", "v.shape[-1]", "w.shape[0]",
              "v.size", "$Cond", "$V.shape == $V.shape", "size($V, optimize=False)",
              "shape($V, optimize=False)[-1]", "rank($V, optimize=False)",
              "s + 1 - s", "int($t.max() > 0) + 1 - int($t.max() > 0)"],
    "Cond": ["$Int < $Int", "$Int == $Int", "$Int >= $Int", "len($V) > 1", "$V.size != 0", "flag",
             "$Fixed", "$V.max() > 2", "(k != 0 and n % k == 0)", "not $V.shape[-1] % 2"],
    "Fixed": ["$V.ndim == 2", "$V.dtype == $Dtype"],
    "Int": ["0", "1", "2", "3", "-1", "-2", "k", "k", "j", "n", "m", "s", "-j", "len($V)",
            "$V.shape[-1]", "(n - 1)", "(m // 2)", "(n // k)", "(m % j)", "min(n, j)",
            "int(ids.sum()) % 4", "$Bits", "$Bits", "$Bits"],
    "Bits": ["(n ^ j)", "(m & k)", "(k | j)", "(~k & 3)", "(n & 6)", "(1 << j % 3)", "(m >> j)",
             "(k >> j)", "(n >> k)", "(h >> 60 + j)", "tdiv(k, 2)", "tdiv(n, k)", "tmod(k, j)"],
    "Size": ["0", "1", "1", "2", "2", "3", "j", "j", "abs(k)", "$Int"],
    "Huge": ["h", "h", "(2**63 - 1)", "(-2**63)", "2**31", "(h // 3)"],
    "Shift": ["$Int", "$Int", "$Huge"],
    "Axis": ["0", "0", "1", "-1", "-1", "-2", "2"],
    "Order": ["1, 0", "0, 2, 1", "2, 0, 1", "-1, 0, 1", "0, 2, 1, 3"],
    "Mode": ["'edge'", "'reflect'", "'symmetric'", "'wrap'"],
    "Dtype": list(DTYPES),
    "V": ["v", "v", "w", "w", "x", "y"],
    "Fact": ["n >= 1", "k != 0", "j <= n", "m % 2 == 0", "k < 0", "h > 5", "n == m"],
    "t": ["v", "v", "w"],
    "a": ["0", "-1"],
    "d": ["2", "4", "(j + 1)"],
}  # fmt: skip


@dataclass(frozen=True)
class Inputs:
    given: Values
    #: The dims that `given` implies, or None if it contradicts a declaration.
    implied: Values | None

    @property
    def values(self) -> Values:
        return {**self.given, **(self.implied or {})}


def edges_of(dtype: Any) -> Any:
    if dtype.kind == "f":
        return np.array([np.nan, np.inf, -np.inf, 0.1, -2.5, np.finfo(dtype).max], dtype)
    return np.array(
        [0, 1] if dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max], dtype
    )


class Case:
    """With an even seed, the program returns tensors whose dtypes and ranks are known."""

    def __init__(self, seed: int) -> None:
        self.random = rng = random.Random(seed)
        self.is_open = seed % 2 == 1 and rng.random() < 0.6
        self.shapes = rng.choice(RANKED + UNRANKED * 3 if self.is_open else RANKED)
        self.dtypes = rng.choices(["f32", "f32", *DTYPES, *["any"] * 2 * self.is_open], k=2)
        self.header = [
            *map("{}: {}[{}]".format, "xy", self.dtypes, self.shapes),
            *["ids: i32[3]", "k: int", "j: dim", "h: int", "flag: bool", "v, w, s = x, y, j"],
        ]
        self.inputs = [self.draw([2, 3, 4, 6])]
        self.statements: list[str] = []
        self.state = self.inputs[0].values
        self.keep(self.header[-1])
        if rng.random() < 0.2:
            self.add("assume($Fact)")
        for _ in range(rng.randint(2, 8)):
            self.add("$open" if self.is_open and rng.random() < 0.3 else "$statement")
        self.add("$ending" if seed % 2 else "return v, w, $Last", "return v, s")
        self.inputs += [self.draw(SMALL, edges) for edges in (0, 0, 0.3)] + [self.draw(LARGE)]
        if rng.random() < 0.1:
            wrong = np.zeros(rng.choice([[2], [3, 1]]), np.int32)
            self.inputs.append(Inputs({**self.inputs[0].given, "ids": wrong}, None))

    @property
    def text(self) -> str:
        return "\n".join([*self.header, *self.statements, ""])

    def expand(self, pattern: str, fixed: dict[str, str]) -> str:
        def replace(match: re.Match[str]) -> str:
            choice = self.random.choice(GRAMMAR[match[1]])
            return self.expand(
                fixed.setdefault(match[1], choice) if match[1].islower() else choice, fixed
            )

        return re.sub(r"\$([A-Za-z]+)", replace, pattern)

    def keep(self, statement: str) -> bool:
        """Goes on from the state after `statement`, if it runs. Empty tensors test little."""
        try:
            state = execute(translate(statement), self.state)
        except (NoVerdict, TooLarge):
            return False
        if state is None or (state["v"].size * state["w"].size == 0 and self.random.random() < 0.8):
            return False
        self.state = {name: value for name, value in state.items() if name != "u"}
        return True

    def add(self, pattern: str, fallback: str = "pass") -> None:
        """A few statements are kept without a trial, so some programs reject everything."""
        drawn = (self.expand(pattern, {}) for _ in range(50))
        kept = (each for each in drawn if self.keep(each) or self.random.random() < 0.005)
        self.statements.append(next(kept, fallback))

    def draw(self, sizes: list[int], edges: float = 0) -> Inputs:
        """`edges` is the share of elements that lie at the edges of their dtype."""
        rng = self.random
        dims = {"n": rng.choice(sizes), "m": rng.choice(sizes)}
        numbers = np.random.default_rng(rng.getrandbits(32))
        given: dict[str, Any] = {"ids": numbers.integers(-2, 3, 3, np.int32)}
        for name, dtype, extents in zip("xy", self.dtypes, self.shapes, strict=True):
            if extents == "...":
                extents = (
                    ", ".join(rng.choices(["n", "m", "1"], k=rng.choice([0, 1, 2, 2, 3]))) or "()"
                )
            shape = eval(extents.replace("None", str(rng.choice(sizes))), dict(dims))
            values = numbers.integers(0 if dtype in ("u8", "bool") else -3, 6, shape)
            values = values.astype(DTYPES.get(dtype) or rng.choice(list(DTYPES.values())))
            at_edge = numbers.random(shape) < edges
            given[name] = np.where(at_edge, numbers.choice(edges_of(values.dtype), shape), values)
        given |= {"k": rng.randint(-4, 4), "j": rng.randint(0, 4), "h": rng.choice(HUGE)}
        return Inputs(given | {"flag": rng.random() < 0.5}, dims)
