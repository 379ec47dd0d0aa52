"""Finding the columns that a model or a user names among the headings of a table to score."""

import difflib
from collections.abc import Iterable

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.tables.io.source import TableSource
from nearkin.tables.spelling import MAX_LISTED_COLUMNS, name_key
from nearkin.tabular.model import TableModel


def heading(source: TableSource, name: str) -> str | None:
    """The table's own spelling of a column's name, if it has the column."""
    return next((spelling for spelling in source.head.frame.columns if name_key(spelling) == name_key(name)), None)


def find_headings(source: TableSource, wanted: str | Iterable[str]) -> list[str]:
    """The columns that a user means by one name or several, each once."""
    return list(dict.fromkeys(map(source.find_column, [wanted] if isinstance(wanted, str) else wanted)))


def missing_columns(source: TableSource, model: TableModel) -> list[str]:
    """Those that the model needs and the table lacks."""
    present = set(map(name_key, source.head.frame.columns))
    return [column.name for column in model.required_columns if name_key(column.name) not in present]


def unknown_headings(source: TableSource, model: TableModel) -> list[str]:
    """Those that the training table did not have."""
    known = {name_key(name) for name in (*model.column_types, model.target.name)}
    return [name for name in source.head.frame.columns if name_key(name) not in known]


def require_columns(source: TableSource, model: TableModel) -> None:
    """Refuse a table that lacks columns, and suggest the headings that they may have now."""
    missing = missing_columns(source, model)
    if not missing:
        return
    unknown = {name_key(name): name for name in unknown_headings(source, model)}
    listed = ", ".join(list(unknown.values())[:MAX_LISTED_COLUMNS])
    others = f" It does not know: {listed}." if listed else ""
    guesses: dict[str, str] = {}
    for name in missing:
        close = [key for key in unknown if name_key(name) in key]
        if close := close or difflib.get_close_matches(name_key(name), unknown, n=1):
            guesses[unknown.pop(close[0])] = name
    raise InputError(
        f"The model needs columns that this table lacks: {', '.join(missing)}.{others} "
        f"Add them or, if a heading has changed, mend it as in {option('rename', guesses or {'HEADING': missing[0]})}."
    )
