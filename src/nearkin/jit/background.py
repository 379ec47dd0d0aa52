"""Compiling in another process, so that a running service never waits for it.

A thread would not do: it would hold the GIL, change the warning filters under its neighbours, and make `fork` unsafe.
"""

import importlib
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from numba import types

from nearkin.jit.cache import KernelFiles

# Where Python is embedded or frozen, as under uWSGI or PyInstaller, `sys.executable` is some other program.
HAS_INTERPRETER = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
NICENESS = 5  # so that requests come first


def run_module(name: str, *arguments: str, stdin: bytes = b"", **variables: str) -> subprocess.CompletedProcess[bytes]:
    """Run a module as a program, with this process's import path and these further environment variables."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))} | variables
    command = [sys.executable, "-P", "-m", name, *arguments]
    return subprocess.run(command, input=stdin, env=environment, capture_output=True)


class Request(NamedTuple):
    """A kernel, and the types to compile it for."""

    files: KernelFiles
    argument_types: tuple[types.Type, ...]


class _Worker:
    """At most one process at a time. If this one ends first, that one goes on to fill the cache for the next run."""

    def __init__(self) -> None:
        self.busy = threading.Lock()
        self.tried: set[Request] = set()

    def run(self, requests: list[Request]) -> None:
        """Any trouble leaves the kernels to be compiled in this process."""
        try:
            with suppress(OSError, AttributeError, EOFError, pickle.PickleError):
                names = [(files.function.__module__, files.function.__name__, types) for files, types in requests]
                message = pickle.dumps(names)
                answer = run_module(__name__, stdin=message).stdout
                for request, unsaved in zip(requests, pickle.loads(answer), strict=True):
                    request.files.unsaved.update(unsaved)
        finally:
            self.finish(requests)

    def finish(self, requests: list[Request]) -> None:
        self.tried.update(requests)
        self.busy.release()


_worker = _Worker()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_worker).update(vars(_Worker())))


def can_compile(request: Request) -> bool:
    """False once another process has been tried."""
    return HAS_INTERPRETER and request not in _worker.tried


def is_busy() -> bool:
    return _worker.busy.locked()


def start(requests: list[Request]) -> None:
    """Have these compiled and cached, unless others are being. It returns at once."""
    if requests and _worker.busy.acquire(blocking=False):
        try:
            threading.Thread(target=_worker.run, args=(requests,), name="nearkin-compile", daemon=True).start()
        except RuntimeError:  # no more threads are allowed
            _worker.finish(requests)


def _serve() -> None:
    """Compile what standard input asks for. Whatever the cache could not take goes to standard output."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    unsaved = []
    for module, name, argument_types in pickle.load(sys.stdin.buffer):
        kernel = getattr(importlib.import_module(module), name)
        kernel.compile(argument_types)
        unsaved.append(kernel.files.unsaved)
    pickle.dump(unsaved, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
