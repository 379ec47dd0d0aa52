"""Bringing the contents of an older model file up to the current format, one version at a time.

A step works on stored tags and fields, never on today's classes, so it stays right when those change. Each is tested
by the files in `tests/storage/version-N`, which must keep giving their stored answers.
"""

from collections.abc import Callable

from nearkin.storage import schema
from nearkin.storage.container import Contents

# For each record, the fields that format 2 added, with the stored values under which a model works as in format 1.
FIELDS_ADDED_IN_2: dict[str, dict[str, object]] = {
    "Column": {"origin": None},
    "TableModel": {"calendar": {"Calendar": {"day": None, "columns": [], "derived": []}}, "sizes": None},
    "Voters": {"adjustment": None},
    "Trial": {"level_slope": 0.0},
    "Choice": {"kriging": {"tuple": []}},
    "Distance": {"informative": None},
}


def _with_fields(description: object, added: dict[str, dict[str, object]]) -> object:
    """A description in which each record also has the fields that are `added` to its tag."""
    if isinstance(description, list):
        return [_with_fields(item, added) for item in description]
    if not isinstance(description, dict):
        return description
    return {
        key: _with_fields(contents | added[key] if key in added else contents, added)
        for key, contents in description.items()
    }


def _to_format_2(contents: Contents) -> Contents:
    return contents._replace(description=_with_fields(contents.description, FIELDS_ADDED_IN_2))


# From a version to the step that turns it into the next.
STEPS: dict[int, Callable[[Contents], Contents]] = {1: _to_format_2}


def migrate(contents: Contents, version: int) -> Contents:
    """The contents of a file of this `version`, as `schema.VERSION` would hold them."""
    for older in range(version, schema.VERSION):
        contents = STEPS[older](contents)
    return contents
