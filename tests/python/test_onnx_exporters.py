"""The habits of exporters: old opsets, int32, floats, sequences, functions, other operators."""

import numpy as np
import onnx
import pytest
from onnx_models import (
    assert_same,
    assert_same_at,
    feeds,
    left,
    model_of,
    operators,
    parse,
    session,
    shape_of,
)

from shapesat.onnx import optimize
from shapesat.onnx._operator import RULES


@pytest.mark.parametrize("opset", range(7, 13))
def test_an_old_opset_is_kept(opset):
    text = """g (float[b, s, 4] x) => (float[?, ?, ?, ?] y) <int64 i0 = {0}, int64 i1 = {1},
        int64[2] heads = {2, 2}> { sx = Shape(x) b = Gather(sx, i0) s = Gather(sx, i1)
        b1 = Unsqueeze<axes=[0]>(b) s1 = Unsqueeze<axes=[0]>(s) t = Concat<axis=0>(b1, s1, heads)
        y = Reshape(x, t) }"""
    assert left(parse(text, opset)) == "Reshape"
    assert optimize(parse(text, opset)).opset_import[0].version == opset


@pytest.mark.parametrize("opset", [7, 10, 12])
def test_a_formula_uses_only_the_operators_of_its_opset(opset):
    body = """p = Div(s, v3) q = Mul(p, v3) r = Sub(s, q) u = Sub(v0, b) w = Add(u, v0)
        d = Sub(s, v4) e = Div(d, v2) y = Concat<axis=0>(r, w, e)"""
    assert "Shape" in left(model_of(body, output="int64[3] y", opset=opset), range(8))


@pytest.mark.parametrize(
    ("opset", "node", "shape"),
    [
        (9, "z = Slice<starts=[1], ends=[-1], axes=[2]>(x)", ["b", "s", 6]),
        (10, "z = Pad<pads=[0, 1, 0, 0, 2, 0]>(x)", ["b", "s + 3", 8]),
        (9, "z, w = TopK<k=3>(x)", ["b", "s", 3]),
        (11, "w, z = Split<axis=2, split=[3, 5]>(x)", ["b", "s", 5]),
        (7, "z = Upsample<scales=[1.0, 2.0, 2.0]>(x)", ["b", "2 * s", 16]),
        (9, "f = Constant<value=float[3] {1, 2, 2}>() z = Upsample(x, f)", ["b", "2 * s", 16]),
        (10, "f = Constant<value=float[3] {1, 2, 2}>() z = Resize(x, f)", ["b", "2 * s", 16]),
    ],
)
def test_an_operand_that_was_an_attribute(opset, node, shape):
    model = model_of(f"{node} y = Relu(z)", opset=opset)
    assert shape_of(optimize(model, assume="b + s < 999"), "z") == shape
    assert assert_same(model, optimize(model), (1, 2))


def test_the_first_scan_has_a_batch_axis():
    body = """z = Scan<num_scan_inputs=1,
        body = l (float[8] a) => (float[8] e) { e = Relu(a) }>("", x) y = Shape(z)"""
    assert_same_at(model_of(body, output="int64[3] y", opset=8), {"x": (2, 3, 8)})


def test_a_slice_may_start_at_the_least_integer():
    body = (
        "low = Sub(m1, big) t = Slice(sx, low, m1) u = Concat<axis=0>(t, v2, v4) y = Reshape(x, u)"
    )
    assert left(model_of(body, output="float[?, ?, ?, ?] y")) == "Reshape"


def test_an_attribute_that_no_schema_checks_may_have_any_type():
    model = model_of('z = com.microsoft.MatMulNBits<N="many">(x) y = Shape(z)', output="int64[3] y")
    assert operators(optimize(model)) == {"MatMulNBits": 1, "Shape": 1}


def test_nodes_may_come_in_any_order():
    model = model_of("t = Concat<axis=0>(b, s, v2, v4) z = Reshape(x, t) y = Relu(z)")
    model.graph.output[0].ClearField("type")
    model.graph.node.reverse()
    assert operators(optimize(model)) == {"Reshape": 1, "Relu": 1}
    assert assert_same(model, optimize(model))


NARROW = "b32 = Cast<to=6>(b) s32 = Cast<to=6>(s) p32 = Mul(b32, s32) p = Cast<to=7>(p32)"


def test_a_product_in_int32_may_wrap():
    assert_same_at(
        model_of(f"{NARROW} y = Max(p, v0)", "float[b, s, e] x", "int64[1] y"),
        {"x": (50_000, 50_000, 0)},
    )


def test_a_product_in_int32_that_is_an_axis_does_not_wrap():
    body = f"{NARROW} e = Gather(sx, v2) t = Concat<axis=0>(p, e) y = Reshape(x, t)"
    model = model_of(body, output="float[?, ?] y")
    assert left(model, (1, 2, 5), assume=["b > 0", "s > 0"]) == "Reshape"
    assert "Cast" not in left(model)


