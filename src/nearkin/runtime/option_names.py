"""Naming a setting in a message as its reader would type it: a parameter in Python, an option at the command line."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# Every other option is its parameter's name, with hyphens.
RENAMED = {"metrics": "metric", "n_neighbors": "k", "random_state": "seed", "sample_weight": "weight", "types": "type"}

_at_command_line = False  # not a context variable, because pooled threads must see it too


def at_command_line() -> bool:
    """Whether messages are for a user of the `nearkin` command."""
    return _at_command_line


def set_command_line(running: bool) -> None:
    """Say whom this process's messages are for."""
    global _at_command_line
    _at_command_line = running


@contextmanager
def command_line() -> Iterator[None]:
    """Within the block, messages on every thread name options."""
    before = at_command_line()
    set_command_line(True)
    try:
        yield
    finally:
        set_command_line(before)


def option(parameter: str, value: str | float | Mapping[str, str] | None = None) -> str:
    """A Python parameter, with its value if one is given, as the reader would type it.

    Call it when the message is made, not at import.

    >>> print(option("date_order", "dmy"), option("n_neighbors"), option("types", {"zip code": "category"}))
    date_order="dmy" n_neighbors types={"zip code": "category"}
    >>> with command_line():
    ...     print(option("date_order", "dmy"), option("n_neighbors"), option("types", {"zip code": "category"}))
    --date-order dmy --k --type 'zip code=category'
    """
    if not at_command_line():
        return parameter if value is None else f"{parameter}={_literal(value)}"
    name = RENAMED.get(parameter, parameter).replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    words = [f"{key}={item}" for key, item in value.items()] if isinstance(value, Mapping) else [str(value)]
    return " ".join(f"--{name} {shlex.quote(word)}" for word in words)


def reading_option(parameter: str, value: str) -> str:
    """`option` for how a file is read. Models have no such parameters, so in Python it names the function that has.

    >>> print(reading_option("date_order", "dmy"))
    read_table(..., date_order="dmy")
    """
    return option(parameter, value) if at_command_line() else f"read_table(..., {option(parameter, value)})"


def _literal(value: str | float | Mapping[str, str]) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | Mapping) else str(value)
