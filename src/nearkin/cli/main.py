"""The entry point of the `nearkin` command: it runs a command, and turns errors and signals into a clean exit."""

import atexit
import gc
import io
import logging
import os
import re
import signal
import sys
from typing import NoReturn

from nearkin.cli.commands import app
from nearkin.cli.console import NoteHandler, print_note
from nearkin.runtime.errors import InputError
from nearkin.runtime.files import remove_unfinished_files
from nearkin.runtime.option_names import command_line

# As a shell reports a process that the signal ended.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

# Those that end a process and can be caught, without the ones that report a crash. No system has them all.
ENDING_SIGNALS = re.compile("SIG(INT|TERM|HUP|QUIT|BREAK|ABRT|USR[12]|(VT)?ALRM|PROF|XCPU|IO|PWR|STKFLT)")


def _interrupt(*_: object) -> NoReturn:
    remove_unfinished_files()  # at once, since a second signal may cut the unwinding short
    raise KeyboardInterrupt


def _catch_ending_signals() -> None:
    """So that no half-written file stays. A signal that is ignored, as under nohup, is left so."""
    numbers: list[int] = [number for number in signal.Signals if ENDING_SIGNALS.fullmatch(number.name)]
    if sys.platform == "linux":
        numbers += range(signal.SIGRTMIN, signal.SIGRTMAX + 1)
    for number in numbers:
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _interrupt)


def _fail(message: str) -> NoReturn:
    print_note(f"Error: {message}")
    sys.exit(1)


@command_line()
def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name must not crash an ASCII terminal
    logging.getLogger("nearkin").addHandler(NoteHandler())
    _catch_ending_signals()
    atexit.register(gc.freeze)  # or Python would search every object for garbage, several times, just before it ends
    # Charts need no backend, and one that is not installed stops Matplotlib's import.
    os.environ.pop("MPLBACKEND", None)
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
