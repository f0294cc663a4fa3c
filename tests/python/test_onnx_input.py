"""shapesat.onnx on models and arguments that are wrong, huge, or oddly named."""

import sys

import numpy as np
import onnx
import pytest
from onnx_models import assert_same, model_of, operators, parse, shape_of

import shapesat
from shapesat.onnx import optimize


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assume": "sq <= 4"}, "The dynamic axes are: b, s"),
        ({"assume": "s + 1"}, "is no condition"),
        ({"assume": ["s > 4", "s < 2"]}, "contradicts"),
        ({"assume": "b > 1", "dims": {"b": 1}}, "contradicts"),
        ({"assume": "s > 1"}, "Squeeze 'y' cannot run under the given assumptions"),
        ({"dims": {"s": 2}}, "the extents 2 and 1 differ"),
        ({"dims": {"seq": 2}}, "no input has an axis 'seq'"),
        ({"dims": {"s": -1}}, "not negative"),
        ({"dims": {"s": 10**5000}}, "must be an int64"),
        ({"dims": {"s": True}}, "must be an int64"),
        ({"assume": "s < \udcff"}, "expected UTF-8"),
    ],
)
def test_a_wrong_assumption_is_refused(options, message):
    with pytest.raises(shapesat.Error, match=message):
        optimize(model_of("y = Squeeze(x, v1)", output="float[?, ?] y"), **options)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (model_of("y = Relu(nothing)"), "'nothing' is used"),
        (model_of("y = Relu(x) y = Neg(x)"), "defined twice"),
        (model_of("y = Reshape(x)"), "invalid model: Reshape 'y'"),
        (model_of("y = If(yes)"), "lacks a body"),
        (model_of("y = Concat<axis=5>(x, x)"), "axis 5 is out of range"),
        (model_of("y = Relu(x)", opset=6), "opset 6 is too old"),
        (onnx.ModelProto(), "no graph"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_an_invalid_model_is_refused(model, message):
    with pytest.raises(shapesat.Error, match=message):
        optimize(model)


@pytest.mark.parametrize(
    "node",
    [
        "Add(v1, half)",
        "Add(v1, x)",
        "Gather(v1, half)",
        "Not(v1)",
        "Reshape(x, half)",
        "Constant<value_int=1.5>()",
        'Constant<value_ints="a">()',
        "Constant<value=1>()",
        'Scan<body=g () => () {}, num_scan_inputs="a">(x)',
    ],
)
def test_an_operand_or_attribute_of_the_wrong_type_is_refused(node):
    with pytest.raises(shapesat.Error, match="invalid model"):
        optimize(model_of(f"half = Constant<value_floats=[0.5]>() y = {node}"))


def test_a_fixed_axis_must_fit_the_default_of_an_input():
    model = parse("g (float[n] x) => (float[n] y) <float[2] x = {1, 2}> { y = Relu(x) }")
    assert shape_of(optimize(model, dims={"n": 2}), "y") == [2]
    with pytest.raises(shapesat.Error, match="'n' is 2 in the default"):
        optimize(model, dims={"n": 3})


def test_an_assumption_must_be_text():
    with pytest.raises(TypeError, match="as text, not Expr"):
        optimize(model_of("y = Relu(x)"), assume=[shapesat.dim("s") > 1])


BRANCH = "g () => (float[?, ?, ?] p) { p = Relu(x) }"
BODY = "g (int64 i, bool c, float[?, ?, ?] a) => (bool c, float[?, ?, ?] e) { e = Relu(a) }"
ITEM = "g (float[?, ?] a) => (float[?, ?] e) { e = Relu(a) }"


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (f"y = If(yes) <then_branch={BRANCH}, else_branch=g () => () {{}}>", "number 1, not 0"),
        (f"y, z = If(yes) <then_branch={BRANCH}, else_branch={BRANCH}>", "number 2, not 1"),
        (f"y = If(yes) <then_branch={BRANCH}, else_branch={ITEM}>", "inputs of its else_branch"),
        (f"y = If() <then_branch={BRANCH}, else_branch={BRANCH}>", "one input"),
        (f"y = Relu(x) <body={BRANCH}>", "takes no graph 'body'"),
        (f"y = Loop(i1, yes, x) <body={BODY}, other={BRANCH}>", "takes no graph 'other'"),
        (f"y = Loop(i1) <body={BODY}>", "a trip count and a condition"),
        (f"y = Loop(i1, yes) <body={BODY}>", "inputs of its body must number 2, not 3"),
        (f"y = Loop(i1, yes, x, x) <body={BODY}>", "one for each carried value"),
        (f"y, z = Loop(i1, yes, x) <body={BODY}>", "outputs of its body must number 3, not 2"),
        (f"y = Scan(x) <body={ITEM}, num_scan_inputs={10**12}>", "from 1 to the number"),
        (f"y = Scan(x, x) <body={ITEM}, num_scan_inputs=2>", "must number 2, not 1"),
        (f"y = Scan(x) <body={ITEM}, num_scan_inputs=1, scan_input_axes=[0, 1]>", "entries of"),
    ],
    ids=lambda item: item.split("(")[0],
)
def test_a_body_must_fit_its_node(node, message):
    with pytest.raises(shapesat.Error, match=f"invalid model: .*{message}"):
        optimize(model_of(node))


def test_a_constant_with_a_negative_extent_is_refused():
    model = model_of("y = Relu(x)")
    model.graph.initializer[2].dims[0] = -1
    with pytest.raises(shapesat.Error, match="'v0' has a negative extent"):
        optimize(model)


def test_a_block_size_of_zero_is_refused():
    with pytest.raises(shapesat.Error, match="block size"):
        optimize(model_of("y = DepthToSpace<blocksize=0>(x)", "float[1, 4, 2, 2] x"))


