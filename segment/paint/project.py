"""The folder that keeps the painting: a label picture for each painted image, the classes' names, and the model."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from segment.base.class_names import checked_names
from segment.base.errors import InvalidValue, SegmentError
from segment.base.limits import MAX_PIXELS
from segment.base.paths import absolute
from segment.base.planes import Bytes
from segment.io.annotations.ids import read_ids
from segment.io.atomic import naming_write_failures, replacing, write_text
from segment.io.encoding import plain_png
from segment.model.color_model import ColorModel
from segment.run.folder.ledger import Ledger
from segment.run.inputs import PAINT_FILE, PAINT_FOLDERS, painted_name

UNPAINTED = 255
_FIRST_NAMES = ("background", "object")
_FORMAT = 1
_LONGEST_NAME = 60


class Project:
    """``photos`` and ``folder`` are as the user gave them. Every file is replaced whole."""

    def __init__(self, photos: str, folder: str) -> None:
        self.photos, self.folder = photos, Path(folder)
        self.labels, self.results, self.cutouts = (self.folder / name for name in PAINT_FOLDERS)
        self.model = self.folder / "model.json"
        self.ledger = Ledger(absolute(folder), "paint")
        self._last: tuple[str, Bytes] | None = None
        self._renumbered = self.folder / ".renumbered"
        self.names: tuple[str, ...] = self._earlier_names() or _FIRST_NAMES

    def rename(self, names: Sequence[str]) -> None:
        self._finish_renumbering()
        self._save_names(names)

    def _save_names(self, names: Sequence[str], is_renumbering: bool = False) -> None:
        names = checked_names([name.strip() for name in names])
        if any("," in name or len(name) > _LONGEST_NAME or not name.isprintable() for name in names):
            raise InvalidValue(f"a class's name has up to {_LONGEST_NAME} letters, and no comma")
        photos = os.path.realpath(self.photos)
        with suppress(ValueError):  # on two Windows drives
            photos = os.path.relpath(photos, os.path.realpath(self.folder))
        stored = {"format": _FORMAT, "photos": photos, "names": names}
        text = json.dumps(stored | ({"renumbering": True} if is_renumbering else {}), indent=2)
        write_text(self.folder / PAINT_FILE, text + "\n", self.ledger.staging)
        self.names = names

    def remove_class(self, label: int) -> None:
        """Its strokes go, and the later ids fall by one.

        The new pictures wait beside the old until the new names are saved, so a kill leaves one whole state.
        """
        ids = np.arange(256, dtype=np.uint8)
        ids[label + 1 : UNPAINTED] -= 1
        ids[label] = UNPAINTED
        self._finish_renumbering()
        for path in self.labels.rglob("*.png"):
            before = read_ids(path, MAX_PIXELS).values
            if before.dtype != np.uint8 or before.ndim != 2:
                raise InvalidValue(f"{path} is not an 8-bit picture of ids; move it away")
            after = ids[before]
            if (after != before).any():
                data = b"" if after.min() == UNPAINTED else plain_png(after)
                self.write(self._renumbered / path.relative_to(self.labels), data)
        self._save_names(self.names[:label] + self.names[label + 1 :], is_renumbering=True)
        self._last = None
        self._finish_renumbering()

    def _finish_renumbering(self) -> None:
        """Put the waiting pictures in place if the names are theirs, and otherwise drop them."""
        path = self.folder / PAINT_FILE
        with naming_write_failures(self.labels):
            if path.exists() and json.loads(path.read_bytes()).get("renumbering"):
                for waiting in list(self._renumbered.rglob("*.png")):
                    target = self.labels / waiting.relative_to(self._renumbered)
                    if waiting.stat().st_size:
                        waiting.replace(target)
                    else:
                        target.unlink(missing_ok=True)
                self._save_names(self.names)
            if self._renumbered.exists():
                shutil.rmtree(self._renumbered)

    def path_of(self, image: str) -> Path:
        return self.labels / painted_name(image)

    def strokes(self, image: str, shape: tuple[int, int]) -> Bytes:
        """(H, W) class ids. The array is kept, so whoever changes it must save it or change it back."""
        if self._last is None or self._last[0] != image or self._last[1].shape != shape:
            self._last = image, self.read_strokes(image, shape)
        return self._last[1]

    def read_strokes(self, image: str, shape: tuple[int, int]) -> Bytes:
        if not (path := self.path_of(image)).exists():
            return np.full(shape, UNPAINTED, np.uint8)
        strokes = read_ids(path, MAX_PIXELS).values
        if strokes.shape != shape or strokes.dtype != np.uint8:
            raise InvalidValue(f"{path} is not an 8-bit picture of the size of {image}; move it away")
        if ((strokes >= len(self.names)) & (strokes != UNPAINTED)).any():
            raise InvalidValue(f"{path} holds values that are no class here; move it away")
        return np.array(strokes, order="C")

    def save_strokes(self, image: str, strokes: Bytes) -> None:
        if strokes.min() == UNPAINTED:
            self._remove(self.path_of(image))
        else:
            self.write(self.path_of(image), plain_png(strokes))

    def save_model(self, model: ColorModel | None) -> None:
        if model:
            model.save(self.model)
        else:
            self._remove(self.model)

    def write(self, path: Path, data: bytes) -> None:
        with replacing(path, self.ledger.staging) as partial:
            partial.write_bytes(data)

    def _remove(self, path: Path) -> None:
        with naming_write_failures(path):
            path.unlink(missing_ok=True)

    def _earlier_names(self) -> tuple[str, ...]:
        """Refuses a folder in which painting would replace other work."""
        remedy, path = "choose another folder with -o", self.folder / PAINT_FILE
        if not os.path.lexists(path):
            for found in filter(os.path.lexists, (self.labels, self.model, self.cutouts)):
                raise SegmentError(f"{found} is in the way and is not from segment paint; {remedy}")
            return ()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > _FORMAT:
                raise SegmentError(f"{self.folder} was written by a newer colorseg; upgrade, or {remedy}")
            photos, names = self.folder / stored["photos"], checked_names(stored["names"])
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise SegmentError(f"cannot read {path} ({error}); mend it, or {remedy}") from error
        # A folder that is gone has been moved.
        if self.labels.exists() and photos.exists() and not photos.samefile(self.photos):
            raise SegmentError(f"{self.folder} holds strokes for {photos.resolve()}; {remedy}")
        return names