def test_an_operand_in_int32_is_planned():
    body = "n = Cast<to=6>(sx) t = Slice(n, v1, v3) u = Slice(t, v0, v1) y = Squeeze(u, v0)"
    assert left(model_of(body, output="int32 y")) == "Cast Gather Shape"


def through_floats(steps, to=1):
    numbers = " ".join(
        f"{name}32 = Constant<value_float={x}>() {name} = Cast<to={to}>({name}32)"
        for name, x in {"two": 2.0, "three": 3.0, "tenth": 0.1}.items()
    )
    body = f"{numbers} f = Cast<to={to}>(s) {steps} n = Cast<to=7>(g) y = ConstantOfShape(n)"
    return model_of(body, "float[b, s, e] x", "float[?] y")


@pytest.mark.parametrize(
    ("steps", "formula"),
    [
        ("h = Mul(f, two) g = Floor(h)", "2 * s"),
        ("g = Div(f, three)", "s // 3"),
        ("h = Div(f, three) g = Ceil(h)", "(s + 2) // 3"),
        ("h = Div(f, three) g = Mul(h, three)", None),
        ("g = Mul(f, tenth)", None),
    ],
)
def test_a_size_is_followed_through_floats_that_do_not_round(steps, formula):
    model = through_floats(steps)
    (extent,) = shape_of(result := optimize(model, assume="s <= 4096"), "y")
    for s in range(50 if formula else 0):
        assert eval(extent, {"s": s}) == eval(formula, {"s": s})
    assert ("unk" in extent) == (formula is None)
    assert assert_same(model, result, (0, 1, 10))


def test_float32_rounds_a_long_axis_and_float64_does_not():
    model = through_floats("g = Floor(f)")
    assert_same_at(model, {"x": (0, 2**24 + 1, 0)})
    assert shape_of(optimize(through_floats("g = Floor(f)", to=11)), "y") == ["s"]


def test_the_frames_of_an_stft_are_relied_on_only_below_a_bound():
    model = parse("""g (float[b, n, 1] x) => (float[?, ?, ?, ?] y, int64[4] s)
        <int64 step = {4}, int64 length = {16}> { y = STFT(x, step, "", length) s = Shape(y) }""")
    assert shape_of(optimize(model), "y") == ["b", "n // 4 - 3", 9, 2]
    assert optimize(model).graph.node[-1].input == ["y"]
    assert shape_of(optimize(model, dims={"n": 67}), "y") == ["b", 13, 9, 2]
    assert_same_at(model, {"x": (1, 67, 1)})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("n = Squeeze(v3) q = SplitToSequence<axis=2>(x, n) y = SequenceAt(q, last)", "Split"),
        (
            "t = Concat<axis=0>(s, v0) q = SplitToSequence<axis=1>(x, t) y = SequenceAt(q, i0)",
            "Concat Shape Split",
        ),
        ("r = Neg(x) q = SequenceConstruct(x, r) y = SequenceAt(q, i1)", "Neg"),
        (
            """e = SequenceEmpty() p = SequenceInsert(e, x) r = Neg(x)
            q = SequenceInsert(p, r, last) y = ConcatFromSequence<axis=1>(q)""",
            "Concat Neg",
        ),
        (
            """q = SplitToSequence<axis=1>(x) z = SequenceAt(q, i0) o = Shape<end=2>(z)
            t = Concat<axis=0>(o, m1) y = Reshape<allowzero=1>(z, t)""",
            "SequenceAt SplitToSequence",
        ),
    ],
)
def test_a_sequence_is_seen_through(body, expected):
    assert left(model_of(f"last = Squeeze(m1) {body}"), (1, 2, 5)) == expected


FUNCTIONS = """
    <domain: "my", opset_import: ["": 18]>
    Join <axis> (a, b, unused) => (c) { c = Concat<axis: int = @axis>(a, b) }
    <domain: "my", opset_import: ["": 18, "my": 1]>
    Twice <along> (a) => (c) { c = my.Join<axis: int = @along>(a, a) }"""


def calling(body, functions=FUNCTIONS):
    return parse(f"g (float[n, 4] x) => (float[?, ?] y, int64[1] w) {{ {body} }} {functions}")


@pytest.mark.parametrize(("axis", "shape"), [(0, ["2 * n", 4]), (1, ["n", 8])])
def test_a_call_has_the_shape_that_its_function_gives(axis, shape):
    model = calling(
        f"z = my.Twice<along={1 - axis}>(x) y = my.Twice<along={axis}>(x) w = Shape<start=1>(z)"
    )
    assert left(model) == "Twice"
    assert (shape_of(optimize(model), "y"), optimize(model).functions) == (shape, model.functions)


