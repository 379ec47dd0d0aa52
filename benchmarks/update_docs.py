"""Measure every figure in the docs again: `python benchmarks/update_docs.py --data DIR [SCRIPT...]`.

A page holds `<!-- figures: SCRIPT PARTS -->` and `<!-- end -->` around the output of one benchmark.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
BLOCK = re.compile(r"<!-- figures: (.*?) -->\n.*?<!-- end -->", re.DOTALL)
MAKE_THEIR_OWN_DATA = {"search", "interval_coverage", "guards", "repeats", "drop_in", "serving"}
CHARTED = {
    "10,000 queries, k=10": "Real vectors",
    "The whole 15-neighbour graph, against an approximate one": "Their graphs (the peer is approximate)",
    "No structure, 23 to 512 columns": "Made-up, with no structure",
    "Cosine": "Cosine",
    "Where 8 bits help little": "Heavy tails, mixed scales",
    "k of 100 to 500": "k of 100–500",
    "2 to 8 columns": "2–8 columns",
}


def measure(block, data):
    script, *parts = block.split()
    options = [] if script in MAKE_THEIR_OWN_DATA else ["--data", data]
    command = [sys.executable, HERE / f"{script}.py", *parts, *options]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def draw_chart():
    sections = dict(re.findall(r"### (.*)\n\n((?:\|.*\n)+)", (DOCS / "performance.md").read_text()))
    figure = Figure(figsize=(7, 3.1), layout="constrained")
    axes = figure.add_subplot()
    for height, title in enumerate(CHARTED):
        *cases, mean = map(float, re.findall(r"([\d.]+)×\** \|$", sections[title], re.MULTILINE))
        axes.barh(height, mean, 0.6, color="#9ecae1", label="geometric mean" * (height == 0))
        axes.plot(cases, [height] * len(cases), "o", color="#08519c", markersize=4, label="one case" * (height == 0))
    axes.axvline(1, color="#555555", linewidth=1)
    axes.set_yticks(range(len(CHARTED)), CHARTED.values())
    axes.set_xlabel("times faster than the fastest peer, fit plus query")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    figure.savefig(DOCS / "speed.png", dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("only", nargs="*", help="measure just the blocks that name one of these words")
    arguments = parser.parse_args()
    for page in sorted(DOCS.glob("*.md")):
        for block in BLOCK.findall(page.read_text()):
            if not arguments.only or set(arguments.only) & set(block.split()):
                figures = f"<!-- figures: {block} -->\n{measure(block, arguments.data)}\n\n<!-- end -->"
                page.write_text(BLOCK.sub(lambda old: figures if old[1] == block else old[0], page.read_text()))
    draw_chart()
