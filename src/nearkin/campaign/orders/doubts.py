"""Asking about a column that looks wrong, unless the user has said that it is right."""

from collections.abc import Collection

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note


def refuse_unless_kept(column: str, keep: Collection[str], finding: str, remedy: str) -> None:
    """A kept column's `finding` is still noted, since it may have been kept in answer to another question."""
    if column not in keep:
        raise InputError(f"{finding} {remedy} If the column is right as it is, add {option('keep', column)}.")
    note(f"{finding} The column is kept as it is.")
