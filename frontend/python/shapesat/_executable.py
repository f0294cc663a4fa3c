"""Compiled programs."""

import os
import sys
import threading
import unicodedata
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from . import _core
from ._arguments import as_choice, checked_text
from ._arrays import DEFAULT_STREAM, DeviceArray, as_numpy, borrow, gpu_of, stream_of
from ._torch_tensors import TorchCall, is_tensor

Device: TypeAlias = Literal["auto", "cpu", "cuda", "interpreter"]
_InUse: TypeAlias = deque[tuple[_core.Event, list[_core.Borrowed]]]

# NVRTC and cuBLAS may have come with PyTorch.
_core.set_package_folders([entry for entry in sys.path if str(entry).startswith("/")])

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
        # Inputs that queued work reads, and whose libraries might else reuse their memory.
        self._in_use: _InUse = deque()
        self._holding = threading.Lock()
        weakref.finalize(self, _wait_for, self._in_use)

    def __repr__(self) -> str:
        return f"<shapesat.Executable({', '.join(self._parameters)}) on {self._device}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes the inputs by name, or in the order of their declarations.

        Gives the output, or a tuple of several. Numbers are NumPy scalars. Tensors are
        PyTorch's if an input is. Otherwise they are NumPy arrays, or if an input lies on a GPU,
        objects there for any library's `from_dlpack`.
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
        outputs = self._run(inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _run(self, inputs: dict[str, Any]) -> list[Any]:
        on_gpu = {
            name: (gpu, stream_of(value))
            for name, value in inputs.items()
            if not is_tensor(value) and (gpu := gpu_of(value)) is not None
        }
        gpu = next((each for each, _ in on_gpu.values()), None)
        torch = TorchCall.among(inputs.values(), gpu)
        stream = next((own for _, own in on_gpu.values() if own), DEFAULT_STREAM)
        stream = torch.stream if torch else stream
        arrays = {name: _borrow(name, value, stream, torch) for name, value in inputs.items()}
        try:
            outputs = self._core.run(arrays, stream, torch.allocate if torch else None)
        finally:
            if gpu is not None:
                done = _core.Event(gpu, stream)
                at_risk = [
                    arrays[name]
                    for name, (_, own) in on_gpu.items()
                    if own != stream and not isinstance(inputs[name], DeviceArray)
                ]
                self._hold(done, at_risk)
        results = []
        for kind, output in outputs:
            if kind == "device":
                results.append(DeviceArray(output, done))
            elif torch is None or kind == "number":
                results.append(as_numpy(output))
            else:
                results.append(
                    torch.from_numpy(output) if kind == "host" else torch.from_bytes(*output)
                )
        return results

    def _hold(self, done: _core.Event, arrays: list[_core.Borrowed]) -> None:
        with self._holding:
            while self._in_use and self._in_use[0][0].is_done():
                self._in_use.popleft()
            if arrays:
                self._in_use.append((done, arrays))

    @property
    def notes(self) -> list[str]:
        """What to know about the last call, such as that there was no GPU for it."""
        return self._core.notes()


def _borrow(name: str, value: Any, stream: int, torch: TorchCall | None) -> _core.Borrowed:
    try:
        return torch.borrow(value) if torch and is_tensor(value) else borrow(value, stream)
    except OverflowError as error:
        raise OverflowError(f"{name}: {error}") from None
    except (TypeError, BufferError, RuntimeError) as error:
        raise TypeError(f"{name}: {error}") from None


def _wait_for(in_use: _InUse) -> None:
    for done, _ in in_use:
        done.wait()
