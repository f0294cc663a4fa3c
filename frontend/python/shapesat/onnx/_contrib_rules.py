"""The shapes of ONNX Runtime's own operators, which its optimizers and quantizers write."""

from __future__ import annotations

from collections.abc import Callable

from onnx import TensorProto

from ._graph import INT32, Extents
from ._math_rules import convolved, multiplied
from ._operator import RULES, Call, Rule, Unknown, rule
from ._sizes import Shape, Size


def _contrib(operators: str) -> Callable[[Rule], Rule]:
    return rule(" ".join(f"com.microsoft.{name}" for name in operators.split()))


def _require_standard_layout(call: Call) -> None:
    if any(call.node.attribute(name) for name in ("channels_last", "transBatchA", "transBatchB")):
        raise Unknown


@rule("SimplifiedLayerNormalization")
@_contrib("BiasGelu FastGelu Gelu QuickGelu RotaryEmbedding")
@_contrib("QLinearLeakyRelu QLinearSigmoid QLinearSoftmax")
def _like_operand(call: Call) -> list[Extents | None]:
    call.dtypes = [call.dtype(1 if call.node.op == "SimplifiedLayerNormalization" else 0)]
    return [call.shape(), None]


@_contrib("SkipLayerNormalization SkipSimplifiedLayerNormalization")
def _skip_normalization(call: Call) -> list[Extents | None]:
    call.dtypes = [call.dtype(), 0, 0, call.dtype()]
    return [call.shape(), None, None, call.shape()]


@_contrib("EmbedLayerNormalization")
def _embedding(call: Call) -> list[Extents | None]:
    call.dtypes = [call.dtype(2), INT32, call.dtype(2)]
    (batch, length), (_, width) = call.shape(), call.shape(2)
    return [[batch, length, width], None, [batch, length, width]]


@_contrib("QuantizeLinear DequantizeLinear")
def _quantize(call: Call) -> list[Extents]:
    if call.node.op.endswith(".DequantizeLinear"):
        call.dtypes = [call.dtype(1)]
    elif call.has(2):
        call.dtypes = [call.dtype(2)]
    return [call.shape()]


@_contrib("QLinearAdd QLinearMul")
def _quantized_elementwise(call: Call) -> list[Extents]:
    call.dtypes = [call.dtype()]
    return [call.broadcast(call.shape(), call.shape(3))]


@_contrib("QLinearGlobalAveragePool")
def _quantized_pool(call: Call) -> list[Extents]:
    call.dtypes = [call.dtype()]
    _require_standard_layout(call)
    return [[*call.shape()[:2], *[1] * (len(call.shape()) - 2)]]


@_contrib("FusedConv")
def _fused_conv(call: Call) -> list[Extents]:
    call.dtypes = [call.dtype()]
    return convolved(call, call.shape(1))


@_contrib("FusedGemm")
def _fused_gemm(call: Call) -> list[Extents | None]:
    call.dtypes = [call.dtype()]
    return list(RULES["Gemm"](call))


@_contrib("FusedMatMul DynamicQuantizeMatMul MatMulIntegerToFloat QGemm")
def _matmul(call: Call) -> list[Extents]:
    def operand(index: int, flag: str) -> Shape:
        shape = call.shape(index)
        return (*shape[:-2], *shape[-2:][::-1]) if call.node.attribute(flag) else shape

    is_gemm = call.node.op.endswith("QGemm")
    if is_gemm:
        call.dtypes = [call.dtype(8) if call.has(8) else TensorProto.FLOAT]
    else:
        call.dtypes = [call.dtype(2 if call.node.op.endswith("ToFloat") else 0)]
    _require_standard_layout(call)
    return multiplied(call, operand(0, "transA"), operand(3 if is_gemm else 1, "transB"))


@_contrib("MatMulNBits")
def _packed_matmul(call: Call) -> list[Extents]:
    call.dtypes = [call.dtype()]
    return [[*call.shape()[:-1], call.node.attribute("N")]]


@_contrib("Attention QAttention")
def _attention(call: Call) -> list[Extents | None]:
    call.dtypes = [call.dtype(3 if call.node.op.endswith("QAttention") else 0)] * 2
    (batch, length, _), widths = call.shape(), call.node.attribute("qkv_hidden_sizes")
    return [[batch, length, widths[2] if widths else call.shape(1)[1] // 3], None]


@_contrib("MultiHeadAttention GroupQueryAttention")
def _projected_attention(call: Call) -> list[Extents | None]:
    """The width is known only if query, key and value come apart, and unsplit into heads."""
    call.dtypes = [call.dtype()]
    if len(call.shape()) != 3:
        raise Unknown
    batch, length, own = call.shape()
    width: Size | None = None
    if call.has(2) and len(call.shape(2)) == 3:
        width = own if call.node.op.endswith("GroupQueryAttention") else call.shape(2)[2]
    return [[batch, length, width], None]
