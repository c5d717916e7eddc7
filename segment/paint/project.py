"""The folder that keeps the painting, and its project file: the classes, the options, and whose the strokes are."""

import json
import os
import shutil
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from segment.base.class_names import checked_names
from segment.base.errors import InvalidValue, SegmentError
from segment.base.paths import absolute
from segment.color.outlines import distinct_color
from segment.io.atomic import naming_write_failures, replacing, write_text
from segment.model.color_model import ColorModel
from segment.model.model_document import readable_json
from segment.paint.drawings import ROLES, Drawing, Role
from segment.paint.named_classes import following
from segment.reports.summary import digest
from segment.reports.text import printable
from segment.run.folder.fingerprints import fingerprint, fingerprint_of_bytes
from segment.run.folder.ledger import Ledger
from segment.run.folder.records import Record
from segment.run.inputs import PAINT_FILE, PAINT_FOLDERS

STRAYS, REMOVED = ".strays", ".removed"  # folders in ``labels``
_FIRST_NAMES = ("background", "object")
_FORMAT = 2
_LONGEST_NAME = 60


@dataclass(frozen=True)
class PaintClass:
    """Its id in label pictures and the model is its place in the list, and can change. Its key never does."""

    key: int
    name: str
    color: str


@dataclass(frozen=True)
class Stored:
    """The content of the project file."""

    classes: tuple[PaintClass, ...]
    removed: tuple[PaintClass, ...] = ()  # the latest last
    painted_on: dict[str, str] = field(default_factory=dict)  # each painted image's content, by its name
    options: dict[str, Any] = field(default_factory=dict)  # of ``segment_files``
    drawings: tuple[Drawing, ...] = ()
    results: str = PAINT_FOLDERS[1]  # the folder of the page's runs
    results_mark: str = ""  # how the page's last run left that folder
    renumbering: bool = False  # the waiting label pictures belong to these classes

    @cached_property
    def choices(self) -> str:
        """A digest that changes with the options and the drawings."""
        return digest([self.options, repr(self.drawings)])


