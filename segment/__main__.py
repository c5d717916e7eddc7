"""The ``segment`` command as a process of its own, which may be tuned as a library's host may not."""

import gc
import io
import os
import sys

from segment.base.process import take_over

_OBJECTS_BETWEEN_COLLECTIONS = 300_000  # More would keep garbage for longer.


def start() -> None:
    take_over()
    # Our matrices are tiny, and OpenBLAS's idle threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the objects of the imports for garbage, then and at exit, would slow a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BytesIO())  # it was closed, or this is pythonw
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from segment.cli import main

    try:
        main(prog_name="segment")
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        what = "cannot write standard output" if _drop_unwritable_output() else error.filename
        sys.exit(f"Error: {what}: {cause}" if what else f"Error: {cause}")
    finally:
        _drop_unwritable_output()
        gc.freeze()


def _drop_unwritable_output() -> bool:
    """Whether there was any. Python would try to write it again at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return True
    return False


if __name__ == "__main__":
    start()
