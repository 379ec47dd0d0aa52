"""Keeping small scratch buffers between calls, since making one can take longer than the search that uses it."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

Buffers = TypeVar("Buffers")
MAX_CACHED_BYTES = 1 << 18


@functools.lru_cache(maxsize=128, typed=True)  # typed, because named tuples of different classes can be equal
def _cached(thread: int, make: Callable[..., Buffers], *arguments: Hashable) -> Buffers:
    """`thread` is there only to give each thread buffers of its own."""
    return make(*arguments)


def scratch(size: int, make: Callable[..., Buffers], *arguments: Hashable) -> Buffers:
    """`make(*arguments)`, which takes roughly `size` bytes. If that is small, this thread's last one is used again.

    So it serves for one call of a kernel, which must expect nothing of its contents.
    """
    if size > MAX_CACHED_BYTES:
        return make(*arguments)
    return _cached(threading.get_ident(), make, *arguments)
