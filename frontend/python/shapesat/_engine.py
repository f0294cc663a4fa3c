"""The engines that the package's functions share."""

import functools
import threading

from . import _core

_local = threading.local()

standard_rules = functools.cache(_core.Rules.standard)


def default_engine() -> _core.Engine:
    """An engine with the standard rules. Each thread has its own, so they work in parallel."""
    engine: _core.Engine | None = getattr(_local, "engine", None)
    if engine is None:
        engine = _local.engine = _core.Engine(standard_rules())
    return engine
