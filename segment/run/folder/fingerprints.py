"""Telling whether a file is the one that it was."""

import os
from pathlib import Path
from typing import Any

from isal.isal_zlib import crc32

_MOST_BYTES_READ = 64 << 20


def stamp(path: Any) -> list[int]:
    """Size and times, which stay the same only if the file does; nothing if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, TypeError):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def fingerprint_of_bytes(data: bytes) -> str:
    """Empty if a file of this size is known by its time instead."""
    return f"{len(data)}-{crc32(data):08x}" if len(data) <= _MOST_BYTES_READ else ""


def fingerprint(path: Any) -> str:
    """Text that a copy of the file shares; a very large one's copy must keep its time. Empty if unreadable."""
    if not isinstance(path, str | os.PathLike):
        return ""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs more than reading a small file)
            status = os.fstat(file.fileno())
            if status.st_size > _MOST_BYTES_READ:
                return f"{status.st_size}-at-{status.st_mtime_ns}"
            return fingerprint_of_bytes(file.read(status.st_size))
    except OSError:
        return ""
