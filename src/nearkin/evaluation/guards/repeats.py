"""Repeated customers: a model that finds a test row's twin among its training rows scores far too well."""

from nearkin.report.schema import Note
from nearkin.runtime.types import IntArray
from nearkin.tables.hashing import row_hashes
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.repeats.find import Repeats, find_repeats


def group_repeated_customers(data: Dataset, n_folds: int) -> tuple[IntArray | None, list[Note]]:
    """The groups to keep on one side of every split, if any, and findings that say so.

    They come from the user's group column, or else from the rows.
    """
    if data.groups is None:
        repeats = find_repeats(data.table, data.target, n_folds, row_hashes(data.table))
    else:
        repeats = Repeats(data.group_numbers, causes=[f"the same {data.groups.type.name}"])
    messages = [
        f"Rows with {cause} form groups too few or too large to keep together, so they are split."
        for cause in repeats.too_coarse
    ]
    if repeats.groups is not None and repeats.causes:
        n_groups = repeats.groups.max() + 1
        messages.append(
            f"{len(repeats.groups) - n_groups:,} rows repeat another, having {', or '.join(repeats.causes)}. "
            "Each group stays on one side of every split, so the scores are those for new customers."
        )
    messages += [
        f"{placeholder.n_rows:,} rows have the {placeholder.column} {placeholder.value!r}, which seems to be a "
        "placeholder, so it does not make them one customer."
        for placeholder in repeats.placeholders
    ]
    return repeats.groups, [Note(kind="repeats", message=message) for message in messages]
