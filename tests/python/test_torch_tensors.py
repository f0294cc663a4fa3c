"""`shapesat.compile` on PyTorch's tensors."""

import types

import numpy as np
import pytest

import shapesat

torch = pytest.importorskip("torch")

SOURCE = "x[1:].T * 2, x.sum(), x.shape[0], x[:0]"


@pytest.mark.parametrize("device", ["cpu", "interpreter"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_tensors_give_tensors(device, dtype):
    function = shapesat.compile(SOURCE, device=device)
    whole = torch.arange(12).reshape(3, 4).to(dtype)
    for x in (whole, whole.T, whole[:, 1::2], whole[0].expand(2, 4)):
        doubled, total, rows, empty = function(x)
        for got, want in [(doubled, x[1:].T * 2), (total, x.sum()), (empty, x[:0])]:
            torch.testing.assert_close(got, want, rtol=0, atol=0)
            assert got.is_contiguous()
        assert type(rows) is np.int64 and rows == len(x)


def test_an_output_is_an_ordinary_tensor():
    result = shapesat.compile("x[:] + y[:]")(torch.ones(3), np.float32([1, 2, 3]))
    assert result._base is None and result.resize_(40)[:3].tolist() == [2, 3, 4]


def test_a_negated_view_keeps_its_sign():
    x = torch.tensor([1 + 2j]).conj().imag
    assert shapesat.compile("x[:] + 0")(x).tolist() == [-2]


def test_no_gradient_is_lost_silently():
    function, x = shapesat.compile("x[:] * 2"), torch.ones(2, requires_grad=True)
    with pytest.raises(TypeError, match="x: no gradient"):
        function(x)
    with torch.no_grad():
        assert function(x).tolist() == [2, 2]


def shrunk(size):
    tensor = torch.ones(1000)[1:]
    tensor.untyped_storage().resize_(size)
    return tensor


def test_no_output_is_made_where_tensors_are_faked():
    x = torch.ones(2)
    with torch._subclasses.FakeTensorMode(), pytest.raises((TypeError, RuntimeError)):
        shapesat.compile("x[:] * 2")(x)


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2, dtype=torch.int16),
        lambda: torch.ones(2).to_sparse(),
        lambda: torch.ones(2, device="meta"),
        lambda: torch._efficientzerotensor(4),
        lambda: torch._subclasses.FakeTensorMode().from_tensor(torch.ones(2)),
        lambda: torch.masked.masked_tensor(torch.ones(2), torch.ones(2, dtype=torch.bool)),
        lambda: shrunk(0),
        lambda: shrunk(8),
    ],
)
def test_a_tensor_that_cannot_be_read_is_named(make):
    with pytest.raises(TypeError, match=r"^x: "):
        shapesat.compile("x[:] * 2")(make())


def test_the_allocators_error_reaches_the_caller():
    with pytest.raises(RuntimeError, match="allocate"):
        shapesat.compile("x[0] + ones(n)", device="cpu")(x=torch.ones(1), n=2**55)


@pytest.mark.parametrize(("handle", "stream"), [(0, 1), (4096, 4096)])
def test_a_gpus_work_goes_to_the_current_stream(monkeypatch, handle, stream):
    from shapesat._torch_tensors import TorchCall

    current = {torch.device("cuda", 1): types.SimpleNamespace(cuda_stream=handle)}
    monkeypatch.setattr(torch.cuda, "current_stream", current.__getitem__)
    assert TorchCall.among([torch.ones(1)], 1).stream == stream
