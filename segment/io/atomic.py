"""Writing files so that a final name never holds half of one."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segment.base.errors import SegmentError

PARTIAL_SUFFIX = ".segment-partial"
_IN_USE = (5, 32)  # Windows's codes for "access denied" and "sharing violation"
# Seconds after each try. Longer ones would outlast more brief readers, and delay the error for a lasting one.
_PAUSES = (0.01, 0.05, 0.15, 0.3, 0)


@contextmanager
def naming_write_failures(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SegmentError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from error


def _move(source: Path, target: str | os.PathLike[str]) -> None:
    for pause in _PAUSES:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    raise SegmentError(
        f"{target} is open in another program, or is read-only; close it, and run the command again"
    )


def refuse_if_open(path: Path) -> None:
    """Windows cannot replace a file that a viewer or a spreadsheet has open. Nor can it rename one to itself."""
    with suppress(OSError):
        _move(path, path)


@contextmanager
def replacing(
    path: str | os.PathLike[str],
    staging: Path | None = None,
    is_unchanged: Callable[[], bool] = lambda: False,
) -> Iterator[Path]:
    """A temporary path that takes the place of ``path`` if the block succeeds, unless that ``is_unchanged``.

    It lies beside ``path``, or in ``staging``.
    """
    with naming_write_failures(path):
        if staging is None:
            staging = Path(path).parent
            staging.mkdir(parents=True, exist_ok=True)
        partial = staging / f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}"
        try:
            yield partial
            if is_unchanged():
                partial.unlink()
                return
            try:
                _move(partial, path)
            except FileNotFoundError:  # only the first file of a folder pays for making it
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                _move(partial, path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def write_text(path: str | os.PathLike[str], text: str, staging: Path | None = None) -> None:
    """UTF-8, with any undecodable bytes of file names spelled out."""
    with replacing(path, staging) as partial:
        partial.write_bytes(text.encode(errors="backslashreplace"))
