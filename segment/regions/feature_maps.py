"""Colour, texture and edge features, measured on a grid of one size so that every resolution behaves alike."""

import itertools
import math
import operator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segment.base.journal import Journal
from segment.base.planes import Planes, Points, planes_of
from segment.base.settings import Fitting
from segment.base.workers import ONE_THREAD, Workers, row_spans
from segment.color.pixels import centres
from segment.mixture.gmm import fit_gmm
from segment.mixture.problem import contrast_of, pose
from segment.model.grid.reduced import Reduced, filled
from segment_kernels.descriptors import COMPONENTS, DESCRIPTOR, color_slopes, describe

GRID_PIXELS = 481 * 321  # the size of the photographs that the merge cost was fitted on
_LEAST_SIDE = 16  # one cell of the pyramid's coarsest level
_USUAL_CONTRAST = 15.0  # an image whose Lab values vary less than this is stretched to it
_MOST_GAIN = 1000.0  # beyond it, the stretch would show float32 rounding
# The mixture serves only as a soft histogram, so a small sample and a rough fit will do.
_NOISE = 2.0
_FIT_SAMPLES = 4096
_FIT_ITERATIONS = 4
# Each level of the pyramid: pixels from cell to cell, and how far from a border its two sides are compared.
_STEPS_AND_REACHES = ((2, 2), (4, 4), (8, 9), (16, 20))
_CELLS_PER_SPAN = 1 << 13  # Fewer would spend more time on handing work to threads.
_EDGE_BLUR = 0.9  # More would quiet noise, and blur fine edges. The merge cost was fitted with this.
_QUIET_RELIEF = np.float32(0.2)  # keeps faint ripples in a smooth area from standing out
_SURROUND_BLUR = 2.0  # in cells of four pixels


class FeatureMaps(NamedTuple):
    gain: float  # by which the contrast was stretched
    lab: Planes  # (3, h, w), stretched
    relief: Planes  # (h, w): edge strength
    salience: Planes  # (h, w): edge strength over that of the surroundings
    levels: NDArray[np.int64]  # the pyramid, as ``sum_borders`` takes it
    roots: Planes  # (cells, DESCRIPTOR): square roots of each level's descriptors
    level_lab: Planes  # (3, cells)

    @property
    def finest_roots(self) -> Planes:
        _, height, width = self.levels[0, :3]
        return self.roots[: height * width].reshape(height, width, DESCRIPTOR)


