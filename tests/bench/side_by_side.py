"""Measures shapesat and its peers in one run. docs/performance.md gives the method."""

import argparse
import os
import re
import sys
from pathlib import Path

import figures as measured
import report
import tools
from corpora import CORPORA, DATA, Case, Runs, load, sample
from peers.common import Peer
from tools import FAST, OURS

OTHER_WORK = ("growth", "extraction", "startup")
# The tools in the table of ratios take turns, so that a slow spell of the machine hits neither.
PASSES = 4
NAMES = {
    "halide": "Halide",
    "halide-pypi": "Halide",
    "tvm": "TVM",
    "tinygrad": "tinygrad",
    "z3": "Z3",
    "sympy": "SymPy",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    work = (*CORPORA, *OTHER_WORK)
    parser.add_argument("--only", nargs="+", choices=work, default=work, help="what to measure")
    parser.add_argument("--peers", nargs="*", choices=tools.PEERS, default=tools.PEERS)
    parser.add_argument(
        "--sample", type=int, default=15, metavar="N",
        help="cases a corpus for the slow peers; 0 for all (default: %(default)s)",
    )  # fmt: skip
    parser.add_argument(
        "--seconds", type=int, default=2, help="a peer's CPU time for a case (default: %(default)s)"
    )
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of other people's data")
    parser.add_argument(
        "--write", action="store_true", help="update docs/performance.md and its plot"
    )
    options = parser.parse_args()
    if options.sample < 0 or options.seconds < 1:
        parser.error("--sample cannot be negative, and --seconds must be positive")
    if options.write and set(options.only) != set(work):
        parser.error("--write replaces every figure on the page, so it cannot go with --only")
    return options


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def run_tools(corpus: str, cases: list[Case], peers: dict[str, Peer], count: int) -> Runs:
    runs = {OURS: tools.run_ours(cases, "default"), FAST: tools.run_ours(cases, "fast")}
    for name, peer in peers.items():
        if corpus == "stress":
            chosen = measured.long_chains(cases) if name == "halide" else []
        else:
            is_slow = name in ("z3", "sympy") or (name, corpus) == ("tvm", "slices")
            chosen = sample(cases, count) if is_slow else cases
        if chosen:
            say(f"{corpus}: {name} on {len(chosen)} cases")
            runs[name] = tools.run_peer(peer, chosen)
    for _ in range(PASSES - 1 if corpus != "stress" else 0):
        runs[OURS].keep_faster(tools.run_ours(cases, "default"))
        runs[FAST].keep_faster(tools.run_ours(cases, "fast"))
        if "halide" in peers:
            runs["halide"].keep_faster(tools.run_peer(peers["halide"], cases))
    return runs


def corpus_figures(corpus: str, runs: Runs, options: argparse.Namespace) -> list[measured.Figure]:
    figures = list(measured.size_figures(corpus, runs))
    if corpus == "stress":
        figures += measured.stress_figures(runs, options.seconds)
    return figures


def other_figures(work: str, with_egglog: bool, data: Path) -> list[measured.Figure]:
    if work == "growth":
        return list(measured.growth_figures(with_egglog))
    return (
        list(measured.extraction_figures(data / "extraction"))
        if work == "extraction"
        else [measured.startup_figure()]
    )


def describe_machine(options: argparse.Namespace) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = f"{model[1] if model else 'an unnamed CPU'}, {os.cpu_count()} cores"
    return f"Measured on {cpu}, with `--sample {options.sample} --seconds {options.seconds}`."


def main() -> None:
    options = parse_options()
    versions = {name: found for name in options.peers if (found := tools.version(name))}
    for name in sorted(set(options.peers) - versions.keys()):
        say(f"{name} is not installed")
    labels = {OURS: "shapesat", FAST: "shapesat, fast"}
    labels |= {name: f"{NAMES[name]} {versions[name]}" for name in NAMES if name in versions}
    peers = {name: tools.start_peer(name, options.seconds) for name in NAMES if name in versions}

    results: dict[str, Runs] = {}
    passes: dict[str, tools.Finished] = {}
    figures: list[tuple[str, measured.Figure]] = []
    for work in options.only:
        say(work)
        if work in OTHER_WORK:
            figures += [
                (work, figure) for figure in other_figures(work, "egglog" in versions, options.data)
            ]
        elif cases := load(work, options.data):
            results[work] = run_tools(work, cases, peers, options.sample)
            passes[work] = tools.batch(cases)
            figures += [(work, figure) for figure in corpus_figures(work, results[work], options)]
            measured.check_repeatability(cases, passes[work].output)

    sections = [describe_machine(options)]
    if results and "halide" in peers:
        sections.append(report.ratios_table(results, labels["halide"]))
    if results:
        sections += [report.peers_table(results, labels), report.single_pass_table(passes)]
    text = "\n\n".join([*sections, report.figures_table(figures)])
    print(text)
    if options.write:
        report.plot(results, labels, report.PAGE.with_suffix(".svg"))
        report.write_page(f"![Result size against median time](performance.svg)\n\n{text}")


if __name__ == "__main__":
    main()
