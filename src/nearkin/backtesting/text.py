"""A back-test as text for the terminal."""

from nearkin.backtesting.schema import BacktestSummary
from nearkin.backtesting.tables import group_tables, result_tables
from nearkin.backtesting.wording import scope_sentences
from nearkin.report.text import wrapped
from nearkin.runtime.text import plain_table, printable


def render_text(summary: BacktestSummary) -> str:
    """The verdict, the findings and the tables."""
    lines = ["Verdict", *(wrapped(sentence, "  ") for sentence in summary["verdict"])]
    if findings := [
        finding["message"] for finding in summary["findings"] if finding["message"] not in summary["verdict"]
    ]:
        lines += ["", "Findings", *(wrapped(message, "  - ") for message in findings)]
    lines += ["", wrapped(scope_sentences(summary))]
    for title, table in (result_tables(summary) | group_tables(summary)).items():
        lines += ["", title, plain_table(*table)]
    return printable("\n".join(lines))
