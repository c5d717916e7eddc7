"""Choosing the fitting method, and fitting points that are not pixels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segment.color.points import Points
from segment.context import Context, timed
from segment.errors import SegmentError
from segment.models.auto import choose_k
from segment.models.bayes import fit_bayes
from segment.models.gibbs import fit_gibbs
from segment.models.gmm import fit_gmm
from segment.models.kmeans import fit_kmeans
from segment.models.mixture import Mixture, checked_points
from segment.models.problem import Problem, pose
from segment.models.spectral import fit_spectral
from segment.options import Options, checked_options

_FITS: dict[str, Callable[[Problem, int, Context], Mixture]] = {
    "gmm": fit_gmm,
    "kmeans": fit_kmeans,
    "bayes": fit_bayes,
    "gibbs": fit_gibbs,
    "spectral": fit_spectral,
}
_POINT_NOISE_PER_CONTRAST = 1e-3  # points have no natural unit: only keep components from collapsing


def most_classes(options: Options) -> int:
    return options.max_k if options.k == "auto" else options.k


def most_components(options: Options) -> int:
    return max(most_classes(options), options.representatives if options.method == "spectral" else 0)


def fit_problem(problem: Problem, context: Context) -> Mixture:
    """Fit by the method that the options name."""
    options = context.options
    if options.k != "auto" or options.method not in ("gmm", "kmeans"):
        return _FITS[options.method](problem, most_classes(options), context)
    with timed(context.timings, "choosing k"):
        grown, curve = choose_k(problem, context)
    k = len(grown.weights)
    mixture = (
        fit_gmm(problem, k, context, grown) if options.method == "gmm" else fit_kmeans(problem, k, context)
    )
    return replace(mixture, details={**mixture.details, "selection": curve})


def with_start_count(given: dict[str, Any], k: Any) -> dict[str, Any]:
    """The keyword arguments with k among them: a list in ``init`` sets k, or must agree with it."""
    init = given.get("init")
    if init is None or isinstance(init, str):
        return {**given, "k": k}
    if not isinstance(init, list | tuple | np.ndarray) or not len(init):
        raise SegmentError(f"init must be 'kmeans++', 'random' or a list of colours, not {init!r}")
    if k is not None and k != len(init):
        raise SegmentError(f"init lists {len(init)} starts but k is {k}; leave k out or make them agree")
    return {**given, "k": len(init)}


def fit_points(
    points: ArrayLike, k: int | str | None = None, *, weights: ArrayLike | None = None, **options: Any
) -> Mixture:
    """Fit a mixture to (N, D) points, D up to 16. A weight counts as that many copies of its point.

    >>> fit_points([[0.0], [0.2], [9.9], [10.1]], 2).means.round(1).tolist()
    [[0.1], [10.0]]
    """
    context = Context(checked_options(with_start_count(options, k), "points"))
    rows = checked_points(points)
    counts = _checked_weights(weights, len(rows))
    if not counts.all():
        rows, counts = rows[counts > 0], counts[counts > 0]
    centre = np.average(rows, axis=0, weights=counts)  # float32 is precise only near 0
    init, noise = context.options.init, context.options.noise
    starts = None if isinstance(init, str) else checked_points(init)
    if starts is not None and starts.shape[1] != rows.shape[1]:
        raise SegmentError(
            f"the points have {rows.shape[1]} dimensions, but the starts in init have {starts.shape[1]}"
        )
    weighted = Points.from_rows(rows - centre, counts)
    problem = pose(
        weighted,
        most_components(context.options),
        lambda contrast: _POINT_NOISE_PER_CONTRAST * (contrast or 1.0) if noise is None else noise,
        max(weighted.mass, weighted.size),
        context.workers,
        None if starts is None else starts - centre,
    )
    mixture = fit_problem(problem, context)
    if starts is None:
        first_means = np.bincount(mixture.owners, mixture.weights * mixture.means[:, 0])
        mixture = mixture.with_classes(np.argsort(first_means / np.bincount(mixture.owners, mixture.weights)))
    return mixture.shifted(centre)


def _checked_weights(weights: ArrayLike | None, size: int) -> Any:
    try:
        counts = np.ones(size) if weights is None else np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise SegmentError("weights must be numbers") from None
    if counts.shape != (size,):
        raise SegmentError(f"weights must have shape ({size},), one for each point, not {counts.shape}")
    if not (counts.min() >= 0 and 1e-15 < counts.max() < 1e15):
        raise SegmentError("weights must be 0 or more, and the largest between 1e-15 and 1e15")
    return counts
