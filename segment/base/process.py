"""What only the command's own process may do: handle Ctrl-C, and fork. This imports nothing heavy."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_is_command = False


def take_over() -> None:
    """Declare that this process is the command's, and not an application that imports the library."""
    global _is_command
    _is_command = True
    _exit_when_interrupted()


def may_fork() -> bool:
    """A fork copies no other thread, so a lock that one holds would stay locked."""
    import threading

    return _is_command and sys.platform == "linux" and threading.active_count() == 1


def _exit(*_: object) -> None:
    os._exit(INTERRUPTED)


def _exit_when_interrupted() -> None:
    """While there is nothing to tidy, end at once: imports would turn the exception into other errors, or drop it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit)


@contextmanager
def raising_when_interrupted() -> Iterator[None]:
    """Within the block, Ctrl-C raises ``KeyboardInterrupt``, so that unfinished files can be removed."""
    if signal.getsignal(signal.SIGINT) is not _exit:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        _exit_when_interrupted()
