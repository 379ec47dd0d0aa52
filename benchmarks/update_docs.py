"""Measure every figure in the docs again: `python benchmarks/update_docs.py --data DIR [WORD...]`.

A page holds `<!-- figures: SCRIPT PARTS -->` and `<!-- end -->` around the output of one benchmark. The blocks of
`summary.py` are worked out from the others, so they come last.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

from harness import machine

HERE = Path(__file__).parent
PAGES = [HERE.parent / "README.md", *sorted((HERE.parent / "docs").glob("*.md"))]
BLOCK = re.compile(r"<!-- figures: (.*?) -->\n.*?<!-- end -->", re.DOTALL)
NEED_NO_DATA = {
    *("search", "drop_in", "serving", "every_name", "interval_coverage", "guards", "repeats"),
    *("schemes", "demo", "summary"),
}


def update(page, block, data):
    script, *parts = block.split()
    options = [] if script in NEED_NO_DATA else ["--data", data]
    command = [sys.executable, HERE / f"{script}.py", *parts, *options]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    if script != "summary":
        output += f"\n\n*Measured on {machine()}.*"
    figures = f"<!-- figures: {block} -->\n{output}\n\n<!-- end -->"
    page.write_text(BLOCK.sub(lambda old: figures if old[1] == block else old[0], page.read_text()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("only", nargs="*", help="measure just the blocks that name one of these words")
    arguments = parser.parse_args()
    blocks = [(page, block) for page in PAGES for block in BLOCK.findall(page.read_text())]
    for page, block in sorted(blocks, key=lambda pair: pair[1].startswith("summary")):
        if not arguments.only or {"summary", *arguments.only} & set(block.split()):
            began = time.perf_counter()
            update(page, block, arguments.data)
            print(f"{page.name}: {block}, {time.perf_counter() - began:.0f} s", file=sys.stderr)
