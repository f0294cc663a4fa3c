"""egglog on the work of `shapesat_bench growth N`. Run as a script, it prints the same JSON."""

import json
import os
import sys
import time
from functools import reduce
from typing import Any


def growth(leaves: int) -> dict[str, float]:
    os.environ["RAYON_NUM_THREADS"] = "1"
    from egglog import bindings

    graph = bindings.EGraph()

    def run(text: str) -> Any:
        return graph.run_program(*graph.parse_program(text))

    term = reduce(lambda rest, k: f"(Add (Leaf {k}) {rest})", range(1, leaves), "(Leaf 0)")
    run(f"""
        (datatype Sum (Leaf i64) (Add Sum Sum))
        (rewrite (Add a b) (Add b a))
        (rewrite (Add a (Add b c)) (Add (Add a b) c))
        {term}
    """)
    start = time.process_time()
    run("(run-schedule (saturate (run)))")
    seconds = time.process_time() - start
    return {"nodes": run("(print-size Add)")[0].size + leaves, "seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(growth(int(sys.argv[1]))))
