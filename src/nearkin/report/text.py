"""An evaluation for the terminal."""

import textwrap
from typing import Any

from nearkin.report.wording import SCORE_NAMES, columns_by_type, result_of, score_tables, score_text, subject
from nearkin.runtime.text import plain_table, printable

WIDTH = 100
MOST_LISTED, MOST_CLASSES = 40, 10


def wrapped(text: str, lead: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def type_lines(types: dict[str, str]) -> list[str]:
    return [
        wrapped(
            ", ".join(names[:MOST_LISTED]) + f" and {len(names) - MOST_LISTED:,} more" * (len(names) > MOST_LISTED),
            f"  {kind}: ",
        )
        for kind, names in columns_by_type(types).items()
    ]


def as_text(facts: dict[str, Any]) -> str:
    lines = [subject(facts), *type_lines(facts["columns"])]
    if facts["findings"]:
        lines += ["", "Findings", *(wrapped(finding["message"], "  - ") for finding in facts["findings"])]
    for title, table in score_tables(facts).items():
        lines += ["", f"By {title}", plain_table(*table)]
    confusion = result_of(facts, facts["featured"]).get("confusion")
    if confusion and len(confusion) <= MOST_CLASSES:
        rows = [
            [f"actual {label}", *(f"{count:,}" for count in row)]
            for label, row in zip(facts["classes"], confusion, strict=True)
        ]
        lines += ["", plain_table([f"Predicted by {facts['featured']}:", *facts["classes"]], rows)]
    if curve := facts.get("k_curve"):
        some = slice((len(curve["k"]) - 1) % 2, None, 2)
        scores = [score_text(curve["score"], value) for value in curve["mean"][some]]
        lines += ["", plain_table(["k", *curve["k"][some]], [[SCORE_NAMES[curve["score"]], *scores]])]
    return printable("\n".join([*lines, "", "Verdict", *(wrapped(sentence, "  ") for sentence in facts["verdict"])]))
