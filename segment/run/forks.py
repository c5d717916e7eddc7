"""Copies of the command's own process, for work of which threads would spend much waiting for the GIL."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

_task: Callable[[Any], Any]


class Forks(ProcessPoolExecutor):
    """Processes for one task, which they inherit with all that is loaded, so only its items are pickled."""

    def __init__(self, count: int, task: Callable[[Any], Any], start: str = "fork") -> None:
        super().__init__(count, multiprocessing.get_context(start), _settle, (task,))

    def submit(self, task: Callable[..., Any], /, *item: Any, **_: Any) -> Future[Any]:
        return super().submit(_perform, *item)


def _settle(task: Callable[[Any], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and lets the files in hand finish
    sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115  (the terminal is the parent's)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A killed run must not go on writing, or hold the folder's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _perform(item: Any) -> Any:
    return _task(item)
