"""Seeded random scalar programs, as text that is both shapesat and Python.

Random trees seldom have the shape that a rule looks for. So some subterms are the left sides of the
standard rules, with their side conditions assumed, nearly assumed, or left to chance.
"""

import ast
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scalar_python import BUILTINS, FUNCTIONS, Point

SORTS = {"n": "dim", "m": "dim", "k": "int", "j": "int", "flag": "bool"}
EXTREMES = (2**63 - 1, 2**63 - 2, -(2**63), 1 - 2**63, 2**62, 2**31 - 1, 2**32, -(2**40))
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
DIVISORS = (1, 2, 2, 3, 4, 4, 6, 8, 12, -1, -2, -3)
POWERS = (1, 2, 2, 4, 4, 8, 16, 32)
MASKS = (1, 3, 7, 15, 6, 12, 24, 56, 5, 10, -2, -4, -8, -7, 255)
CALLED = re.compile(r"\b(?!(?:min|max|abs|only)\()(\w+)\(")
RULE = re.compile(r"^\w+:\s+(.*?) (?:->|~>|<->) (.*?)(?:\s+when (.*?))?(?:\s+by .*)?$", re.M)
VARIABLE = re.compile(r"\b[a-z]\b(?!\()")
# The rules on these are drawn only for programs in the language of kernels.
KERNEL_OPERATOR = re.compile(r"[&|^~]|<<|>>|\b(tdiv|tmod|f)\(")
POWER = re.compile(r"is_power_of_two\((\w)\)")
BINDING = re.compile(r"\bv\d")


@dataclass
class Pattern:
    """A rule's left side and conditions, with `{a}` for each variable."""

    left: str
    is_truth: bool
    conditions: list[str]
    variables: list[str]
    literals: set[str]
    truths: set[str]
    divisors: set[str]
    powers: set[str]


def names(nodes: list[ast.expr]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def runs_in_python(text: str) -> bool:
    """It does not if it calls a guard, or a `def` that only rules use."""
    return all(name in BUILTINS for name in CALLED.findall(text))


def as_template(text: str) -> str:
    """A variable may be given a bool, which `~` does not take."""
    return VARIABLE.sub(r"{\g<0>}", re.sub(r"~(\w)\b", r"~(\1 + 0)", text))


def pattern_of(left: str, right: str, when: str) -> Pattern:
    tree, other, condition = (
        ast.parse(text or "True", mode="eval").body for text in (left, right, when)
    )
    is_conjunction = isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And)
    conjuncts = getattr(condition, "values", []) if is_conjunction else [condition]
    pattern = Pattern(
        left=as_template(left),
        is_truth=isinstance(tree, ast.Compare | ast.BoolOp),
        conditions=[],
        variables=sorted(set(VARIABLE.findall(left))),
        literals=set(),
        truths=set(),
        divisors=set(),
        powers=set(POWER.findall(when)),
    )
    for conjunct in conjuncts:
        text = ast.unparse(conjunct)
        if isinstance(conjunct, ast.Call) and text.startswith("literal("):
            pattern.literals |= names(conjunct.args)
        elif when and runs_in_python(text):
            pattern.conditions.append(as_template(text.removeprefix("only")))
    for node in (part for side in (tree, other, condition) for part in ast.walk(side)):
        if isinstance(node, ast.IfExp):
            pattern.truths |= names([node.test])
        elif isinstance(node, ast.BoolOp):
            pattern.truths |= names(node.values)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv | ast.Mod):
            pattern.divisors |= names([node.right])
    return pattern


def standard_patterns() -> list[Pattern]:
    files = sorted((Path(__file__).parents[2] / "rules/standard").glob("*.rules"))
    text = re.sub(r"\n +", " ", "".join(file.read_text() for file in files))
    return [pattern_of(*parts) for parts in RULE.findall(text) if runs_in_python(parts[0])]


PATTERNS = standard_patterns()
KERNEL_PATTERNS = [pattern for pattern in PATTERNS if KERNEL_OPERATOR.search(pattern.left)]
PLAIN_PATTERNS = [pattern for pattern in PATTERNS if pattern not in KERNEL_PATTERNS]


@dataclass
class Program:
    sorts: dict[str, str]
    # The assumptions hold at these.
    points: list[Point]
    assumptions: list[str]
    statements: list[str]
    outputs: list[str]
    is_truth: list[bool]

    def source(self) -> str:
        lines = [f"assume({condition})" for condition in self.assumptions]
        body = "\n".join([*lines, *self.statements, "return " + ", ".join(self.outputs)])
        called = {name: sort for name, sort in FUNCTIONS.items() if re.search(rf"\b{name}\(", body)}
        return "".join(f"{name}: {sort}\n" for name, sort in (self.sorts | called).items()) + body


