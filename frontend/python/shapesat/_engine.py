"""The engines that the package's functions share, and the constants of the core."""

import functools
import threading

from . import _core
from ._arguments import as_choice

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)
MAX_EXPONENT = _core.max_exponent
#: The kinds of node that have no operands.
LEAVES = ("int", "bool", "var")

standard_rules = functools.cache(_core.Rules.standard)


class _Engines(threading.local):
    def __init__(self) -> None:
        self.by_effort: dict[str, _core.Engine] = {}


_engines = _Engines()


def default_engine(effort: str = "default") -> _core.Engine:
    """An engine with the standard rules. Each thread has its own, so they work in parallel."""
    engines = _engines.by_effort
    if not isinstance(effort, str) or effort not in engines:
        engines[effort] = _core.Engine(standard_rules(), as_choice(_core.Effort, effort))
    return engines[effort]
