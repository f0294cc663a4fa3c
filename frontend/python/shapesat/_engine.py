"""The engines that the package's functions share."""

import functools
import threading

from . import _core

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)

standard_rules = functools.cache(_core.Rules.standard)


class _Engines(threading.local):
    def __init__(self) -> None:
        self.by_effort: dict[str, _core.Engine] = {}


_engines = _Engines()


def parse_effort(name: str) -> _core.Effort:
    if not isinstance(name, str) or name not in _core.Effort.__members__:
        raise ValueError(f"expected the effort 'none', 'fast', 'default' or 'max', not {name!r}")
    return _core.Effort[name]


def default_engine(effort: str = "default") -> _core.Engine:
    """An engine with the standard rules. Each thread has its own, so they work in parallel."""
    engines = _engines.by_effort
    if not isinstance(effort, str) or effort not in engines:
        engines[effort] = _core.Engine(standard_rules(), parse_effort(effort))
    return engines[effort]
