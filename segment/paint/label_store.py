"""A project's label pictures, each tied to the content of the photograph that it was painted on.

``labels/NAME.png`` belongs to the image that has that name now. A *stray*, whose photograph is not in the folder,
waits in ``labels/.strays/CONTENT/``. A removed class's strokes wait in ``labels/.removed/KEY/CONTENT/``.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.errors import InvalidValue, SegmentError
from segment.base.limits import MAX_PIXELS
from segment.base.planes import Bytes
from segment.base.workers import Workers
from segment.io.annotations.ids import read_ids
from segment.io.atomic import naming_write_failures
from segment.io.encoding import plain_png
from segment.paint.brush import UNPAINTED
from segment.paint.photograph import Photograph
from segment.paint.project import REMOVED, STRAYS, PaintClass, Project, id_of_key, move, unused
from segment.run.folder.fingerprints import fingerprint, stamp
from segment.run.inputs import Input, painted_name

_UNKNOWN = "unknown"  # the content under a picture from format 1, or one that the user has put there


class LabelFile(NamedTuple):
    """``content`` is the fingerprint of its photograph's file, "_", and that of the pixels."""

    path: Path
    name: str
    content: str


def new_ids(before: Sequence[PaintClass], after: Sequence[PaintClass]) -> Bytes:
    """A table from the ids of one list of classes to those of another."""
    labels, table = {each.key: label for label, each in enumerate(after)}, np.full(256, UNPAINTED, np.uint8)
    table[: len(before)] = [labels.get(each.key, UNPAINTED) for each in before]
    return table


