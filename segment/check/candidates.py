"""The pixels from which points are drawn: an even sample of each image, so that no image need be kept."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Bytes, Doubles, Planes
from segment.model.segmentation import Segmentation
from segment_kernels.classify import UNCOUNTED

Indices = NDArray[np.intp]

# Errors gather where labels change, so a pixel's prediction takes this much from the labels round it.
# ``scripts/evaluate.py DATA checks`` shows the effect: it is small between 0.2 and 0.5.
_NEIGHBOURS_WEIGHT = 0.3
_NEIGHBOURS = np.array([-6, -2, 2, 6])  # offsets along each axis, in pixels


class Candidates(NamedTuple):
    """Pixels, each of which stands for ``weight`` of the counted ones."""

    y: Indices
    x: Indices
    weight: Doubles
    label: Bytes
    predicted: Planes  # (pixels, classes); each row sums to 1

    @classmethod
    def of(
        cls, result: Segmentation, origin: tuple[int, int], count: int, random: np.random.Generator
    ) -> Self:
        """One counted pixel from each of ``count`` equal runs. The labels' top left pixel lies at ``origin``."""
        labels, counted = result.labels, int(result.counts[:UNCOUNTED].sum())
        places = _stratified(counted, count, random)
        if counted < labels.size:
            places = np.flatnonzero(labels != UNCOUNTED)[places]
        y, x = np.divmod(places, labels.shape[1])
        probabilities = np.ascontiguousarray(result.posterior.at(places).T)
        around = _shares_around(labels, y, x, probabilities)
        predicted = probabilities + np.float32(_NEIGHBOURS_WEIGHT) * (around - probabilities)
        weight = np.full(len(places), counted / max(len(places), 1))
        return cls(y + origin[0], x + origin[1], weight, labels[y, x], predicted)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def thinned(self, count: int, random: np.random.Generator) -> "Candidates":
        kept = _stratified(len(self.y), count, random)
        few = Candidates._make(column[kept] for column in self)
        return few._replace(weight=few.weight * len(self.y) / len(kept))


def _stratified(size: int, count: int, random: np.random.Generator) -> Indices:
    """Places below ``size``, in order, each with the same chance; all of them if there are too few."""
    if size <= count:
        return np.arange(size)
    return ((np.arange(count) + random.random(count)) * (size / count)).astype(np.intp).clip(max=size - 1)


def _shares_around(labels: Bytes, y: Indices, x: Indices, own: Planes) -> Planes:
    """Each class's share of a pixel's neighbours. One without a class votes as the pixel itself does."""
    (count, classes), (height, width) = own.shape, labels.shape
    rows, columns = (
        (y + _NEIGHBOURS[:, None]).clip(0, height - 1),
        (x + _NEIGHBOURS[:, None]).clip(0, width - 1),
    )
    neighbours = np.minimum(labels[rows[:, None], columns], classes) + np.arange(count) * (classes + 1)
    votes = np.bincount(neighbours.ravel(), minlength=count * (classes + 1)).reshape(count, classes + 1)
    return np.asarray((votes[:, :-1] + votes[:, -1:] * own) / len(_NEIGHBOURS) ** 2, np.float32)
