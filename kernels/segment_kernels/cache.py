"""Compiled kernels on disk: their folder, their names, and the loader's files.

Each file has a checksum. One that is cut short is only compiled again, so writers need no lock.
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

from segment_kernels.declarations import Variant

_PACKAGE = Path(__file__).parent
_DIGEST_BYTES = 8


def name_of(variant: Variant, host: tuple[Any, ...]) -> str:
    """A name that changes with all that the code depends on. ``host`` tells the compiler and the processor."""
    digest = _digest(_toolchain(host) + variant.source_digest).hex()
    return "_".join(map(str, (variant.function.__name__, *variant.choices.values(), digest)))


def read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            content = (folder / f"{name}.kernel").read_bytes()
            if content[:_DIGEST_BYTES] == _digest(code := content[_DIGEST_BYTES:]):
                return code
    return None


def write(name: str, code: bytes) -> None:
    if folder := writable_folder():
        with suppress(OSError):
            (folder / f"{name}.kernel").write_bytes(_digest(code) + code)


def writable_folder() -> Path | None:
    return next(filter(_is_writable, _folders()), None)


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
def _toolchain(host: tuple[Any, ...]) -> bytes:
    builders = sorted([*_PACKAGE.glob("building/*.py"), *_PACKAGE.glob("loader/*.py")])
    python = sys.implementation.cache_tag, object.__basicsize__
    debugging = [os.environ.get(f"NUMBA_{name}") for name in ("BOUNDSCHECK", "DEBUGINFO")]
    return _digest(b"".join(map(Path.read_bytes, builders)) + repr((host, python, debugging)).encode())


@functools.cache
def source_digest(path: Path) -> bytes:
    """A digest of the file and of all that it imports from this package, since helpers are inlined."""
    source = path.read_bytes()
    imported = re.findall(r"\nfrom segment_kernels\.(\w+) ", source.decode())
    return _digest(source + b"".join(source_digest(_PACKAGE / f"{name}.py") for name in imported))
