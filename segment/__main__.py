"""The ``segment`` command as a process of its own, which may be tuned as a library's host may not."""

import gc
import io
import os
import sys

from segment.base.process import take_over

_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def start() -> None:
    take_over()
    # Our matrices are tiny, and OpenBLAS's idle threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the objects of the imports for garbage, then and at exit, would slow a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from segment.cli import main

    try:
        main(prog_name="segment")
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
