"""Simplify, prove, bound, explain and compile, on source text or on expressions."""

import contextlib
import numbers
import operator
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, overload

from . import _core
from ._answers import Bounds, Proof, as_bounds, as_proof
from ._arguments import as_choice, as_items, as_literal, checked_text
from ._engine import default_engine, standard_rules
from ._error import Error
from ._executable import Device, Executable
from ._expr import Expr

Effort: TypeAlias = Literal["none", "fast", "default", "max"]
Cost: TypeAlias = Literal["size", "gpu"]
Syntax: TypeAlias = Literal["text", "c"]
Names: TypeAlias = str | Expr | Iterable[str | Expr]
Outputs: TypeAlias = list[Expr] | list[Expr | int] | tuple[Expr | int, ...]
Source: TypeAlias = str | Expr | int | Outputs
Assumptions: TypeAlias = str | Expr | Iterable[str | Expr]
Path: TypeAlias = str | os.PathLike[str]

#: Longer than anyone waits, and short enough for the clock's arithmetic.
_MAX_TIMEOUT = 1e9


class Simplifier:
    """Holds assumptions, rule files and an effort, for many calls. Threads may share it.

    `rules` are files to add to the standard ones; Z3 checks them. `trust_rules` accepts those that
    it cannot decide. `timeout` is a backstop in seconds: the result is then the best so far.
    With `input="c"` source text is C, and with `format="c"` every result of `simplify` is.
    """

    __module__ = "shapesat"

    def __init__(
        self,
        *,
        assume: Assumptions = (),
        effort: Effort = "default",
        rules: Path | Iterable[Path] = (),
        default_rules: bool = True,
        trust_rules: bool = False,
        timeout: float | None = None,
        cost: Cost = "size",
        input: Syntax = "text",
        format: Syntax = "text",
    ) -> None:
        self._input, self._format = as_choice(_core.Syntax, input), as_choice(_core.Syntax, format)
        self._assume = [_assumption(fact) for fact in as_items(assume)]
        self._effort = effort
        self._files = as_items(rules)
        self._timeout = timeout
        self._settings = engine_settings(
            effort, self._files, default_rules, trust_rules, timeout, cost
        )
        is_standard = default_rules and not self._files and timeout is None and cost == "size"
        self._own_engine = None if is_standard else _core.Engine(*self._settings)

    def __repr__(self) -> str:
        given = {"assume": self._assume, "rules": self._files, "timeout": self._timeout}
        shown = [f"{name}={value!r}" for name, value in given.items() if value]
        return f"Simplifier({', '.join([*shown, f'effort={self._effort!r}'])})"

    @overload
    def simplify(self, source: str) -> str: ...
    @overload
    def simplify(self, source: Expr | int) -> Expr: ...
    @overload
    def simplify(self, source: Outputs) -> tuple[Expr, ...]: ...
    def simplify(self, source: Source) -> str | Expr | tuple[Expr, ...]:
        """The same values, in the form of `source` and no dearer. A list is simplified as one."""
        program = self._engine.simplify(self._parse(source))
        if isinstance(source, str) or self._format == _core.Syntax.c:
            return program.text(self._format)
        results = tuple(program.outputs())
        return results if isinstance(source, list | tuple) else results[0]

    def prove(self, claim: Source) -> Proof[str]:
        """Whether every output is true wherever the program accepts its inputs."""
        return as_proof(self._engine.prove(self._parse(claim), _core.Claim([], None)))

    def suggest(self, claim: Source) -> tuple[Any, ...]:
        """Up to three simple facts, each of which is possible and would make `claim` true."""
        facts = self._engine.suggest(self._parse(claim), _core.Claim([], None))
        return tuple(map(repr, facts) if isinstance(claim, str) else facts)

    def fits(self, source: Source, *, bits: int = 32) -> Proof[str]:
        """Whether the outputs and all their parts fit signed integers of so many bits."""
        return as_proof(
            self._engine.prove(self._parse(source), _core.Claim([], operator.index(bits)))
        )

    def injective(self, source: Source, *, over: Names) -> Proof[str]:
        """Whether distinct values of the inputs `over` give distinct outputs."""
        if not (names := _names(over)):
            raise ValueError("expected at least one input in `over`")
        return as_proof(self._engine.prove(self._parse(source, over), _core.Claim(names, None)))

    @overload
    def bounds(self, source: Expr | int, *, over: Names | None = None) -> Bounds: ...
    @overload
    def bounds(self, source: Outputs, *, over: Names | None = None) -> tuple[Bounds, ...]: ...
    @overload
    def bounds(self, source: str, *, over: Names | None = None) -> Any: ...
    def bounds(self, source: Source, *, over: Names | None = None) -> Bounds | tuple[Bounds, ...]:
        """The range of the output, or a tuple of ranges for several.

        With `over`, the ends may mention every input but those.
        """
        program = self._parse(source, () if over is None else over)
        if over is None:
            ranges = tuple(Bounds(*ends) for ends in self._engine.bounds(program))
        else:
            form = _whole_text if isinstance(source, str) else _core.as_expr
            found = self._engine.bounds_over(program, _names(over))
            ranges = tuple(as_bounds(ends, form) for ends in found)
        return ranges if isinstance(source, list | tuple) or len(ranges) != 1 else ranges[0]

    def explain(self, source: Source) -> str:
        """The steps from `source` to its simplified form, for people to read."""
        return self._engine.explain(self._parse(source))

    def compile(self, source: Source, *, device: Device = "auto") -> Executable:
        """A function that runs the simplified program on arrays of any size."""
        program, own = self._parse(source), []
        # An assumption is read first, which must not change the order of the parameters.
        if self._assume:
            with contextlib.suppress(Error):
                own = _parse(self._engine, source, [], self._input).parameters()
        return Executable(_core.Engine(*self._settings), program, device, own)

    @property
    def _engine(self) -> _core.Engine:
        return self._own_engine or default_engine(self._effort)

    def _parse(self, source: Source, over: Names = ()) -> _core.Program:
        """A variable in `over` is an input, even if no output has it."""
        unused = [each == each for each in as_items(over) if isinstance(each, Expr)]
        program = _parse(self._engine, source, [*self._assume, *unused], self._input)
        for warning in program.warnings() if isinstance(source, str) else ():
            warnings.warn(warning, stacklevel=3)
        return program


