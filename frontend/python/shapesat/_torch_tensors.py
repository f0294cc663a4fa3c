"""Calls on PyTorch's tensors, which run on its current stream and take its memory."""

import sys
import threading
from collections.abc import Iterable
from typing import Any

from . import _core
from ._arrays import DEFAULT_STREAM


class TorchCall:
    """One call that has a PyTorch tensor among its inputs."""

    def __init__(self, device: Any) -> None:
        self._torch = sys.modules["torch"]
        self._device = device
        self._thread = threading.get_ident()
        self._stream = self._torch.cuda.current_stream(device) if device.type == "cuda" else None

    @staticmethod
    def among(values: Iterable[Any], gpu: int | None) -> "TorchCall | None":
        """`gpu` holds the inputs of other libraries, if any does."""
        torch = sys.modules.get("torch")
        devices = [value.device for value in values if is_tensor(value)]
        if torch is None or not devices:
            return None
        elsewhere = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
        return TorchCall(next((each for each in devices if each.type == "cuda"), elsewhere))

    @property
    def stream(self) -> int:
        return (self._stream and self._stream.cuda_stream) or DEFAULT_STREAM

    def borrow(self, tensor: Any) -> _core.Borrowed:
        if tensor.requires_grad and self._torch.is_grad_enabled():
            raise TypeError("no gradient is computed: pass `.detach()`, or use `torch.no_grad()`")
        # Fake tensors, wrappers and those whose storage was freed have a shape and no elements.
        if tensor.numel() and (tensor.is_meta or not _has_memory(tensor)):
            raise TypeError("expected a tensor that holds its elements")
        plain = tensor.resolve_neg() if tensor.is_neg() else tensor
        return _core.Borrowed(self._torch.utils.dlpack.to_dlpack(plain), False)

    def allocate(self, size: int) -> Any:
        # The work may have moved to a thread with a larger stack, which has another stream.
        if self._stream is None or threading.get_ident() == self._thread:
            return self._torch.empty(size, dtype=self._torch.uint8, device=self._device)
        with self._torch.cuda.stream(self._stream):
            return self._torch.empty(size, dtype=self._torch.uint8, device=self._device)

    def from_bytes(self, memory: Any, dtype: str, shape: list[int]) -> Any:
        tensor = self._torch.empty(0, dtype=getattr(self._torch, dtype), device=self._device)
        return tensor.set_(memory.untyped_storage(), 0, shape)

    def from_numpy(self, array: Any) -> Any:
        if array.dtype.char == "H":
            return self._torch.from_numpy(array.view("int16")).view(self._torch.bfloat16)
        return self._torch.from_numpy(array.view(array.dtype.str))


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _has_memory(tensor: Any) -> bool:
    storage = tensor.untyped_storage()
    last = sum(
        (extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    needed = (tensor.storage_offset() + last + 1) * tensor.element_size()
    is_real = storage.device == tensor.device
    return bool(is_real and storage.nbytes() >= needed and storage.data_ptr())
