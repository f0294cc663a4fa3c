"""Compiled programs, and the arrays that they take and give."""

import os
import sys
import threading
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from . import _core
from ._arguments import as_choice, checked_text
from ._engine import INT64_MAX, INT64_MIN

Device: TypeAlias = Literal["auto", "cpu", "cuda", "interpreter"]

#: By NumPy's kind and item size, as `dtype.name` takes longer than a small kernel.
_DTYPES = {
    ("b", 1): "bool",
    ("u", 1): "uint8",
    ("i", 4): "int32",
    ("i", 8): "int64",
    ("f", 2): "float16",
    ("f", 4): "float32",
    ("f", 8): "float64",
}
#: DLPack's device types, and its name for CUDA's default stream.
_HOST_DEVICES = (1, 3)
_CUDA_DEVICE = 2
_DEFAULT_STREAM = 1

#: A fork waits for NumPy's import, whose lock would else stay taken in the child.
_importing = threading.RLock()
os.register_at_fork(
    before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_importing.release
)


class Executable:
    """A program that is compiled when it is first called, once for all sizes. See `compile`.

    Threads may share it; their calls take turns.
    """

    __module__ = "shapesat"

    def __init__(
        self,
        engine: _core.Engine,
        program: _core.Program,
        device: Device,
        leading: Sequence[str] = (),
    ) -> None:
        with _importing:
            import numpy  # noqa: F401 (calls need it)
        self._core = _core.Executable(engine, program, as_choice(_core.Device, device))
        self._parameters = list(dict.fromkeys([*leading, *program.parameters()]))
        # Python normalizes the names in a call, so that `µ=1` arrives as a Greek letter.
        self._keywords = {unicodedata.normalize("NFKC", name): name for name in self._parameters}
        self._keywords |= {name: name for name in self._parameters}
        self._device = device

    def __repr__(self) -> str:
        return f"<shapesat.Executable({', '.join(self._parameters)}) on {self._device}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes the inputs by name, or in the order of their declarations.

        Gives the output, or a tuple of several. They are NumPy arrays and scalars; but if an input
        lies on a GPU, tensors stay there, as objects for any library's `from_dlpack`.
        """
        if len(args) > len(self._parameters):
            raise TypeError(
                f"expected at most the arguments ({', '.join(self._parameters)}), not {len(args)}"
            )
        inputs = dict(zip(self._parameters, args, strict=False))
        for keyword, value in kwargs.items():
            if (name := self._keywords.get(keyword) or checked_text(keyword)) in inputs:
                raise TypeError(f"{name} was given twice")
            inputs[name] = value
        arrays = [(name, _as_array(name, value)) for name, value in inputs.items()]
        outputs = [_as_result(output) for output in self._core.run(arrays)]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @property
    def notes(self) -> list[str]:
        """What to know about the last call, such as that there was no GPU for it."""
        return self._core.notes()


def _as_result(output: Any) -> Any:
    if not hasattr(output, "view"):
        return output
    # The view makes int64 `np.int64`, which is not the `np.longlong` that it arrives as.
    array = output.view(output.dtype.str)
    return array if array.ndim else array[()]


def _as_array(name: str, value: Any) -> Any:
    """A dense NumPy array, or the DLPack capsule of an array on a GPU."""
    import numpy as np

    # `np.ma` would import that module, and without it there is no masked array.
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"{name}: expected a plain array, not a masked one")
    if isinstance(value, int) and not isinstance(value, bool):
        if not INT64_MIN <= value <= INT64_MAX:
            raise OverflowError(f"{name}: expected an integer that fits int64")
    elif not isinstance(value, bool | float | np.ndarray | np.generic):
        if not hasattr(value, "__dlpack_device__"):
            raise TypeError(
                f"{name}: expected a number, a NumPy array or a DLPack array, "
                f"not {type(value).__name__}"
            )
        kind, _ = value.__dlpack_device__()
        if kind == _CUDA_DEVICE:
            return value.__dlpack__(stream=_DEFAULT_STREAM)
        if kind not in _HOST_DEVICES:
            raise TypeError(f"{name}: expected an array on the CPU or on CUDA, not device {kind}")
        value = np.from_dlpack(value)
    array = np.asarray(value)
    if (dtype := _DTYPES.get((array.dtype.kind, array.itemsize))) is None:
        known = ", ".join(_DTYPES.values())
        raise TypeError(f"{name}: expected one of {known}, not {array.dtype}")
    if dtype == "bool" and array.view(np.uint8).max(initial=0) > 1:
        # To NumPy any byte but 0 is true, and images are known to hold 255.
        array = array.view(np.uint8) != 0
    array = np.asarray(array, dtype, "C")
    return array if array.flags.aligned else array.copy()