def engine_settings(
    effort: Effort,
    files: object,
    default_rules: bool,
    trust_rules: bool,
    timeout: float | None,
    cost: Cost,
) -> tuple[_core.Rules, _core.Effort, float | None, _core.Cost]:
    timeout = _checked_timeout(timeout)
    rules = standard_rules() if default_rules else _core.Rules.standard_definitions()
    for file in as_items(files):
        rules = rules.with_file(_encoded_path(file), bool(trust_rules))
    return rules, as_choice(_core.Effort, effort), timeout, as_choice(_core.Cost, cost)


def _parse(
    engine: _core.Engine, source: Source, assume: list[str | Expr], syntax: _core.Syntax
) -> _core.Program:
    texts = [fact for fact in assume if isinstance(fact, str)]
    graph = _core.Graph(engine)
    facts = [graph.add_condition(fact) for fact in assume if isinstance(fact, Expr)]
    if isinstance(source, str):
        texts += [f"{node[1]} >= 0" for node in graph.nodes(facts).values() if node[-1] == "dim"]
        return engine.parse(
            checked_text(source), texts + [_whole_line(graph, f) for f in facts], syntax
        )
    outputs, required = graph.add_outputs(_outputs(source))
    # The bindings of the source avoid every variable, so no assumption can name one of them.
    for word in re.findall(r"[a-z_]\w*", " ".join(texts), re.ASCII):
        graph.variable(word, "int")
    return engine.parse(graph.source(outputs, facts, required), texts, _core.Syntax.text)


def _names(over: Names) -> list[str]:
    names = [
        each if isinstance(each, str) else repr(_core.as_expr(each)) for each in as_items(over)
    ]
    return [checked_text(name.strip()) for each in names for name in each.split(",")]


def _whole_text(expr: Expr) -> str:
    graph = _core.Graph(default_engine())
    return graph.line(graph.add_outputs([expr])[0][0], _core.max_line_operators)


def _whole_line(graph: _core.Graph, fact: int) -> str:
    line = graph.line(fact, _core.max_line_operators)
    if "..." in line:
        raise Error(
            f"an expression that is assumed of source text may have {_core.max_line_operators:,} "
            "operators when written out; put it in the text, as assume(...)"
        )
    return line


def _outputs(source: object) -> Sequence[object]:
    if not isinstance(source, list | tuple):
        if not isinstance(source, Expr) and as_literal(source) is None:
            hints = {os.PathLike: "; pass its read_text()", bytes: "; pass its decode()"}
            hint = "".join(text for kind, text in hints.items() if isinstance(source, kind))
            raise TypeError(
                "expected source text, a shapesat.Expr, or a list of expressions, "
                f"not {type(source).__name__}{hint}"
            )
        source = [source]
    if not source:
        raise ValueError("expected at least one expression")
    return source


def _assumption(fact: object) -> str | Expr:
    if not isinstance(fact, str | Expr):
        raise TypeError(
            f"expected an assumption as text or a shapesat.Expr, not {type(fact).__name__}"
        )
    return checked_text(fact) if isinstance(fact, str) else fact


def _encoded_path(file: object) -> bytes:
    if not isinstance(file, str | bytes | os.PathLike):
        raise TypeError(f"expected the path of a rule file, not {type(file).__name__}")
    if b"\0" in (path := os.fsencode(file)):
        raise Error(f"cannot read {file!r}: a path holds no null character")
    return path


def _checked_timeout(timeout: float | None) -> float | None:
    if timeout is None:
        return None
    if not isinstance(timeout, numbers.Real):
        raise TypeError(f"expected a timeout in seconds, not {type(timeout).__name__}")
    if not timeout > 0:
        raise ValueError(f"expected a positive timeout, not {timeout}")
    return float(min(timeout, _MAX_TIMEOUT))
