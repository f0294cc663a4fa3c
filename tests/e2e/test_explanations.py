"""Replays `--explain` step by step, with no help from the engine.

Terms are rebuilt in the benchmark's own reading of the language, rules are read from their files
with Python's parser, and what is said to hold is checked at sample points and by Z3.
"""

import ast
import copy
import json
import operator
import random
import re
import sys
from functools import cache, reduce
from pathlib import Path

import pytest
import z3

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "bench"))
from peers import sampling, scalar  # noqa: E402

GUARDS = {"literal", "small", "related", "cancels", "narrow", "shrinks", "only"}
PROVERS = {"analysis", "samples", "piecewise", "monotone", "linear", "z3"}


class Unsound(AssertionError):
    pass


def insist(condition, message):
    if not condition:
        raise Unsound(message)


@cache
def rule_files():
    """The `def`s as (parameters, body), and the rules as (left, arrow, right, conditions)."""
    definitions, rules = {}, {}
    text = "\n".join(path.read_text() for path in ROOT.glob("rules/standard/*.rules"))
    text = re.sub(r"\s*\n[ \t]+", " ", re.sub(r"#.*", "", text))
    for line in text.splitlines():
        if found := re.fullmatch(r"def (\w+)\((.*?)\) *= *(.*)", line):
            definitions[found[1]] = re.findall(r"\w+", found[2]), expression(found[3])
        elif found := re.fullmatch(r"(\w+):(.*?)(<->|->|~>)(.*?)(?: when (.*?))?(?: by .*)?", line):
            conditions = conjuncts(expression(found[5])) if found[5] else []
            rules[found[1]] = expression(found[2]), found[3], expression(found[4]), conditions
    return definitions, rules


def expression(text):
    return ast.parse(text.strip(), mode="eval").body


def conjuncts(e):
    """Without the guards, which are no part of what a rule states."""
    match e:
        case ast.BoolOp(op=ast.And()):
            return [part for value in e.values for part in conjuncts(value)]
        case (
            ast.Call(func=ast.Name(id=name)) | ast.UnaryOp(operand=ast.Call(func=ast.Name(id=name)))
        ) if name in GUARDS:
            return []
        case ast.Compare(ops=[first, _, *_], comparators=[middle, *others]):
            rest = ast.Compare(middle, e.ops[1:], others)
            return [ast.Compare(e.left, [first], [middle]), *conjuncts(rest)]
    return [e]


def instantiate(graph, e, bindings):
    def read(e):
        match e:
            case ast.Constant():
                return graph.const(e.value)
            case ast.Name():
                return bindings[e.id]
            case ast.UnaryOp(op=ast.Not()):
                return graph.apply("not", read(e.operand))
            case ast.UnaryOp():
                op, *args = graph.nodes[operand := read(e.operand)]
                return graph.const(-args[0]) if op == "const" else graph.apply("neg", operand)
            case ast.BinOp():
                return fold(scalar.INFIX[type(e.op)], [e.left, e.right])
            case ast.BoolOp():
                return fold(scalar.INFIX[type(e.op)], e.values)
            case ast.Compare(ops=[op]):
                return fold(scalar.INFIX[type(op)], [e.left, *e.comparators])
            case ast.Compare():
                return fold("and", conjuncts(e))
            case ast.IfExp():
                return graph.apply("if", read(e.test), read(e.body), read(e.orelse))
            case ast.Call(func=ast.Name(id="abs")):
                return graph.apply("abs", read(e.args[0]))
            case ast.Call(func=ast.Name(id="min" | "max")):
                return fold(e.func.id, e.args)
        parameters, body = rule_files()[0][e.func.id]
        return instantiate(graph, body, dict(zip(parameters, map(read, e.args), strict=True)))

    def fold(op, operands):
        return reduce(lambda a, b: graph.apply(op, a, b), map(read, operands))

    return read(e)


def meanings(choose, both, either, negate, divide):
    """Division is total, as in rules: `a // 0` is 0 and `a % 0` is `a`."""
    return {
        "+": operator.add, "-": operator.sub, "*": operator.mul, "neg": operator.neg,
        "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
        "==": operator.eq, "!=": operator.ne, "and": both, "or": either, "not": negate,
        "if": choose, "//": divide, "%": lambda a, b: a - divide(a, b) * b,
        "min": lambda a, b: choose(a < b, a, b), "max": lambda a, b: choose(a < b, b, a),
        "abs": lambda a: choose(a < 0, -a, a),
    }  # fmt: skip


NUMBERS = meanings(
    lambda c, a, b: a if c else b, min, max, operator.not_, lambda a, b: a // b if b else 0
)
FORMULAS = meanings(
    z3.If, z3.And, z3.Or, z3.Not, lambda a, b: z3.If(b > 0, a / b, z3.If(b < 0, -a / -b, 0))
)


def values(graph, table, variable, literal):
    found = []
    for op, *args in graph.nodes:
        leaf = {"var": variable, "const": literal}.get(op)
        found.append(leaf(args[0]) if leaf else table[op](*(found[a] for a in args)))
    return found


