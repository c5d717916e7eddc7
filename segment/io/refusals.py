"""Turning a failure to read into one exception that names the file, with nothing on standard error."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from segment.base.errors import InvalidValue, SegmentError

# Without a handler, Python prints these libraries' warnings. An application's own handlers still get them.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_WARNINGS_LOCK = threading.Lock()


@contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    """Python's filters belong to the process, so only one thread at a time may change them."""
    with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=category):
        yield


@contextmanager
def naming_failures(path: str | os.PathLike[str], action: str = "read") -> Iterator[None]:
    """Turn any failure into a SegmentError that names the file."""
    try:
        yield
    except Exception as error:  # Decoders raise nearly every built-in type on damaged data.
        name = os.fsdecode(path).encode(errors="backslashreplace").decode()
        refusal = InvalidValue if isinstance(error, InvalidValue) else SegmentError
        raise refusal(f"cannot {action} {name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, SegmentError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the image is damaged or of an unsupported kind ({str(error).strip() or type(error).__name__})"


def check_size(width: int, height: int, max_pixels: int) -> None:
    """Refuse an image from its header, before memory is set aside for it."""
    if width < 1 or height < 1:
        raise SegmentError("the image has no pixels")
    if width * height > max_pixels:
        raise SegmentError(
            f"{width:,} x {height:,} pixels is over the limit of {max_pixels:,}; "
            "if the size is real, raise max_pixels (--max-pixels)"
        )
