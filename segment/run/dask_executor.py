"""A Dask cluster as an executor."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

from segment.base.errors import SegmentError

_CONNECT_SECONDS = 3  # longer would delay the message about a wrong address
_WORKER_SECONDS = 30  # workers that were started with the scheduler take a while to join
_WATCH_SECONDS = 0.2  # longer would delay the message about a lost scheduler


class _Watched(Executor):
    """Dask's executor, whose tasks are cancelled when the scheduler is lost; some would wait for ever."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._waiting: set[Future[Any]] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future = self._executor.submit(task, *arguments, **keywords)
        except Exception:
            if self._client.status == "running":
                raise
        self._waiting.add(future)
        future.add_done_callback(self._waiting.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            for future in self._waiting.copy() if self._client.status != "running" else ():
                future.cancel()


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the scheduler at that address, and how many tasks its workers run at once."""
    try:
        from distributed import Client
    except ImportError:
        raise SegmentError(
            'a scheduler needs the extra "dask": in the project\'s folder, run pip install ".[dask]"'
        ) from None
    # They log tracebacks for what is reported as ours.
    for noisy in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SegmentError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise SegmentError(
                f"the scheduler at {address} has no worker; start some with dask worker"
            ) from None
        with _Watched(client) as executor:
            yield executor, sum(client.nthreads().values())
