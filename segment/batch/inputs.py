"""Finding the images among the files and folders that a user names."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from segment.base.errors import SegmentError
from segment.base.limits import IMAGE_SUFFIXES
from segment.base.settings import PathLike
from segment.batch.ledger import STATE, is_output


class Input(NamedTuple):
    name: str  # the path below the inputs' common folder, with forward slashes
    path: str  # absolute, so that it means the same to every worker


def absolute(path: PathLike) -> Path:
    """Links keep their names, except before a "..", which leads to the parent of the link's target."""
    path = Path(path).absolute()
    if ".." not in path.parts:
        return path
    last = len(path.parts) - path.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*path.parts[:last])), *path.parts[last:])


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises on a name that is too long)


def find_inputs(paths: PathLike | Iterable[PathLike], mask: Any = None) -> list[Input]:
    """The images in order of name. Hidden files, other kinds of file, masks and earlier outputs are passed over."""
    given = [absolute(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not given:
        raise SegmentError("no input was given")
    root = os.path.commonpath([path if _is_folder(path) else path.parent for path in given])
    masks = str(absolute(mask)) if isinstance(mask, str | os.PathLike) else None
    found: set[str] = set()
    visited: set[str] = set()
    for path in sorted(given):
        found.update(_walk(path, masks, visited) if _is_folder(path) else [str(path)])
    if not found:
        raise SegmentError(f"there is no image in {', '.join(map(str, given))}")
    return sorted(Input(path[len(root) :].lstrip(os.sep).replace(os.sep, "/"), path) for path in found)


def _walk(top: Path, masks: str | None, visited: set[str]) -> Iterator[str]:
    """Real folders come before links to folders, so that a link never renames what is there anyway."""
    waiting: list[tuple[str, tuple[Path, ...]]] = [(str(top), ())]
    while waiting:
        folder, outputs = waiting.pop()
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield folder  # it gets its row, and its reason, when it fails to be read
            continue
        if any(entry.name == STATE for entry in entries):
            outputs = (*outputs, Path(folder))
        for entry in entries:
            if entry.name.startswith(".") or entry.path == masks:
                continue
            path = Path(entry.path)
            if _is_folder(path):
                waiting.insert(0 if entry.is_symlink() else len(waiting), (entry.path, outputs))
            elif (
                path.suffix.lower() in IMAGE_SUFFIXES
                and not _is_device(entry)
                and not any(
                    is_output(output, PurePosixPath(path.relative_to(output).as_posix()))
                    for output in outputs
                )
            ):
                yield entry.path


def _is_device(entry: os.DirEntry[str]) -> bool:
    """Reading a pipe or a device could wait for ever. A broken link is no device: it gets its row."""
    return not entry.is_file(follow_symlinks=False) and Path(entry).exists() and not entry.is_file()


def mask_for(image: Input, mask: Any) -> Any:
    """The mask itself or, if it is a folder that mirrors the inputs, this image's file in it."""
    if not isinstance(mask, str | os.PathLike) or not Path(mask).is_dir():
        return mask
    same = Path(mask, image.name)
    for candidate in (same, Path(f"{same}.png"), same.with_suffix(".png")):
        if candidate.is_file():
            return candidate
    others = same.parent.glob(f"{glob.escape(same.stem)}.*")
    matches = [path for path in others if path.stem == same.stem and path.suffix.lower() in IMAGE_SUFFIXES]
    if len(matches) != 1:
        raise SegmentError(
            f"{'several files' if matches else 'no file'} in {mask} could be the mask of {image.name}"
        )
    return matches[0]
