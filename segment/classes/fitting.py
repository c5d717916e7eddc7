"""From a colour histogram to a model: fit the mixture, then order, colour and name its classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.classes.model import ColorModel
from segment.io.profiles import CLIPPED
from segment.mixtures.methods import fit_problem, most_components
from segment.mixtures.problem import CELLS, Problem, pose
from segment.optics.mixing import mixer_of
from segment.pixels.histogram import ExactHistogram, Histogram
from segment.pixels.pixels import shown_planes
from segment.pixels.ranges import range_setting
from segment.pixels.spaces import USUAL_NOISE, convert_rows, default_noise, hex_color, parse_colors
from segment.points.planes import Doubles, moment_count
from segment.reading.sources import NOTHING_COUNTED

# Neighbouring pixels are not independent, and more of them add no classes. An image is worth this many
# samples for each parameter of a component: 500 in colour.
_SAMPLES_PER_PARAMETER = 50
# A just visible difference: the usual noise floor, or this share of the contrast in faint images and in bands.
_FAINT_UNIT, _BAND_UNIT = 0.25, 0.1
_LEAST_CELLS = 384
_COLORS_PER_CELL = 8


def pose_histogram(histogram: Histogram, fitting: Fitting, workers: Workers, journal: Journal) -> Problem:
    if not histogram.pixels:
        raise InvalidValue(NOTHING_COUNTED)
    starts = None
    if not isinstance(fitting.init, str):
        starts = convert_rows(parse_colors(fitting.init, fitting.space, histogram.channels), fitting.space)
    with journal.timed("histogram"):
        points = histogram.points(fitting.space, workers)
        problem = pose(
            points,
            most_components(fitting),
            lambda contrast: (
                default_noise(fitting.space, contrast) if fitting.noise is None else fitting.noise
            ),
            min(histogram.pixels, _SAMPLES_PER_PARAMETER * moment_count(max(3, histogram.channels))),
            workers,
            starts,
            _cell_count(points.size, fitting),
            _first_step(histogram),
        )
    share = _BAND_UNIT if fitting.space == "bands" else _FAINT_UNIT
    unit = min(USUAL_NOISE[fitting.space], share * problem.contrast)
    return replace(problem, unit=max(unit, problem.noise), mix=mixer_of(fitting.space))


def _finds_its_own_k(fitting: Fitting) -> bool:
    return fitting.k == "auto" or fitting.method in ("bayes", "gibbs")


def _cell_count(colors: int, fitting: Fitting) -> int:
    if _finds_its_own_k(fitting):
        return 2 * CELLS  # the choice is made on the cells, and must not depend on the image's size
    return min(CELLS, max(_LEAST_CELLS, colors // _COLORS_PER_CELL))


def _first_step(histogram: Histogram) -> float | None:
    """A grid step that spares the search through finer ones: 8-bit colours are never much closer."""
    if not isinstance(histogram, ExactHistogram):
        return None
    return 0.25 if len(histogram) < 8 * CELLS else 1.0


def fit_histogram(histogram: Histogram, fitting: Fitting, workers: Workers, journal: Journal) -> ColorModel:
    problem = pose_histogram(histogram, fitting, workers, journal)
    mixture = fit_problem(problem, fitting, workers, journal)
    with journal.timed("labelling"):
        labels = mixture.with_blends_apart().label_planes(problem.points.planes, problem.points.size, workers)
        sums = histogram.sums(labels)[: mixture.class_count]
        present = np.flatnonzero(sums[:, 0])
        colors = shown_colors(sums[present, 1:] / sums[present, :1], histogram.white)
        order = np.lexsort(convert_rows(colors, "lab").T[::-1])
    notices = []
    has_few_colors = fitting.k != "auto" and len(histogram) < fitting.k
    if has_few_colors or (not _finds_its_own_k(fitting) and len(present) < int(fitting.k)):
        if problem.points.size > mixture.class_count:
            reason = "the others won no pixel"
        elif CLIPPED in journal.notices:
            reason = "any other colours were clipped to these"
        else:
            reason = "there are no more colours"
        notices.append(f"found {len(present)} of the {fitting.k} classes asked for: {reason}")
    if not mixture.converged:
        notices.append(
            f"the fit had not settled; raise {'draws' if fitting.method == 'gibbs' else 'max_iter'}"
        )
    journal.notices.extend(notices)
    return ColorModel(
        mixture.with_classes(present[order]),
        fitting.space,
        tuple(f"class {label}" for label in range(len(order))),
        tuple(hex_color(color) for color in colors[order]),
        settings_of(fitting, problem.noise, [histogram]),
        tuple(notices),
    )


def shown_colors(means: Doubles, white: float) -> Doubles:
    """(classes, 3) RGB for the classes' mean stored values. Bands that are not a picture are stretched."""
    shown = shown_planes(means.T, white).T
    if means.shape[1] in (1, 3) and shown.min() >= 0 and shown.max() <= 255.5:
        return shown
    shown = shown - min(0, shown.min())
    return np.asarray(shown * (255 / (shown.max() or 1)))


def settings_of(fitting: Fitting, noise: float, histograms: Sequence[Histogram]) -> dict[str, Any]:
    """The record of a fit that the model keeps. Bands are not rescaled, so their depth is part of it."""
    settings = {name: getattr(fitting, name) for name in ("method", "k", "covariance", "seed")}
    settings |= {"noise": noise, "pixels": sum(histogram.pixels for histogram in histograms)}
    if fitting.space == "bands" and histograms:
        if len({histogram.white for histogram in histograms}) > 1:
            raise InvalidValue("the examples differ in depth, and bands are compared as they are stored")
        settings["white"] = histograms[0].white
    return settings | range_setting(histogram.value_range for histogram in histograms)
