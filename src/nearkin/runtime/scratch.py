"""Keeping small working spaces between calls, since making one can take longer than the search that uses it."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Space = TypeVar("Space")
SMALL_BYTES = 1 << 18


@functools.lru_cache(maxsize=128, typed=True)  # typed, because named tuples of different classes can be equal
def _kept(thread: int, make: Callable, *arguments: Any) -> Any:
    return make(*arguments)


def scratch(size: int, make: Callable[..., Space], *arguments: Any) -> Space:
    """`make(*arguments)`, of roughly `size` bytes, for one call of a kernel that expects nothing of its contents."""
    return _kept(threading.get_ident(), make, *arguments) if size <= SMALL_BYTES else make(*arguments)
