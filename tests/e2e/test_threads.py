"""Threads share the rules, Z3 and the batch's queues. `./dev test-threads` looks for races."""

import json

import pytest


@pytest.mark.parametrize(
    ("flags", "step"),
    [("--effort fast", 3), ("--explain --stats", 12), ("--effort max --verify --prover z3", 60)],
)
def test_threads_give_what_one_does(shapesat, root, flags, step):
    files = [root / f"tests/corpus/{name}.jsonl" for name in ("slices", "sizes", "reports")]
    sources = [json.loads(line)["source"] for file in files for line in file.open()][::step]
    sources += [file.read_text() for file in sorted(root.glob("docs/examples/*.shape"))]
    sources += ["n +* 2", "n: dim\nassume(n < 0)\nn", "n: dim\nreturn m"]
    lines = "".join(json.dumps({"id": k, "source": text}) + "\n" for k, text in enumerate(sources))

    def results(jobs):
        done = shapesat("simplify", "--jsonl", "-j", jobs, *flags.split(), stdin=lines, code=1)
        rows = map(json.loads, done.stdout.splitlines())
        return [(row["id"], row.get("source"), row.get("error")) for row in rows]

    together = results(4)
    assert len(together) == len(sources)
    assert together == results(1)
