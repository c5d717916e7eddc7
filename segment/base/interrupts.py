"""Ctrl-C in the command's own process. This imports nothing heavy."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130


def _exit(*_: object) -> None:
    os._exit(INTERRUPTED)


def exit_when_interrupted() -> None:
    """While there is nothing to tidy, end at once: imports would turn the exception into other errors, or drop it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit)


@contextmanager
def raising_when_interrupted() -> Iterator[None]:
    if signal.getsignal(signal.SIGINT) is not _exit:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        exit_when_interrupted()