def grid_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """The shape with the image's proportions and about GRID_PIXELS."""
    zoom = math.sqrt(GRID_PIXELS / (shape[0] * shape[1]))
    height, width = (min(GRID_PIXELS // _LEAST_SIDE, max(_LEAST_SIDE, round(side * zoom))) for side in shape)
    return height, width


def resized(plane: Planes, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Planes:
    return np.asarray(cv2.resize(plane, shape[::-1], interpolation=interpolation), np.float32)


def describe_image(small: Reduced, shape: tuple[int, int], seed: int, workers: Workers) -> FeatureMaps:
    """The feature maps of an image on a grid of ``shape``, which is no smaller than ``small``."""
    lab, counted = small.in_space("lab"), small.counted
    samples = _samples(lab, counted)
    centre = samples.mean(axis=0)
    contrast = contrast_of(Points.from_rows(samples, np.ones(len(samples))))
    gain = min(_MOST_GAIN, _USUAL_CONTRAST / contrast) if 0 < contrast < _USUAL_CONTRAST else 1.0
    if gain > 1:
        lab = (lab - centre.astype(np.float32)[:, None, None]) * np.float32(gain)
        lab += centre.astype(np.float32)[:, None, None]
        samples = (samples - centre) * gain + centre
    lab = filled(lab, counted)
    unmixed = lab
    if lab.shape[1:] != shape:
        unmixed = lab[:, centres(lab.shape[1], shape[0])].take(centres(lab.shape[2], shape[1]), axis=2)
        lab = np.stack([resized(plane, shape) for plane in lab])

    jobs = [partial(_probabilities, samples, lab[:, ::2, ::2], seed), partial(_gradient, lab)]
    probabilities, gradient = workers.map(operator.call, jobs)
    levels, roots, level_lab = _pyramid(lab, probabilities, workers)
    maps = FeatureMaps(gain, unmixed, gradient, gradient, levels, roots, level_lab)
    relief = np.sqrt(gradient * _mixture_gradient(maps.finest_roots, shape))
    surround = cv2.GaussianBlur(cv2.pyrDown(cv2.pyrDown(relief)), (0, 0), _SURROUND_BLUR)
    return maps._replace(
        relief=relief, salience=relief / (resized(np.asarray(surround), shape) + _QUIET_RELIEF)
    )


def _samples(lab: Planes, counted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(N, 3) counted colours from all over the image."""
    places = np.flatnonzero(counted)
    # Steps of the golden ratio never fall in step with rows or stripes.
    spread = np.arange(_FIT_SAMPLES) * ((math.sqrt(5) - 1) / 2) % 1
    return lab.reshape(3, -1)[:, places[(spread * len(places)).astype(np.intp)]].T.astype(np.float64)


def _probabilities(samples: NDArray[np.float64], lab: Planes, seed: int) -> Planes:
    """(components, cells) under a mixture fitted roughly to the samples: it serves as a soft histogram."""
    fitting = Fitting(seed=seed, restarts=1, max_iter=_FIT_ITERATIONS)
    points = Points.from_rows(samples, np.ones(len(samples)))
    problem = pose(points, COMPONENTS, lambda _: _NOISE, len(samples), ONE_THREAD)
    mixture = fit_gmm(problem, COMPONENTS, fitting, ONE_THREAD, Journal())
    return mixture.classify(planes_of(lab.reshape(3, -1).T), lab[0].size, soft=True).soft[:-1]


def _gradient(lab: Planes) -> Planes:
    squares = np.zeros(lab.shape[1:], np.float32)
    for plane, weight in zip(lab, (0.5, 1.0, 1.0), strict=True):  # changes of hue count double
        blurred = cv2.GaussianBlur(plane, (0, 0), _EDGE_BLUR)
        for right in (0, 1):
            slope = cv2.Sobel(blurred, cv2.CV_32F, right, 1 - right, ksize=1, scale=weight)
            cv2.accumulateSquare(slope, squares)
    return np.sqrt(squares)


def _mixture_gradient(roots: Planes, shape: tuple[int, int]) -> Planes:
    """The Hellinger distance between the colour histograms around each pixel."""
    slopes = np.empty(roots.shape[:2], np.float32)
    color_slopes(roots, slopes)
    return np.asarray(cv2.pyrUp(slopes, dstsize=shape[::-1]), np.float32)


def _pyramid(
    lab: Planes, probabilities: Planes, workers: Workers
) -> tuple[NDArray[np.int64], Planes, Planes]:
    """The ``levels``, ``roots`` and ``level_lab`` of the feature maps."""
    labs = [lab]
    for _ in _STEPS_AND_REACHES:
        labs.append(np.stack([cv2.pyrDown(plane) for plane in labs[-1]], dtype=np.float32))
    shapes = [planes.shape[1:] for planes in labs[1:]]
    starts = np.cumsum([0, *(height * width for height, width in shapes)])
    descriptors = np.empty((starts[-1], DESCRIPTOR), np.float32)
    levels = [
        descriptors[starts[i] : starts[i + 1]].reshape(*shape, DESCRIPTOR) for i, shape in enumerate(shapes)
    ]
    workers.map(
        lambda rows: describe(lab[0], labs[1], probabilities, rows.start, rows.stop, levels[0]),
        row_spans(shapes[0], _CELLS_PER_SPAN),
    )
    for finer, coarser in itertools.pairwise(levels):
        cv2.pyrDown(finer, coarser)
    table = np.column_stack([starts[:-1], shapes, _STEPS_AND_REACHES])
    return (
        table,
        np.sqrt(descriptors, out=descriptors),
        np.hstack([planes.reshape(3, -1) for planes in labs[1:]]),
    )