def test_functions_that_call_without_end_are_not_followed():
    head = '<domain: "my", opset_import: ["": 18, "my": 1]>'
    endless = f"{head} F0 (a) => (c) {{ c = my.F0(a) }}"
    assert operators(optimize(calling("y = my.F0(x) w = Shape<end=1>(y)", endless)))["Shape"] == 1


def arrays(**shapes):
    """A name gives the type by its first letter: float, uint8, int32, or else a weight in int8."""
    types = {"f": np.float32, "u": np.uint8, "i": np.int32}
    return [
        onnx.numpy_helper.from_array(np.ones(shape, types.get(name[0], np.int8)), name)
        for name, shape in shapes.items()
    ]


WEIGHTS = arrays(
    f=(), u=(), w=(), f16=(16,), f48=(48,), f16x5=(16, 5), f16x48=(16, 48), f5x16=(5, 16),
    w16x5=(16, 5), w16x48=(16, 48), f9x8=(9, 8), fk=(3, 1, 2), u5x1x8=(5, 1, 8),
    f5=(5,), f9x16=(9, 16),
)  # fmt: skip
RUNTIME_NODES = [
    "BiasGelu(x, f16)",
    "FastGelu(x)",
    "Gelu(x)",
    "QuickGelu(x)",
    "RotaryEmbedding<num_heads=1>(x, start, f9x8, f9x8)",
    "QLinearLeakyRelu(q, f, u, f, u)",
    "QLinearSigmoid(q, f, u, f, u)",
    "QLinearSoftmax<opset=13>(q, f, u, f, u)",
    "QLinearAdd(u, f, u, q, f, u, f, u)",
    "QLinearMul(q, f, u, u, f, u, f, u)",
    "QLinearGlobalAveragePool(q, f, u, f, u)",
    "QuantizeLinear(x, f, u)",
    "DequantizeLinear(q, f, u)",
    "SkipLayerNormalization(x, x, f16)",
    "SkipSimplifiedLayerNormalization(x, x, f16)",
    "EmbedLayerNormalization(ids, '', f9x16, f9x16, '', f16, f16)",
    "FusedConv<activation='Relu'>(line, fk)",
    "FusedGemm<activation='Relu', transB=1>(rows, f5x16)",
    "FusedMatMul<transB=1>(x, f5x16)",
    "FusedMatMul<transA=1>(x, x)",
    "DynamicQuantizeMatMul(x, w16x5, f)",
    "MatMulIntegerToFloat(q, w16x5, f, f)",
    "QGemm(qrows, f, u, w16x5, f, w)",
    "MatMulNBits<K=16, N=5, bits=4, block_size=16>(x, u5x1x8, f5)",
    "Attention<num_heads=2>(x, f16x48, f48)",
    "Attention<num_heads=2, qkv_hidden_sizes=[20, 20, 8]>(x, f16x48, f48)",
    "QAttention<num_heads=2>(q, w16x48, f48, f, f)",
    "MultiHeadAttention<num_heads=2>(x, x, x)",
    "GroupQueryAttention<num_heads=2, kv_num_heads=2>(x, x, x, '', '', lasts, total)",
]


@pytest.mark.parametrize("node", RUNTIME_NODES)
def test_the_runtimes_own_operators_have_shapes(node):
    extra = {"Embed": ", mask", "Group": ", key, value"}.get(node[:5], "")
    body = f"""q, scale, point = DynamicQuantizeLinear(x) start = Identity(v0)
        rows = Flatten<axis=2>(x) qrows = Flatten<axis=2>(q) line = ReduceMax(x, v1)
        flat = ReduceMin<keepdims=0>(x, v2) signs = Sign(flat) ids = Cast<to=6>(signs)
        total = Cast<to=6>(s) last = Sub(s, v1) each = Expand(last, b) lasts = Cast<to=6>(each)
        z{extra} = com.microsoft.{node.replace("'", '"')} y = Cast<to=11>(z)"""
    model = model_of(body, "float[b, s, 16] x", opset=21)
    model.graph.output[0].ClearField("type")
    model.graph.initializer.extend(WEIGHTS)
    result = optimize(model)
    assert assert_same(model, result, (2, 3)) == 4
    for point, feed in feeds(model, (2, 3)):
        (y,) = session(model).run(None, feed)
        assert [eval(str(size), dict(point)) for size in shape_of(result, "z")] == list(y.shape)


def test_each_rule_for_the_runtimes_operators_is_tried():
    tried = {f"com.microsoft.{node.partition('(')[0].partition('<')[0]}" for node in RUNTIME_NODES}
    assert tried == {op for op in RULES if "." in op}
