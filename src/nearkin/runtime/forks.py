"""Refusing table work in a forked child, where it would wait for ever for the threads that polars had in the parent."""

import os
import sys
from contextlib import suppress
from pathlib import Path

THREADS = Path("/proc/self/task")  # Linux only
WORKER_PREFIXES = (b"polars-", b"tokio-", b"async-executor")
CLEANER_PREFIX = b"polars-ooc"  # it runs from the import on, and nothing waits for it

_has_used_tables = False
_had_workers_at_fork = False
_has_lost_workers = False


class ForkError(OSError):
    """The fault lies with the process, and not with the input or the model's file."""


def refuse_if_forked() -> None:
    """Call this on each way into code that uses polars."""
    global _has_used_tables
    if _has_lost_workers:
        raise ForkError(
            "This process was forked from one that had used polars, as nearkin does for tables. Its threads do not "
            "survive a fork, so the call would hang. Load the model in each worker and not before the fork (with "
            "gunicorn, turn preloading off), or start the workers by 'spawn'."
        )
    _has_used_tables = True


def _polars_has_workers() -> bool:
    if not THREADS.is_dir():
        return _has_used_tables
    for thread in THREADS.iterdir():
        with suppress(OSError):  # the thread has just ended
            name = (thread / "comm").read_bytes()
            if name.startswith(WORKER_PREFIXES) and not name.startswith(CLEANER_PREFIX):
                return True
    return False


def _before_fork() -> None:
    global _had_workers_at_fork
    _had_workers_at_fork = "polars" in sys.modules and _polars_has_workers()


def _in_child() -> None:
    global _has_lost_workers
    _has_lost_workers |= _had_workers_at_fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