class LabelStore:
    def __init__(self, project: Project) -> None:
        self._project, self._folder = project, project.labels
        self._strays, self._removed = self._folder / STRAYS, self._folder / REMOVED
        self._last: tuple[Photograph, Bytes] | None = None

    def path_of(self, image: str) -> Path:
        return self._folder / painted_name(image)

    def strokes(self, photo: Photograph) -> Bytes:
        """(H, W) class ids. The array is kept, so whoever changes it must save it or change it back."""
        if self._last is None or self._last[0] is not photo:
            self._last = photo, self.read(photo)
        return self._last[1]

    def read(self, photo: Photograph) -> Bytes:
        picture = self._picture(photo.name)
        if not picture.path.exists() or not _lies_on(picture, photo):
            return np.full(photo.shape, UNPAINTED, np.uint8)
        if (strokes := self._ids(picture.path)).shape != photo.shape:
            raise InvalidValue(f"{picture.path} is not of the size of {photo.name}; move it away")
        return np.array(strokes, order="C")

    def save(self, photo: Photograph, strokes: Bytes) -> None:
        picture = self._picture(photo.name)
        if picture.path.exists() and not _lies_on(picture, photo):
            self._set_aside(picture)
        if strokes.min() == UNPAINTED:
            with naming_write_failures(picture.path):
                picture.path.unlink(missing_ok=True)
        else:
            self.tie(photo)
            self._project.write(picture.path, plain_png(strokes))

    def tie(self, photo: Photograph) -> None:
        """Record that the picture of that name lies on that photograph."""
        self._record(photo.name, f"{photo.file_fingerprint}_{photo.pixel_fingerprint}")

    def follow(self, images: Sequence[Input]) -> list[str]:
        """Give each picture to the image that has its photograph's content. Returns the names of those left over."""
        by_name, self._last = {image.name: image for image in images}, None
        for picture in self._placed():
            image = by_name.get(picture.name)
            if picture.content != _UNKNOWN and not (image and _is_of(picture, image)):
                self._set_aside(picture)
        strays = list(_below(self._strays))
        # Among equal files, the one that was renamed last comes first.
        stamps = [(image, stamp(image.path)) for image in images if strays]
        stamps.sort(key=lambda pair: pair[1][2:], reverse=True)
        for stray in strays:
            # Only a file of the same name or size is worth reading.
            alike = [image for image, found in stamps if found and stray.content.startswith(f"{found[0]}-")]
            for image in filter(None, [by_name.get(stray.name), *alike]):
                if not self.path_of(image.name).exists() and _is_of(stray, image):
                    self._record(image.name, None if stray.content == _UNKNOWN else stray.content)
                    move(stray.path, self.path_of(image.name))
                    break
        placed = {picture.name for picture in self._placed()}
        for name in self._project.stored.painted_on.keys() - placed:
            self._record(name, None)
        return sorted({*(placed - by_name.keys()), *(stray.name for stray in _below(self._strays))})

    def remove_class(self, key: int) -> None:
        """Its strokes are kept in ``.removed``, and the later ids fall by one."""
        stored = self._project.stored
        label, rest = id_of_key(key, stored.classes), [each for each in stored.classes if each.key != key]
        if len(rest) < 2:
            raise InvalidValue("there must be at least two classes")

        def files() -> Iterator[tuple[Path, bytes]]:
            table = new_ids(stored.classes, rest)
            for picture in self._all():
                if ((before := self._ids(picture.path)) == label).any():
                    own = np.where(before == label, np.uint8(0), np.uint8(UNPAINTED))
                    yield _path_below(self._removed / str(key), picture), _encoded(own)
                if ((after := table[before]) != before).any():
                    yield picture.path, _encoded(after)

        self._last = None
        self._project.renumber(rest, [*stored.removed, stored.classes[label]], files())

    def restore_class(self, key: int) -> None:
        """It returns to its place in the list, and to those of its pixels that have not been painted since."""
        stored = self._project.stored
        classes = sorted([*stored.classes, self._project.returning(key)], key=lambda each: each.key)

        def files() -> Iterator[tuple[Path, bytes]]:
            table, label = new_ids(stored.classes, classes), id_of_key(key, classes)
            waiting = list(_below(self._removed / str(key)))
            yield from ((each.path, b"") for each in waiting)
            for picture in self._all():
                after = table[self._ids(picture.path)]
                alike = [own for own in waiting if _pixels_of(own) == _pixels_of(picture)]
                if own := min(alike, key=lambda own: own.name != picture.name, default=None):
                    waiting.remove(own)
                    after[(self._ids(own.path) == 0) & (after == UNPAINTED)] = label
                yield picture.path, _encoded(after)
            for own in waiting:  # ``follow`` finds their photographs
                yield _path_below(self._strays, own), _encoded(self._ids(own.path).clip(label))

        self._last = None
        self._project.renumber(classes, [each for each in stored.removed if each.key != key], files())

    def _ids(self, path: Path) -> Bytes:
        ids: Bytes = read_ids(path, MAX_PIXELS).values
        if ids.dtype != np.uint8 or ids.ndim != 2:
            raise InvalidValue(f"{path} is not an 8-bit picture of ids; move it away")
        if ((ids >= len(self._project.names)) & (ids != UNPAINTED)).any():
            raise InvalidValue(f"{path} holds values that are no class here; move it away")
        return ids

    def _picture(self, name: str) -> LabelFile:
        return LabelFile(self.path_of(name), name, self._project.stored.painted_on.get(name, _UNKNOWN))

    def _placed(self) -> list[LabelFile]:
        return [self._picture(name) for name in _names_below(self._folder)]

    def _all(self) -> list[LabelFile]:
        return [*self._placed(), *_below(self._strays)]

    def _record(self, name: str, content: str | None) -> None:
        if (known := self._project.stored.painted_on).get(name) != content:
            both = known | {name: content}
            self._project.save(painted_on={name: each for name, each in sorted(both.items()) if each})

    def _set_aside(self, picture: LabelFile) -> None:
        move(picture.path, unused(_path_below(self._strays, picture)))


def _names_below(folder: Path) -> list[str]:
    """Files that start with "._" are those in which macOS keeps attributes."""
    paths = (
        path.relative_to(folder) for path in sorted(folder.rglob("*.png")) if not path.name.startswith("._")
    )
    return [path.as_posix().removesuffix(".png") for path in paths if path.parts[0] not in (STRAYS, REMOVED)]


def _below(folder: Path) -> Iterator[LabelFile]:
    for relative in _names_below(folder):
        content, _, name = relative.partition("/")
        yield LabelFile(folder / painted_name(relative), name, content)


def _path_below(folder: Path, picture: LabelFile) -> Path:
    return folder / picture.content / painted_name(picture.name)


def _encoded(ids: Bytes) -> bytes:
    return b"" if ids.min() == UNPAINTED else plain_png(ids)


def _pixels_of(picture: LabelFile) -> str:
    return picture.content.partition("_")[2] or picture.name


def _lies_on(picture: LabelFile, photo: Photograph) -> bool:
    """The pixels decide if the file differs, as it does after a change of its tags."""
    file = picture.content.partition("_")[0]
    return file in (_UNKNOWN, photo.file_fingerprint) or _pixels_of(picture) == photo.pixel_fingerprint


def _is_of(picture: LabelFile, image: Input) -> bool:
    if picture.content.partition("_")[0] in (_UNKNOWN, fingerprint(image.path)):
        return True
    with suppress(SegmentError):
        return image.name == picture.name and _lies_on(picture, Photograph(image, Workers()))
    return False
