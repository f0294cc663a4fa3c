"""The benchmark's results as Markdown tables and a plot."""

import math
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

from corpora import ROOT, Run, Runs
from figures import Figure
from tools import FAST, OURS, Finished

PAGE = ROOT / "docs" / "performance.md"
PLOTTED = ("slices", "sizes", "indexing", "bounds")


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def table(header: str, rows: Iterable[Iterable[str | float]]) -> str:
    lines = [f"| {header} |", "|" + "---|" * (header.count("|") + 1)]
    for row in rows:
        lines.append("| " + " | ".join(c if isinstance(c, str) else number(c) for c in row) + " |")
    return "\n".join(lines)


def peers_table(results: dict[str, Runs], labels: dict[str, str]) -> str:
    header = (
        "Corpus | Tool | Cases | Answered | Input size | Size | Ours on these"
        " | Median µs | 99% µs | Total ms"
    )
    rows: list[list[str | float]] = [
        [corpus, labels[tool], len(run.cases), len(run.sizes),
         sum(case.program.size() for case in run.cases), run.total(), runs[OURS].total(run.cases),
         run.median(), run.percentile_99(), run.milliseconds()]
        for corpus, runs in results.items() if corpus != "stress"
        for tool, run in runs.items()
    ]  # fmt: skip
    return table(header, rows)


def single_pass_table(passes: dict[str, Finished]) -> str:
    rows: list[list[str | float]] = [
        [corpus, statistics.median(line["micros"] for line in run.lines()), run.seconds]
        for corpus, run in passes.items()
    ]
    return table("Corpus | Median `micros` of one pass | Whole process, s", rows)


def ratios_table(results: dict[str, Runs], peer: str) -> str:
    def ratios(ours: Run, theirs: Run) -> list[str | float]:
        both = [id for id in ours.micros if id in theirs.micros]
        return [
            ours.median() / theirs.median(),
            ours.percentile_99() / theirs.percentile_99(),
            sum(ours.micros[id] for id in both) / sum(theirs.micros[id] for id in both),
        ]

    rows: list[list[str | float]] = [
        [corpus, *ratios(runs[OURS], runs["halide"]), *ratios(runs[FAST], runs["halide"])]
        for corpus, runs in results.items()
        if corpus in PLOTTED
    ]
    return table(f"Time over {peer}'s | Median | 99% | Total | `fast`: median | 99% | Total", rows)


def figures_table(figures: list[tuple[str, Figure]]) -> str:
    return table("Work | Figure | Measured", [(work, f.name, f.value) for work, f in figures])


def plot(results: dict[str, Runs], labels: dict[str, str], path: Path) -> None:
    """A panel for each corpus, and a point for each tool. Low and to the left is better."""
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    corpora = [corpus for corpus in PLOTTED if corpus in results]
    canvas = Canvas(figsize=(10, 3.6), layout="constrained")
    panels = canvas.subplots(1, len(corpora), sharex=True, sharey=True, squeeze=False)[0]
    for corpus, panel in zip(corpora, panels, strict=True):
        for k, (tool, run) in enumerate(results[corpus].items()):
            share = 100 * run.total() / sum(case.program.size() for case in run.cases)
            marker = "o" if tool in (OURS, FAST) else "sD^vPX"[k % 6]
            panel.plot(run.median(), share, marker, label=labels[tool])
        panel.set(title=corpus, xscale="log", xlabel="median time, µs")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="result size, % of input", ylim=(0, None))
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "shapesat"}):
        canvas.savefig(path, metadata={"Date": None})


def write_page(text: str) -> None:
    """Replaces what stands between the page's two markers."""
    before, _, after = re.split(r"(?m)^<!-- (?:begin|end): results -->$", PAGE.read_text())
    PAGE.write_text(f"{before}<!-- begin: results -->\n{text}\n<!-- end: results -->{after}")
