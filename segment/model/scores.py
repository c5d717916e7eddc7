"""How well labels agree with true ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles

Counts = NDArray[np.int64]


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """Agreement with true labels, over the pixels that have one. Arrays go by the true classes' ids.

    ``tables`` is (images, true class, found class) in pixels, with a last column for the unsure ones.
    ``matches`` gives, for each class of the model, the true class that it was counted as.
    """

    names: tuple[str, ...]
    images: tuple[str, ...]
    tables: Counts
    matches: tuple[int, ...]
    notices: tuple[str, ...] = ()

    def __repr__(self) -> str:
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

    def of_image(self, place: int) -> "Score":
        """The score of one of the ``images`` alone."""
        return replace(self, images=(self.images[place],), tables=self.tables[place][None])

    def as_dict(self) -> dict[str, Any]:
        """Everything, in the form that ``segment score --json`` prints."""
        rows = zip(self.images, self.share_errors, self.true_shares, self.found_shares, strict=True)
        return {
            "mean_iou": self.mean_iou,
            "share_error": self.share_error,
            "names": list(self.names),
            "iou": [None if np.isnan(value) else value for value in self.iou.tolist()],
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
