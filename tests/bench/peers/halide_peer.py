"""Halide's simplifier, through the program built from halide_peer.cpp."""

import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from peers import scalar
from peers.common import Result, Skipped, blank, bounds, conjuncts, with_positive_divisors
from peers.scalar import Program


class Halide:
    """Internal::simplify on the expanded tree and after CSE; the smaller result counts."""

    LARGEST_TREE = 20_000

    def __init__(self, driver: Path, seconds: int) -> None:
        self.driver, self.seconds = driver, seconds
        self.process: subprocess.Popen[str] | None = None

    def __call__(self, source: str) -> Result:
        program = with_positive_divisors(scalar.parse(source))
        # In Int(32), Halide takes a test such as `a * b <= 2**31 - 1` to be always true.
        wide = any(node[0] == "const" and abs(node[1]) >= 2**30 for node in program.nodes)
        tree = self.tree_size(program)
        modes = ["tree"] * (tree <= self.LARGEST_TREE) + ["cse"] * (tree > program.size())
        results, failure = [], Skipped("no result")
        for mode in modes or ["tree"]:
            for bits in (64,) if wide else (32, 64):
                try:
                    results.append(self.ask(program, bits, mode))
                    break
                except Skipped as error:
                    failure = error
                    if "overflow" not in str(error):
                        break
        if not results:
            raise failure
        return min(results, key=lambda result: (result[0].size(), result[1]))

    @staticmethod
    def tree_size(program: Program) -> int:
        sizes: list[int] = []
        for i in range(len(program.nodes)):
            children = program.children(i)
            sizes.append(bool(children) + sum(sizes[c] for c in children))
        return sum(sizes[i] for i in program.outputs)

    @staticmethod
    def request(program: Program) -> list[object]:
        def is_bound(i: int) -> bool:
            kinds = sorted(program.nodes[c][0] for c in program.children(i))
            return program.nodes[i][0] in ("<", "<=", ">", ">=") and kinds == ["const", "var"]

        ranges = bounds(program)
        words: list[object] = [len(program.nodes)]
        for op, *args in program.nodes:
            if op == "var":
                words += [op, args[0], *("_" if end is None else end for end in ranges[args[0]])]
            elif op == "const":
                words += ["bool" if args[1] is bool else op, int(args[0])]
            else:
                words += [op, *args]
        facts = [i for i in conjuncts(program) if not is_bound(i)]
        return [*words, len(facts), *facts, len(program.outputs), *program.outputs]

    @staticmethod
    def read(words: Iterator[str], out: Program) -> Program:
        ids: list[int] = []
        for _ in range(int(next(words))):
            op = next(words)
            if op == "var":
                ids.append(out.var(next(words)))
            elif op in ("const", "bool"):
                value = int(next(words))
                ids.append(out.const(bool(value) if op == "bool" else value))
            else:
                args = [ids[int(next(words))] for _ in range(scalar.TEMPLATES[op].count("{"))]
                last = out.nodes[args[-1]]
                if op in ("//", "%") and last[0] == "const" and last[1] < 0:
                    flipped = out.node(op, args[0], out.const(-last[1]))
                    ids.append(out.node("neg", flipped) if op == "//" else flipped)
                elif op == "if" and args[1:] == [out.const(1), out.const(0)]:
                    ids.append(args[0])
                else:
                    ids.append(out.node(op, *args))
        out.outputs = [ids[int(next(words))] for _ in range(int(next(words)))]
        return out

    def ask(self, program: Program, bits: int, mode: str) -> Result:
        if self.process is None:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen([self.driver], stdin=pipe, stdout=pipe, text=True)
        assert self.process.stdin and self.process.stdout
        print(self.seconds, bits, mode, *self.request(program), file=self.process.stdin, flush=True)
        words = iter(self.process.stdout.readline().split())
        match next(words, None):
            case "ok":
                micros = float(next(words))
                return self.read(words, blank(program)), micros
            case "error":
                raise Skipped(" ".join(words)[:200])
        status, self.process = self.process.wait(), None
        raise Skipped("timeout" if status == -signal.SIGPROF else f"crashed with status {status}")
