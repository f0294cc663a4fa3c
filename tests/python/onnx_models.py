"""Builds small ONNX models, random ones too, and compares them in ONNX Runtime."""

import itertools
import random
from collections import Counter

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from shapesat.onnx import optimize

MAX = 2**63 - 1
ARITHMETIC = ["Add", "Add", "Sub", "Mul", "Div", "Div", "Mod", "fmod", "Min", "Max", "Neg", "Abs"]
onnxruntime.set_default_logger_severity(4)


def parse(text, opset=18, ir_version=9):
    imports = f'["": {opset}, "my": 1, "com.microsoft": 1]'
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: {imports}> {text}")


CONSTANTS = f"""<int64 i0 = {{0}}, int64 i1 = {{1}}, int64[1] v0 = {{0}}, int64[1] v1 = {{1}},
    int64[1] v2 = {{2}}, int64[1] v3 = {{3}}, int64[1] v4 = {{4}}, int64[1] m1 = {{-1}},
    int64[1] big = {{{MAX}}}, bool yes = {{1}}>"""


def model_of(body, inputs="float[b, s, 8] x", output="float[?, ?, ?] y", opset=18):
    sizes = "sx = Shape(x) b = Gather(sx, v0) s = Gather(sx, v1)"
    return parse(f"g ({inputs}) => ({output}) {CONSTANTS} {{ {sizes} {body} }}", opset)


def shape_of(model, name):
    info = next(i for i in (*model.graph.value_info, *model.graph.output) if i.name == name)
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def operators(model):
    def of(graph):
        for node in graph.node:
            yield node.op_type
            for attribute in node.attribute:
                yield from of(attribute.g)

    return Counter(op for op in of(model.graph) if op != "Constant")


