"""Results to standard output; notes and progress to standard error."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nearkin.runtime.progress import Advance, watching
from nearkin.runtime.text import printable


def say(text: Any) -> None:
    print(printable(str(text)))


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def _announce(description: str, total: float | None) -> Advance:
    tell(f"{description} ...")
    return lambda _: None


@contextmanager
def showing_progress() -> Iterator[None]:
    """Bars on a terminal; elsewhere a line for each stage."""
    if not sys.stderr.isatty():
        with watching(_announce):
            yield
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn()
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:

        def start(description: str, total: float | None) -> Advance:
            bar = bars.add_task(description, total=total)
            return lambda amount: bars.advance(bar, amount)

        with watching(start):
            yield