def test_text_that_is_not_utf8_is_refused():
    data = model_of("y = Relu(x)", "float[b, cafe, 8] x").SerializeToString()
    with pytest.raises(shapesat.Error, match="the dim_param b'caf.*not UTF-8"):
        optimize(onnx.load_model_from_string(data.replace(b"cafe", b"caf\xe9")))


def test_numpys_integers_are_sizes():
    assert shape_of(optimize(model_of("y = Relu(x)"), dims={"b": np.int64(2)}), "y")[0] == 2


@pytest.mark.parametrize(
    "body",
    [
        "z = ConstantOfShape(huge)",
        "n = Squeeze(huge) z = Range(i0, n, i1)",
        "z = Tile(v1, huge)",
        "z = Expand(v1, huge)",
        "t = Concat<axis=0>(huge, v0) r = Unsqueeze(v1, v0) z = Tile(r, t)",
        "t = Concat<axis=0>(v0, huge) e = Expand(v1, t) z = Slice(e, v1, big, v1)",
        "t = Concat<axis=0>(v0, huge) e = Expand(v1, t) z, r = Split<axis=1, num_outputs=2>(e)",
        "t = Concat<axis=0>(huge, huge) e = ConstantOfShape(t) z = Size(e)",
    ],
)
def test_a_constant_that_claims_a_terabyte_is_not_made(body):
    huge = f"huge = Constant<value_ints=[{10**12}]>()"
    result = optimize(model_of(f"{huge} {body} y = Identity(z)"))
    assert operators(result) and result.ByteSize() < 2000


def test_a_rank_that_doubles_is_forgotten():
    chain = " ".join(f"g{i + 1} = Gather(g{i}, g{i})" for i in range(40))
    model = model_of(f"g0 = Cast<to=7>(x) {chain} y = Relu(g40)")
    assert operators(optimize(model))["Gather"] == 40


def nest(depth):
    model = parse("g (float[n] x, bool c) => (float[n] y) {}")
    graph = model.graph
    for level in range(depth):
        node = graph.node.add(op_type="If", input=["c"], output=[graph.output[0].name])
        other, graph = (
            node.attribute.add(name=name, type=onnx.AttributeProto.GRAPH).g
            for name in ("else_branch", "then_branch")
        )
        other.node.add(op_type="Neg", input=["x"], output=[other.output.add(name=f"e{level}").name])
        graph.output.add(name=f"t{level}")
    graph.node.add(op_type="Relu", input=["x"], output=[graph.output[0].name])
    return model


def test_bodies_nest_deeper_than_a_file_can_hold_and_then_are_refused(request):
    # PyTensor raises the limit, if its tests ran before.
    before = sys.getrecursionlimit()
    request.addfinalizer(lambda: sys.setrecursionlimit(before))
    sys.setrecursionlimit(1000)
    assert operators(optimize(nest(50)))["If"] == 50
    with pytest.raises(shapesat.Error, match="nested too deeply"):
        optimize(nest(1000))


def with_axes(model, **names):
    for info in model.graph.input:
        for dim in info.type.tensor_type.shape.dim:
            dim.dim_param = names.get(dim.dim_param, dim.dim_param)
    return model


@pytest.mark.parametrize(
    "name",
    ["a + b", "a+b", "N)", "batch size", "'a'", "if", "min", "ceildiv", "unk_0", "2", "é", "..."],
)
def test_the_name_of_an_axis_is_only_a_name(name):
    model = parse("""g (float[a] p, float[b] q, float[c] r) => (float[?] u, float[?] v, float[?] w,
        float[?] z, int64[?, ?] n) { u = Concat<axis=0>(p, q) v = Relu(r) n = NonZero(r)
        w = Concat<axis=0>(r, r) z = Concat<axis=0>(p, p, q) }""")
    result = optimize(with_axes(model, c=name))
    assert shape_of(result, "v") == [name]
    extents = [shape_of(result, output)[-1] for output in "uvwzn"]
    assert len(set(extents)) == len(extents)
    assert assert_same(model, result, (1, 2))
    assert shape_of(optimize(model, dims={name: 3}), "w") == [6]


def test_an_axis_may_be_named_like_a_function():
    model = with_axes(model_of("z = Slice(x, v0, v4, v1) y = Relu(z)"), s="min", b="ceildiv")
    result = optimize(model, assume=["min <= min(4, ceildiv)", "\ufeffceildiv > 0\r\n"])
    assert operators(result) == {"Relu": 1}


@pytest.mark.parametrize("results", ["float[?, ?, ?] e", "float[?, ?, ?] x"])
def test_the_input_of_a_body_hides_no_value_that_it_comes_to_read(results):
    model = model_of(
        f"""o = Identity(x) n = Neg(x) y, all = Loop(i1, yes, n) <body = l (int64 i,
        bool c, float[?, ?, ?] x) => (bool c, {results}, float[?, ?, ?] d) {{
        e = Relu(x) d = Sub(x, o) }}>""",
        output="float[?, ?, ?] y, float[?, ?, ?, ?] all",
    )
    assert assert_same(model, optimize(model), (1, 2))


def test_the_bodies_of_an_unknown_operator_keep_their_interface():
    body = "g (float[?] x) => (float[?] logits) { r = Relu(x) logits = Identity(r) }"
    result = optimize(model_of(f"y = my.Search(x) <encoder = {body}, decoder = {body}>"))
    bodies = [attribute.g for attribute in result.graph.node[0].attribute]
    assert [(g.input[0].name, g.output[0].name) for g in bodies] == [("x", "logits")] * 2
