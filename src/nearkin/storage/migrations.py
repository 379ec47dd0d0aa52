"""Bringing the contents of an older model file up to the current format, one version at a time.

A step works on stored tags and fields, never on today's classes, so it stays right when those change. Each is tested
by the files in `tests/storage/version-N`, which must keep giving their stored answers.
"""

from collections.abc import Callable

from nearkin.storage import schema
from nearkin.storage.container import Contents

# From a version to the step that turns it into the next.
STEPS: dict[int, Callable[[Contents], Contents]] = {}


def migrate(contents: Contents, version: int) -> Contents:
    """The contents of a file of this `version`, as `schema.VERSION` would hold them."""
    for older in range(version, schema.VERSION):
        contents = STEPS[older](contents)
    return contents
