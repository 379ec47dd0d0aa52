"""Repeated customers: a model that finds a test row's twin among its training rows scores far too well."""

from nearkin.report.schema import Note
from nearkin.runtime.types import IntArray
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.repeats.find import Repeats


def group_repeated_customers(data: Dataset, n_folds: int) -> tuple[IntArray | None, list[Note]]:
    """The groups to keep on one side of every split, if any, and findings that say so.

    They come from the user's group column, or else from the rows.
    """
    repeats = data.find_repeats(n_folds)
    consequence = "Each group stays on one side of every split, so the scores are those for new customers."
    return repeats.groups, repeat_findings(repeats, consequence)


def repeat_findings(repeats: Repeats, consequence: str) -> list[Note]:
    """`consequence` is a sentence on what is done with the groups."""
    messages = [
        f"Rows with {cause} form groups too few or too large to keep together, so they are split."
        for cause in repeats.too_coarse
    ]
    if repeats.groups is not None and repeats.causes:
        n_repeats = len(repeats.groups) - repeats.groups.max() - 1
        subject = "1 row repeats" if n_repeats == 1 else f"{n_repeats:,} rows repeat"
        messages.append(f"{subject} another, having {', or '.join(repeats.causes)}. {consequence}")
    messages += [
        f"{placeholder.n_rows:,} rows have the {placeholder.column} {placeholder.value!r}, which seems to be a "
        "placeholder, so it does not make them one customer."
        for placeholder in repeats.placeholders
    ]
    return [Note(kind="repeats", message=message) for message in messages]
