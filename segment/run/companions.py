"""Pairing images with their masks, labels or zones, which lie beside them or in a folder that mirrors theirs."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal

from segment.base.errors import SegmentError
from segment.base.limits import IMAGE_SUFFIXES
from segment.io.formats import VECTOR_SUFFIXES

Role = Literal["mask", "labels", "zones"]

# What tools add to an image's name. The last ones are ilastik's, Cellpose's and Cityscapes'.
_WORDS = "masks?|labels?|zones?|gt|seg|segmentation|Simple Segmentation|cp_masks|gtFine_labelIds"
_MARKED = re.compile(f"(.+?)[-_. ]({_WORDS})", re.IGNORECASE)
# Of two files with one stem in one folder, the mask is the one that comes later here; JPEG and the like come first.
_LOSSLESS_ORDER = (".tif", ".tiff", ".ppm", ".bmp", ".png", ".gif", ".pgm", ".pbm", *VECTOR_SUFFIXES)


class Companions:
    """The pictures of one role in one folder. Each folder is listed once, however many images ask."""

    def __init__(self, folder: Path, role: Role) -> None:
        self._folder, self._role = folder, role
        self._listings: dict[Path, tuple[bool, dict[str, list[tuple[str, Path]]]]] = {}

    def of(self, name: str, image: Path) -> Path | SegmentError:
        """The companion of the image with that name below the inputs' folder, or why there is none."""
        is_inside = image.is_relative_to(self._folder)
        is_beside, listing = self._listing(
            image.parent if is_inside else (self._folder / name).parent, image.parent
        )
        ranked = defaultdict(list)
        for stem in {image.name, image.stem}:
            for word, path in listing.get(stem, ()):
                # Beside the image, a file of the same stem is its companion only in a more lossless format.
                is_told_apart = word or stem == image.name or _lossless_rank(path) > _lossless_rank(image)
                if is_told_apart or not is_beside:
                    ranked[self._rank(image, path, word, is_beside)].append(path)
        best = ranked[min(ranked)] if ranked else []
        if len(best) == 1:
            return best[0]
        found = f"several files ({', '.join(sorted(path.name for path in best))})" if best else "no file"
        failure = f"{found} in {self._folder.name} could be the {self._role} of {name}"
        if not best:
            stems = dict.fromkeys(f"{image.stem}_{word}" for word in (self._role, "mask", "gt", "seg"))
            failure += (
                f"; looked for {image.stem}, {image.name}, {', '.join(stems)} and "
                f"{image.stem}_Simple Segmentation, with any image extension"
            )
        return SegmentError(failure)

    def is_named_as_one(self, path: Path) -> bool:
        return path.is_relative_to(self._folder) and bool(_MARKED.fullmatch(path.stem))

    def _rank(self, image: Path, path: Path, word: str, is_beside: bool) -> tuple[bool, ...]:
        """Lower is better. Beside the images, a word in the name is the surest sign; elsewhere, the same name."""
        is_own_word = word.lower().rstrip("s") == self._role.rstrip("s")
        by_word = (not is_own_word, not word) if is_beside else (bool(word), not is_own_word)
        return *by_word, path.name != image.name, not path.stem.startswith(image.name), path.suffix != ".png"

    def _listing(self, folder: Path, images: Path) -> tuple[bool, dict[str, list[tuple[str, Path]]]]:
        """Whether the images lie here too; and by stem, each picture with the word that follows the stem, if any."""
        if folder not in self._listings:
            listing, is_beside = defaultdict(list), False
            with suppress(OSError), os.scandir(folder) as entries:
                is_beside = folder.samefile(images)
                for path in map(Path, entries):
                    if path.suffix.lower() in (*IMAGE_SUFFIXES, *VECTOR_SUFFIXES * (self._role != "labels")):
                        listing[path.stem].append(("", path))
                        if marked := _MARKED.fullmatch(path.stem):
                            listing[marked[1]].append((marked[2], path))
            self._listings[folder] = is_beside, listing
        return self._listings[folder]


def _lossless_rank(path: Path) -> int:
    suffix = path.suffix.lower()
    return _LOSSLESS_ORDER.index(suffix) if suffix in _LOSSLESS_ORDER else -1
