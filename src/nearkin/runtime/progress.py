"""Telling the user what happens. Notes go to the `nearkin` logger, and progress to the display that is `watching`."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Advance: TypeAlias = Callable[[float], None]  # is told each amount of a task that has been done
Display: TypeAlias = Callable[[str, float | None], Advance]  # shows a new task, given its description and total

note = logging.getLogger("nearkin").warning
_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def watching(display: Display) -> Iterator[None]:
    """Show on `display` the tasks that start within this block."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def without_notes() -> Iterator[None]:
    """Drop the notes that this thread makes within this block."""
    logger, thread = logging.getLogger("nearkin"), threading.get_ident()

    def is_of_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_of_another_thread)
    try:
        yield
    finally:
        logger.removeFilter(is_of_another_thread)


def start_task(description: str, total: float | None = None) -> Advance:
    """Announce a task, and return a function that any thread may call with each amount done."""
    display = _display.get()
    if display is None:
        return lambda amount: None
    return display(description, total)
