"""Compiling kernels on every core. This needs processes, because Numba compiles one function at a time."""

from collections.abc import Callable

from segment.base.errors import SegmentError
from segment.base.process import may_fork
from segment.base.workers import in_order, usable_cores
from segment.run.scheduling import outcome_of
from segment_kernels import cache
from segment_kernels.warming import FIRST_RUN, Variant, is_warm, usual_variants, warm

COMPILING = "Compiling the kernels, once; this takes some seconds."
_MOST_PROCESSES = 16  # each takes about 250 MB, and compiles the shared helpers again
_FIRST_RUN_PROCESSES = 3  # fewer, because this memory is taken without being asked for


def compile_kernels() -> int:
    """The job of ``segment warm-up``. Returns how many kernels there are."""
    if not cache.writable_folder():
        raise SegmentError("there is no writable folder to keep the kernels in; name one in NUMBA_CACHE_DIR")
    variants = usual_variants()
    _compile(variants, _MOST_PROCESSES)
    return len(variants)


def prepare_first_run(tell: Callable[[str], None]) -> None:
    """If the default fit has never run, compile what it needs side by side rather than as it is met."""
    if may_fork() and usable_cores() > 1 and not is_warm(FIRST_RUN[0]) and cache.writable_folder():
        tell(COMPILING)
        _compile(FIRST_RUN, _FIRST_RUN_PROCESSES)


def _compile(variants: list[Variant], most_processes: int) -> None:
    from segment.run.forks import Forks

    with Forks(min(usable_cores(), most_processes), warm, "fork" if may_fork() else "spawn") as processes:
        for _, future in in_order(warm, variants, len(variants), processes):
            outcome_of(future)
