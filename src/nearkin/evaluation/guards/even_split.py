"""An even split of responders: the mark of a sample drawn half from each kind, which promises far too many."""

import numpy as np

from nearkin.report.schema import Note
from nearkin.runtime.option_names import option
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.positive import affirmative_class
from nearkin.voting.targets import BinaryTarget

MIN_ROWS = 100
MAX_STANDARD_ERRORS = 0.2  # from a half. Even a fair coin comes this near only about one time in six
MAX_GAP = 0.0025  # or, in a large table, this near: an even sample may since have lost a few rows


def find_even_split(data: Dataset) -> list[Note]:
    """A finding that asks for the true response rate, unless the user gave it or weighted the rows."""
    target, n_rows = data.target, data.table.n_rows
    if data.base_rate is not None or data.weight_column is not None or n_rows < MIN_ROWS:
        return []
    if isinstance(target, BinaryTarget):
        if data.chosen_positive is None and affirmative_class(target.classes.tolist()) is None:
            return []
        n_responders, response = np.count_nonzero(target.values == target.positive), repr(target.positive_label)
    elif target.task == "regression":
        n_responders, response = np.count_nonzero(target.values), "other than 0"
    else:
        return []
    if abs(n_responders / n_rows - 0.5) >= max(MAX_STANDARD_ERRORS * 0.5 / np.sqrt(n_rows), MAX_GAP):
        return []
    message = (
        f"{target.name!r} is {response} in {n_responders:,} of {n_rows:,} rows, a suspiciously even split. "
        "If responders were oversampled, every chance, count and profit is too high. "
        f"Give the true response rate, such as {option('base_rate', 0.05)} for 5%."
    )
    return [Note(kind="even_split", message=message)]
