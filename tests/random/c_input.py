"""Checks `--input c` on random C with unsigned operands, casts and arrays, against a C compiler.

Wherever the C is defined and nothing outgrows 32 bits, the result must give its values: in Python,
and pasted back in its place as C. Only a program with an unsigned value may reject such a point.
"""

import random
import re
import sys
from functools import partial
from pathlib import Path

from c_compiler import REJECTED, Function, Outcome, run_all
from campaign import Answer, Tally, command_line, run, simplify_all
from scalar_python import (
    DECLARATION,
    Point,
    Runnable,
    as_function,
    as_row,
    outcome,
    require,
    width_needed,
)

SIGNED = {"a": "int", "b": "int", "w": "long long", "p": "bool"}
UNSIGNED = {"u": "unsigned", "z": "size_t", "threadIdx_x": "unsigned"}
SIGNED_TYPES = (
    "int",
    "int",
    "int",
    "long",
    "int64_t",
    "long long",
    "bool",
    "signed int",
    "int32_t",
)
UNSIGNED_TYPES = ("unsigned", "unsigned int", "uint32_t", "size_t", "unsigned long long")
INFIXES = (*"++--**//%%&|^", "==", "!=", "&&", "||")
# A chain of these is refused, so they always get brackets.
ORDERS = ("<", ">", "<=", ">=")
ROW = [(i * 5 + 3) % 11 - 3 for i in range(16)]
PRELUDE = f"static const int row[16] = {{{str(ROW)[1:-1]}}}, grid[4][4] = {{{str(ROW)[1:-1]}}};"
POINTS = 16


def element(index: int) -> int:
    require(0 <= index < len(ROW))
    return ROW[index]


ARRAYS: dict[str, Runnable] = {"row": element, "grid": lambda i, j: element(4 * i + j)}


class Case:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self.has_unsigned = seed % 3 > 0
        self.inputs = SIGNED | UNSIGNED if self.has_unsigned else SIGNED
        self.types = SIGNED_TYPES + UNSIGNED_TYPES * self.has_unsigned
        self.names = [name.replace("_", ".") for name in self.inputs] + ["a", "b"]
        self.statements: list[str] = []
        bindings = [f"v{i}" for i in range(self.random.randrange(3))]
        for name in bindings:
            self.assign(name, self.expression(2))
            self.names.append(name)
            if self.random.random() < 0.3:
                self.statements.append(f"{name} {self.pick(*'+-*/%&|^')}= {self.expression(1)};")
        # Each binding is read, so that the outputs are the last assignments alone.
        self.outputs = [f"r{i}" for i in range(self.random.randint(1, 2))]
        self.assign("r0", " + ".join([self.expression(3), *bindings]))
        for name in self.outputs[1:]:
            self.assign(name, self.expression(2))
        self.points = [self.point() for _ in range(POINTS)]
        declared = [f"{c_type} {name};" for name, c_type in self.inputs.items() if "_" not in name]
        self.source = "\n".join([*declared, "f: Callable[[int], int]", *self.statements])

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def assign(self, name: str, value: str) -> None:
        self.statements.append(f"{self.pick(*self.types)} {name} = {value};")

    def point(self) -> Point:
        scale = self.random.choice((2, 5, 12, 40))
        point = {
            name: self.random.randint(0 if name in UNSIGNED else -scale, scale)
            for name in self.inputs
        }
        return point | {"p": point["p"] > 0}

    def literal(self) -> str:
        digits = self.pick("0", "1", "2", "3", "4", "7", "8", "16", "0x1F", "012", "0b110")
        if self.random.random() < 0.1:
            digits = f" -{digits}"
        return digits + self.pick("", "", "", "", "", "L", *("u", "ull") * self.has_unsigned)

    def expression(self, depth: int) -> str:
        if depth == 0 or self.random.random() < 0.1:
            return self.literal() if self.random.random() < 0.3 else self.pick(*self.names)
        a, b = self.expression(depth - 1), self.expression(depth - 1)
        match self.random.randrange(14):
            case 0:
                return f"{self.pick(*'--~!+')} {a}"
            case 1:
                return f"({self.pick(*self.types)}){a}"
            case 2:
                return f"({self.expression(depth - 1)} ? {a} : {b})"
            case 3:
                return f"({a} {self.pick('<<', '>>')} {self.pick('1', '3', '2u', f'(({b}) & 3)')})"
            case 4:
                return self.pick(
                    f"row[({a}) & 15]", f"grid[({a}) & 3][({b}) & 3]", f"f((int)({a}))"
                )
            case 5 | 6:
                # Without brackets, precedence decides.
                return f"{a} {self.pick(*INFIXES)} {b}"
            case _:
                return f"({a} {self.pick(*INFIXES, *ORDERS)} {b})"

    def in_c(self, statements: str) -> Function:
        return Function(self.inputs, DECLARATION.sub("", statements), self.outputs, self.points)

    def in_python(self, answer: Answer) -> list[Outcome]:
        if "error" in answer:
            return [REJECTED] * POINTS
        function = as_function(answer["source"], self.inputs, builtins=ARRAYS)
        values = [outcome(function, point) for point in self.points]
        return [REJECTED if each is None else as_row(each) for each in values]

    def compare(
        self, wanted: list[Outcome], got: list[Outcome], texts: list[str], tally: Tally
    ) -> str | None:
        """`texts` are the program and its result, in Python."""
        for point, want, have in zip(self.points, wanted, got, strict=True):
            if isinstance(want, str):
                tally["points where C is undefined"] += 1
            elif have == want:
                tally["points that agree"] += 1
            elif have == REJECTED and self.has_unsigned:
                tally["points rejected as unsigned"] += 1
            elif any(width_needed(text, [point], ARRAYS) > 32 for text in texts):
                tally["points that overflow"] += 1
            else:
                return f"at {point}, {have} for {want}"
        return None


def run_batch(program: Path, seeds: range, tally: Tally) -> None:
    cases = [Case(seed) for seed in seeds]
    sources = {case.seed: case.source for case in cases}
    wanted = run_all([case.in_c("\n".join(case.statements)) for case in cases], PRELUDE)
    plain = simplify_all(program, "--input c --effort none", sources)
    for setting in ("--input c", "--input c --cost gpu"):
        in_python = simplify_all(program, setting, sources)
        in_c = simplify_all(program, f"{setting} --format c", sources)
        pasted = [
            case.in_c(answer.get("source", "assert(0); int r0, r1;"))
            for case, answer in zip(cases, in_c, strict=True)
        ]
        for i, (case, compiled) in enumerate(zip(cases, run_all(pasted, PRELUDE), strict=True)):
            texts = [
                answers[i]["source"] for answers in (plain, in_python) if "source" in answers[i]
            ]
            for answer, got in ((in_python[i], case.in_python(in_python[i])), (in_c[i], compiled)):
                text = answer.get("source") or answer["error"]
                fault = case.compare(wanted[i], got, texts, tally)
                if "error" in answer and not re.search("unsigned|32 bits|by zero", text):
                    fault = "refused"
                tally.fault(case.seed, setting, case.source, fault and f"{fault}:\n{text}")


if __name__ == "__main__":
    arguments = command_line(__doc__).parse_args()
    sys.exit(run(arguments, partial(run_batch, arguments.program)))
