"""A reading of the scalar language that shares no code with shapesat, with Python's arithmetic."""

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

sys.setrecursionlimit(20_000)

INFIX = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.And: "and", ast.Or: "or",
}  # fmt: skip
TEMPLATES = {op: f"({{}} {op} {{}})" for op in INFIX.values()} | {
    "min": "min({}, {})", "max": "max({}, {})", "abs": "abs({})",
    "neg": "(-{})", "not": "(not {})", "if": "({1} if {0} else {2})",
}  # fmt: skip
LEAVES = ("var", "const")
PREDICATES = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not")
INT64 = 2**63
Point = dict[str, int]
Node = tuple[Any, ...]


@dataclass
class Program:
    """A hash-consed graph. A node is (operator, *children); children come first."""

    nodes: list[Node] = field(default_factory=list)
    sorts: dict[str, str] = field(default_factory=dict)
    assumptions: list[int] = field(default_factory=list)
    requirements: list[int] = field(default_factory=list)
    bindings: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    _ids: dict[Node, int] = field(default_factory=dict)

    def node(self, *key: object) -> int:
        if key not in self._ids:
            self._ids[key] = len(self.nodes)
            self.nodes.append(key)
        return self._ids[key]

    def var(self, name: str, sort: str = "int") -> int:
        self.sorts.setdefault(name, sort)
        return self.node("var", name)

    def const(self, value: int | bool) -> int:
        return self.node("const", value, type(value))

    def children(self, i: int) -> tuple[int, ...]:
        return () if self.nodes[i][0] in LEAVES else self.nodes[i][1:]

    def is_bool(self, i: int) -> bool:
        while self.nodes[i][0] == "if":
            i = self.nodes[i][2]
        return self.nodes[i][0] in PREDICATES or self.nodes[i][-1] is bool

    def apply(self, op: str, *args: int) -> int:
        """A node, with conversions between bool and int spelled out."""

        def number(i: int) -> int:
            return self.node("if", i, self.const(1), self.const(0)) if self.is_bool(i) else i

        def truth(i: int) -> int:
            return i if self.is_bool(i) else self.node("!=", i, self.const(0))

        if op in ("and", "or", "not"):
            if op != "not" and not all(map(self.is_bool, args)):
                raise ValueError(f"`{op}` takes bools")
            return self.node(op, *map(truth, args))
        test, operands = ([truth(args[0])], args[1:]) if op == "if" else ([], args)
        on_bools = op in ("if", "==", "!=") and all(map(self.is_bool, operands))
        return self.node(op, *test, *(operands if on_bools else map(number, operands)))

    def reached(self, roots: list[int]) -> list[int]:
        seen: set[int] = set()
        stack = list(roots)
        while stack:
            if (i := stack.pop()) not in seen:
                seen.add(i)
                stack += self.children(i)
        return sorted(seen)

    def size(self) -> int:
        return sum(self.nodes[i][0] not in LEAVES for i in self.reached(self.outputs))

    def evaluator(self, roots: list[int]) -> Callable[[Point], list[int | None]]:
        """A function from a point to the roots' values; None stands for undefined."""
        lines = ["def evaluate(point):"]
        partial: set[int] = set()
        for i in self.reached(roots):
            op, *args = self.nodes[i]
            if op in LEAVES:
                value = f"point[{args[0]!r}]" if op == "var" else repr(args[0])
                lines.append(f" v{i} = {value}")
                continue
            strict = args[:1] if op in ("if", "and", "or") else args
            undefined = [f"v{a} is None" for a in strict if a in partial]
            if op in ("//", "%"):
                undefined.append(f"v{args[1]} == 0")
            value = TEMPLATES[op].format(*(f"v{a}" for a in args))
            if undefined or partial.intersection(args):
                partial.add(i)
            guard = f"None if {' or '.join(undefined)} else " if undefined else ""
            lines.append(f" v{i} = {guard}{value}")
        lines.append(f" return [{', '.join(f'v{i}' for i in roots)}]")
        scope: dict[str, Callable[[Point], list[int | None]]] = {}
        exec("\n".join(lines), scope)  # the text is built above from checked nodes only
        return scope["evaluate"]


def parse(source: str) -> Program:
    program = Program()
    bound: dict[str, int] = {}

    def fold(op: str, operands: list[int]) -> int:
        return reduce(lambda a, b: program.apply(op, a, b), operands)

    def read(e: ast.expr) -> int:
        match e:
            case ast.Constant(value=int(value)):
                return program.const(value)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
                return program.const(-value)
            case ast.Name(id=name):
                return bound[name] if name in bound else program.var(name)
            case ast.UnaryOp(op=ast.USub() | ast.Not() as op):
                return program.apply("neg" if isinstance(op, ast.USub) else "not", read(e.operand))
            case ast.BinOp(op=op) if type(op) in INFIX:
                return program.apply(INFIX[type(op)], read(e.left), read(e.right))
            case ast.BoolOp(op=op):
                return fold(INFIX[type(op)], [read(v) for v in e.values])
            case ast.Compare(ops=ops) if all(type(op) in INFIX for op in ops):
                terms = [read(v) for v in [e.left, *e.comparators]]
                links = zip(ops, terms, terms[1:], strict=False)
                return fold("and", [program.apply(INFIX[type(op)], a, b) for op, a, b in links])
            case ast.IfExp():
                return program.apply("if", read(e.test), read(e.body), read(e.orelse))
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_], keywords=[]):
                return fold(name, [read(a) for a in e.args])
            case ast.Call(func=ast.Name(id="abs"), args=[operand], keywords=[]):
                return program.apply("abs", read(operand))
        raise ValueError(f"line {e.lineno}: not a core expression: {ast.unparse(e)[:60]}")

    for statement in ast.parse(source).body:
        match statement:
            case ast.AnnAssign(
                target=ast.Name(id=name), annotation=ast.Name(id="dim" | "int" as sort)
            ):
                program.sorts[name] = sort
            case ast.AnnAssign(annotation=ast.Subscript() | ast.BinOp()):
                pass  # a tensor's declaration, which a scalar result may keep but not use
            case ast.Assign(targets=[ast.Name(id=name)]):
                bound[name] = read(statement.value)
                program.bindings.append(bound[name])
            case ast.Expr(value=ast.Call(func=ast.Name(id="assume"), args=[condition])):
                program.assumptions.append(read(condition))
            case ast.Expr(value=ast.Call(func=ast.Name(id="require"), args=[condition, *_])):
                program.requirements.append(read(condition))
            case ast.Return(value=ast.Tuple(elts=values)):
                program.outputs += map(read, values)
            case ast.Return(value=ast.expr() as value):
                program.outputs.append(read(value))
            case _:
                raise ValueError(f"line {statement.lineno}: not a scalar statement")
    return program
