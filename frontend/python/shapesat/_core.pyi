"""The C++ core. Private: it may change in any release. Wrong input raises `shapesat.Error`."""

import enum
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

#: An index into one `Graph`. Equal terms have equal ids, and operands come before their users.
Term: TypeAlias = int
#: `("int", value)`, `("bool", value)`, `("var", name, sort)`, or `(operator, *operands)`.
Node: TypeAlias = tuple[Any, ...]
#: Both ends are included. None stands for infinity.
Range: TypeAlias = tuple[int | None, int | None]
#: True; False, with a value for each name; or None for unknown.
Decision: TypeAlias = tuple[bool | None, list[tuple[str, int]]]

version: str
#: The most operators that `Graph.line` writes.
max_line_operators: int

class Effort(enum.Enum):
    none = 0
    fast = 1
    default = 2
    max = 3

class Rules:
    @staticmethod
    def standard() -> Rules: ...
    @staticmethod
    def standard_definitions() -> Rules: ...
    def with_file(self, path: bytes, is_trusted: bool, /) -> Rules: ...

class Program:
    def text(self) -> str: ...
    def parameters(self) -> list[str]:
        """The inputs that can be given by position."""
    def warnings(self) -> list[str]: ...

class Engine:
    """Threads may share it; their calls take turns, without the GIL."""

    def __init__(
        self, rules: Rules, effort: Effort = ..., timeout: float | None = None
    ) -> None: ...
    def parse(self, text: str, assume: Sequence[str], /) -> Program: ...
    def simplify(self, program: Program, /) -> Program: ...
    def explain(self, program: Program, /) -> str: ...
    def prove(self, program: Program, /) -> Decision: ...
    def bounds(self, program: Program, /) -> list[Range]: ...

class Graph:
    """Hash-consed terms over exact integers, for one thread. Building folds nothing.

    The operators are `neg abs not + - * // % min max < <= > >= == != and or if`. They mean what
    they do in Python: `//` and `%` floor, and `if` (condition first), `and` and `or` short-circuit.
    A bool used as a number becomes `1 if b else 0`, and a number used as a condition `x != 0`.
    """

    def __init__(self, engine: Engine, /) -> None: ...
    def integer(self, value: int, /) -> Term:
        """`value` must fit int64."""
    def boolean(self, value: bool, /) -> Term: ...
    def variable(self, name: str, sort: Literal["int", "dim", "bool"], /) -> Term:
        """Any text is a name. `sort` counts only the first time."""
    def apply(self, op: str, a: Term, b: Term = ..., c: Term = ...) -> Term: ...
    def fold(self, op: str, operands: Sequence[Term], /) -> Term:
        """Joins one or more operands from the left."""
    def call(self, name: str, arguments: Sequence[Term], /) -> Term:
        """Expands a `def` of the rule files."""
    def parse(self, text: str, file: str, /) -> Term:
        """An expression over the variables made so far. Errors name `file`."""
    def adopt(self, program: Program, /) -> tuple[list[Term], list[Term]]:
        """Fills an empty graph with a scalar program. Gives what `simplify` gives."""
    def node(self, term: Term, /) -> Node: ...
    def nodes(self, roots: Sequence[Term], /) -> dict[Term, Node]:
        """All that `roots` reach, operands first."""
    def value(self, term: Term, /) -> int | None:
        """The value of a literal, 0 or 1 for a bool."""
    def is_bool(self, term: Term, /) -> bool: ...
    def may_fail(self, term: Term, /) -> bool:
        """Whether it divides by anything but a non-zero literal."""
    def size(self, roots: Sequence[Term], /) -> int:
        """The number of distinct operators."""
    def line(self, term: Term, operators: int = 200) -> str:
        """One line of Python. Past about `operators` operators, the rest is `...`."""
    def source(
        self, outputs: Sequence[Term], assume: Sequence[Term] = (), require: Sequence[Term] = ()
    ) -> str:
        """A whole program."""
    def simplify(
        self, outputs: Sequence[Term], assume: Sequence[Term] = (), require: Sequence[Term] = ()
    ) -> tuple[list[Term], list[Term]]:
        """The outputs, simplified together, and the requirements that are left.

        Those include `d != 0` for a division that was cancelled. Raises if a check can never
        pass. A result may divide by a negative literal.
        """
    def prove(self, claims: Sequence[Term], assume: Sequence[Term] = ()) -> Decision: ...

class Reasoner:
    """Answers many small questions under the facts met so far. The graph may grow meanwhile."""

    def __init__(self, graph: Graph, /) -> None: ...
    def add_fact(self, condition: Term, /) -> bool:
        """False if it was found to contradict the earlier ones."""
    def decide(self, claim: Term, /) -> bool | None:
        """True if it always holds; False if it fails somewhere, though maybe not everywhere."""
    def simplify(self, term: Term, /) -> Term:
        """One bottom-up pass. A division by zero may be lost, but none is added."""
    def range(self, term: Term, /) -> Range:
        """What the analyses know, without a search."""

class Device(enum.Enum):
    auto = 0
    cpu = 1
    cuda = 2
    interpreter = 3

class Executable:
    def __init__(self, engine: Engine, program: Program, device: Device, /) -> None: ...
    def run(self, inputs: Sequence[tuple[str, Any]], /) -> list[Any]:
        """Each input is a dense NumPy array or a DLPack capsule."""
    def notes(self) -> list[str]: ...
