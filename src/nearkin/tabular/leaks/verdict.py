"""What the leaking columns of a dataset mean for a model, and how to say so."""

import warnings
from typing import NamedTuple

from nearkin.runtime.option_names import at_command_line, option
from nearkin.runtime.types import IntArray
from nearkin.tables.spelling import name_key
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.leaks.find import leaking_columns


class LeakWarning(UserWarning):
    """A column seems to give the outcome away, so the model may be of no use on new rows.

    The table models' `fit` issues it. Remove the column if it is known only after the outcome, and otherwise name it
    in `keep`.

    Examples
    --------
    To make it an error:

    >>> import warnings
    >>> from nearkin import LeakWarning, TableClassifier
    >>> table = {"age": [20 + row % 47 for row in range(200)], "paid": [0, 0, 0, 25] * 50}
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", LeakWarning)
    ...     try:
    ...         TableClassifier().fit(table, ["no", "no", "no", "yes"] * 50)
    ...     except LeakWarning as warning:
    ...         print(str(warning).partition(",")[0])
    Column 'paid' looks like a leak: it gives 'target' away
    """


class Leaks(NamedTuple):
    """The names of the columns that look like leaks."""

    features: list[str]  # which a model would learn from
    kept: list[str]  # features that the user has vouched for
    identifiers: list[str]  # IDs and contact details, which no model learns from

    @classmethod
    def find(cls, data: Dataset, groups: IntArray | None, seed: int) -> "Leaks":
        """Kept columns are screened too, so that keeping one never casts suspicion on another."""
        names = leaking_columns(data.table, data.target, groups, seed)
        identifiers = [name for name in names if data.table.columns[name].type.kind == "ignored"]
        features = [name for name in names if name not in identifiers]
        return cls(
            [name for name in features if name not in data.kept],
            [name for name in features if name in data.kept],
            identifiers,
        )


def leak_question(features: list[str], data: Dataset) -> str:
    """Names the leaking features, and what to type for either answer."""
    *first, last = map(repr, features)
    if first:
        subject = f"Columns {', '.join(first)} and {last} look like leaks: they give"
        they_are, them = "they are", "them"
    else:
        subject, they_are, them = f"Column {last} looks like a leak: it gives", "it is", "it"
    if at_command_line():
        drop, keep = ("add " + " ".join(option(choice, name) for name in features) for choice in ("drop", "keep"))
    else:
        drop, keep = f"remove {them} from X", f"pass keep={[*data.kept, *features]!r}"
    # A y that was computed from a column, or on a frame, may bear that column's name.
    namesake = next((name for name in data.table.columns if name_key(name) == name_key(data.target.name)), None)
    outcome = repr(data.target.name) if namesake is None else "y"
    hint = f" y is named {namesake!r} too, so it may have been made from that column." if namesake in features else ""
    return (
        f"{subject} {outcome} away, so the model may be of no use on new rows.{hint}\n"
        f"  If {they_are} known only after the outcome, {drop}\n"
        f"  If {they_are} known before, {keep}"
    )


def kept_message(name: str) -> str:
    return f"Column {name!r} looks like a leak, and is kept as asked. Make sure that it is known before the outcome."


def identifier_message(name: str) -> str:
    return (
        f"Column {name!r} seems to be filled in after the outcome, since which rows have one gives it away. "
        "No model learns from an ID, so it does not raise the scores. Check the columns that were recorded with it."
    )


def warn_of_leaks(data: Dataset, seed: int, stacklevel: int) -> None:
    """`stacklevel` counts from the caller, as in `warnings.warn`."""
    if features := Leaks.find(data, data.repeats.groups, seed).features:
        warnings.warn(leak_question(features, data), LeakWarning, stacklevel=stacklevel + 1)
