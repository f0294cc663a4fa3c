"""What is added to PyTorch's error when a condition does not follow from the facts."""

import re
from collections.abc import Iterable, Iterator

import sympy

from ..sympy._classes import ROUNDINGS, class_name
from ._facts import Facts
from ._internals import Sizes
from ._knowledge import Knowledge

_MOST_GUARDS = 3


class Notes:
    """A note is empty if there is nothing to say."""

    def __init__(self, known: Knowledge, sizes: Sizes) -> None:
        self._known = known
        self._sizes = sizes

    def on_data(self, claim: sympy.Basic) -> str:
        """For a condition that depends on data."""
        known, facts = self._known, self._known.everything
        if not known.reader.is_condition(claim):
            return ""
        term = known.reader.condition(claim)
        negation = known.graph.apply("not", term)
        fails = "is false, or divides by zero," if known.graph.may_fail(term) else "is false"
        lines = [
            *(f"It {fails} at {at}." for at in self._counterexample(facts, term)),
            *(f"It is true after torch._check({fact})." for fact in self._remedies(facts, term)),
            *(f"It is false after torch._check({f})." for f in self._remedies(facts, negation)),
            *self._floats(term),
        ]
        return _note("the checks so far do not settle this condition.", lines)

    def on_guards(self, guards: Iterable[sympy.Basic]) -> str:
        """For the guards that are left on sizes whose ranges the user declared."""
        known = self._known
        notes: list[str] = []
        for guard in map(self._sizes.replace, guards):
            if len(notes) < _MOST_GUARDS and guard.free_symbols & self._sizes.declared.keys():
                term = known.reader.condition(guard)
                lines = [
                    *(f"It is false at {at}." for at in self._counterexample(known.ranges, term)),
                    *(f"It is true if {fact}." for fact in self._remedies(known.ranges, term)),
                    *self._floats(term),
                ]
                text = self._named(known.graph.line(term))
                if note := _note(f"the declared ranges do not imply {text}.", lines):
                    notes.append(note)
        return "\n".join(notes)

    def _counterexample(self, facts: Facts, claim: int) -> Iterator[str]:
        """There is none if an opaque leaf is in it, as that may never take its value."""
        point, leaves = facts.prove(claim).counterexample, self._known.reader.leaves
        if point and all(name in leaves and leaves[name].is_Symbol for name in point):
            yield ", ".join(sorted(self._named(f"{name}={value}") for name, value in point.items()))

    def _remedies(self, facts: Facts, claim: int) -> Iterator[str]:
        graph, reader = self._known.graph, self._known.reader
        for fact in facts.suggest(claim):
            if all(leaf.is_Symbol for leaf in reader.leaves_of(fact)):
                yield self._named(graph.line(fact))

    def _floats(self, claim: int) -> Iterator[str]:
        leaves = self._known.reader.leaves_of(claim)
        floats = [leaf for leaf in leaves if class_name(leaf) in ROUNDINGS]
        symbols = {symbol for leaf in floats for symbol in leaf.free_symbols}
        unbounded = [s for s in symbols if s.is_integer and None in self._sizes.bounds(s)]
        if names := ", ".join(sorted(map(self._sizes.name, unbounded))):
            yield f"A float in it may round. Bound {names}, or divide with //."

    def _named(self, text: str) -> str:
        """In the user's words, from the core's."""

        def name(match: re.Match[str]) -> str:
            leaf = self._known.reader.leaves[match[0]]
            names = {s: sympy.Symbol(self._sizes.name(s), integer=True) for s in leaf.free_symbols}
            return str(leaf.xreplace(names))

        return re.sub(r"\bv\d+\b", name, re.sub(r"\b(min|max)\(", r"torch.sym_\1(", text))


def _note(heading: str, lines: list[str]) -> str:
    return "\n  ".join([f"shapesat: {heading}", *lines]) if lines else ""
