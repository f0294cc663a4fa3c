"""Seeded PyTensor programs with their NumPy meaning, and what to measure in a compiled one."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.scalar.basic import Composite, ScalarOp
from pytensor.scan.op import Scan

LENGTHS = (0, 1, 2, 3, 5, 8, 13, 30)


@dataclass
class Program:
    text: str
    inputs: list[Any]
    outputs: list[Any]
    #: The outputs, from the same arguments.
    reference: Callable[..., list[Any]]
    arguments: list[tuple[Any, ...]]

    def compile(self, *, rewrite: bool, linker: str = "py") -> Any:
        mode = Mode(linker, "fast_run")
        mode = mode if rewrite else mode.excluding("shapesat")
        return pytensor.function(self.inputs, self.outputs, mode=mode, on_unused_input="ignore")

    def mismatches(self, function: Any) -> Iterator[tuple[Any, ...]]:
        """The arguments at which `function` differs from NumPy."""
        for arguments in self.arguments:
            pairs = zip(function(*arguments), self.reference(*arguments), strict=True)
            if not all(np.array_equal(got, expected) for got, expected in pairs):
                yield arguments

    def grows_buffers(self, before: Any, after: Any) -> bool:
        """Whether the Scans of `after` ever store more than those of `before`."""
        sizes = (_buffer_sizes(function, self.arguments) for function in (before, after))
        return any(old < new for old, new in zip(*sizes, strict=True))


def slice_program(seed: int) -> Program:
    """One to four slices of a vector or a matrix. One program in four has symbolic bounds."""
    rng = random.Random(seed)
    names = ["k", "-k", "j", "k + 1"] if seed % 4 == 3 else []

    def bound() -> str:
        if names and rng.random() < 0.4:
            return rng.choice(names)
        return "" if rng.random() < 0.3 else str(rng.randint(-7, 7))

    def item() -> str:
        return f"{bound()}:{bound()}:{rng.choice(['', '', '', '', 2, 3, -1, -2, -3])}"

    rank = 2 if rng.random() < 0.2 else 1
    count = rng.randint(1, 4 if rank == 1 else 2)
    sliced = "x" + "".join(f"[{', '.join(item() for _ in range(rank))}]" for _ in range(count))
    size = rng.choice(["{}.shape[0]", "{}.shape[-1]", "{}.size"]).format(sliced)
    text = f"[{size}, {sliced}]" if rng.random() < 0.3 else f"[{size}]"
    function = eval(f"lambda x, k, j: {text}")
    inputs = [pt.tensor("x", shape=(None,) * rank), pt.lscalar("k"), pt.lscalar("j")]
    shapes = [(length, rng.choice(LENGTHS))[:rank] for length in LENGTHS]
    arguments = [
        (np.arange(np.prod(shape), dtype=float).reshape(shape), rng.randint(-9, 9), j)
        for shape in shapes
        for j in rng.sample(range(-9, 10), 4 if names else 1)
    ]
    return Program(text, inputs, function(*inputs), function, arguments)


_SCAN_USES = ("[-1]", "[-3:]", "[1:-1].shape[0]", "[::2]", "[1:][-2:]")


def scan_program(seed: int) -> Program:
    """Each of four kinds of Scan with each of five uses of its trace, on a sliced sequence."""
    kind, use = seed % 4, _SCAN_USES[seed // 4 % len(_SCAN_USES)]
    cut = random.Random(seed).choice(["[1:]", "[1:-1]", "[::2]", "[1:][:-1]", "[::-1][1:]"])
    window, pick = eval(f"lambda x: x{cut}"), eval(f"lambda trace: trace{use}")
    x = pt.vector("x")
    sequence = window(x)
    settings: Any = [
        {"fn": lambda v, total: total + v, "sequences": sequence, "outputs_info": pt.zeros(())},
        {
            "fn": lambda a, b: pt.stack([b, -a]).cumsum()[1],
            "sequences": {"input": sequence, "taps": [-1, 0]},
        },
        {"fn": lambda s: 2 * s, "outputs_info": pt.ones(()), "n_steps": sequence.shape[0]},
        {
            "fn": lambda v, a, b: a + b + v,
            "sequences": sequence,
            "outputs_info": {"initial": pt.ones(2), "taps": [-2, -1]},
        },
    ][kind]

    def trace(values: Any) -> Any:
        states = [1.0, 1.0]
        for value in values:
            states.append(states[-2] + states[-1] + value)
        powers = 2.0 ** np.arange(1, len(values) + 1)
        return (np.cumsum(values), np.diff(values), powers, np.array(states[2:]))[kind]

    vectors = [np.arange(length, dtype=float) ** 2 for length in LENGTHS]
    # An empty trace has no last element. And with or without the rewrite, PyTensor 3.0 pads the
    # last three steps of a shorter map.
    skipped = {0} if use == "[-1]" else {1, 2} if (kind, use) == (1, "[-3:]") else set()
    arguments = [(v,) for v in vectors if len(trace(window(v))) not in skipped]
    output = pick(pytensor.scan(**settings, return_updates=False))
    text = f"scan{kind}(x{cut}){use}"
    return Program(text, [x], [output], lambda v: [pick(trace(window(v)))], arguments)


def scalar_operations(fgraph: Any) -> int:
    """The integer and bool operators, inside fused nodes too. A sum of three counts as two."""
    total = 0
    for node in fgraph.apply_nodes:
        op = getattr(node.op, "scalar_op", node.op)
        if isinstance(op, Composite):
            total += scalar_operations(op.fgraph)
        elif isinstance(op, ScalarOp) and not node.outputs[0].dtype.startswith("float"):
            total += len(node.inputs) - 1 if op.name in ("add", "mul") else 1
    return total


def _buffer_sizes(function: Any, arguments: list[tuple[Any, ...]]) -> list[int]:
    """The elements of all its Scans' outputs, in each run."""
    fgraph = function.maker.fgraph
    scans = [node for node in fgraph.apply_nodes if isinstance(node.op, Scan)]
    outputs = [output for node in scans for output in node.outputs]
    probe = pytensor.function(
        fgraph.inputs, outputs, Mode("py", None), accept_inplace=True, on_unused_input="ignore"
    )
    return [sum(map(np.size, probe(*each))) for each in arguments]
