"""Answers the questions of one `ShapeEnv`."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import sympy

from .._error import Error
from ..sympy._classes import outermost_calls
from ._facts import Facts
from ._indices import Indices
from ._internals import Extents, Sizes, as_range
from ._knowledge import Knowledge
from ._notes import Notes
from ._report import Report, Tally

Answer: TypeAlias = sympy.Basic | None
#: Each possible answer, and the claim that would show it.
Candidates: TypeAlias = dict[sympy.Basic, int]
Result = TypeVar("Result")


class Adviser:
    """An answer is proved, and None leaves the question to PyTorch. Threads take turns."""

    def __init__(self, sizes: Sizes, report: Report) -> None:
        self.sizes = sizes
        self._report = report
        self._lock = threading.RLock()
        self._knowledge: Knowledge | None = None
        self._answers: dict[Hashable, Answer] = {}
        self._version = 0
        #: Each question whose answer may rest on guards or assertions, and that answer.
        self._consequences: dict[sympy.Basic, sympy.Basic] = {}

    def decide(self, expr: sympy.Basic, *, insist: bool = False) -> Answer:
        """The one value of a condition, by all that is known.

        With `insist`, it may be an integer too, and Z3 tries what the cheap provers cannot.
        """

        def work(known: Knowledge) -> Answer:
            candidates = _candidates(known, expr, may_be_integer=insist)
            if (answer := _proved(known.everything, candidates, insist=insist)) is not None:
                self._consequences[expr] = answer
            return answer

        return self._ask(self._report.conditions, expr, ("everything", insist), work)

    def decide_in_ranges(self, claim: sympy.Basic, *, insist: bool) -> Answer:
        """By the ranges alone. With `insist`, Z3 tries a claim that would fail an export."""

        def work(known: Knowledge) -> Answer:
            replaced = self.sizes.replace(claim)
            is_fatal = insist and not replaced.free_symbols.isdisjoint(self.sizes.declared)
            return _proved(known.ranges, _candidates(known, replaced), insist=is_fatal)

        return self._ask(self._report.conditions, claim, ("ranges", insist), work)

    def decide_in_loops(
        self, claim: sympy.Basic, facts: Sequence[sympy.Basic], ranges: Mapping[sympy.Basic, Any]
    ) -> Answer:
        """By the ranges, and by the `facts` and further `ranges` that the caller gives."""
        variables = [symbol for symbol in claim.free_symbols if symbol not in self.sizes.ranges]
        ends = tuple((v, as_range(ranges[v])) for v in sorted(variables, key=str) if v in ranges)

        def work(known: Knowledge) -> Answer:
            replaced = self.sizes.replace(claim)
            candidates = _candidates(known, replaced)
            loops = [fact for fact in facts if not fact.free_symbols.isdisjoint(variables)]
            guards = [fact for fact in facts if fact in known.conditions]
            terms = self._local_facts(known, replaced, loops, guards)
            for variable, bounds in ends:
                if (term := known.reader.number(variable)) is not None:
                    terms += known.in_range(term, bounds)
            with known.ranges.scope(terms):
                return _proved(known.ranges, candidates)

        return self._ask(self._report.conditions, claim, (tuple(facts), ends), work)

    def decide_unless_empty(
        self, claim: sympy.Basic, *, insist: bool
    ) -> tuple[sympy.Basic, list[sympy.Basic]] | None:
        """Its value if some sizes are not 0, and those sizes.

        Without `insist`, the other value must follow where any of them is 0. Checking them then
        rejects just the inputs that a guard would.
        """

        def work(known: Knowledge) -> tuple[sympy.Basic, list[sympy.Basic]] | None:
            facts, candidates = known.everything, _candidates(known, claim)
            nonzero = known.possibly_empty(self.sizes.ranges if insist else claim.free_symbols)

            def value(conditions: Iterable[int]) -> Answer:
                with facts.scope(list(conditions)):
                    return _proved(facts, candidates)

            if not nonzero or (answer := value(nonzero.values())) is None:
                return None
            opposite = sympy.Not(answer)
            for size, condition in list(nonzero.items()):
                if value(nonzero[other] for other in nonzero if other != size) is answer:
                    del nonzero[size]
                elif not insist and value([known.graph.apply("not", condition)]) is not opposite:
                    return None
            return answer, list(nonzero)

        return self._attempt(work)

    def understands(self, claim: sympy.Basic) -> bool:
        """Whether no part of it is opaque."""

        def work(known: Knowledge) -> bool:
            leaves = known.reader.leaves_of(known.reader.condition(self.sizes.replace(claim)))
            return all(leaf.is_Symbol for leaf in leaves)

        return bool(self._attempt(work))

    def simplify_index(self, index: sympy.Basic, extents: Extents) -> sympy.Basic:
        """For Inductor to expand and analyse. It may be `index` itself.

        Each division goes by itself first, so that it comes out alike in all indices that have it.
        """
        results = {c: self._index(c, extents, is_final=False) for c in outermost_calls(index)}
        index = index.xreplace({old: new for old, new in results.items() if new is not None})
        whole = self._index(index, extents, is_final=False) if results and index.is_Add else None
        return index if whole is None else whole

    def finish_index(self, index: sympy.Basic, extents: Extents) -> Answer:
        """To be printed as it is."""
        return self._index(index, extents, is_final=True)

    def _index(self, index: sympy.Basic, extents: Extents, *, is_final: bool) -> Answer:
        symbols = index.free_symbols
        extents = {variable: extent for variable, extent in extents.items() if variable in symbols}

        def work(known: Knowledge) -> Answer:
            known.reader.read(index)
            loops = [sympy.Lt(*loop, evaluate=False) for loop in extents.items()]
            with known.ranges.scope(self._local_facts(known, index, loops, known.conditions)):
                return Indices(known, self.sizes).simplify(index, is_final)

        return self._ask(self._report.indices, index, (is_final, *extents.items()), work)

    def consequences(self, symbols: set[sympy.Basic]) -> list[sympy.Basic]:
        """What was decided about these symbols alone, as conditions that are true."""
        with self._lock:
            decided = [(self.sizes.replace(q), a) for q, a in self._consequences.items()]
        return [
            sympy.Eq(question, answer) if answer.is_Integer else question if answer else ~question
            for question, answer in decided
            if question.free_symbols and question.free_symbols <= symbols
        ]

    def note_on_data(self, claim: sympy.Basic) -> str | None:
        return self._attempt(lambda known: Notes(known, self.sizes).on_data(claim))

    def note_on_guards(self, guards: Sequence[sympy.Basic]) -> str | None:
        return self._attempt(lambda known: Notes(known, self.sizes).on_guards(guards))

    def _attempt(self, work: Callable[[Knowledge], Result]) -> Result | None:
        with self._lock:
            try:
                return work(self._current_knowledge())
            except (Error, RecursionError):
                # The expression is beyond a limit of the core, or of SymPy.
                return None

    def _current_knowledge(self) -> Knowledge:
        known = self._knowledge
        if known is None or not known.follow():
            known = self._knowledge = Knowledge(self.sizes, self._report)
            self._answers.clear()
            known.follow()
        if self._version != known.version:
            self._version = known.version
            self._answers.clear()
        return known

    def _ask(
        self, tally: Tally, question: sympy.Basic, key: Hashable, work: Callable[..., Answer]
    ) -> Answer:
        start = time.thread_time()

        def remembered(known: Knowledge) -> Answer:
            if (question, key) not in self._answers:
                answer = self._answers[question, key] = work(known)
                self._report._count(tally, question, answer, time.thread_time() - start)
            return self._answers[question, key]

        return self._attempt(remembered)

    def _local_facts(
        self,
        known: Knowledge,
        expr: sympy.Basic,
        loops: Iterable[sympy.Basic],
        guards: Iterable[sympy.Basic],
    ) -> list[int]:
        """The loops, and the guards on no other symbols: a cached graph keeps only those."""
        facts = [self.sizes.replace(loop) for loop in loops]
        symbols = expr.free_symbols.union(*(fact.free_symbols for fact in facts))
        facts += [self.sizes.replace(g) for g in guards if known.conditions[g] <= symbols]
        return [known.reader.condition(fact) for fact in facts]


def _candidates(known: Knowledge, expr: sympy.Basic, *, may_be_integer: bool = False) -> Candidates:
    """What is read lasts, so this must not be called in a scope."""
    graph, reader = known.graph, known.reader
    if (term := reader.number(expr)) is not None:
        if not may_be_integer or (value := known.everything.some_value(term)) is None:
            return {}
        found = {sympy.Integer(value): graph.apply("==", term, graph.integer(value))}
    elif reader.is_condition(expr):
        term = reader.condition(expr)
        found = {sympy.true: term, sympy.false: graph.apply("not", term)}
    else:
        return {}
    return found if known.is_trusted(term) else {}


def _proved(facts: Facts, candidates: Candidates, *, insist: bool = False) -> Answer:
    for answer, claim in candidates.items():
        if facts.prove(claim).verdict if insist else facts.holds(claim):
            return answer
    return None
