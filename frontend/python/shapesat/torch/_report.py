"""What the hook was asked, what it answered, and how long that took."""

import collections
import dataclasses
import threading

import sympy


@dataclasses.dataclass
class Tally:
    """One kind of question. A repeated one that is answered from memory counts once."""

    asked: int = 0
    answered: int = 0
    #: CPU time.
    seconds: float = 0.0


class Report:
    """Threads may share it."""

    #: Only the latest are kept, as a server may compile for months.
    KEPT_DECISIONS = 1000

    def __init__(self) -> None:
        self.conditions = Tally()
        self.indices = Tally()
        self.decisions: collections.deque[tuple[sympy.Basic, sympy.Basic]]
        self.decisions = collections.deque(maxlen=self.KEPT_DECISIONS)
        self.verify = False
        self.confirmed = 0
        self.unconfirmed = 0
        self._lock = threading.Lock()

    def _count(
        self, tally: Tally, question: sympy.Basic, answer: sympy.Basic | None, seconds: float
    ) -> None:
        with self._lock:
            tally.asked += 1
            tally.seconds += seconds
            if answer is not None and answer != question:
                tally.answered += 1
                self.decisions.append((question, answer))

    def _count_check(self, is_confirmed: bool) -> None:
        with self._lock:
            self.confirmed += is_confirmed
            self.unconfirmed += not is_confirmed

    def __str__(self) -> str:
        conditions, indices = self.conditions, self.indices
        lines = [
            f"decided {conditions.answered} of {conditions.asked} conditions"
            f" in {conditions.seconds:.2f} s",
            f"simplified {indices.answered} of {indices.asked} indices in {indices.seconds:.2f} s",
        ]
        if self.verify:
            lines.append(f"Z3 confirmed {self.confirmed} answers, and gave up on {self.unconfirmed}")
        return "\n".join(lines)
