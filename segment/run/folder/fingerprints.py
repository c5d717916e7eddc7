"""Telling whether a file is the one that it was."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from isal.isal_zlib import crc32

_BLOCK = 1 << 22  # a larger file is read in blocks, and its fingerprint is remembered


def stamp(path: Any) -> list[int]:
    """Size and times, which stay the same only if the file does; nothing if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, TypeError):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def fingerprint_of_bytes(data: bytes) -> str:
    return f"{len(data)}-{crc32(data):08x}"


def fingerprint(path: Any) -> str:
    """Text that a copy of the file shares. Empty if it is unreadable."""
    if not isinstance(path, str | os.PathLike):
        return ""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs more than reading a small file)
            if (size := os.fstat(file.fileno()).st_size) <= _BLOCK:
                return fingerprint_of_bytes(file.read(size))
        return _of_large_file(os.fspath(path), tuple(stamp(path)))
    except OSError:
        return ""


@lru_cache(maxsize=16)  # one large mask may serve every image
def _of_large_file(path: str, stamped: tuple[int, ...]) -> str:
    size = checksum = 0
    with Path(path).open("rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            size, checksum = size + len(block), crc32(block, checksum)
    return f"{size}-{checksum:08x}"


def fingerprint_by_time(stamped: list[int]) -> str:
    """What the records of release 0.2.0 hold in place of the fingerprint of a file over 64 MB."""
    return "-at-".join(map(str, stamped[:2]))
