"""Runs two models in ONNX Runtime at several sizes, and compares their outputs."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .._error import Error
from ._axes import Premises, formula_of
from ._graph import Array, declared_extents, named_axes
from ._sizes import Sizes, symbol

#: Tried for all axes at once, and then mixed, until enough sizes have run.
_SIZES = (1, 0, 2, 3, 7, 16, 33)
_RUNS = 8
#: Mixed in during the later tries, for a model that has no small inputs. Fewer runs will do then.
_LARGE_SIZES = (1, 2, 64, 224, 1000, 4001)
_LARGE_RUNS = 3
_TRIES = 200
_NARROW_FLOATS = ("tensor(bfloat16", "tensor(float8")
#: A size at which an input would have more elements is skipped.
_LARGEST_INPUT = 1 << 22
#: If the model has no smaller inputs, this many will do.
_LARGEST_DECLARED_INPUT = 1 << 31


def _session(path: Path) -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise Error("--check needs ONNX Runtime: pip install onnxruntime") from None
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no other base.
        raise Error(f"--check: ONNX Runtime cannot load {path.name}: {error}") from None


def _points(axes: list[str], premises: Premises) -> Iterator[dict[str, int]]:
    """Distinct sizes for the axes that meet the assumptions."""
    sizes, rng, seen = Sizes(()), np.random.default_rng(0), set()
    variables = {name: sizes.variable(symbol(name)) for name in axes}
    names = {symbol(name): name for name in axes}
    facts = [sizes.graph.parse(text, "--assume") for text in premises.assume]
    formulas = [(name, formula_of(name, axes, sizes)) for name in axes if premises.trust_names]
    for name, size in (*premises.dims.items(), *formulas):
        facts += [] if size is None else [sizes.index(sizes.equal(variables[name], size))]

    def solve(wishes: list[int]) -> dict[str, int] | None:
        """A counterexample to "these cannot all hold"."""
        claim = sizes.graph.apply(
            "not", sizes.graph.fold("and", [sizes.index(True), *facts, *wishes])
        )
        verdict, point = sizes.graph.prove([claim])
        return {names[key]: size for key, size in point} if verdict is False else None

    for attempt in range(_TRIES):
        is_mixed = attempt % 2 == 1 or attempt >= 2 * len(_SIZES)
        pool = _SIZES if attempt < _TRIES // 2 else _LARGE_SIZES
        point = {a: int(rng.choice(pool)) if is_mixed else _SIZES[attempt // 2] for a in axes}
        wishes: list[int] = []
        for name in axes if facts else ():
            wish = sizes.index(sizes.equal(variables[name], point[name]))
            wishes += [wish] if solve([*wishes, wish]) is not None else []
        solved = solve(wishes) if facts else {}
        if solved is not None and (key := tuple((point | solved).values())) not in seen:
            seen.add(key)
            yield point | solved


def _feed(graph: onnx.GraphProto, point: Mapping[str, int]) -> dict[str, Array] | None:
    rng, feed = np.random.default_rng(0), {}
    defaults = {tensor.name for tensor in graph.initializer}
    for info in (info for info in graph.input if info.name not in defaults):
        extents, kind = declared_extents(info, point), info.type.tensor_type.elem_type
        if extents is None or kind not in onnx.helper.get_all_tensor_dtypes():
            raise Error(
                f"--check cannot make the input '{info.name}': its shape or type is unknown"
            )
        largest = max(point.values(), default=2)
        shape = [size if isinstance(size, int) else largest for size in extents]
        span = math.prod(filter(None, shape))
        if span > _LARGEST_INPUT and largest > 3:
            return None
        if span > _LARGEST_DECLARED_INPUT:
            raise Error(f"--check cannot make the input '{info.name}': {shape} is too large")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
        # Zeros and ones are valid as masks and as indices.
        values = rng.normal(size=shape) if _is_float(dtype) else rng.integers(0, 2, shape)
        feed[info.name] = np.asarray(values).astype(dtype)
    return feed


def _is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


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
    if not _is_float(dtype):
        return np.array(value.numpy())
    data = ctypes.string_at(value.data_ptr(), math.prod(value.shape()) * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(value.shape())


def _agree(want: Any, got: Any) -> bool:
    if isinstance(want, list):
        return len(want) == len(got) and all(map(_agree, want, got))
    if not isinstance(want, np.ndarray):
        return bool(want == got)
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return False
    if _is_float(want.dtype):
        return bool(
            np.allclose(got.astype(float), want.astype(float), rtol=1e-4, atol=1e-5, equal_nan=True)
        )
    return bool(np.array_equal(got, want))


def compare(graph: onnx.GraphProto, before: Path, after: Path, premises: Premises) -> list[str]:
    """The sizes at which both gave the same outputs. Raises if they differ, or if none ran."""
    old, new = _session(before), _session(after)
    agreed: list[str] = []
    refusal = "no sizes were found"
    for point in _points(named_axes(graph.input), premises):
        where = ", ".join(f"{name}={size}" for name, size in point.items()) or "the declared sizes"
        if len(agreed) >= _LARGE_RUNS and max(point.values()) > max(_SIZES):
            break
        if (feed := _feed(graph, point)) is None:
            continue
        try:
            want = _run(old, feed)
        except Exception as error:
            refusal = f"at {where}: {error}"
            continue
        try:
            got = _run(new, feed)
        except Exception as error:
            raise Error(f"--check: the new model fails at {where}: {error}") from None
        if not _agree(want, got):
            is_random = not _agree(want, _run(old, feed))
            why = ", as do two runs of the original" if is_random else ""
            raise Error(f"--check: the outputs differ at {where}{why}")
        agreed.append(where)
        if len(agreed) == _RUNS:
            break
    if not agreed:
        raise Error(
            f"--check: the original never ran; --assume can steer the sizes. Last, {refusal}"
        )
    return agreed
