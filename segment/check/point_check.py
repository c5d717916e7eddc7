"""The public results: the points to check, and the estimate that their answers give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from segment.base.class_names import ids_by_name
from segment.base.errors import InvalidValue
from segment.base.planes import Doubles
from segment.base.wording import listing
from segment.check.candidates import Indices
from segment.check.design import Design, group_of
from segment.check.estimator import CANNOT_TELL, Answered, Flags, corrected_shares, estimated_iou

LEAST_GROUP_POINTS = 30  # with fewer, a subfolder's intervals miss the truth too often


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Each class's mean share over the images. Arrays go by class id; an excluded class's shares are NaN.

    ``found`` is the model's figure, and ``shares`` the corrected one, with its 95% interval from ``low`` to ``high``.
    ``iou`` is the model's, or NaN where the points cannot tell. ``groups`` has each subfolder with enough points.
    """

    names: tuple[str, ...]
    found: Doubles
    shares: Doubles
    low: Doubles
    high: Doubles
    iou: Doubles
    images: int
    points: int  # those that were asked, with the ``unknown`` ones that nobody could tell
    unknown: int
    excluded: tuple[int, ...]
    groups: dict[str, "Estimate"] = field(default_factory=dict)

    def __repr__(self) -> str:
        shares = (
            f"{self.names[i]} {self.shares[i]:.1%} ({self.low[i]:.1%} to {self.high[i]:.1%})"
            for i in self.kept
        )
        return f"<Estimate from {self.points} points: {', '.join(shares)}>"

    @property
    def kept(self) -> list[int]:
        """The ids of the classes that are not excluded."""
        return [label for label in range(len(self.names)) if label not in self.excluded]


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """Points for a person to name the true class of. Any first part of ``points`` is a valid sample."""

    names: tuple[str, ...]
    images: tuple[str, ...]
    design: Design
    labels: Indices  # the model's, at the points
    found: Doubles  # (images, classes): the shares of its labels
    excluded: tuple[int, ...] = ()
    notices: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Check of {len(self.labels)} points in {len(self.images)} images>"

    @property
    def points(self) -> list[dict[str, int]]:
        """In the order to ask them. ``image`` is a place in the images; ``x`` and ``y`` are in the upright image."""
        columns = (column.tolist() for column in (self.design.image, self.design.x, self.design.y))
        return [{"image": image, "x": x, "y": y} for image, x, y in zip(*columns, strict=True)]

    def estimate(self, answers: Iterable[int | str | None]) -> Estimate:
        """From the true class of each of the first points, by id or name; None stands for "cannot tell"."""
        ids = self._ids_of(answers)
        groups = np.array([group_of(image) for image in self.images])
        whole = self._estimate(ids, np.ones(len(groups), bool))
        names, asked = np.unique(groups[self.design.image[: len(ids)]], return_counts=True)
        enough = names[asked >= LEAST_GROUP_POINTS].tolist() if len(set(groups)) > 1 else []
        return replace(whole, groups={name or ".": self._estimate(ids, groups == name) for name in enough})

    def _estimate(self, answers: Indices, has_image: Flags) -> Estimate:
        design = self.design
        used = np.flatnonzero(has_image[design.image[: len(answers)]])
        used = used[np.argsort(design.position[used])]
        weight = design.weight[used] * len(used) / max(len(answers), 1) / has_image.mean()
        points = Answered(answers[used], self.labels[used], weight, design.predicted[used])
        is_kept = ~np.isin(np.arange(len(self.names)), self.excluded)
        found = self.found[has_image].mean(axis=0)
        rest = (1 - found[~is_kept].sum()) or np.nan
        corrected = corrected_shares(points, design.mean_predicted[has_image].mean(axis=0), is_kept)
        model_shares, shares, low, high = np.where(is_kept, np.vstack([found / rest, corrected]), np.nan)
        counts = int(has_image.sum()), len(used), int((points.answer == CANNOT_TELL).sum())
        iou = estimated_iou(points, found)
        return Estimate(self.names, model_shares, shares, low, high, iou, *counts, self.excluded)

    def _ids_of(self, answers: Iterable[int | str | None]) -> Indices:
        if isinstance(answers, str) or not isinstance(answers, Iterable):
            raise InvalidValue(f"answers is a list with a class for each point, not {answers!r}")
        by_name = ids_by_name(self.names)
        ids = [_id_of(answer, by_name, self.names) for answer in answers]
        if len(ids) > len(self.labels):
            raise InvalidValue(f"there are {len(ids)} answers, but only {len(self.labels)} points")
        return np.array(ids, np.intp)


def _id_of(answer: Any, by_name: dict[str, int], names: Sequence[str]) -> int:
    if answer is None:
        return CANNOT_TELL
    if isinstance(answer, str) and answer in by_name:
        return by_name[answer]
    if isinstance(answer, int | np.integer | np.bool_) and 0 <= answer < len(names):
        return int(answer)
    raise InvalidValue(
        f"there is no class {answer!r}; an answer is an id from 0 to {len(names) - 1}, "
        f"one of {listing(map(repr, names), most=None)}, or None where you cannot tell"
    )
