"""How well labels agree with true ones."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles

Counts = NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class CountScore:
    """Each image's true and found objects, and how many of them match, if the true ones were outlined."""

    images: tuple[str, ...]
    true: Counts
    found: Counts
    matched: Counts | None = None

    def __repr__(self) -> str:
        return f"<CountScore of {len(self.images)} images: count error {self.count_error:.3f}>"

    @property
    def f1(self) -> float:
        """Twice the matches over the true and found objects of all the images; NaN without outlines or objects."""
        objects = int(self.true.sum() + self.found.sum())
        return math.nan if self.matched is None or not objects else 2 * int(self.matched.sum()) / objects

    @property
    def count_errors(self) -> Doubles:
        """For each image, ``abs(found - true) / true``; NaN where there is no true object."""
        return np.where(self.true > 0, np.abs(self.found - self.true) / np.maximum(self.true, 1), np.nan)

    @property
    def count_error(self) -> float:
        """The mean over the images that have one."""
        return float(np.nanmean(self.count_errors)) if self.true.any() else math.nan

    def of_image(self, place: int) -> "CountScore":
        matched = None if self.matched is None else self.matched[[place]]
        return CountScore((self.images[place],), self.true[[place]], self.found[[place]], matched)

    def rows(self) -> list[dict[str, Any]]:
        """One for each image."""
        matched = [None] * len(self.images) if self.matched is None else self.matched.tolist()
        columns = (
            self.images,
            self.true.tolist(),
            self.found.tolist(),
            matched,
            map(_known, self.count_errors),
        )
        names = "file", "true_count", "found_count", "matched", "count_error"
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def as_dict(self) -> dict[str, Any]:
        return {"f1": _known(self.f1), "count_error": _known(self.count_error), "counts": self.rows()}


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """Agreement with true labels, over the pixels that have one. Arrays go by the true classes' ids.

    ``tables`` is (images, true class, found class) in pixels, with a last column for the unsure ones.
    ``matches`` gives, for each class of the model, the true class that it was counted as.
    If objects were scored, it has their ``counts``, and its two classes are the rest and the objects.
    """

    names: tuple[str, ...]
    images: tuple[str, ...]
    tables: Counts
    matches: tuple[int, ...]
    notices: tuple[str, ...] = ()
    counts: CountScore | None = None

    def __repr__(self) -> str:
        if self.counts:
            return (
                f"<Score of {len(self.images)} images: F1 {self.f1:.3f}, count error {self.count_error:.3f}>"
            )
        return (
            f"<Score of {len(self.images)} images: mean IoU {self.mean_iou:.3f}, "
            f"share error {self.share_error:.3f}>"
        )

    @property
    def confusion(self) -> Counts:
        """(true class, found class) in pixels, over all the images. Unsure pixels are in no column."""
        return np.asarray(self.tables.sum(axis=0)[:, :-1])

    @property
    def iou(self) -> Doubles:
        """Each class's intersection over union, pooled over the images; NaN if it is neither there nor found."""
        both = self.confusion.diagonal()
        either = self.tables.sum(axis=(0, 2)) + self.confusion.sum(axis=0) - both
        return np.where(either > 0, both / np.maximum(either, 1), np.nan)

    @property
    def mean_iou(self) -> float:
        """The mean over the classes that have one."""
        return float(np.nanmean(self.iou))

    @property
    def true_shares(self) -> Doubles:
        """(images, classes)."""
        return np.asarray(self.tables.sum(axis=2) / self.tables.sum(axis=(1, 2))[:, None])

    @property
    def found_shares(self) -> Doubles:
        """(images, classes)."""
        return np.asarray(self.tables.sum(axis=1)[:, :-1] / self.tables.sum(axis=(1, 2))[:, None])

    @property
    def share_errors(self) -> Doubles:
        """For each image, half the sum of the errors in its shares: the part of it in the wrong row of a table."""
        return np.asarray(np.abs(self.found_shares - self.true_shares).sum(axis=1) / 2)

    @property
    def share_error(self) -> float:
        """The mean over the images."""
        return float(self.share_errors.mean())

    @property
    def f1(self) -> float:
        """Of the objects, which match above an IoU of 0.5; NaN unless ``objects`` were scored."""
        return self.counts.f1 if self.counts else math.nan

    @property
    def count_error(self) -> float:
        """The mean of ``abs(found - true) / true`` over the images; NaN unless ``objects`` were scored."""
        return self.counts.count_error if self.counts else math.nan

    def of_image(self, place: int) -> "Score":
        """The score of one of the ``images`` alone."""
        counts = self.counts and self.counts.of_image(place)
        return replace(self, images=(self.images[place],), tables=self.tables[place][None], counts=counts)

    def as_dict(self) -> dict[str, Any]:
        """Everything, in the form that ``segment score --json`` prints."""
        rows = zip(self.images, self.share_errors, self.true_shares, self.found_shares, strict=True)
        return {
            **(self.counts.as_dict() if self.counts else {}),
            "mean_iou": self.mean_iou,
            "share_error": self.share_error,
            "names": list(self.names),
            "iou": list(map(_known, self.iou)),
            "confusion": self.confusion.tolist(),
            "unsure": self.tables[..., -1].sum(axis=0).tolist(),
            "matches": list(self.matches),
            "images": [
                {
                    "file": image,
                    "share_error": float(error),
                    "true_shares": true.tolist(),
                    "found_shares": found.tolist(),
                }
                for image, error, true, found in rows
            ],
        }
