"""Shrink the shape subgraphs of ONNX models, keeping their axes dynamic."""

import sys as _sys
from collections.abc import Iterable as _Iterable
from collections.abc import Mapping as _Mapping

try:
    import onnx as _onnx
except ModuleNotFoundError as _error:
    _advice = "shapesat.onnx needs: pip install 'shapesat[onnx]'"
    _is_module = _sys.argv[:1] == ["-m"] and __name__ in _sys.orig_argv
    if _is_module or "".join(_sys.argv[:1]).endswith("shapesat-onnx"):
        _sys.exit(f"error: {_advice}")
    raise ModuleNotFoundError(_advice, name=_error.name) from _error

from .. import _arguments
from . import _axes, _optimize

__all__ = ["optimize"]


def optimize(
    model: _onnx.ModelProto,
    *,
    assume: str | _Iterable[str] = (),
    dims: _Mapping[str, int] | None = None,
    trust_names: bool = False,
    annotate: bool = False,
) -> _onnx.ModelProto:
    """A new model with the same outputs and no more nodes. `model` is left as it is.

    `assume` holds conditions on the inputs' named axes, such as `"seq <= 4096"`, and `dims` fixes
    axes, as in `{"batch": 1}`. `trust_names` is your word that axes of one name are equal, and that
    a name such as `past + seq` is that formula. `annotate` writes `value_info` for every value,
    even where the runtime would then fuse residual sums into a slower kernel.
    Raises `shapesat.Error` if the model is invalid, or if a condition names no axis or contradicts
    the model.
    """
    if not isinstance(model, _onnx.ModelProto):
        raise TypeError(f"expected an onnx.ModelProto, not {type(model).__name__}")
    conditions = _arguments.as_items(assume)
    for condition in conditions:
        if not isinstance(condition, str):
            raise TypeError(f"expected an assumption as text, not {type(condition).__name__}")
    premises = _axes.Premises(conditions, dict(dims or {}), bool(trust_names))
    return _optimize.run(model, premises, annotate=bool(annotate)).model
