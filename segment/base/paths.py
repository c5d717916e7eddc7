"""Absolute paths, which do not depend on a worker's current folder."""

import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from segment.base.settings import PathLike


def absolute(path: PathLike) -> Path:
    """Links keep their names, except before a "..", which leads to the parent of the link's target."""
    path = Path(path).absolute()
    if ".." not in path.parts:
        return path
    last = len(path.parts) - path.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*path.parts[:last])), *path.parts[last:])


def folded(name: str) -> str:
    """What two spellings of one name share on Windows and macOS."""
    return unicodedata.normalize("NFD", name).casefold()


def as_listed(paths: Iterable[PathLike]) -> list[Path]:
    """Absolute paths, spelt as their folders list them. Where case is ignored, they may have been typed otherwise."""

    @cache
    def listing(folder: Path) -> dict[str, str]:
        names = os.listdir(folder)  # noqa: PTH208  (only the names are needed)
        return {folded(name): name for name in names} | {name: name for name in names}

    @cache
    def spelt(path: Path) -> Path:
        if not (name := path.name):
            return Path(path.anchor.upper() if path.drive.endswith(":") else path)
        folder = spelt(path.parent)
        # Listing a large folder is slow, and is of no use where case matters.
        if os.path.lexists(path.with_name(name.swapcase())) and os.path.lexists(path):
            with suppress(OSError):
                name = listing(folder).get(name) or listing(folder).get(folded(name), name)
        return folder / name

    return [spelt(absolute(path)) for path in paths]
