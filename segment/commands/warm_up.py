"""The job of ``segment warm-up``."""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor

from segment.base.errors import SegmentError
from segment.base.workers import usable_cores
from segment_kernels.compiler import has_cache
from segment_kernels.warming import usual_variants, warm

_MOST_PROCESSES = 16  # each takes about 250 MB, and compiles the shared helpers again


def compile_kernels() -> int:
    """Returns how many there are. It takes processes, because Numba compiles one at a time."""
    if not has_cache():
        raise SegmentError("there is no writable folder to keep the kernels in; name one in NUMBA_CACHE_DIR")
    variants, context = usual_variants(), multiprocessing.get_context("spawn")
    processes = min(usable_cores(), _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return len(list(pool.map(warm, variants)))
