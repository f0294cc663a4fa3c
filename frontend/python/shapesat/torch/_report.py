"""What the hook was asked, what it answered, and how long that took."""

import collections
import dataclasses
import importlib.util
import os
import threading

import sympy

from .._error import Error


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
        self.confirmed = 0
        self.refuted = 0
        self.undecided = 0
        self._lock = threading.Lock()
        self.verify = os.environ.get("SHAPESAT_TORCH_VERIFY", "") not in ("", "0")

    @property
    def verify(self) -> bool:
        """Whether Z3 checks each proof. One that it refutes gives a warning, and is not used."""
        return self._verify

    @verify.setter
    def verify(self, is_on: bool) -> None:
        if is_on and importlib.util.find_spec("z3") is None:
            raise Error("the checking mode needs Z3's Python package: pip install z3-solver")
        self._verify = bool(is_on)

    def _count(
        self, tally: Tally, question: sympy.Basic, answer: sympy.Basic | None, seconds: float
    ) -> None:
        with self._lock:
            tally.asked += 1
            tally.seconds += seconds
            if answer is not None:
                tally.answered += 1
                self.decisions.append((question, answer))

    def _count_check(self, verdict: bool | None) -> None:
        with self._lock:
            self.confirmed += verdict is True
            self.refuted += verdict is False
            self.undecided += verdict is None

    def __str__(self) -> str:
        conditions, indices = self.conditions, self.indices
        lines = [
            f"decided {conditions.answered} of {conditions.asked} conditions"
            f" in {conditions.seconds:.2f} s",
            f"simplified {indices.answered} of {indices.asked} indices in {indices.seconds:.2f} s",
        ]
        if self.verify:
            lines.append(
                f"Z3 confirmed {self.confirmed} proofs, refuted {self.refuted}"
                f" and gave up on {self.undecided}"
            )
        return "\n".join(lines)
