"""An evaluation as text for the terminal."""

import textwrap
from collections.abc import Mapping

from nearkin.report.schema import EvaluationSummary, first_result
from nearkin.report.tables import (
    confusion_table,
    decile_table,
    driver_table,
    score_tables,
    threshold_table,
    validation_curve_table,
)
from nearkin.report.verdict import vote_sentence, what_is_counted
from nearkin.report.wording import columns_by_type, groups_sentence, task_sentence, weighting_sentences
from nearkin.runtime.text import plain_table, printable
from nearkin.tabular.dates.wording import as_of_sentence

LINE_WIDTH = 100
MAX_COLUMNS_LISTED = 40  # of each type
MAX_CONFUSION_CLASSES = 10


def wrapped(text: str, prefix: str = "") -> str:
    """The text after `prefix`, in lines that all start at the same column."""
    indent = " " * len(prefix)
    return textwrap.fill(text, LINE_WIDTH, initial_indent=prefix, subsequent_indent=indent, break_on_hyphens=False)


def column_type_lines(column_types: Mapping[str, str]) -> list[str]:
    """For each type, a line such as "  number: age, income"."""
    lines = []
    for kind, names in columns_by_type(column_types).items():
        listed = ", ".join(names[:MAX_COLUMNS_LISTED])
        if len(names) > MAX_COLUMNS_LISTED:
            listed += f" and {len(names) - MAX_COLUMNS_LISTED:,} more"
        lines.append(wrapped(listed, f"  {kind}: "))
    return lines


def render_text(summary: EvaluationSummary) -> str:
    """The verdict, the task, the findings and the tables."""
    classes = summary["classes"]
    lines = ["Verdict", *(wrapped(sentence, "  ") for sentence in summary["verdict"]), ""]
    lines += [task_sentence(summary, classes), *column_type_lines(summary["columns"])]
    if "groups" in summary:
        lines.append(wrapped(groups_sentence(summary["groups"])))
    if "as_of" in summary:
        lines.append(as_of_sentence(summary["as_of"]))
    if "weighting" in summary:
        lines.append(wrapped(weighting_sentences(summary["weighting"])))
    if summary["findings"]:
        lines += ["", "Findings", *(wrapped(finding["message"], "  - ") for finding in summary["findings"])]
    if ranking := summary.get("uplift") or summary.get("campaign"):
        lines += ["", plain_table(*decile_table(ranking, what_is_counted(summary)))]
    if "campaign" in summary and "recommended" in summary["campaign"]:
        lines += ["", plain_table(*threshold_table(summary["campaign"], only_main=True))]
    if drivers := summary.get("drivers"):
        lines += ["", plain_table(*driver_table(drivers))]
    for title, table in score_tables(summary).items():
        lines += ["", f"By {title}", plain_table(*table)]
    confusion = first_result(summary, summary["featured"]).get("confusion")
    if confusion and classes and len(classes) <= MAX_CONFUSION_CLASSES:
        lines += ["", plain_table(*confusion_table(confusion, classes, summary["featured"]))]
    if "k_curve" in summary:
        lines += ["", plain_table(*validation_curve_table(summary["k_curve"]))]
    if "neighbours" in summary:
        lines += ["", wrapped(vote_sentence(summary["neighbours"]))]
    return printable("\n".join(lines))
