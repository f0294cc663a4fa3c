"""Loads and runs models in ONNX Runtime, in processes of their own, as it may crash."""

from __future__ import annotations

import ctypes
import faulthandler
import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx

from .._error import Error
from ._graph import STANDARD_DOMAINS, Array

_NARROW_FLOATS = ("tensor(bfloat16", "tensor(float8")
_RANDOM = ("Bernoulli", "Multinomial", "Random")

T = TypeVar("T")


class Failure(Exception):
    """The runtime raised an error, or ended its process."""


def isolated(job: Callable[[], T]) -> T:
    """What `job` gives in a fork of this process. It passes on an `Error`, and else fails."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work() -> None:
        # The runtime's last words go to descriptor 2. The progress line keeps a way out.
        if sys.stderr.isatty():
            sys.stderr = os.fdopen(os.dup(sys.stderr.fileno()), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        faulthandler.disable()
        try:
            sender.send((job(), None))
        except Error as error:
            sender.send((None, error))
        except (Exception, KeyboardInterrupt) as error:  # Its errors share no other base.
            sender.send((None, Failure(str(error).strip())))

    process = context.Process(target=work)
    process.start()
    sender.close()
    try:
        result, error = receiver.recv()
    except EOFError:
        raise Failure("ONNX Runtime ended its process") from None
    finally:
        receiver.close()
        process.kill()
        process.join()
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def _nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g.node)


def _seeded(path: Path) -> bytes | Path:
    """The model with one seed for all its random operators, as nodes move and are renamed."""
    model, is_changed = onnx.load(path, "protobuf", load_external_data=False), False
    for node in _nodes(node for part in (model.graph, *model.functions) for node in part.node):
        is_training = node.op_type == "Dropout" and len(node.input) > 2
        is_random = node.domain in STANDARD_DOMAINS and (
            is_training or node.op_type.startswith(_RANDOM)
        )
        if is_random and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1 if is_training else 1.0))
            is_changed = True
    return model.SerializeToString() if is_changed else path


def load(path: Path) -> Any:
    """A session without threads, which a fork can use."""
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise Error("--check needs ONNX Runtime: pip install onnxruntime") from None
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if isinstance(model := _seeded(path), bytes):
        folder = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(folder, str(path.parent))
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise Error(f"--check: ONNX Runtime cannot load {path.name}: {error}") from None


def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


def run(session: Any, feed: Mapping[str, Array]) -> list[Any]:
    """Raises `Failure`. Each run starts its random operators afresh."""
    return isolated(lambda: _run(session, feed))


def _run(session: Any, feed: Mapping[str, Array]) -> list[Any]:
    """`session.run` knows only NumPy's own types, which lack bfloat16 and the 8-bit floats."""
    from onnxruntime import OrtValue

    infos = (*session.get_inputs(), *session.get_outputs())
    if not any(info.type.startswith(_NARROW_FLOATS) for info in infos):
        return list(session.run(None, feed))
    inputs = {
        name: OrtValue.ortvalue_from_numpy_with_onnx_type(
            array.view(f"u{array.itemsize}"), onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        )
        for name, array in feed.items()
    }
    return list(map(_copy_out, session.run_with_ort_values(None, inputs)))


def _copy_out(value: Any) -> Array:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    if not is_float(dtype):
        return np.array(value.numpy())
    data = ctypes.string_at(value.data_ptr(), math.prod(value.shape()) * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(value.shape())
