"""From a colour histogram to a model: fit the mixture, then order, colour and name its classes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Doubles, Points, moment_count
from segment.base.settings import Fitting, Reading
from segment.base.workers import Workers
from segment.color.deep import shown_white
from segment.color.histogram import ExactHistogram, Histogram
from segment.color.mixing import mixer_of
from segment.color.pixels import shown_planes
from segment.color.ranges import range_setting
from segment.color.spaces import (
    SCALE_FREE,
    USUAL_NOISE,
    convert_rows,
    default_noise,
    hex_color,
    parse_colors,
)
from segment.io.image_types import NOTHING_COUNTED
from segment.io.samples import CLIPPED
from segment.mixture.kmeans import fit_kmeans
from segment.mixture.methods import fit_problem, fits_robustly, most_components
from segment.mixture.mixture import Mixture
from segment.mixture.problem import CELLS, Problem, pose
from segment.mixture.robust import SMALL_IMAGE
from segment.model.color_model import ColorModel

# Neighbouring pixels are not independent, and more of them add no classes. An image is worth this many
# samples for each parameter of a component: 500 in colour.
_SAMPLES_PER_PARAMETER = 50
# A just visible difference is this share of the contrast, but in Lab no more than the usual noise floor.
# In rgb, more raises the covering, but lets small differences between two copies of an image change the fit.
_UNIT_PER_CONTRAST = {"lab": 0.25, "chroma": 0.25, "rgb": 0.05, "bands": 0.1}
# A class has collapsed if it holds under this share of the pixels, and under this ratio of the smallest K-means
# cluster. The share is half of the least that a rare colour needs. The ratio spares specks that K-means finds too.
_COLLAPSED_SHARE, _COLLAPSED_RATIO = 0.0005, 0.02
# More cells make the search more exact, and slower.
_LEAST_CELLS, _CELLS_IF_SMALL = 384, 1536
_COLORS_PER_CELL = 8
_LEAST_LAB_PER_LEVEL = 0.25  # about how far one level of red, green or blue moves a colour, at the least
_SAMPLES_PER_CLASS = 512  # More is slower, and comes closer to the fit of all the colours.


def pose_histogram(histogram: Histogram, fitting: Fitting, workers: Workers, journal: Journal) -> Problem:
    if not histogram.pixels:
        raise InvalidValue(NOTHING_COUNTED)
    starts = None
    if not isinstance(fitting.init, str):
        starts = convert_rows(parse_colors(fitting.init, fitting.space, histogram.channels), fitting.space)
    is_exact = isinstance(histogram, ExactHistogram)
    merged_colors = 0 if isinstance(histogram, ExactHistogram) else histogram.merged_colors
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
            _cell_count(max(points.size, merged_colors), histogram.pixels, fitting),
            _first_step(histogram, fitting.space),
            255.0 if is_exact else None,
        )
    unit = _UNIT_PER_CONTRAST[fitting.space] * problem.contrast
    if fitting.space not in SCALE_FREE:
        unit = min(unit, USUAL_NOISE[fitting.space])
    return replace(
        problem, unit=max(unit, problem.noise), mix=mixer_of(fitting.space), merged_colors=merged_colors
    )


def _finds_its_own_k(fitting: Fitting) -> bool:
    return fitting.k == "auto" or fitting.method in ("bayes", "gibbs")


def _cell_count(colors: int, pixels: int, fitting: Fitting) -> int:
    if _finds_its_own_k(fitting):
        return 2 * CELLS  # the choice is made on the cells, and must not depend on the image's size
    is_quick = pixels <= SMALL_IMAGE and fitting.method == "gmm" and fitting.robust
    return min(_CELLS_IF_SMALL if is_quick else CELLS, max(_LEAST_CELLS, colors // _COLORS_PER_CELL))


def _first_step(histogram: Histogram, space: str) -> float | None:
    """The grid step to start from. Finer ones need no trial, because 8-bit colours are never much closer."""
    if not isinstance(histogram, ExactHistogram):
        if space in ("lab", "chroma"):
            return 2.0 ** math.floor(math.log2(histogram.step * _LEAST_LAB_PER_LEVEL))
        return histogram.step if space == "rgb" else None  # The coarser cells then hold whole finer ones.
    return 0.25 if len(histogram) < 8 * CELLS else 1.0 if len(histogram) < 16 * CELLS else 2.0


def _on_a_sample(problem: Problem, histogram: Histogram, fitting: Fitting, workers: Workers) -> Problem:
    """The default fit finishes on a sample of many colours. The other methods promise the optimum of all the pixels."""
    size = _SAMPLES_PER_CLASS * max(most_components(fitting), 8)
    if (
        isinstance(histogram, ExactHistogram)
        and fits_robustly(problem, fitting)
        and len(histogram) > 3 * size
    ):
        points = histogram.thinned(size).points(fitting.space, workers)
        return replace(problem, points=points, merged_colors=len(histogram))
    return problem


def fit_histogram(histogram: Histogram, fitting: Fitting, workers: Workers, journal: Journal) -> ColorModel:
    problem = pose_histogram(histogram, fitting, workers, journal)
    points = problem.points
    with journal.timed("histogram"):
        problem = _on_a_sample(problem, histogram, fitting, workers)

    def class_sums(mixture: Mixture) -> Doubles:
        """(classes, 1 + channels): the number of each class's unblended pixels, and their stored values' sums."""
        with journal.timed("labelling"):
            apart = mixture.with_blends_apart()
            if isinstance(histogram, ExactHistogram):
                labels = histogram.predicted(apart, fitting.space, workers, points=points).labels
            else:
                labels = apart.classify_spans(points.planes_at, points.size, workers).labels
            return histogram.sums(labels)[: mixture.class_count]

    mixture = fit_problem(problem, fitting, workers, journal)
    # In Lab this is nearly always the final order, and then the labels that give the colours serve the pixels too.
    mixture = mixture.with_classes(_by_first_channel(mixture, problem.cells))
    sums = class_sums(mixture)
    if (
        fits_robustly(problem, fitting)
        and (smallest := sums[:, 0].min()) < _COLLAPSED_SHARE * histogram.pixels
    ):
        # EM can leave a class that is nowhere the likeliest. K-means cannot, so it is the fallback.
        clusters = fit_kmeans(problem, mixture.class_count, fitting, workers, journal)
        cluster_sums = class_sums(clusters)
        if smallest < _COLLAPSED_RATIO * cluster_sums[:, 0].min():
            mixture, sums = _in_place_of(mixture, clusters, problem), cluster_sums
    components, (order, colors) = mixture.class_count, _by_lightness(sums, shown_white(histogram))
    if order.tolist() != list(range(components)):
        mixture = mixture.with_classes(order)
    notices = []
    has_few_colors = fitting.k != "auto" and len(histogram) < fitting.k
    if has_few_colors or (not _finds_its_own_k(fitting) and len(order) < int(fitting.k)):
        if problem.points.size > components:
            reason = "the others won no pixel"
        elif CLIPPED in journal.notices:
            reason = "any other colours were clipped to these"
        else:
            reason = "there are no more colours"
        notices.append(f"found {len(order)} of the {fitting.k} classes asked for: {reason}")
    if not mixture.converged:
        notices.append(
            f"the fit had not settled; raise {'draws' if fitting.method == 'gibbs' else 'max_iter'}"
        )
    journal.notices.extend(notices)
    return ColorModel(
        mixture,
        fitting.space,
        tuple(f"class {label}" for label in range(len(order))),
        tuple(hex_color(color) for color in colors),
        settings_of(fitting, problem.noise, [histogram]),
        tuple(notices),
    )


def _by_first_channel(mixture: Mixture, cells: Points) -> NDArray[np.intp]:
    """All the classes, by the mean of their cells."""
    labels, count = mixture.classify(cells.planes, len(cells.weights)).labels, mixture.class_count
    masses = np.maximum(np.bincount(labels, cells.weights, count), 1)
    return np.argsort(np.bincount(labels, cells.weights * cells.planes[0], count) / masses)


def _by_lightness(sums: Doubles, white: float) -> tuple[NDArray[np.intp], Doubles]:
    """The classes that have any pixels, darkest first, and their colours."""
    present = np.flatnonzero(sums[:, 0])
    colors = shown_colors(sums[present, 1:] / sums[present, :1], white)
    order = np.lexsort(convert_rows(colors, "lab").T[::-1])
    return present[order], colors[order]


def _in_place_of(collapsed: Mixture, clusters: Mixture, problem: Problem) -> Mixture:
    """The K-means clusters with the record of a Gaussian mixture, whose history is a likelihood."""
    from segment.mixture.auto import mean_log_likelihood

    details = {**collapsed.details, "objective": "mean log-likelihood of the K-means clusters"}
    return replace(clusters, history=(mean_log_likelihood(clusters, problem.cells),), details=details)


def shown_colors(means: Doubles, white: float) -> Doubles:
    """(classes, 3) RGB for the classes' mean stored values. Bands that are not a picture are stretched."""
    shown = shown_planes(means.T, white).T
    if means.shape[1] in (1, 3) and shown.min() >= 0 and shown.max() <= 255.5:
        return shown
    shown = shown - min(0, shown.min())
    return np.asarray(shown * (255 / (shown.max() or 1)))


def remembering(model: ColorModel, reading: Reading) -> ColorModel:
    """The model with the options that gave its colours their meaning, so that it applies them itself."""
    kept = {"card": reading.card, "bands": list(reading.bands or ())}
    return replace(model, settings=model.settings | {name: value for name, value in kept.items() if value})


def settings_of(fitting: Fitting, noise: float, histograms: Sequence[Histogram]) -> dict[str, Any]:
    """The record of a fit that the model keeps. Bands are not rescaled, so their depth is part of it."""
    settings = {name: getattr(fitting, name) for name in ("method", "k", "covariance", "seed")}
    settings |= {"noise": noise, "pixels": sum(histogram.pixels for histogram in histograms)}
    if fitting.space == "bands" and histograms:
        if len({histogram.white for histogram in histograms}) > 1:
            raise InvalidValue("the examples differ in depth, and bands are compared as they are stored")
        settings["white"] = histograms[0].white
    return settings | range_setting(histogram.value_range for histogram in histograms)
