"""The chart and tables that sum up docs/benchmarks.md: `python benchmarks/summary.py overview|losses|headline`."""

import re
import sys
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
AVX2 = ", with everyone limited to AVX2"
REAL, GRAPHS = "10,000 queries, k=10", "The whole 15-neighbour graph, against an approximate one"
FASTEST = "the fastest exact peer"
# From the title of a table in docs/benchmarks.md to the job in a few words, and its peer.
JOBS = {
    REAL: ("Real vectors", FASTEST),
    REAL + AVX2: ("Real vectors, with AVX2 only", FASTEST),
    GRAPHS: ("Their neighbour graphs", "pynndescent, which is approximate"),
    GRAPHS + AVX2: ("Their graphs, with AVX2 only", "pynndescent, which is approximate"),
    "No structure, 23 to 512 columns": ("Random vectors, to 512 columns", FASTEST),
    "Where 8 bits help little": ("Heavy tails, mixed scales", FASTEST),
    "k of 100 to 500": ("k of 100 to 500", FASTEST),
    "2 to 8 columns": ("2 to 8 columns", FASTEST),
    "Small inputs": ("Small inputs", "scikit-learn"),
    "One row, a different one each time": ("One row at a time", "scikit-learn"),
}
WIN, LOSS = "#08519c", "#d94801"


def tables():
    """By title, the cells of each row of each table."""
    found = re.findall(r"### (.*)\n\n\|.*\n\|[-:|]+\n((?:\|.*\n)+)", (DOCS / "benchmarks.md").read_text())
    return {title: [line.strip("| ").split(" | ") for line in rows.splitlines()] for title, rows in found}


def ratios(rows):
    """Of the cases, by name."""
    return {row[0]: float(row[-1][:-1]) for row in rows if re.fullmatch(r"[\d.]+×", row[-1])}


def mean(title):
    """As printed under the table, from the ratios before they were rounded."""
    return float(tables()[title][-1][-1].strip("*×| "))


def processors():
    named = re.findall(r"\*Measured on (.*)\.\*", (DOCS / "benchmarks.md").read_text())
    return " or ".join(dict.fromkeys(named))


def draw_chart():
    figure = Figure(figsize=(7.4, 3.9), layout="constrained")
    axes = figure.add_subplot(xscale="log")
    for height, title in enumerate(JOBS):
        axes.barh(height, mean(title) - 1, 0.6, left=1, color="#9ecae1", label="geometric mean")
        for ratio in ratios(tables()[title]).values():
            color, label = (WIN, "a case") if ratio >= 1 else (LOSS, "a case in which nearkin is slower")
            axes.plot(ratio, height, "o", color=color, markersize=4, label=label)
    axes.axvline(1, color="#555555", linewidth=1)
    ticks = [0.5, 1, 2, 5, 10, 20]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(range(len(JOBS)), [job for job, _ in JOBS.values()])
    axes.set_xlabel("nearkin's speed, as a multiple of the peer's")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    handles, labels = axes.get_legend_handles_labels()
    by_label = dict(zip(labels, handles, strict=True))
    figure.legend(by_label.values(), by_label, frameon=False, loc="outside upper right", ncols=3)
    figure.savefig(DOCS / "speed.png", dpi=130)


def overview():
    draw_chart()
    print("| Job | Against | Typical | Worst case |\n|---|---|---:|---:|")
    for title, (job, peer) in JOBS.items():
        worst = min(ratios(tables()[title]).values())
        print(f"| {job} | {peer} | {mean(title):.1f}× | {f'**{worst}×, a loss**' if worst < 1 else f'{worst}×'} |")
    print(f"\n*Measured on {processors()}.*")


def losses():
    cases = [
        (ratio, JOBS.get(title, title.split(":"))[0], *row[:3])
        for title, rows in tables().items()
        for row in rows
        if (ratio := ratios([row]).get(row[0], 1)) < 1 and "`auto`" not in title
    ]
    print("| Job | Case | nearkin | Peer | Ratio |\n|---|---|---:|---|---:|")
    for ratio, *cells in sorted(cases):
        print(f"| {' | '.join(cells)} | {ratio}× |")


def headline():
    def typical(title):
        return f"{geometric_mean(ratios(tables()[title]).values()):.0f}×"

    loss, ours, theirs = re.search(
        r"\*\*All\*\*[ |]+\*\*(.*?)%\*\* \| \*\*(.*?)\*\* \| \*\*(.*?)\*\*", (DOCS / "quality.md").read_text()
    ).groups()
    rows = [
        ("Search on five sets of real vectors", "The fastest of six exact peers", f"{mean(REAL)}× as fast"),
        ("The same, with everyone limited to AVX2", "The same", f"{mean(REAL + AVX2)}× as fast"),
        ("Their exact neighbour graphs", "pynndescent's approximate ones", f"{mean(GRAPHS)}× as fast"),
        ("Choosing among 100 settings", "`GridSearchCV`", f"{typical('Choosing k')} as fast"),
        (
            "Models of eleven public tables, with no settings",
            "CatBoost",
            f"{abs(float(loss)):.0f}% {'less' if float(loss) < 0 else 'more'} error, "
            f"in {float(ours) / float(theirs):.0%} of its processor time",
        ),
    ]
    print("| Job | Against | Result |\n|---|---|---|")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    print(f"\n*Geometric means, measured on {processors()}.*")


if __name__ == "__main__":
    {"overview": overview, "losses": losses, "headline": headline}[sys.argv[1]]()
