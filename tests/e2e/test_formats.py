"""Names, messages and ids stay text in every format, as read by that format's own parser."""

import json
import re

import pytest
import z3

NAMES = [
    "div",
    "mod",
    "ite",
    "let",
    "Int",
    "true",
    "node",
    "graph",
    "digraph",
    "output",
    "accepted",
    "t0",
    "n0",
    "root0",
    "größe",
    "尺寸",
]
MESSAGE = 'a "b" \\ |c| {} %s\n); é'
SOURCE = "\n".join(
    [
        *(f"{name}: int" for name in NAMES),
        f"require(node > 0, {json.dumps(MESSAGE, ensure_ascii=False)})",
        "total = " + " + ".join(f"{k + 2} * {name}" for k, name in enumerate(NAMES)),
        "return total * total, total // 1009",
    ]
)
TOTAL = sum(range(2, len(NAMES) + 2))


@pytest.fixture
def printed(shapesat):
    return lambda name: shapesat("simplify", "--format", name, "-", stdin=SOURCE).stdout


def call(text, values, **scope):
    body = [line for line in text.splitlines() if not line.endswith(": int")]
    exec("\n    ".join([f"def f({', '.join(values)}):", *body]), scope)
    return scope["f"](**values)


def test_text(printed):
    messages = []
    values = dict.fromkeys(NAMES, 1)
    outputs = call(printed("text"), values, require=lambda _, message: messages.append(message))
    assert (outputs, messages) == ((TOTAL**2, 0), [MESSAGE])


def test_json(printed):
    graph = json.loads(printed("json"))
    assert {node["name"] for node in graph["nodes"] if node["op"] == "var"} == set(NAMES)
    assert [check["message"] for check in graph["checks"]] == [MESSAGE]


def test_egraph_json(printed):
    nodes = json.loads(printed("egraph-json"))["nodes"]
    assert {node["op"] for node in nodes.values()} >= set(NAMES)
    assert {child for node in nodes.values() for child in node["children"]} <= nodes.keys()


def test_dot_has_names_only_in_labels(printed):
    statement = re.compile(r'  \w+\d (-> n\d+|\[label="([^"\\]*)"(, shape=\w+)?\])')
    matches = [statement.fullmatch(line) for line in printed("dot").splitlines()[2:-1]]
    assert all(matches)
    assert {match[2] for match in matches} >= set(NAMES)


def test_smt2(printed):
    script = printed("smt2")
    symbols = re.findall(r"\(declare-const (\S+) Int\)", script)
    assert len(set(symbols)) == len(NAMES)
    ones = "".join(f"(assert (= {symbol} 1))" for symbol in symbols)
    solver = z3.SimpleSolver()
    solver.from_string(f"{script}{ones}(assert (and accepted.all (= output.0 {TOTAL**2})))")
    assert solver.check() == z3.sat


def test_a_batch_line_with_its_explanation_and_statistics(shapesat, tmp_path):
    (tmp_path / 'a "b".rules').write_text("hälften: a // 2 + (a + 1) // 2 -> a")
    identity = {MESSAGE: [None, "\u2028"]}
    line = json.dumps({"id": identity, "source": SOURCE + ", div // 2 + (div + 1) // 2"})
    options = ("--explain", "--stats", "--no-default-rules", "--rules", 'a "b".rules')
    row = json.loads(shapesat("simplify", "--jsonl", *options, stdin=line).stdout)
    assert row["id"] == identity
    assert [rule["name"] for rule in row["stats"]["rules"] if rule["rewrites"]] == ["hälften"]
    assert "hälften" in str(row["explanation"])


@pytest.mark.parametrize("name", ["min", "max", "abs"])
def test_a_variable_that_hides_a_function(shapesat, name):
    outputs = "(a if a < b else b) + 0, a if a > b else b, a if a > 0 else -a"
    source = f"a: int\nb: int\n{name}: int\nreturn {outputs}, {name} * 1"
    text = shapesat("simplify", "-", stdin=source).stdout
    for a, b in ((-3, 2), (5, 4)):
        values = {"a": a, "b": b, name: 7}
        assert call(text, values) == call(source, values)
