"""Answers the questions of one `ShapeEnv`."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import sympy

from .._error import Error
from . import _indices, _notes
from ._facts import Facts
from ._internals import Sizes, as_range
from ._knowledge import Knowledge
from ._report import Report, Tally

Answer: TypeAlias = sympy.Basic | None


class Adviser:
    """An answer is proved, and None leaves the question to PyTorch. Threads take turns."""

    def __init__(self, sizes: Sizes, report: Report) -> None:
        self.sizes = sizes
        self._report = report
        self._lock = threading.RLock()
        self._knowledge: Knowledge | None = None
        self._answers: dict[Hashable, Answer] = {}
        self._version = 0
        #: Each answer that rests on guards or assertions, and its question.
        self._consequences: dict[sympy.Basic, sympy.Basic] = {}

    def decide(self, claim: sympy.Basic) -> Answer:
        """True or false, by all that is known."""

        def work(known: Knowledge) -> Answer:
            return self._noted(claim, self._decide(known, known.everything, claim))

        return self._ask(self._report.conditions, claim, "everything", work)

    def decide_in_ranges(self, claim: sympy.Basic, *, insist: bool) -> Answer:
        """By the ranges alone. With `insist`, Z3 tries a claim that would fail an export."""

        def work(known: Knowledge) -> Answer:
            replaced = self.sizes.replace(claim)
            is_fatal = insist and not replaced.free_symbols.isdisjoint(self.sizes.declared)
            return self._decide(known, known.ranges, replaced, is_fatal)

        return self._ask(self._report.conditions, claim, ("ranges", insist), work)

    def decide_in_loops(
        self, claim: sympy.Basic, facts: Sequence[sympy.Basic], ranges: Mapping[sympy.Basic, Any]
    ) -> Answer:
        """By the ranges, and by the `facts` and further `ranges` that the caller gives."""

        def work(known: Knowledge) -> Answer:
            replaced = self.sizes.replace(claim)
            known.reader.condition(replaced)
            variables = replaced.free_symbols - self.sizes.ranges.keys()
            loops = [fact for fact in facts if not variables.isdisjoint(fact.free_symbols)]
            others = [fact for fact in facts if fact in known.conditions]
            terms = self._local_facts(known, replaced, loops, others)
            for variable in sorted(variables & ranges.keys(), key=str):
                if (term := known.reader.number(variable)) is not None:
                    terms += known.in_range(term, as_range(ranges[variable]))
            with known.ranges.scope(terms):
                return self._decide(known, known.ranges, replaced)

        key = tuple(facts), tuple(ranges.items())
        return self._ask(self._report.conditions, claim, key, work)

    def insist(self, expr: sympy.Basic) -> Answer:
        """The one value of a condition or an integer, for which PyTorch is about to give up."""

        def work(known: Knowledge) -> Answer:
            facts, graph = known.everything, known.graph
            if (term := known.reader.number(expr)) is None:
                return self._noted(expr, self._decide(known, facts, expr, insist=True))
            if (value := _notes.some_value(known, term)) is None:
                return None
            claim = graph.apply("==", term, graph.integer(value))
            is_proved = self._is_readable(known, expr, term) and self._proves(facts, claim, True)
            return self._noted(expr, sympy.Integer(value)) if is_proved else None

        return self._ask(self._report.conditions, expr, "insist", work)

    def simplify_index(
        self, index: sympy.Basic, extents: Mapping[sympy.Basic, Any], *, is_final: bool
    ) -> Answer:
        """Where each variable is below its extent. Unless it `is_final`, Inductor expands it."""
        symbols = index.free_symbols
        extents = {variable: extent for variable, extent in extents.items() if variable in symbols}

        def work(known: Knowledge) -> Answer:
            if (source := known.reader.number(index)) is None:
                return None
            loops = [sympy.Lt(*loop, evaluate=False) for loop in extents.items()]
            with known.ranges.scope(self._local_facts(known, index, loops, known.conditions)):
                found = _indices.simplify(known, index, source, extents.keys(), is_final)
                if found is not None and found[1] != source:
                    self._verify(known.ranges, known.graph.apply("==", source, found[1]), source)
            return found and found[0]

        return self._ask(self._report.indices, index, (is_final, *extents.items()), work)

    def consequences(self, symbols: set[sympy.Basic]) -> list[sympy.Basic]:
        """What was decided about these symbols alone, as conditions that are true."""
        with self._lock:
            decided = [(self.sizes.replace(q), a) for q, a in self._consequences.items()]
        return [
            sympy.Eq(q, a) if a.is_Integer else q if a else sympy.Not(q)
            for q, a in decided
            if q.free_symbols and q.free_symbols <= symbols
        ]

    def explain_check(self, claim: sympy.Basic) -> str | None:
        return self._attempt(lambda known: _notes.on_check(known, self.sizes, claim))

    def explain_guards(self) -> str | None:
        return self._attempt(lambda known: _notes.on_guards(known, self.sizes))

    def _attempt(self, work: Callable[[Knowledge], Any]) -> Any:
        with self._lock:
            try:
                if self._knowledge is None or not self._knowledge.follow():
                    self._knowledge = Knowledge(self.sizes)
                    self._answers.clear()
                    self._knowledge.follow()
                if self._version != self._knowledge.version:
                    self._version = self._knowledge.version
                    self._answers.clear()
                return work(self._knowledge)
            except (Error, RecursionError):
                # The expression is beyond a limit of the core, or of SymPy.
                return None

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

    def _noted(self, question: sympy.Basic, answer: Answer) -> Answer:
        if answer is not None:
            self._consequences[question] = answer
        return answer

    def _local_facts(
        self,
        known: Knowledge,
        expr: sympy.Basic,
        loops: Iterable[sympy.Basic],
        conditions: Iterable[sympy.Basic],
    ) -> list[int]:
        """The loops, and the conditions on no other symbols: a cached graph keeps only those."""
        facts = [self.sizes.replace(loop) for loop in loops]
        symbols = expr.free_symbols.union(*(fact.free_symbols for fact in facts))
        facts += [self.sizes.replace(each) for each in conditions if each.free_symbols <= symbols]
        return [known.reader.condition(fact) for fact in facts]

    def _is_readable(self, known: Knowledge, expr: sympy.Basic, term: int) -> bool:
        """A proof must not hide a zero divisor inside an opaque leaf."""
        leaves = known.reader.leaves_of(term)
        symbols = (symbol for leaf in leaves for symbol in leaf.free_symbols)
        return all(map(self.sizes.is_ordinary, symbols)) and all(map(known.reader.is_total, leaves))

    def _decide(
        self, known: Knowledge, facts: Facts, claim: sympy.Basic, insist: bool = False
    ) -> Answer:
        term = known.reader.condition(claim)
        if not self._is_readable(known, claim, term):
            return None
        for answer, each in ((sympy.true, term), (sympy.false, known.graph.apply("not", term))):
            if self._proves(facts, each, insist):
                return answer
        return None

    def _proves(self, facts: Facts, claim: int, insist: bool) -> bool:
        if not (facts.prove(claim).verdict if insist else facts.holds(claim)):
            return False
        self._verify(facts, claim)
        return True

    def _verify(self, facts: Facts, claim: int, where_defined: int | None = None) -> None:
        if self._report.verify:
            from ._verify import confirms

            assert self._knowledge is not None
            reader = self._knowledge.reader
            self._report._count_check(confirms(reader, facts.terms, claim, where_defined))
