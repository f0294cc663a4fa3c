"""Seeded random shape subgraphs against ONNX Runtime, and inference against ONNX's node cases."""

import os
import warnings
from unittest import mock

import numpy as np
import onnx
import pytest
from onnx_models import RandomChain, RandomModel, assert_same, feeds, operators, outputs, session

import shapesat
from shapesat.onnx import _optimize, optimize
from shapesat.onnx._axes import Premises
from shapesat.onnx._operator import RULES


def contradicts(size, extent, point):
    return size != "" and "unk_" not in str(size) and eval(str(size), dict(point)) != extent


def check_value_info(model):
    """Runs the model with every annotated value as an output, and without the annotations."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    infos = model.graph.value_info
    probe.graph.ClearField("value_info")
    probe.graph.output.extend(onnx.ValueInfoProto(name=info.name) for info in infos)
    runner = session(probe)
    for point, feed in feeds(model, (0, 1, 6)):
        arrays = (outputs(runner, feed) or [])[len(model.graph.output) :]
        for info, array in zip(infos, arrays, strict=False):
            for dim, extent in zip(info.type.tensor_type.shape.dim, array.shape, strict=True):
                size = dim.dim_value if dim.HasField("dim_value") else dim.dim_param
                assert not contradicts(size, extent, point | feed), (info.name, point)


def check_model(model):
    """Gives the number of sizes at which it ran."""
    try:
        runner = session(model)
    except Exception:
        return 0
    try:
        outcome = _optimize.run(model, Premises(), annotate=True)
    except shapesat.Error:
        assert all(outputs(runner, feed) is None for _, feed in feeds(model, (0, 1, 2, 5)))
        return 0
    assert operators(outcome.model).total() <= operators(model).total()
    # A fragile node may go once only its shape is read, which frees the nodes before it.
    if not any(note.startswith("left as it is") for note in outcome.notes):
        assert operators(optimize(outcome.model)) == operators(outcome.model)
    check_value_info(outcome.model)
    # These operators refuse more than the checks that the notes report.
    keeps_refusals = not any("no longer" in note for note in outcome.notes) and all(
        operators(model)[op] == operators(outcome.model)[op]
        for op in ("MaxPool", "Conv", "ConvTranspose", "Less", "Einsum", "Resize")
    )
    return assert_same(model, outcome.model, refusals=keeps_refusals)


@pytest.mark.parametrize("kind", [RandomModel, RandomChain])
def test_random_models_agree_with_their_originals(kind):
    seeds = range(int(os.environ.get("SHAPESAT_ONNX_SEEDS", "80")))
    assert sum(check_model(kind(seed).build()) > 0 for seed in seeds) > len(seeds) / 2


def pooled(data, shape, kernel, strides, out_shape, *args, **options):
    """ONNX's reference takes seconds over the elements of a pool. Only the shape is compared."""
    return np.zeros((*shape[:2], *out_shape), data.dtype)


def node_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(), mock.patch("onnx.reference.ops.op_pool_common.pool", pooled):
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        opset = max((o.version for o in case.model.opset_import if not o.domain), default=0)
        arrays = [item for part in case.data_sets[0] for item in part]
        if opset >= 7 and all(isinstance(item, np.ndarray | np.generic) for item in arrays):
            yield case


def probed(case, is_dynamic):
    """The case with short inputs as constants, and each axis's size."""
    model, sizes = onnx.ModelProto(), {}
    model.CopyFrom(case.model)
    graph = model.graph
    for info, array in zip(list(graph.input), case.data_sets[0][0], strict=True):
        is_scales = info.name == "scales"
        if is_scales or (array.dtype == np.int64 and array.ndim <= 1 and info != graph.input[0]):
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), info.name))
            graph.input.remove(info)
        elif is_dynamic:
            for dim, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=False):
                dim.dim_param = f"n{len(sizes)}"
                sizes[dim.dim_param] = size
    return model, sizes


def check_case(case, is_dynamic):
    """Gives the number of outputs whose shape was inferred."""
    model, sizes = probed(case, is_dynamic)
    with _optimize.opened(model, Premises()) as source:
        walker = source.walk(source.graph)
    pairs = zip(walker.graph.result.inputs, case.data_sets[0][1], strict=True)
    known = [(value, want) for value, want in pairs if value.shape is not None]
    for value, want in known:
        assert len(value.shape) == want.ndim, case.name
        for size, extent in zip(value.shape, want.shape, strict=True):
            assert not contradicts(size, extent, sizes), case.name
        if value.array is not None:
            np.testing.assert_allclose(value.array, want, rtol=1e-6, err_msg=case.name)
    return len(known)


def test_no_inferred_shape_contradicts_a_node_case():
    covered = set()
    for case in node_cases():
        (first, *others) = case.model.graph.node
        if not others and check_case(case, False) + check_case(case, True):
            covered.add(first.op_type)
    standard = {op for op in RULES if "." not in op}
    assert len(covered & standard) > 0.9 * len(standard)
