"""A Dask cluster as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from segment.errors import SegmentError

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 30


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the scheduler at that address, and how many tasks its workers run at once."""
    try:
        from distributed import Client
    except ImportError:
        raise SegmentError(
            'a scheduler needs the extra "dask": in the project\'s folder, run pip install ".[dask]"'
        ) from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its failures are reported as ours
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
        yield client.get_executor(pure=False), sum(client.nthreads().values())
