"""Finding the images among the files and folders that a user names."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from segment.base.contents import reusable
from segment.base.errors import InvalidValue, SegmentError
from segment.base.limits import IMAGE_SUFFIXES
from segment.base.paths import as_listed
from segment.base.settings import PathLike
from segment.io.image_types import is_image
from segment.run.companions import Companions, Role
from segment.run.folder.ledger import STATE, is_output

# What file servers, archivers and Windows leave among the photographs, with thumbnails or deleted files in it.
_CLUTTER = frozenset(
    {"@eadir", "@__thumb", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "__macosx"}
    | {"$recycle.bin", "recycler", "system volume information", "lost+found"}
)
# A folder with this file is a project of ``segment paint``, and those folders in it hold no photographs.
PAINT_FILE, PAINT_FOLDERS = "segment-paint.json", ("labels", "results", "cutouts")


def painted_name(image: str) -> str:
    """The name of an image's label picture in a paint project."""
    return f"{image}.png"


@dataclass(frozen=True, slots=True)
class Input:
    name: str  # the path below the inputs' common folder, with forward slashes
    path: str = ""  # absolute, so that it means the same to every worker
    paired: dict[Role, Any] = field(default_factory=dict)  # each companion, or the error that says why not
    given: Any = None  # the image itself, if a program passed it in place of a path to search

    @property
    def content(self) -> Any:
        return self.path or self.given

    def reusable(self) -> "Input":
        """One that can be read twice."""
        return replace(self, given=reusable(self.given))

    def companion(self, role: Role, given: Any) -> Any:
        """The mask or labels as ``given`` or, if that was a folder, this image's file in it."""
        if isinstance(found := self.paired.get(role, given), SegmentError):
            raise found
        return found


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises on a name that is too long)


def listed_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or several, made absolute and spelt as their folders list them."""
    given = (
        [paths] if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable) else list(paths)
    )
    if not given:
        raise SegmentError("no input was given")
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise InvalidValue("the inputs must be paths; for images in memory, use segment_image or fit_model")
    return as_listed(given)


def find_inputs(
    paths: PathLike | Iterable[PathLike], mask: Any = None, labels: Any = None, zones: Any = None
) -> list[Input]:
    """The images in order of name, each paired with its file in a folder of masks, labels or zones.

    Hidden files, other kinds of file, earlier outputs, and those files themselves are passed over.
    """
    given = listed_paths(paths)
    roles: dict[Role, Any] = {"mask": mask, "labels": labels, "zones": zones}
    named = {
        role: as_listed([path])[0] for role, path in roles.items() if isinstance(path, str | os.PathLike)
    }
    found: set[str] = set()
    visited: set[str] = set()
    for path in sorted(given):
        found.update(_walk(path, {*map(str, named.values())}, visited) if _is_folder(path) else [str(path)])
    root = _common_folder([path if _is_folder(path) else path.parent for path in given])
    images = [Input(_name_below(root, path), path) for path in found]
    companions = set(named.values()) if len(images) > 1 else set()
    for role, folder in named.items():
        if _is_folder(folder):
            companions |= _pair(images, Companions(folder, role), role)
    taken = set(map(str, companions))
    if not (images := [image for image in images if image.path not in taken]):
        raise SegmentError(f"there is no image in {', '.join(map(str, given))}")
    return sorted(images, key=lambda image: image.name)


def names_of(paths: list[str]) -> list[str]:
    """What ``find_inputs`` would call those files."""
    files = as_listed(paths)
    root = _common_folder([file.parent for file in files])
    return [_name_below(root, str(file)) for file in files]


def _common_folder(folders: list[Path]) -> str:
    try:
        return os.path.commonpath(folders)
    except ValueError:  # they lie on several Windows drives
        return ""


def _name_below(root: str, path: str) -> str:
    """Without a common folder, the drive's letter becomes the first folder of the name."""
    below = path[len(root) :] if root else path.replace(":", "", 1)
    return below.lstrip(os.sep).replace(os.sep, "/")


def _pair(images: list[Input], companions: Companions, role: Role) -> set[Path]:
    """Give each image its companion. Returns the files that are companions, and so not images."""
    taken = set()
    for image in images:
        path = Path(image.path)
        found = image.paired[role] = companions.of(image.name, path)
        if isinstance(found, Path):
            taken.add(found)
        elif companions.is_named_as_one(path):
            taken.add(path)
    return taken


def _walk(top: Path, passed_over: Collection[str], visited: set[str]) -> Iterator[str]:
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
        if any(entry.name == PAINT_FILE for entry in entries):
            entries = [entry for entry in entries if entry.name not in PAINT_FOLDERS]
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in _CLUTTER or entry.path in passed_over:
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


def name_of(source: Any, place: int, kind: str = "image") -> str:
    """What messages and tables call the picture at that place in a program's list."""
    return Path(source).name if isinstance(source, str | os.PathLike) else f"{kind} {place}"


def given_images(images: Any) -> Iterator[Input]:
    """From one image or any iterable of them, which is gone through only as far as it is needed."""
    if is_image(images):
        images = [images]
    if not isinstance(images, Iterable):
        raise InvalidValue(f"expected an image or an iterable of images, not {type(images).__name__}")
    return (Input(name_of(image, place), given=image) for place, image in enumerate(images))
