"""Writing files so that a final name never holds half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segment.errors import SegmentError

PARTIAL_SUFFIX = ".segment-partial"


@contextmanager
def replacing(path: str | os.PathLike[str], staging: Path | None = None) -> Iterator[Path]:
    """A temporary path, in ``staging`` or beside ``path``, that takes its place if the block succeeds."""
    path = Path(path)
    partial = (staging or path.parent) / f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise SegmentError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: str | os.PathLike[str], text: str, staging: Path | None = None) -> None:
    """UTF-8, with any undecodable bytes of file names spelled out."""
    with replacing(path, staging) as partial:
        partial.write_bytes(text.encode(errors="backslashreplace"))
