"""Turns the hook on and off."""

from __future__ import annotations

import threading
import weakref
from typing import Any

from .._engine import standard_rules
from ._adviser import Adviser
from ._internals import Patches, Sizes
from ._report import Report

_switch = threading.RLock()
_current: Hook | None = None


class Hook(Report):
    """What `enable` returns. Printing it gives a report, and `with` takes that call back."""

    __module__ = "shapesat.torch"

    def __init__(self) -> None:
        super().__init__()
        self._calls = 0
        self._advisers: weakref.WeakKeyDictionary[Any, Adviser] = weakref.WeakKeyDictionary()
        # Missing rule files should fail here, and not in the middle of a compilation.
        standard_rules()
        self._patches = Patches(self._adviser)

    def _adviser(self, env: Any) -> Adviser:
        if (adviser := self._advisers.get(env)) is None:
            with self._lock:
                adviser = self._advisers.setdefault(env, Adviser(Sizes(env), self))
        return adviser

    def __enter__(self) -> Hook:
        return self

    def __exit__(self, *error: object) -> None:
        with _switch:
            self._calls -= 1
            if self is _current and self._calls == 0:
                disable()


def enable() -> Hook:
    """Has `torch.export` and `torch.compile` ask shapesat, in all threads, until `disable`.

    While it is on, another call gives the same object. Raises `shapesat.Error`, and changes
    nothing, if this release of PyTorch is not supported.
    """
    global _current
    with _switch:
        _current = _current or Hook()
        _current._calls += 1
        return _current


def disable() -> None:
    """Takes back every call of `enable`. What was exported or compiled meanwhile stays valid."""
    global _current
    with _switch:
        if _current is not None:
            _current._patches.remove()
            _current._advisers.clear()
            _current = None
