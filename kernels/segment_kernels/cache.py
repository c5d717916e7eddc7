"""Compiled kernels on disk: a file each, named after all that the code depends on.

A file that is cut short, or a full disk, loses the entry and not the kernel, so there is no lock.
"""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from segment_kernels import machine

_PACKAGE = Path(__file__).parent
_DIGEST_BYTES = 8


def name_of(function_name: str, source: bytes, key: tuple[Any, ...]) -> str:
    """``source`` is the ``source_digest`` of the function's file."""
    return "_".join(map(str, (function_name, *key, _digest(_toolchain() + source).hex())))


def read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            content = (folder / f"{name}.kernel").read_bytes()
            if content[:_DIGEST_BYTES] == _digest(code := content[_DIGEST_BYTES:]):
                return code
    return None


def write(name: str, code: bytes) -> None:
    *_, folder = _folders()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.kernel").write_bytes(_digest(code) + code)


def is_writable() -> bool:
    return any(map(_is_writable, _folders()))


def _folders() -> Iterator[Path]:
    named = os.environ.get("NUMBA_CACHE_DIR")
    yield (first := Path(named, _PACKAGE.name) if named else _PACKAGE / "__pycache__")
    if not _is_writable(first):
        from platformdirs import user_cache_path

        with suppress(RuntimeError):  # a service may have no home
            yield user_cache_path("colorseg", appauthor=False)


def _is_writable(folder: Path) -> bool:
    # On Windows, tempfile takes a refusal for a clash of names, and tries billions of others.
    probe = folder / f"{os.urandom(8).hex()}.probe"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
        return True
    return False


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


@functools.cache
def _toolchain() -> bytes:
    builders = [*sorted((_PACKAGE / "building").glob("*.py")), Path(machine.__file__)]
    host = machine.description(), sys.implementation.cache_tag, object.__basicsize__
    debugging = [os.environ.get(f"NUMBA_{name}") for name in ("BOUNDSCHECK", "DEBUGINFO")]
    return _digest(b"".join(map(Path.read_bytes, builders)) + repr((host, debugging)).encode())


@functools.cache
def source_digest(path: Path) -> bytes:
    """Of a file and all that it imports from this package, since helpers are inlined."""
    source = path.read_bytes()
    imported = re.findall(r"\nfrom segment_kernels\.(\w+) ", source.decode())
    return _digest(source + b"".join(source_digest(_PACKAGE / f"{name}.py") for name in imported))
