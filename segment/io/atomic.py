"""Writing files so that a final name never holds half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segment.base.errors import SegmentError

PARTIAL_SUFFIX = ".segment-partial"


@contextmanager
def naming_write_failures(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SegmentError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from error


@contextmanager
def replacing(path: str | os.PathLike[str], staging: Path | None = None) -> Iterator[Path]:
    """A temporary path that takes the place of ``path`` if the block succeeds. It lies beside it, or in ``staging``."""
    with naming_write_failures(path):
        if staging is None:
            staging = Path(path).parent
            staging.mkdir(parents=True, exist_ok=True)
        partial = staging / f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}"
        try:
            yield partial
            try:
                partial.replace(path)
            except FileNotFoundError:  # only the first file of a folder pays for making it
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def write_text(path: str | os.PathLike[str], text: str, staging: Path | None = None) -> None:
    """UTF-8, with any undecodable bytes of file names spelled out."""
    with replacing(path, staging) as partial:
        partial.write_bytes(text.encode(errors="backslashreplace"))