def check_claims(graph, facts, everywhere, under_facts):
    """Each of `everywhere` and `under_facts` maps a bool term to the step that claims it."""
    rng = random.Random(0)
    wild = [{name: rng.randint(-9, 9) for name in graph.sorts} for _ in range(8)]
    for point in [*wild, *sampling.points(graph, 12)]:
        at = values(graph, NUMBERS, point.get, lambda value: value)
        claims = everywhere | (under_facts if all(at[fact] for fact in facts) else {})
        for claim, step in claims.items():
            insist(at[claim], f"{step} is false at {point}")
    formulas = values(
        graph, FORMULAS, z3.Int, lambda v: z3.BoolVal(v) if isinstance(v, bool) else z3.IntVal(v)
    )
    solver = z3.SimpleSolver()
    solver.set(rlimit=50_000)
    solver.add([formulas[fact] for fact in facts])
    solver.add(z3.Or([z3.Not(formulas[claim]) for claim in under_facts]))
    insist(solver.check() != z3.sat, "Z3 refutes a side condition")


def check_rule_step(graph, step):
    left, arrow, right, conditions = rule_files()[1][step["name"]]
    sides = [instantiate(graph, side, step["bindings"]) for side in (left, right)]
    allowed = [sides, sides[::-1]] if arrow == "<->" else [sides]
    insist([step["before"], step["after"]] in allowed, f"{step} is no instance of its rule")
    needed = [instantiate(graph, condition, step["bindings"]) for condition in conditions]
    proved = [part for c in step["conditions"] for part in split(graph, c["claim"])]
    missing = {part for claim in needed for part in split(graph, claim)}.difference(proved)
    insist(not missing, f"{step} lacks a condition of its rule")


def split(graph, claim):
    if graph.nodes[claim][0] != "and":
        return [claim]
    return [part for child in graph.children(claim) for part in split(graph, child)]


def check_chains(graph, steps, chains):
    """Returns the pairs of terms that the chains show to be equal."""
    shown, used = set(), set()
    for chain in chains:
        at = chain["from"]
        for link in chain["links"]:
            if link["step"] is None:
                pairs = list(zip(graph.children(at), graph.children(link["to"]), strict=False))
                same = pairs and graph.nodes[at][0] == graph.nodes[link["to"]][0]
                holds = same and all(a == b or frozenset((a, b)) in shown for a, b in pairs)
            else:
                step = steps[link["step"]]
                holds = {at, link["to"]} == {step["before"], step["after"]}
                used.add(link["step"])
            insist(holds, f"the link from {at} to {link['to']} does not hold")
            at = link["to"]
        shown.add(frozenset((chain["from"], at)))
    insist(len(used) == len(steps), "a step is not needed")
    return shown


def add_program(graph, source):
    """Adds a program's terms. Returns its outputs, and what holds wherever it accepts its input."""
    program, moved = scalar.parse(source), []
    for op, *args in program.nodes:
        moved.append(graph.node(op, *(args if op in scalar.LEAVES else (moved[a] for a in args))))
    graph.sorts = program.sorts | graph.sorts
    checks = program.assumptions + program.requirements
    evaluated = [moved[i] for i in checks + program.bindings + program.outputs]
    facts = [moved[i] for i in checks] + divisors_are_not_zero(graph, evaluated)
    return [moved[i] for i in program.outputs], facts


def divisors_are_not_zero(graph, roots):
    """Leaves out the divisions that a short circuit may skip."""
    seen, stack, facts = set(), list(roots), []
    while stack:
        if (term := stack.pop()) not in seen:
            seen.add(term)
            op, operands = graph.nodes[term][0], graph.children(term)
            stack += operands[:1] if op in ("if", "and", "or") else operands
            if op in ("//", "%"):
                facts.append(graph.apply("!=", operands[1], graph.const(0)))
    return facts


def replay(source, result):
    explanation, graph = result["explanation"], scalar.Program()
    for k, node in enumerate(explanation["nodes"]):
        if "name" in node:
            built = graph.var(node["name"], node["sort"])
        else:
            built = (
                graph.const(node["value"])
                if "value" in node
                else graph.node(node["op"], *node["args"])
            )
        assert built == k
    inputs, facts = add_program(graph, source)
    outputs, _ = add_program(graph, result["source"])
    graph.assumptions = list(facts)
    dims = [name for name, sort in graph.sorts.items() if sort == "dim"]
    facts += [graph.apply(">=", graph.var(name), graph.const(0)) for name in dims]
    facts += [graph.apply("<", graph.var(name), graph.const(2**63)) for name in graph.sorts]
    facts += [graph.apply(">=", graph.var(name), graph.const(-(2**63))) for name in graph.sorts]

    everywhere, under_facts = {}, {}
    for step in explanation["steps"]:
        equal = graph.apply("==", step["before"], step["after"])
        (everywhere if step["reason"] == "normal form" else under_facts)[equal] = step
        for condition in step["conditions"]:
            assert condition["prover"] in PROVERS
            under_facts[condition["claim"]] = step
        if step["reason"] == "rule":
            check_rule_step(graph, step)
    check_claims(graph, facts, everywhere, under_facts)

    shown = check_chains(graph, explanation["steps"], explanation["chains"])
    goals = [(goal["from"], goal["to"]) for goal in explanation["goals"]]
    for before, after in [*zip(inputs, outputs, strict=True), *goals]:
        insist(before == after or frozenset((before, after)) in shown, "the steps do not connect")


