"""Absolute paths, which do not depend on a worker's current folder."""

import os
from pathlib import Path

from segment.base.settings import PathLike


def absolute(path: PathLike) -> Path:
    """Links keep their names, except before a "..", which leads to the parent of the link's target."""
    path = Path(path).absolute()
    if ".." not in path.parts:
        return path
    last = len(path.parts) - path.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*path.parts[:last])), *path.parts[last:])