class Project:
    """``photos`` and ``folder`` are as the user gave them. Every file is replaced whole."""

    def __init__(self, photos: str, folder: str) -> None:
        self.photos, self.folder = photos, Path(folder)
        self.labels, _, self.cutouts = (self.folder / name for name in PAINT_FOLDERS)
        self.model, self.drawn = self.folder / "model.json", self.folder / "drawn"
        self.ledger = Ledger(absolute(folder), "paint")
        self.notices: list[str] = []  # what was done to the user's files since the server started
        self._renumbered, self.lock = self.folder / ".renumbered", threading.RLock()
        self._before_removal: dict[int, tuple[Stored, dict[str, Any]]] = {}  # with the options after it
        self.stored = self._earlier() or Stored(_numbered(_FIRST_NAMES))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.stored.classes)

    @property
    def results(self) -> Path:
        return self.folder / self.stored.results

    @property
    def drawn_roles(self) -> list[Role]:
        drawn = {each.role for each in self.stored.drawings if each.shapes}
        return [role for role in ROLES if role in drawn and role not in self.stored.options]

    @property
    def options(self) -> dict[str, Any]:
        """Those of the run. The drawings' folders are not stored, so that the project can move."""
        return self.stored.options | {role: str(self.drawn / role) for role in self.drawn_roles}

    def open(self) -> None:
        """Once the folder is held: finish what a kill interrupted, and save the file in today's format."""
        self._finish_renumbering()
        self.save()

    def save(self, **changes: Any) -> None:
        """Change those fields of ``stored``, if the file can be written."""
        photos = os.path.realpath(self.photos)
        with suppress(ValueError):  # on two Windows drives
            photos = os.path.relpath(photos, os.path.realpath(self.folder))
        with self.lock:
            stored = replace(self.stored, **changes)
            text = json.dumps({"format": _FORMAT, "photos": photos, **asdict(stored)}, indent=2)
            write_text(self.folder / PAINT_FILE, text + "\n", self.ledger.staging)
            self.stored = stored

    def add_class(self) -> None:
        classes = self.stored.classes
        key = 1 + max(each.key for each in classes + self.stored.removed)
        name = next(new for n in count(len(classes) + 1) if (new := f"class {n}") not in self.names)
        self._save_classes([*classes, PaintClass(key, name, self._unused_color())])

    def rename_class(self, key: int, name: str) -> None:
        classes, label, name = list(self.stored.classes), id_of_key(key, self.stored.classes), name.strip()
        if "," in name or len(name) > _LONGEST_NAME or printable(name) != name:
            raise InvalidValue(f"a class's name has up to {_LONGEST_NAME} letters, and no comma")
        classes[label] = replace(classes[label], name=name)
        self._save_classes(classes)

    def returning(self, key: int) -> PaintClass:
        """A removed class, with another name or colour if its own has been taken since."""
        found = self.stored.removed[id_of_key(key, self.stored.removed)]
        while found.name in self.names:
            found = replace(found, name=f"{found.name} (old)")
        is_taken = any(each.color == found.color for each in self.stored.classes)
        return replace(found, color=self._unused_color()) if is_taken else found

    def renumber(
        self,
        classes: Sequence[PaintClass],
        removed: Sequence[PaintClass],
        files: Iterable[tuple[Path, bytes]],
    ) -> None:
        """Change the classes together with those files in ``labels``, of which empty ones go.

        The new files wait beside the old until the classes are saved, so a kill leaves one whole state.
        """
        self._finish_renumbering()
        for path, data in files:
            self.write(self._renumbered / path.relative_to(self.labels), data)
        self._save_classes(classes, removed=tuple(removed), renumbering=True)
        self._finish_renumbering()

    def save_model(self, model: ColorModel | None) -> None:
        data = readable_json(model.document()).encode(errors="backslashreplace") if model else None
        self.write_own(self.model, data)

    def disown(self, path: Path) -> None:
        """Treat that file as if the user had edited it, so that it is never replaced."""
        self.ledger.forget(path.relative_to(self.folder).as_posix())

    def write_own(self, path: Path, data: bytes | None) -> None:
        """Write a file, or with no data remove it. One that is not as this left it is first given another name."""
        name, mark = path.relative_to(self.folder).as_posix(), fingerprint_of_bytes(data or b"")
        with self.lock, naming_write_failures(path):
            own = self.ledger.read(name).files.get(name, "").split()
            if path.exists() and (found := fingerprint(path)) not in (mark, *own):
                kept = path.rename(unused(path.with_stem(f"{path.stem}-kept")))
                self.notices.append(f"The earlier {name} is kept as {kept.name}.")
            elif path.exists():
                mark += f" {found}"  # a kill may leave either file, and both are ours
            self.ledger.write(Record(name, files={name: mark}))
            if data:
                self.write(path, data)
                self.ledger.write(Record(name, files={name: fingerprint(path)}))
            else:
                path.unlink(missing_ok=True)

    def write(self, path: Path, data: bytes) -> None:
        with replacing(path, self.ledger.staging) as partial:
            partial.write_bytes(data)

    def _save_classes(self, classes: Sequence[PaintClass], **changes: Any) -> None:
        """The options follow. A class that returns gets its part in them back, unless they have changed since."""
        names, labels = checked_names([each.name for each in classes]), _ids_by_key(classes)
        with self.lock:
            old, earlier = _ids_by_key(self.stored.classes), self.stored.options
            new_ids = {label: labels[key] for key, label in old.items() if key in labels}
            options = following(earlier, self.names, names, new_ids)
            for key in old.keys() - labels.keys():
                self._before_removal[key] = self.stored, options
            for key in labels.keys() & self._before_removal.keys():
                before, after = self._before_removal.pop(key)
                if after == earlier and before.classes == tuple(classes):
                    options = before.options
            self.save(classes=tuple(classes), options=options, **changes)

    def _unused_color(self) -> str:
        used = [each.color for each in self.stored.classes]
        return min(map(distinct_color, range(len(used) + 1)), key=used.count)

    def _finish_renumbering(self) -> None:
        """Put the waiting pictures in place if the classes are theirs, and otherwise drop them."""
        with naming_write_failures(self.labels):
            if self.stored.renumbering:
                for waiting in list(self._renumbered.rglob("*.png")):
                    target = self.labels / waiting.relative_to(self._renumbered)
                    if waiting.stat().st_size:
                        move(waiting, target)
                    else:
                        target.unlink(missing_ok=True)
                self.save(renumbering=False)
            if self._renumbered.exists():
                shutil.rmtree(self._renumbered)

    def _earlier(self) -> Stored | None:
        """Refuses a folder in which painting would replace other work."""
        remedy, path = "choose another folder with -o", self.folder / PAINT_FILE
        if not os.path.lexists(path):
            for found in filter(os.path.lexists, (self.labels, self.model, self.cutouts)):
                raise SegmentError(f"{found} is in the way and is not from segment paint; {remedy}")
            return None
        try:
            document = json.loads(path.read_bytes())
            if document["format"] > _FORMAT:
                raise SegmentError(f"{self.folder} was written by a newer colorseg; upgrade, or {remedy}")
            photos, stored = self.folder / document["photos"], _stored(document)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise SegmentError(f"cannot read {path} ({error}); mend it, or {remedy}") from error
        if photos.exists() and photos.samefile(self.photos):
            return stored
        # A folder that is gone has been moved, and strays may be this folder's.
        if photos.exists() and self.labels.exists() and not any(self.labels.glob(f"{STRAYS}/**/*.png")):
            raise SegmentError(f"{self.folder} holds strokes for {photos.resolve()}; {remedy}")
        if document["format"] == 1 and self.labels.exists():
            self.notices.append(
                "The photographs' folder has moved, and this older project knew them only by name. "
                "Check that the strokes lie on the right ones."
            )
        return stored


