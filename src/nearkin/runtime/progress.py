"""Telling the user what happens. Notes go to the `nearkin` logger; progress goes to whoever is `watching`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

note = logging.getLogger("nearkin").warning

Advance = Callable[[float], None]
_start_task: ContextVar[Callable[[str, float | None], Advance] | None] = ContextVar("start_task", default=None)


@contextmanager
def watching(start_task: Callable[[str, float | None], Advance]) -> Iterator[None]:
    token = _start_task.set(start_task)
    try:
        yield
    finally:
        _start_task.reset(token)


def start_task(description: str, total: float | None = None) -> Advance:
    """Announce a task, and return a function that any thread may call with each amount done."""
    start = _start_task.get()
    return start(description, total) if start else lambda _: None
