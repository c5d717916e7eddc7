"""A few pixels that stand for an image's light. They are the same whether it comes whole or in tiles."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Planes
from segment.color.pixels import Pixels
from segment_kernels.exposure import CLIPPED
from segment_kernels.lanes import WIDTH

SAMPLE_SIZE = 4096  # more steadies the estimate, and the last steps of the search take longer
_PLACES = (SAMPLE_SIZE * 3 // 2, SAMPLE_SIZE * 32)  # the second is tried if the first gives too few pixels
_BLACK = 9.5  # black and white look the same in any light
# The R2 low-discrepancy sequence (Roberts, 2018): any first part of it covers a square evenly.
_STEPS = np.array([[0.7548776662466927], [0.5698402909980532]])


class SamplePart(NamedTuple):
    """What one tile gives to the sample."""

    ranks: NDArray[np.intp]
    planes: Planes


@cache
def even_places(count: int) -> tuple[NDArray[np.intp], Doubles, Doubles]:
    """The ranks of so many places, from the top down, and how far down and across they lie."""
    down, across = (0.5 + _STEPS * np.arange(count)) % 1
    ranks = np.argsort(down)
    return ranks, down[ranks], across[ranks]


@lru_cache(maxsize=4)  # a folder's images mostly share their shapes
def _places_in(window: tuple[int, ...], shape: tuple[int, int], places: int) -> tuple[NDArray[np.intp], ...]:
    """The rising ranks, and the rows and columns, of the places in a tile."""
    (top, left, height, width), (ranks, down, across) = window, even_places(places)
    band = slice(*np.searchsorted(down, np.array([top - 1, top + height + 1]) / shape[0]))
    rows = (down[band] * shape[0]).astype(np.intp) - top
    columns = (across[band] * shape[1]).astype(np.intp) - left
    inside = np.flatnonzero((rows >= 0) & (rows < height) & (columns >= 0) & (columns < width))
    inside = inside[np.argsort(ranks[band][inside])]
    return ranks[band][inside], rows[inside], columns[inside]


def sample_part(
    pixels: Pixels, corner: tuple[int, int], shape: tuple[int, int], places: int = _PLACES[-1]
) -> SamplePart:
    """From a tile whose top left ``corner`` lies there in an image of that ``shape``."""
    ranks, rows, columns = _places_in((*corner, *pixels.shape), shape, places)
    if not len(ranks):
        return SamplePart(ranks, np.empty((3, 0), np.float32))
    span = slice(0, len(ranks))
    planes = pixels.take(rows[None], columns[None]).planes(span)[:, span]
    unclipped = np.flatnonzero((planes.max(axis=0) > _BLACK) & (planes.min(axis=0) < CLIPPED))
    return SamplePart(ranks[unclipped], planes.take(unclipped, axis=1))


def joined(parts: Iterable[SamplePart]) -> Planes:
    """sRGB planes (3, N) in whole vectors, with N up to SAMPLE_SIZE. Any first part of them is a sample too."""
    ranks, planes = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(ranks), kind="stable")[:SAMPLE_SIZE]  # quick on rising runs
    return np.concatenate(planes, axis=1).take(order[: len(order) // WIDTH * WIDTH], axis=1)


def is_grey(sample: Planes) -> bool:
    return bool((sample[0] == sample[1:]).all())


def sample_of(pixels: Pixels) -> Planes:
    """The ``joined`` sample of a whole image."""
    for places in _PLACES:
        if len((part := sample_part(pixels, (0, 0), pixels.shape, places)).ranks) >= SAMPLE_SIZE:
            break
    return joined([part])