def session(model, level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Buffers are reused by declared shape, which would make the oracle trust ONNX's inference.
    options.enable_mem_reuse = False
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def outputs(runner, feed):
    """None if the model refuses the inputs."""
    try:
        return runner.run(None, feed)
    except Exception:
        return None


def feeds(model, sizes):
    """Axes that share a name vary apart, as nothing checks that they are equal."""
    infos = [(info.name, info.type.tensor_type) for info in model.graph.input]
    axes = [dim.dim_param for _, tensor in infos for dim in tensor.shape.dim if dim.dim_param]
    for values in itertools.product(sizes, repeat=len(axes)):
        point, feed, rest = dict(zip(axes, values, strict=True)), {}, iter(values)
        for name, tensor in infos:
            shape = [next(rest) if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            feed[name] = (np.arange(np.prod(shape, dtype=int)) + 1).reshape(shape).astype(dtype)
        yield point, feed


def assert_same(before, after, sizes=(0, 1, 2, 5), refusals=True):
    """Gives the number of sizes at which the original ran."""
    old, new, ran = session(before), session(after), 0
    for point, feed in feeds(before, sizes):
        want, got = outputs(old, feed), outputs(new, feed)
        if want is None:
            assert got is None or not refusals, f"no longer refused at {point}"
            continue
        ran += 1
        assert got is not None, f"refused at {point}"
        for a, b in zip(want, got, strict=True):
            assert a.dtype == b.dtype and np.array_equal(a, b, equal_nan=True), (point, a, b)
    return ran


def left(model, sizes=(0, 1, 2, 5), **options):
    """The operators after optimizing, once values, refusals and stability are checked."""
    result = optimize(model, **options)
    onnx.checker.check_model(result, full_check=True)
    assert assert_same(model, result, sizes) > 0
    assert operators(optimize(result, **options)) == operators(result)
    return " ".join(sorted(operators(result).elements()))


def assert_same_at(model, shapes, **options):
    """With the runtime's optimizer off and on, as that believes what a model declares."""
    feed = {name: np.arange(np.prod(s), dtype="f4").reshape(s) for name, s in shapes.items()}
    want, levels = session(model).run(None, feed), onnxruntime.GraphOptimizationLevel
    for level in (levels.ORT_DISABLE_ALL, levels.ORT_ENABLE_ALL):
        got = session(optimize(model, **options), level).run(None, feed)
        assert all(np.array_equal(a, b) for a, b in zip(want, got, strict=True))


def used(nodes, results):
    """Without dead nodes, whose failures ONNX Runtime would report."""
    names, kept = {result.name for result in results}, []
    for node in reversed(nodes):
        if names.intersection(node.output):
            kept.append(node)
            inner = [inner for attribute in node.attribute for inner in attribute.g.node]
            names.update(name for reader in (node, *inner) for name in reader.input)
    return kept[::-1]


class RandomModel:
    """Tensors of known rank, and vectors of sizes of known length, that feed each other."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.opset = self.rng.choice([12, 13, 14, 18, 21])
        self.nodes, self.constants = [], []
        self.names = (f"v{i}" for i in itertools.count())
        self.tensors = [("x", 3), ("y", 2)]
        self.sizes = []

    def constant(self, value, dtype=np.int64):
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), next(self.names)))
        return self.constants[-1].name

    def node(self, op, *inputs, **attributes):
        if self.opset < 13 and op in ("Squeeze", "Unsqueeze", "ReduceSum"):
            inputs, attributes["axes"] = inputs[:1], inputs[1]
        if self.opset < 10 and op == "Slice":
            attributes = dict(zip(("starts", "ends", "axes"), inputs[1:], strict=True))
            inputs = inputs[:1]
        inputs = [name if isinstance(name, str) else self.constant(name) for name in inputs]
        self.nodes.append(helper.make_node(op, inputs, [next(self.names)], **attributes))
        return self.nodes[-1].output[0]

    def extent(self, tensor, axis):
        return self.node("Gather", self.node("Shape", tensor), [axis])

    def size(self, depth=2):
        """A vector of one entry."""
        rng = self.rng
        if self.sizes and rng.random() < 0.2:
            return rng.choice(self.sizes)
        if depth == 0 or rng.random() < 0.35:
            tensor, rank = rng.choice(self.tensors)
            return self.extent(tensor, rng.randrange(-rank, rank))
        a = self.size(depth - 1)
        b = self.size(depth - 1) if rng.random() < 0.3 else [rng.choice([-3, -1, 1, 2, 2, 3, 4])]
        op = rng.choice([*ARITHMETIC, "Where", "Cast", "int32", "real"])
        if op == "Where":
            test = self.node(rng.choice(["Equal", "Less", "GreaterOrEqual"]), a, b)
            size = self.node(op, test, self.size(depth - 1), a)
        elif op == "Cast":
            size = self.node(op, self.node(op, a, to=rng.choice([1, 6, 7, 9])), to=7)
        elif op == "int32":
            a, b = (self.node("Cast", size, to=6) for size in (a, b))
            size = self.node("Cast", self.node(rng.choice(["Add", "Mul"]), a, b), to=7)
        elif op == "real":
            size = self.real(a)
        elif op in ("Neg", "Abs"):
            size = self.node(op, a)
        elif op in ("Div", "Mod", "fmod"):
            # Some builds of ONNX Runtime end the process on a zero divisor.
            b = self.node("Max", b, [1]) if isinstance(b, str) else b
            size = self.node("Mod", a, b, fmod=1) if op == "fmod" else self.node(op, a, b)
        else:
            size = self.node(op, *rng.sample([a, b], 2))
        self.sizes.append(size)
        return size

    def real(self, size):
        """Arithmetic in floats, on a size that is bounded."""
        rng, dtype = self.rng, self.rng.choice([np.float32, np.float64])
        size = self.node("Max", self.node("Min", size, [100]), [-100])
        size = self.node("Cast", size, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        for op in rng.choices(["Add", "Sub", "Mul", "Div", "Div", "Floor", "Ceil"], k=3):
            number = self.constant(rng.choice([0.5, 0.75, 1, 2, 3, -2, 0.1]), dtype)
            size = self.node(op, size, *[number] * (op not in ("Floor", "Ceil")))
        return self.node("Cast", size, to=7)

    def vector(self, entries):
        return self.node("Concat", *entries, axis=0)

    def small(self):
        return self.node("Min", self.node("Abs", self.size()), [4])

    def reshape(self, x, rank):
        rng, entries = self.rng, [self.extent(x, axis) for axis in range(rank)]
        change = rng.randrange(5)
        if change == 0:
            rng.shuffle(entries)
        elif change == 1 and rank > 1:
            entries[:2] = [self.node("Mul", *entries[:2])]
        elif change == 2:
            entries[-1:] = [self.node("Div", entries[-1], [2]), [2]]
        elif change == 3:
            entries[rng.randrange(rank)] = rng.choice([[0], self.size()])
        if rng.random() < 0.5:
            entries[rng.randrange(len(entries))] = [-1]
        attributes = {"allowzero": 1} if self.opset > 13 and rng.random() < 0.4 else {}
        return self.node("Reshape", x, self.vector(entries), **attributes), len(entries)

    def slice(self, x, rank):
        rng = self.rng
        start, end = (
            rng.choice([self.size(), self.size(), [0], [1], [-1], [-2], [MAX], [-MAX]])
            for _ in range(2)
        )
        step = rng.choice([1, 1, 1, 2, -1, -2])
        return self.node("Slice", x, start, end, [rng.randrange(rank)], [step]), rank

    def expand(self, x, rank):
        entries = [self.rng.choice([[1], [-1], self.extent(x, axis)]) for axis in range(rank)]
        entries[0] = self.rng.choice([entries[0], self.size()])
        target = self.vector([self.small()] * (rank < 3) + entries)
        target = self.node("Where", self.node("Equal", target, -1), 1, target)
        return self.node("Expand", x, target), rank + (rank < 3)

    def pad(self, x, rank):
        pads = [self.rng.choice([[0], [0], [1], self.small()]) for _ in range(2 * rank)]
        pairs = self.node("Reshape", self.vector(pads), [-1, 2])
        return self.node("Pad", x, self.node("Reshape", self.node("Transpose", pairs), [-1])), rank

    def combine(self, x, rank):
        y, other = self.rng.choice(self.tensors)
        if other == rank and self.rng.random() < 0.5:
            # With an empty operand of other extents, ONNX Runtime leaves elements unwritten.
            joined = self.node("Concat", x, y, axis=self.rng.randrange(rank))
            return self.node("Cast", self.node("Less", joined, joined), to=TensorProto.FLOAT), rank
        return self.node("Add", x, y), max(rank, other)

    def make(self, x, rank):
        if self.rng.random() < 0.5:
            one = numpy_helper.from_array(np.ones(1, np.float32))
            return self.node("ConstantOfShape", self.vector([self.small(), [2]]), value=one), 2
        start, end = (self.node("Squeeze", self.size(1), [0]) for _ in range(2))
        numbers = self.node("Range", self.rng.choice([0, start]), end, self.rng.choice([1, 2, -1]))
        return self.node("Cast", numbers, to=TensorProto.FLOAT), 1

    def move(self, x, rank):
        match self.rng.randrange(4):
            case 0:
                return self.node("Transpose", x, perm=self.rng.sample(range(rank), rank)), rank
            case 1:
                return self.node("Flatten", x, axis=self.rng.randint(0, rank)), 2
            case 2:
                return self.node("Tile", x, self.vector([self.small()] + [[1]] * (rank - 1))), rank
        return self.node("Unsqueeze", x, [self.rng.randint(0, rank)]), rank + 1

    def window(self, x, rank):
        if rank != 3:
            return self.move(x, rank)
        rng, kernel = self.rng, self.rng.randint(1, 3)
        pads = [rng.randrange(kernel), rng.randrange(kernel)]
        attributes = {"kernel_shape": [kernel], "strides": [rng.randint(1, 3)]}
        attributes |= rng.choice([{"pads": pads}, {"pads": pads}, {"auto_pad": "SAME_UPPER"}])
        if rng.random() < 0.5:
            return self.node("MaxPool", x, ceil_mode=rng.randrange(2), **attributes), 3
        x = self.node("ReduceSum", x, [1])
        weights = self.constant(np.ones((1, 1, kernel)), np.float32)
        return self.node(rng.choice(["Conv", "ConvTranspose"]), x, weights, **attributes), 3

    def compute(self, x, rank):
        rng, axis = self.rng, self.rng.randrange(rank)
        y, other = rng.choice(self.tensors)
        match rng.randrange(6):
            case 0 if min(rank, other) > 1:
                return self.node("MatMul", x, y), max(rank, other)
            case 1 if other > 1:
                return self.node("Einsum", x, y, equation="...i,...ij->...j"), max(rank, other - 1)
            case 2:
                scales = [rng.choice([1, 1, 0.5, 2, 1.5, 0.7]) for _ in range(rank)]
                return self.node("Resize", x, "", self.constant(scales, np.float32)), rank
            case 3:
                k = self.node("Min", self.small(), self.extent(x, axis))
                values = self.node("TopK", x, k, axis=axis)
                self.nodes[-1].output.append(next(self.names))
                return values, rank
            case 4:
                self.node("Split", x, axis=axis, **({"num_outputs": 2} if self.opset > 17 else {}))
                self.nodes[-1].output.append(next(self.names))
                return rng.choice(self.nodes[-1].output), rank
        return self.node("ReduceSum", x, [axis - rank]), rank

    def body(self, build, inputs=()):
        saved = self.nodes, self.tensors, self.sizes
        self.nodes, self.tensors, self.sizes = [], list(self.tensors), list(self.sizes)
        results = [helper.make_empty_tensor_value_info(self.node("Identity", v)) for v in build()]
        graph = helper.make_graph(used(self.nodes, results), next(self.names), inputs, results)
        self.nodes, self.tensors, self.sizes = saved
        return graph

    def step(self, x, rank):
        return self.rng.choice([self.slice, self.pad])(x, rank)[0]

    def branch(self, x, rank):
        test = self.node(self.rng.choice(["Equal", "Less"]), self.size(1), self.size(1))
        then, otherwise = (self.body(lambda: [self.step(x, rank)]) for _ in range(2))
        return self.node("If", test, then_branch=then, else_branch=otherwise), rank

    def loop(self, x, rank):
        count, goes_on, carried = itertools.islice(self.names, 3)
        types = [(count, 7, []), (goes_on, 9, []), (carried, 1, [None] * rank)]

        def build():
            self.tensors.append((carried, rank))
            return [goes_on, self.step(carried, rank)]

        body = self.body(build, [helper.make_tensor_value_info(*entry) for entry in types])
        trips = self.node("Squeeze", self.node("Min", self.small(), [2]), [0])
        return self.node("Loop", trips, self.constant(True, bool), x, body=body), rank

    def build(self):
        steps = [self.reshape, self.reshape, self.slice, self.slice, self.expand, self.pad]
        steps += [self.combine, self.make, self.move, self.window, self.branch, self.loop]
        steps += [self.compute, self.compute]
        for _ in range(self.rng.randint(2, 5)):
            self.tensors.append(self.rng.choice(steps)(*self.rng.choice(self.tensors[-2:])))
        last = self.tensors[-1][0]
        results = [name for name, _ in self.tensors[2:] if self.rng.random() < 0.7]
        results += [self.node("Shape", last), self.vector([self.size(3), self.size(3)])]
        shapes = {"x": ["a", "b", 4], "y": ["b", "c"]}
        inputs = [helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]
        return self.model(inputs, results)

    def model(self, inputs, results):
        results = list(map(helper.make_empty_tensor_value_info, results))
        graph = helper.make_graph(
            used(self.nodes, results), "random", inputs, results, self.constants
        )
        return helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)]
        )


class RandomChain(RandomModel):
    """Moves an input and a weight, at any opset. An extent is a number or a vector's name."""

    def __init__(self, seed):
        super().__init__(seed)
        self.opset = self.rng.choice([7, 9, 10, 11, 13, 14, 21])

    def reshaped(self, x, shape):
        rng, shape, at = self.rng, list(shape), self.rng.randrange(len(shape))
        match rng.randrange(4):
            case 0 if at:
                a, b = pair = shape[at - 1 : at + 1]
                is_static = all(isinstance(size, int) for size in pair)
                shape[at - 1 : at + 1] = [
                    a * b if is_static else self.node("Mul", *map(self.entry, pair))
                ]
            case 1 if isinstance(shape[at], int) and shape[at] % 2 == 0:
                shape[at : at + 1] = [2, shape[at] // 2]
            case 2:
                rng.shuffle(shape)
        return self.reshaped_to(x, shape), shape

    def reshaped_to(self, x, shape):
        rng, entries = self.rng, list(map(self.entry, shape))
        if rng.random() < 0.3:
            entries[rng.randrange(len(entries))] = [-1]
        attributes = {"allowzero": 1} if self.opset > 13 and rng.random() < 0.6 else {}
        return self.node("Reshape", x, self.vector(entries), **attributes)

    def moved(self, x, shape):
        rng, at = self.rng, self.rng.randrange(len(shape))
        order = rng.sample(range(len(shape)), len(shape))
        match rng.randrange(10):
            case 0 | 1:
                return self.node("Transpose", x, perm=order), [shape[axis] for axis in order]
            case 2 | 3 if 1 in shape and len(shape) > 1:
                at = shape.index(1)
                return self.node("Squeeze", x, [at]), shape[:at] + shape[at + 1 :]
            case 2 | 3 | 4:
                return self.node("Unsqueeze", x, [at]), [*shape[:at], 1, *shape[at:]]
            case 5 if len(shape) > 3:
                merged = self.node("Reshape", x, self.vector([[-1], *map(self.entry, shape[-2:])]))
                shape = [*shape[:-2], shape[-1], shape[-2]]
                return self.reshaped_to(
                    self.node("Transpose", merged, perm=[0, 2, 1]), shape
                ), shape
            case 6 if isinstance(shape[at], int) and shape[at] > 2:
                shape = [*shape[:at], 2, *shape[at + 1 :]]
                if self.opset < 11 or rng.random() < 0.5:
                    return self.node("Slice", x, [1], [3], [at]), shape
                parts = self.node("SplitToSequence", x, 2, axis=at)
                return self.node("SequenceAt", parts, 0), shape
        return self.reshaped(x, shape)

    @staticmethod
    def entry(size):
        return size if isinstance(size, str) else [size]

    def build(self):
        rng, dtype = self.rng, self.rng.choice([np.float32, np.float16])
        shape = [self.extent("x", 0), rng.choice([self.extent("x", 1), 1]), 2, 6]
        declared = ["a", 1 if shape[1] == 1 else "b", 2, 6]
        weight = self.constant(np.arange(1440).reshape(4, 1, 6, 60), dtype)
        results = []
        for x, extents in (("x", shape), (weight, [4, 1, 6, 60])):
            for _ in range(rng.randint(2, 6)):
                x, extents = self.moved(x, extents)
                results += [self.node("Neg", x)] * (rng.random() < 0.1)
            results.append(self.node("Identity", x))
        return self.model([helper.make_tensor_value_info("x", 1, declared)], results)
