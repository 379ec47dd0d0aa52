"""Results go to standard output; notes and progress to standard error."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.runtime.progress import Advance, watching
from nearkin.runtime.text import printable

if TYPE_CHECKING:
    from nearkin.backtesting.result import Backtest
    from nearkin.evaluation.result import Evaluation


def print_result(result: object) -> None:
    print(printable(str(result)))


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=str))


def show_result(result: "Evaluation | Backtest", as_json: bool, report: Path | None) -> None:
    """Print it, and write its page if a `report` is wanted."""
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(result)
    if report:
        result.to_html(report)
        print_note(f"Wrote the report to {report}.")


def print_note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class NoteHandler(logging.Handler):
    """Prints what the library logs."""

    def emit(self, record: logging.LogRecord) -> None:
        print_note(record.getMessage())


def _announce(description: str, total: float | None) -> Advance:
    print_note(f"{description} ...")
    return lambda _: None


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show bars on a terminal, and elsewhere a line for each stage."""
    if not sys.stderr.isatty():
        with watching(_announce):
            yield
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def add_bar(description: str, total: float | None) -> Advance:
        bar = bars.add_task(description, total=total)
        return lambda amount: bars.advance(bar, amount)

    with bars, watching(add_bar):
        yield