def id_of_key(key: int, classes: Sequence[PaintClass]) -> int:
    for label, each in enumerate(classes):
        if each.key == key:
            return label
    raise InvalidValue("there is no such class; it may have been removed in another tab")


def unused(path: Path) -> Path:
    """That path or, if it is taken, one with a number."""
    numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(each for each in numbered if not os.path.lexists(each))


def move(source: Path, target: Path) -> None:
    with naming_write_failures(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def _ids_by_key(classes: Sequence[PaintClass]) -> dict[int, int]:
    return {each.key: label for label, each in enumerate(classes)}


def _numbered(names: Sequence[str]) -> tuple[PaintClass, ...]:
    return tuple(PaintClass(key, name, distinct_color(key)) for key, name in enumerate(checked_names(names)))


def _stored(document: dict[str, Any]) -> Stored:
    if document["format"] == 1:  # its strokes get their photographs' content when they are first read
        return Stored(_numbered(document["names"]), renumbering=bool(document.get("renumbering")))
    classes, removed = (
        tuple(PaintClass(int(each["key"]), each["name"], each["color"]) for each in document[part])
        for part in ("classes", "removed")
    )
    checked_names([each.name for each in classes])
    if len({each.key for each in classes + removed}) < len(classes + removed):
        raise ValueError("two classes have one key")
    painted_on, results = dict(document["painted_on"]), document["results"]
    # A project may come from anyone, and these become names of folders.
    for name in (results, *painted_on.values()):
        if not str.replace(name, "-", "").replace("_", "").isalnum():
            raise ValueError(f"{name!r} is not a plain name")
    options, mark = dict(document["options"]), document["results_mark"]
    drawings = tuple(map(Drawing.checked, document.get("drawings", ())))
    return Stored(
        classes, removed, painted_on, options, drawings, results, mark, bool(document["renumbering"])
    )
