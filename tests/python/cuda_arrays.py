"""Passes DLPack arrays through the CUDA stand-in, whose device memory is the host's."""

import ctypes

import numpy as np
import pytest

import shapesat

CPU, CUDA = 1, 2
_pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
_pointer_of.restype, _pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]


class Relabelled:
    """`array`, said to lie on `device`."""

    def __init__(self, array, device):
        self.array, self.device = array, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None, **_):
        assert stream == (1 if self.device == CUDA else None)
        capsule = self.array.__dlpack__()
        # A DLTensor starts with its data's address, and then its device's type.
        ctypes.c_int.from_address(_pointer_of(capsule, b"dltensor") + 8).value = self.device
        return capsule


def main():
    function = shapesat.compile("x: f32[n, m]\nreturn x.T + 1, n")
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    once, rows = function(Relabelled(x, CUDA))
    twice, columns = function(once)
    assert (rows, columns, twice.__dlpack_device__()) == (2, 3, (CUDA, 0))
    # The stand-in runs a kernel only once its stream is waited for.
    np.testing.assert_array_equal(np.from_dlpack(Relabelled(twice, CPU)), x + 2)
    assert function(Relabelled(x[:0], CUDA))[1] == 0

    with pytest.raises(TypeError, match="x: expected a contiguous"):
        function(Relabelled(x.T, CUDA))
    with pytest.raises(TypeError, match="x: expected one of"):
        function(Relabelled(x.astype(np.int16), CUDA))
    with pytest.raises(shapesat.Error, match="the CPU was asked for"):
        shapesat.compile("x: f32[n, m]\nreturn x + 1", device="cpu")(once)
    with pytest.raises(shapesat.Error, match="host memory"):
        shapesat.compile("x: f32[n, m]\nreturn x + 1", device="interpreter")(once)
    print("passed")


if __name__ == "__main__":
    main()
