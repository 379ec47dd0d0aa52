"""Writing a piece of documentation once, for every docstring that needs it."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable)
PLACEHOLDER = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)


def entries(text: str) -> dict[str, str]:
    """Split numpydoc entries, each a line `name : type` with indented lines below it, by their names."""
    parts = re.split(r"\n(?=\S)", inspect.cleandoc(text))
    return {re.split(r"\W", part)[0]: part for part in parts}


def shared_docs(*sources: dict[str, str]) -> Callable[[Documented], Documented]:
    """A decorator that replaces each line `{name}` of a docstring by that entry. Later `sources` take precedence."""
    shared = {name: text for source in sources for name, text in source.items()}

    def fill(documented: Documented) -> Documented:
        if documented.__doc__:  # None under `python -OO`
            documented.__doc__ = PLACEHOLDER.sub(
                lambda line: textwrap.indent(shared[line[2]], line[1]), documented.__doc__
            )
        return documented

    return fill