class Generator:
    """Reuses subterms often, as the rules look for terms that belong together."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed).random
        self.is_extreme = self.one_in(6)
        self.is_linear = self.one_in(2)
        self.is_kernel = self.one_in(2)
        self.variables = [self.pick(("n", "n", "m", "k", "j")) for _ in range(1 + self.below(4))]
        if self.one_in(12):
            self.variables[0] = "flag"
        self.numbers = list(self.variables)
        self.bindings: list[str] = []
        self.assumptions: list[str] = []
        self.statements: list[str] = []

    def below(self, count: int) -> int:
        return int(self.random() * count)

    def one_in(self, count: int) -> bool:
        return self.random() * count < 1

    def pick(self, choices: Sequence[str]) -> str:
        return choices[self.below(len(choices))]

    def literal(self) -> str:
        if self.is_extreme and self.one_in(4):
            return str(EXTREMES[self.below(len(EXTREMES))])
        return str(self.below(14) - 4)

    def literal_divisor(self) -> str:
        if self.is_extreme and self.one_in(6):
            return self.literal()
        return str(DIVISORS[self.below(len(DIVISORS))])

    def divisor(self, depth: int) -> str:
        if self.is_linear or self.one_in(2):
            return self.literal_divisor()
        return self.number(min(depth, 1))

    def bound(self) -> str:
        a, b = self.pick(self.variables), self.pick(self.variables)
        match self.below(8):
            case 0:
                return f"{a} % {self.divisor(0)} == {self.below(2)}"
            case 1:
                return f"0 <= {a} < {self.number(1)}"
            case 2:
                return f"{a} {self.pick(COMPARISONS)} {b} + {self.literal()}"
            case 3:
                return self.truth(1)
            case _:
                return f"{a} {self.pick(('>', '>=', '>=', '<', '<=', '!='))} {self.literal()}"

    def instance(self, is_truth: bool, depth: int) -> str:
        patterns = KERNEL_PATTERNS if self.is_kernel and not self.one_in(3) else PLAIN_PATTERNS
        patterns = [pattern for pattern in patterns if pattern.is_truth == is_truth]
        pattern = patterns[self.below(len(patterns))]
        values = {}
        for name in pattern.variables:
            is_literal = name in pattern.literals and not self.one_in(10)
            if name in pattern.truths:
                values[name] = self.truth(min(depth, 1))
            elif f"<< {{{name}}}" in pattern.left:
                values[name] = self.count()
            elif name in pattern.powers and not self.one_in(5):
                values[name] = str(POWERS[self.below(len(POWERS))])
            elif is_literal and "&" in pattern.left:
                values[name] = self.mask()
            elif name in pattern.divisors:
                values[name] = self.literal_divisor() if is_literal else self.divisor(0)
            else:
                values[name] = self.literal() if is_literal else self.number(self.below(depth + 1))
        for condition in pattern.conditions:
            text = condition.format_map(values)
            if self.one_in(4):
                text = re.sub(" ([<>]) ", r" \1= ", text)
            if self.one_in(2) and len(self.assumptions) < 4 and not BINDING.search(text):
                self.assumptions.append(text)
        return f"({pattern.left.format_map(values)})"

    def guarded_division(self, depth: int) -> str:
        a, d = self.number(depth), self.number(min(depth, 1))
        guard = f"{d} {self.pick(('>', '!=', '<', '>='))} 0"
        division = self.pick(
            (f"{a} // {d}", f"{a} % {d}", f"{a} // {d} * {d}", f"{a} * {d} // {d}")
        )
        other = self.pick(("0", a, self.number(0)))
        match self.below(4):
            case 0:
                return f"({other} if {d} == 0 else {division})"
            case 1:
                return f"({guard} and {division} {self.pick(COMPARISONS)} {other})"
            case _:
                return f"({division} if {guard} else {other})"

    def helper(self, depth: int) -> str:
        a, b, c = self.number(depth), self.number(0), self.number(0)
        match self.below(4):
            case 0:
                return f"ceildiv({a}, {self.divisor(depth)})"
            case 1:
                return f"clamp({a}, {b}, {c})"
            case 2:
                return f"range_len({b}, {a}, {self.divisor(0)})"
            case _:
                return f"slice_len(max({a}, 0), {b}, {c}, {self.divisor(0)})"

    def mask(self) -> str:
        return str(MASKS[self.below(len(MASKS))])

    def count(self) -> str:
        """Of a shift. It may be out of range, but is never the literal 64, which is let through."""
        a = self.pick(self.variables)
        return self.pick((a, a, f"({a} % 4)", f"({a} & 7)", f"({a} + 1)", f"(63 - {a})", "1", "3"))

    def kernel_operator(self, depth: int) -> str:
        a = self.number(depth)
        match self.below(10):
            case 0 | 1:
                return f"({a} {self.pick('&&|^')} {self.mask()})"
            case 2 | 3:
                return f"({a} {self.pick('&|^')} {self.number(depth)})"
            case 4:
                return f"(~({a} + 0))"
            case 5 | 6:
                return f"(({a} + 0) {self.pick(('<<', '>>'))} {self.count()})"
            case 7 | 8:
                return f"{self.pick(('tdiv', 'tmod'))}({a}, {self.divisor(depth)})"
            case _:
                return self.pick((f"f({a})", f"g({a}, {self.number(0)})"))

    def compound(self, depth: int) -> str:
        if self.is_kernel and self.one_in(3):
            return self.kernel_operator(depth)
        choice = self.below(22)
        if choice < 6:
            return self.instance(False, depth)
        if choice == 6:
            return self.guarded_division(depth)
        if choice == 7:
            return self.helper(depth)
        a = self.number(depth)
        if choice < 12:
            return f"({a} {self.pick(('+', '-'))} {self.number(depth)})"
        if choice < 15:
            return f"{self.pick(('min', 'max'))}({a}, {self.number(depth)})"
        if choice < 17:
            return f"({a} * {self.literal() if self.is_linear else self.number(depth)})"
        if choice < 19:
            return f"({a} {self.pick(('//', '//', '%'))} {self.divisor(depth)})"
        if choice == 19:
            return f"({a} if {self.truth(depth)} else {self.number(depth)})"
        if choice == 20:
            return f"({a} + {self.truth(depth)})"
        # The square or negative of an extreme literal would be refused, as a literal beyond int64.
        if self.is_extreme:
            return self.pick((f"(0 - {a})", f"(-({a} + 0))", f"abs({a})"))
        if not self.is_linear and self.one_in(3):
            return f"(({a}) ** 2)"
        return self.pick((f"(-{a})", f"abs({a})"))

    def number(self, depth: int) -> str:
        if depth <= 0 or self.one_in(6):
            if self.one_in(3):
                return self.literal()
            return self.pick(self.numbers if self.one_in(3) else self.variables + self.bindings)
        text = self.compound(depth - 1)
        if len(text) < 60:
            self.numbers.append(text)
        return text

    def truth(self, depth: int) -> str:
        choice = self.below(16 if depth > 0 else 9)
        if choice == 0:
            return self.pick(("flag", "flag", "True", "False"))
        if choice < 9:
            left = self.number(depth)
            chained = f" <= {self.number(0)}" if choice == 1 else ""
            return f"({left} {self.pick(COMPARISONS)} {self.number(depth - 1)}{chained})"
        if choice < 12:
            return self.instance(True, depth - 1)
        a, b = self.truth(depth - 1), self.truth(depth - 1)
        if choice < 14:
            return f"({a} {self.pick(('and', 'or'))} {b})"
        return self.pick((f"(not {a})", f"({a} == {b})", f"({a} if {self.truth(0)} else {b})"))

    def statement(self) -> None:
        name = f"v{len(self.bindings)}"
        match self.below(4):
            case 0:
                self.statements.append(f"require({self.bound()})")
                return
            case 1:
                self.statements += [f"if {self.truth(1)}:", f"    {name} = {self.number(1)}"]
                self.statements += ["else:", f"    {name} = {self.number(1)}"]
            case _:
                self.statements.append(f"{name} = {self.number(2)}")
        self.bindings.append(name)

    def program(self) -> Program:
        for _ in range(self.below(3)):
            self.assumptions.append(self.bound())
        while len(self.statements) < 8 and self.one_in(3):
            self.statement()
        is_truth = [self.one_in(4) for _ in range(2 if self.one_in(4) else 1)]
        depth = 1 + self.below(3)
        outputs = [self.truth(depth) if truth else self.compound(depth) for truth in is_truth]
        return Program(SORTS, [], self.assumptions, self.statements, outputs, is_truth)


def random_program(seed: int) -> Program:
    return Generator(seed).program()
