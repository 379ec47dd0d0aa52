"""Repeated customers: a model that finds a test row's twin among its training rows scores far too well."""

from nearkin.report.schema import Note
from nearkin.runtime.types import IntArray
from nearkin.tables.groups import Repeats, find_repeats
from nearkin.tabular.dataset import Dataset


def group_repeated_customers(data: Dataset, n_folds: int) -> tuple[IntArray | None, list[Note]]:
    """The groups to keep on one side of every split, if any, and findings that say so.

    They come from the user's group column, or else from equal IDs and equal rows.
    """
    if data.groups is None:
        repeats = find_repeats(data.table, n_folds)
    else:
        repeats = Repeats(data.group_numbers, causes=[f"the same {data.groups.type.name}"], too_coarse=[])
    messages = [
        f"Rows with {cause} form groups too few or too large to keep together, so they are split."
        for cause in repeats.too_coarse
    ]
    if repeats.groups is not None:
        n_groups = repeats.groups.max() + 1
        messages.append(
            f"{len(repeats.groups) - n_groups:,} rows repeat another, having {' or '.join(repeats.causes)}. "
            "Each group stays on one side of every split."
        )
    return repeats.groups, [Note(kind="repeats", message=message) for message in messages]
