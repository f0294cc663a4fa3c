"""Passes DLPack arrays through the CUDA stand-in, whose device memory is the host's.

The stand-in runs a stream's work only once that is waited for. Each scenario needs a process.
"""

import ctypes
import os
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import shapesat

CPU, CUDA, MANAGED = 1, 2, 13
_pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
_pointer_of.restype, _pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
X = np.arange(6, dtype=np.float32).reshape(2, 3)


class Relabelled:
    """`array`, said to lie on `device`, and to belong to a library that works on `stream`."""

    def __init__(self, array, device=CUDA, stream=None):
        self.array, self.device, self.stream = array, device, stream
        if stream:
            self.__cuda_array_interface__ = {"stream": stream}

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None, max_version=None, **_):
        assert stream == (None if self.device == CPU else self.stream or 1)
        inner = None if isinstance(self.array, np.ndarray) else stream
        capsule = self.array.__dlpack__(stream=inner, max_version=max_version)
        # The device's type follows the data's address, and that a header of 32 bytes.
        start = _pointer_of(capsule, b"dltensor_versioned") + 32
        ctypes.c_int.from_address(start + 8).value = self.device
        return capsule


class Unversioned(Relabelled):
    def __dlpack__(self, stream=None):
        capsule = self.array.__dlpack__()
        ctypes.c_int.from_address(_pointer_of(capsule, b"dltensor") + 8).value = self.device
        return capsule


def fetch(array):
    return np.from_dlpack(Relabelled(array, CPU)).copy()


def calls():
    """Those since the last time."""
    log = Path(os.environ["STAND_IN_LOG"])
    names = log.read_text().split()
    log.write_text("")
    return names


def run_stream(handle):
    ctypes.CDLL("libcuda.so.1").cuStreamSynchronize(ctypes.c_void_p(handle))


def nothing_is_copied_or_waited_for():
    function = shapesat.compile("x: f32[n, m]\nreturn x.T + 1, n")
    once, rows = function(Relabelled(X))
    twice, columns = function(once)
    del once
    assert (rows, columns, twice.__dlpack_device__()) == (2, 3, (CUDA, 0))
    assert function(Relabelled(X[:0]))[1] == 0
    made = calls()
    assert made.count("cuLaunchKernel") == 2
    assert not [name for name in made if "Memcpy" in name or "Synchronize" in name]
    scaled = shapesat.compile("x: f32[n, m]\nby: f32[()]\nreturn x * by")
    result = scaled(twice, np.float32(3))
    assert not [name for name in calls() if "Synchronize" in name]
    np.testing.assert_array_equal(fetch(result), (X + 2) * 3)


def every_kind_of_array_is_read_in_place():
    function = shapesat.compile("x: f32[n, m]\nreturn x * 2")
    frozen = np.broadcast_to(X[0], (2, 3))
    for array in [
        *map(Relabelled, (X.T, X[::-1, ::2], frozen)),
        Relabelled(X, MANAGED),
        Unversioned(X),
    ]:
        np.testing.assert_array_equal(fetch(function(array)), array.array * 2)
    assert not [name for name in calls() if "Memcpy" in name]
    truths = Relabelled(np.uint8([255, 0, 2]).view(bool))
    negated, count = shapesat.compile("b: bool[n]\nreturn ~b, b.sum()")(truths)
    assert (fetch(negated).tolist(), fetch(count)) == ([False, True, False], 2)
    halves = shapesat.compile("n // 2")(Relabelled(np.arange(9)[::-3]))
    assert fetch(halves).tolist() == [4, 2, 1]


def the_work_goes_to_the_callers_stream():
    x = X.copy()
    function = shapesat.compile("x: f32[n, m]\nreturn x + 1")
    result = function(Relabelled(x, stream=40))
    run_stream(1)
    x += 10
    run_stream(40)
    x += 10
    np.testing.assert_array_equal(fetch(result), X + 11)


def an_output_outlasts_its_readers_on_other_streams():
    function = shapesat.compile("x: f32[n, m]\nreturn x + 1")
    first = function(Relabelled(X, stream=40))
    second = function(Relabelled(first, stream=80))
    del first
    run_stream(40)
    run_stream(1)
    assert "cuCtxSynchronize" not in calls()
    np.testing.assert_array_equal(fetch(second), X + 2)


def an_input_is_kept_until_it_has_been_read():
    function = shapesat.compile("x: f32[n, m]\nreturn x + 1")
    x = X.copy()
    is_alive = weakref.ref(x)
    result = function(Relabelled(x))
    del x
    function(result)
    assert is_alive() is not None
    run_stream(1)
    function(result)
    assert is_alive() is None


def errors_name_the_argument():
    source = "x: f32[n, m]\nreturn x + 1"
    with pytest.raises(TypeError, match="x: expected one of"):
        shapesat.compile(source)(Relabelled(X.astype(np.int16)))
    unaligned = np.frombuffer(b" " + X.tobytes(), np.float32, offset=1).reshape(2, 3)
    with pytest.raises(shapesat.Error, match="`x`: its memory is not aligned"):
        shapesat.compile(source)(Relabelled(unaligned))
    with pytest.raises(shapesat.Error, match="`x` lies on a GPU, but the CPU was asked for"):
        shapesat.compile(source, device="cpu")(Relabelled(X))
    with pytest.raises(shapesat.Error, match="`x` lies on a GPU, but the interpreter"):
        shapesat.compile(source, device="interpreter")(Relabelled(X))


def a_forked_process_leaves_its_parents_gpu_alone():
    source = "x: f32[n, m]\nreturn (broadcast_to(x, (2**30, n, m)) + 1)[0]"
    chosen = shapesat.compile(source, effort="none")
    forced = shapesat.compile(source, device="cuda")
    kept = forced(Relabelled(X))
    np.testing.assert_array_equal(chosen(X), X + 1)
    assert calls().count("cuLaunchKernel") == 2
    if (child := os.fork()) == 0:
        status = 1
        try:
            del kept
            np.testing.assert_array_equal(chosen(X), X + 1)
            assert "forked" in chosen.notes[0]
            with pytest.raises(shapesat.Error, match="forked after CUDA had started"):
                forced(X)
            del chosen, forced
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("passed")