def explained(shapesat, sources, *options):
    lines = "".join(json.dumps({"id": k, "source": s}) + "\n" for k, s in enumerate(sources))
    output = shapesat("simplify", "--jsonl", *options, stdin=lines).stdout
    return [json.loads(line) for line in output.splitlines()]


def assert_all_replay(shapesat, sources, effort):
    results = explained(shapesat, sources, "--explain", "--effort", effort)
    faults = []
    for source, result in zip(sources, results, strict=True):
        try:
            replay(source, result)
        except Unsound as fault:
            faults.append(f"{source}\n=> {fault}")
    assert not faults, f"{len(faults)} faults, first:\n" + "\n\n".join(sorted(faults, key=len)[:3])
    for result, plain in zip(
        results, explained(shapesat, sources, "--effort", effort), strict=True
    ):
        graph = scalar.Program()
        assert add_program(graph, result["source"])[0] == add_program(graph, plain["source"])[0]
    assert any(step["reason"] == "rule" for r in results for step in r["explanation"]["steps"])


def random_program(rng):
    def number(depth):
        if depth == 0 or rng.random() < 0.1:
            return rng.choice(["n", "m", "k", "n", str(rng.randint(-4, 9))])
        a, b, d = number(depth - 1), number(depth - 1), rng.choice([2, 3, 4, 8, -2])
        forms = [f"({a} + {b})", f"({a} - {b})", f"({a} * {d})", f"({a} // {d})", f"({a} % {d})",
                 f"min({a}, {b})", f"max({a}, {b})", f"abs({a})", f"({a} * m)",
                 f"({a} if {truth(depth - 1)} else {b})"]  # fmt: skip
        return rng.choice(forms)

    def truth(depth):
        if depth > 1 and rng.random() < 0.3:
            return f"({truth(depth - 1)} {rng.choice(['and', 'or', 'and not'])} {truth(depth - 1)})"
        return f"({number(depth)} {rng.choice(['<', '<=', '==', '!=', '>'])} {number(0)})"

    fact = rng.choice(["", "assume(0 <= k < n)", "assume(n == 4 * m)", "require(n % 8 == 0)"])
    return f"n: dim\nm: dim\nk: int\n{fact}\nreturn {number(3)}, {rng.choice([number, truth])(2)}"


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_seeded_programs_replay(shapesat, effort):
    rng = random.Random(effort)
    assert_all_replay(shapesat, [random_program(rng) for _ in range(100)], effort)


@pytest.mark.parametrize("corpus", ["reports", "slices", "sizes", "indexing"])
def test_sample_programs_replay(shapesat, corpus):
    lines = (ROOT / "tests" / "corpus" / f"{corpus}.jsonl").read_text().splitlines()
    sources = [json.loads(line)["source"] for line in lines[:: len(lines) // 25]]
    assert_all_replay(shapesat, sources, "default")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda why, rule: rule["conditions"].clear(),
        lambda why, rule: rule.update(bindings=dict.fromkeys(rule["bindings"], rule["before"])),
        lambda why, rule: rule.update(reason="normal form"),
        lambda why, rule: why["chains"].pop(),
    ],
    ids=["no condition", "wrong bindings", "passed off as normal form", "no last chain"],
)
def test_the_replay_refuses_a_spoiled_explanation(shapesat, spoil):
    source = "n: dim\nm: dim\nreturn min(n, n + m) // 3"
    [result] = explained(shapesat, [source], "--explain")
    replay(source, result)
    spoiled = copy.deepcopy(result)
    why = spoiled["explanation"]
    spoil(why, next(step for step in why["steps"] if step["conditions"]))
    with pytest.raises(Unsound):
        replay(source, spoiled)


@pytest.mark.parametrize("slices", ["[1:-1][1:-1][1:-1]", "[::2][3:][:-1]", "[k:][::-1][:5]"])
def test_lengths_that_are_simplified_while_reading_replay(shapesat, slices):
    declarations = "n: dim\nk: int\n"
    source = f"{declarations}x: f32[n]\nreturn x{slices}.shape[0]"
    [result] = explained(shapesat, [source], "--explain")
    assert any(goal["kind"] == "extent" for goal in result["explanation"]["goals"])
    # The replay reads no slices, so it has only the goals to connect.
    replay(result["source"], result)


def test_text_grows_with_the_graph_and_not_with_its_tree(shapesat):
    lines = ["n: dim", "m: dim", "t0 = n"]
    lines += [f"t{k + 1} = min(t{k} // 3 + t{k} * m, t{k} // 3 + t{k} * m + n)" for k in range(40)]
    text = shapesat("simplify", "--explain", "-e", "\n".join([*lines, "return t40"])).stderr
    assert "$1 = " in text
    assert "not recorded" not in text
    assert len(text) < 400_000
    assert max(map(len, text.splitlines())) < 400
