"""The entry point of the `nearkin` command: it runs a command, and turns errors and signals into a clean exit."""

import io
import logging
import os
import signal
import sys
from typing import NoReturn

from nearkin.cli.commands import app
from nearkin.cli.console import NoteHandler, print_note
from nearkin.runtime.errors import InputError

# As a shell reports a process that the signal ended.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


def _fail(message: str) -> NoReturn:
    print_note(f"Error: {message}")
    sys.exit(1)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name must not crash an ASCII terminal
    logging.getLogger("nearkin").addHandler(NoteHandler())
    signal.signal(signal.SIGTERM, _interrupt)  # so that a half-written file is removed
    try:
        try:
            app()
        finally:
            sys.stdout.flush()  # here, so that a closed pipe is caught below
    except SystemExit as system_exit:
        if system_exit.code == EXIT_INTERRUPTED:  # do not wait for the other threads' jobs
            os._exit(EXIT_INTERRUPTED)
        raise
    except BrokenPipeError:
        os._exit(EXIT_BROKEN_PIPE)
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except MemoryError:
        _fail("The job does not fit in memory. Use a sample of the rows, or fewer columns.")
