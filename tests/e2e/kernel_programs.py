"""Random tensor programs that mix index maps, reductions and dtypes, to test generated code."""

import random
from dataclasses import dataclass, replace

import numpy as np

DTYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8,
          "i32": np.int32, "i64": np.int64, "bool": np.bool_}  # fmt: skip
MAX_RANK = 4


@dataclass(frozen=True)
class Value:
    name: str
    rank: int
    # Whether every order of summing gives the same bits, so that it is fair to compare or truncate.
    exact: bool = True


class Generator:
    """Each operator is valid at every size, apart from a few that fail on an empty axis."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = []

    def bind(self, like, text, **changes):
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return replace(like, name=name, **changes)

    def along(self, axis, item):
        return "[" + ":, " * axis + item + "]"

    def bound(self):
        return self.rng.choice(["", "", "", "1", "-1", "2", "k", "-k"])

    def slice(self, t, axis):
        step = self.rng.choice(["1", "1", "-1", "2", "-3", "s"])
        return self.bind(t, t.name + self.along(axis, f"{self.bound()}:{self.bound()}:{step}"))

    def transpose(self, t, axis):
        return self.bind(t, f"{t.name}.transpose({self.rng.sample(range(t.rank), t.rank)})")

    def reshape(self, t, axis):
        extents = [f"{t.name}.shape[{a}]" for a in range(t.rank)]
        if axis > 0 and self.rng.random() < 0.5:
            extents[axis - 1 : axis + 1] = [f"{extents[axis - 1]} * {extents[axis]}"]
        else:
            self.rng.shuffle(extents)
        return self.bind(t, f"{t.name}.reshape({', '.join(extents)})", rank=len(extents))

    def fold(self, t, axis):
        if t.rank == MAX_RANK:
            return t
        size = self.rng.choice(["2", "4", "abs(s)"])
        extents = [f"{t.name}.shape[{a}]" for a in range(t.rank)]
        whole = f"{extents[axis]} // {size}"
        extents[axis : axis + 1] = [whole, size]
        cut = t.name + self.along(axis, f":{whole} * {size}")
        return self.bind(t, f"{cut}.reshape({', '.join(extents)})", rank=t.rank + 1)

    def pad(self, t, axis):
        pairs = [
            tuple(self.rng.choices(["0", "0", "1", "4", "abs(k)"], k=2)) for _ in range(t.rank)
        ]
        return self.bind(t, f"pad({t.name}, ({''.join(f'({a}, {b}), ' for a, b in pairs)}))")

    def roll(self, t, axis):
        where = self.rng.choice([f", axis={axis}", f", axis={axis}", ""])
        return self.bind(t, f"roll({t.name}, {self.rng.choice(['k', '-3', '1'])}{where})")

    def tile(self, t, axis):
        return self.bind(t, f"tile({t.name}, {[2 if a == axis else 1 for a in range(t.rank)]})")

    def concatenate(self, t, axis):
        parts = [t.name, self.slice(t, axis).name, f"flip({t.name}, {axis})"]
        self.rng.shuffle(parts)
        return self.bind(
            t, f"concatenate([{', '.join(parts[: self.rng.choice([2, 3])])}], axis={axis})"
        )

    def stack(self, t, axis):
        if t.rank == MAX_RANK:
            return t
        place = self.rng.choice([axis, -1])
        return self.bind(
            t, f"stack([{t.name}, flip({t.name}, {axis})], axis={place})", rank=t.rank + 1
        )

    def combine(self, t, axis):
        other = self.rng.choice(
            [
                f"flip({t.name}, {axis})",
                t.name + self.along(axis, ":1"),
                f"arange({t.name}.shape[-1])",
            ]
        )
        forms = ["{a} + {b}", "{a} * 2 - {b}", "maximum({a}, {b})", "minimum({a}, {b}) + abs(k)"]
        if t.exact:
            forms += [
                "where({a} < {b}, {a}, 1)",
                "({a} + 1) // 3 + {b}",
                "({a} + {b} + 1) % 5",
                "{a} != {b}",
            ]
        return self.bind(t, self.rng.choice(forms).format(a=t.name, b=other))

    def smooth(self, t, axis):
        form = self.rng.choice(["tanh({})", "sqrt(abs({}))", "log(abs({}) + 1)", "exp(-abs({}))"])
        return self.bind(t, form.format(f"{t.name}.astype(f32)"), exact=False)

    def cast(self, t, axis):
        return self.bind(t, f"{t.name}.astype({self.rng.choice(list(DTYPES))})") if t.exact else t

    def reduce(self, t, axis):
        method = self.rng.choice(["sum", "sum", "mean", "max", "min"])
        exact = t.exact and method != "mean"
        if method != "sum":
            t = self.bind(t, f"pad({t.name}, ((0, 1),))")
        axes = sorted({axis, self.rng.randrange(t.rank)} if self.rng.random() < 0.3 else {axis})
        if len(axes) < t.rank and self.rng.random() < 0.5:
            return self.bind(
                t, f"{t.name}.{method}(axis={tuple(axes)})", rank=t.rank - len(axes), exact=exact
            )
        axes = self.rng.choice([tuple(axes), -1])
        return self.bind(
            t, f"{t.name} * 1 - {t.name}.{method}(axis={axes}, keepdims=True)", exact=exact
        )

    def take(self, t, axis):
        extent = f"{t.name}.shape[{axis}]"
        indices = f"ids[: 9 * {extent}] % max(2 * {extent}, 1) - {extent}"
        return self.bind(t, f"take({t.name}, {indices}, axis={axis})")

    def multiply(self, t, axis):
        if t.rank < 2 or not t.exact:
            return t
        small = self.bind(
            t, f"(({t.name} * 1) % 3).astype({self.rng.choice(['f32', 'f16', 'f64', 'i32'])})"
        )
        swapped = [*range(t.rank - 2), t.rank - 1, t.rank - 2]
        other = self.rng.choice(
            [f"{small.name}.transpose({swapped})", f"ones(({t.name}.shape[-1], 3), dtype=f32)"]
        )
        return self.bind(t, f"{small.name}[..., :5, :] @ {other}")

    def program(self, outputs=4):
        operators = [self.slice, self.transpose, self.reshape, self.combine, self.reduce] * 2
        operators += [self.fold, self.pad, self.roll, self.tile, self.concatenate, self.stack]
        operators += [self.smooth, self.cast, self.take, self.multiply]
        self.dtypes = self.rng.choices(["f32", "f32", *DTYPES], k=2)
        self.last = self.rng.choice([1, 3, 8, 16])
        results = []
        for _ in range(outputs):
            t = self.rng.choice([Value("x", 2), Value("y", 3)])
            for _ in range(self.rng.randint(1, 4)):
                t = self.rng.choice(operators)(t, self.rng.randrange(t.rank))
            results.append(t.name)
        declarations = [f"x: {self.dtypes[0]}[a, b]", f"y: {self.dtypes[1]}[c, b, {self.last}]"]
        declarations += ["ids: i32[7]", "k: int", "s: int", "assume(s != 0)"]
        return "\n".join([*declarations, *self.lines, f"return {', '.join(results)}", ""])

    def inputs(self, sizes):
        a, b, c = (self.rng.choice(sizes) for _ in range(3))
        numbers = np.random.default_rng(self.rng.getrandbits(32))
        return {
            "x": numbers.integers(0, 8, (a, b)).astype(DTYPES[self.dtypes[0]]),
            "y": numbers.integers(0, 8, (min(c, 5), b, self.last)).astype(DTYPES[self.dtypes[1]]),
            "ids": numbers.integers(0, 1000, 7).astype(np.int32),
            "k": self.rng.randint(-6, 6),
            "s": self.rng.choice([1, 2, 3, -1, -2]),
        }
