"""Reads and writes model files. Weights in external files are streamed, never held in memory."""

from __future__ import annotations

import filecmp
import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import onnx
from google.protobuf.message import DecodeError, EncodeError
from onnx import TensorProto

from .._arguments import checked_text
from .._error import Error
from ._validate import check_text
from ._write import copy_fields

#: An external tensor this small may hold sizes, so it is read in.
_LARGEST_INLINED = 512
#: Each weight starts on a page, so that a runtime can map it.
_ALIGNMENT = 4096
_CHUNK = 1 << 20
#: Protobuf's limit.
_LARGEST_FILE = 2**31 - 1


def _tensors(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[TensorProto]:
    sparse = list(getattr(graph, "sparse_initializer", ()))
    yield from getattr(graph, "initializer", ())
    attributes = (attribute for node in graph.node for attribute in node.attribute)
    for attribute in (*getattr(graph, "attribute_proto", ()), *attributes):
        yield from (attribute.t, *attribute.tensors)
        sparse += [attribute.sparse_tensor, *attribute.sparse_tensors]
        for body in (attribute.g, *attribute.graphs):
            yield from _tensors(body)
    yield from (part for tensor in sparse for part in (tensor.values, tensor.indices))


def _external(model: onnx.ModelProto) -> list[TensorProto]:
    tensors = itertools.chain(_tensors(model.graph), *map(_tensors, model.functions))
    return [tensor for tensor in tensors if tensor.data_location == TensorProto.EXTERNAL]


def _locate(tensor: TensorProto, model: Path) -> tuple[Path, int, int]:
    """The file, offset and length of an external tensor of the model at that path."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location, what = Path(entries.get("location", "")), f"the external data of '{tensor.name}'"
    path = model.parent / location
    if location.is_absolute() or ".." in location.parts:
        raise Error(f"{what} is outside the model's folder: {location}")
    if not path.is_file():
        raise Error(f"{what} is missing: {path}")
    # In a download cache, both the model and its data are links into one other folder.
    if not any(
        map(path.resolve().is_relative_to, (model.parent.resolve(), model.resolve().parent))
    ):
        raise Error(f"{what} is a link that leaves the model's folder: {location}")
    size = path.stat().st_size
    try:
        offset = int(entries.get("offset", 0))
        length = int(entries.get("length", size - offset))
    except ValueError:
        raise Error(f"{what} has an offset or length that is no number") from None
    if min(offset, length) < 0 or offset + length > size:
        raise Error(f"{what} is cut short: {path} has {size} bytes, not {offset + length}")
    return path, offset, length


def _chunks(path: Path, offset: int, length: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(offset)
        for done in range(0, length, _CHUNK):
            yield file.read(min(_CHUNK, length - done))


def _read(path: Path) -> bytes:
    if path.is_char_device() or path.stat().st_size > _LARGEST_FILE:
        raise Error(f"{path} is no ONNX model, which is a file of at most 2 GB")
    return path.read_bytes()


def load(path: Path, target: Path | None) -> onnx.ModelProto:
    """Raises if writing `target` would replace the model's external data."""
    try:
        model = onnx.load_model_from_string(_read(path))
    except DecodeError:
        raise Error(
            f"{path} is truncated, is no ONNX model, or nests bodies deeper than protobuf reads"
        ) from None
    check_text(model)
    for tensor in _external(model):
        place = _locate(tensor, path)
        if target is not None and place[0].resolve() == target.resolve():
            raise Error(f"cannot write {target}: it holds the external data of {path}")
        if place[2] <= _LARGEST_INLINED:
            tensor.raw_data = b"".join(_chunks(*place))
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    return model


def _copy_weights(
    tensors: list[TensorProto], source: Path, file: BinaryIO
) -> list[tuple[int, int]]:
    """Gives the new offset and length of each. Tensors that shared their data still do."""
    origins = [_locate(tensor, source) for tensor in tensors]
    places = {}
    for path, offset, length in dict.fromkeys(origins):
        file.write(bytes(-file.tell() % _ALIGNMENT))
        places[path, offset, length] = file.tell(), length
        file.writelines(_chunks(path, offset, length))
    return [places[origin] for origin in origins]


def _stage_weights(model: onnx.ModelProto, source: Path, staged: Path, target: Path) -> Path | None:
    """Copies the external data beside `staged`, under a name that no other data has at `target`."""
    tensors = _external(model)
    if not tensors:
        return None
    data = staged.with_name(f"{checked_text(target.name)}.data")
    with data.open("wb") as file:
        places = _copy_weights(tensors, source, file)
    for number in itertools.count(1):
        other = target.with_name(data.name)
        if not other.exists() or filecmp.cmp(other, data, shallow=False):
            break
        data = data.rename(data.with_name(f"{target.name}.{number}.data"))
    for tensor, (offset, length) in zip(tensors, places, strict=True):
        tensor.ClearField("external_data")
        for key, value in (("location", data.name), ("offset", offset), ("length", length)):
            tensor.external_data.add(key=key, value=str(value))
    return data


def _header(number: int, length: int) -> bytes:
    """What precedes a message of this length in the field with this number, which is below 16."""
    digits = [length >> shift & 127 for shift in range(0, max(length.bit_length(), 1), 7)]
    return bytes([number << 3 | 2, *(digit | 128 for digit in digits[:-1]), digits[-1]])


def _serialized(model: onnx.ModelProto) -> list[bytes]:
    """In pieces, one for each weight: protobuf would hold the whole three times over."""
    head, rest = onnx.ModelProto(), onnx.GraphProto()
    copy_fields(model, head, ("graph",))
    copy_fields(model.graph, rest, ("initializer",))
    graph = [rest.SerializeToString()]
    for data in (tensor.SerializeToString() for tensor in model.graph.initializer):
        graph += [_header(rest.INITIALIZER_FIELD_NUMBER, len(data)), data]
    pieces = [
        head.SerializeToString(),
        _header(head.GRAPH_FIELD_NUMBER, sum(map(len, graph))),
        *graph,
    ]
    if sum(map(len, pieces)) > _LARGEST_FILE:
        raise EncodeError
    return pieces


def save(model: onnx.ModelProto, source: Path, target: Path, vet: Callable[[Path], None]) -> None:
    """Writes `model`, with the external data of `source`, unless `vet` raises on a staged copy.

    The model file is replaced last and at once, and no data that an earlier one reads is changed.
    """
    if not target.parent.is_dir():
        raise Error(f"cannot write {target}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise Error(f"cannot write {target}: it is no regular file")
    with tempfile.TemporaryDirectory(prefix=".shapesat-", dir=target.parent) as scratch:
        staged = Path(scratch, target.name)
        data = _stage_weights(model, source, staged, target)
        try:
            with staged.open("wb") as file:
                file.writelines(_serialized(model))
        except EncodeError:
            raise Error("the model is over 2 GB: save its weights as external data") from None
        vet(staged)
        if data is not None:
            data.replace(target.with_name(data.name))
        staged.replace(target)
