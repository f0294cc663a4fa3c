"""The arrays that a compiled program takes and gives, but for PyTorch's."""

import sys
from typing import Any

from . import _core
from ._engine import INT64_MAX, INT64_MIN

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
#: DLPack's device types: the CPU and pinned memory, and CUDA's own and managed memory.
_HOST_DEVICES = (1, 3)
_CUDA_DEVICES = (2, 13)
#: DLPack's and CUDA's names for streams. The legacy default stream orders each thread's too.
DEFAULT_STREAM = 1
_THREADS_STREAM = 2
_NO_STREAM = -1


class DeviceArray:
    """An output on a GPU, for any library's `from_dlpack` or for another call."""

    def __init__(self, array: Any, written: _core.Event) -> None:
        self._array, self._written = array, written

    def __dlpack_device__(self) -> tuple[int, int]:
        device: tuple[int, int] = self._array.__dlpack_device__()
        return device

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        """Makes `stream` wait for the work that writes it, or without one waits itself."""
        if stream is None:
            self._written.wait()
        elif stream != _NO_STREAM:
            self._written.precede(stream)
        return self._array.__dlpack__(**options)


def gpu_of(value: Any) -> int | None:
    if not hasattr(value, "__dlpack_device__"):
        return None
    kind, index = value.__dlpack_device__()
    return int(index) if kind in _CUDA_DEVICES else None


def stream_of(value: Any) -> int | None:
    """The stream that the library of an array on a GPU works on now, if it says."""
    stream: int | None = getattr(value, "__cuda_array_interface__", {}).get("stream")
    return DEFAULT_STREAM if stream == _THREADS_STREAM else stream


def borrow(value: Any, stream: int) -> _core.Borrowed:
    """What is on a GPU is ready for `stream`."""
    import numpy as np

    # `np.ma` would import that module, and without it there is no masked array.
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError("expected a plain array, not a masked one")
    if isinstance(value, int) and not isinstance(value, bool):
        if not INT64_MIN <= value <= INT64_MAX:
            raise OverflowError("expected an integer that fits int64")
    elif not isinstance(value, bool | float | np.ndarray | np.generic):
        return _core.Borrowed(_export(value, stream), False)
    array = np.asarray(value)
    dtype = _DTYPES.get((array.dtype.kind, array.itemsize))
    if dtype is None and array.dtype.name != "bfloat16":
        raise TypeError(
            f"expected one of {', '.join(_DTYPES.values())}, bfloat16, not {array.dtype}"
        )
    array = array.view(np.uint16) if dtype is None else np.asarray(array, dtype)
    return _core.Borrowed(array if array.flags.aligned else array.copy(), dtype is None)


def _export(value: Any, stream: int) -> Any:
    if not hasattr(value, "__dlpack_device__"):
        raise TypeError(
            f"expected a number, a NumPy array or a DLPack array, not {type(value).__name__}"
        )
    kind, _ = value.__dlpack_device__()
    if kind not in _HOST_DEVICES + _CUDA_DEVICES:
        raise TypeError(f"expected an array on the CPU or on CUDA, not device {kind}")
    consumer = stream if kind in _CUDA_DEVICES else None
    try:
        return value.__dlpack__(stream=consumer, max_version=(1, 0))
    except TypeError:  # The protocol's way to find a library that predates DLPack 1.0.
        return value.__dlpack__(stream=consumer)


def as_numpy(output: Any) -> Any:
    if output.dtype.char == "H":
        import ml_dtypes

        array = output.view(ml_dtypes.bfloat16)
    else:
        # The view makes int64 `np.int64`, which is not the `np.longlong` that it arrives as.
        array = output.view(output.dtype.str)
    return array if array.ndim else array[()]
