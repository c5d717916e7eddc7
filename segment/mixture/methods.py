"""Choosing the fitting method, and fitting points that are not pixels."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segment.base.errors import InvalidValue
from segment.base.journal import Journal
from segment.base.planes import Points
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.gmm import fit_gmm
from segment.mixture.kmeans import fit_kmeans
from segment.mixture.mixture import Mixture, checked_points
from segment.mixture.problem import Problem, pose
from segment.mixture.rare import with_rare_starts
from segment.mixture.robust import fit_robustly

Fit = Callable[[Problem, int, Fitting, Workers, Journal], Mixture]

_POINT_NOISE_PER_CONTRAST = 1e-3  # points have no natural unit: only keep components from collapsing


def most_classes(fitting: Fitting) -> int:
    return fitting.max_k if fitting.k == "auto" else fitting.k


def most_components(fitting: Fitting) -> int:
    return max(most_classes(fitting), fitting.representatives if fitting.method == "spectral" else 0)


def fits_robustly(problem: Problem, fitting: Fitting) -> bool:
    return fitting.method == "gmm" and fitting.robust and problem.unit > 0


def _fit_of(method: str) -> Fit:
    """Each method has a module of its name, which is imported only if it is used."""
    fit: Fit = getattr(import_module(f"segment.mixture.{method}"), f"fit_{method}")
    return fit


def fit_problem(problem: Problem, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    """Fit by the method that the settings name."""
    is_robust = fits_robustly(problem, fitting)
    fit = fit_robustly if is_robust else _fit_of(fitting.method)
    if fit is fit_kmeans and problem.starts is None and fitting.init == "rare" and problem.unit > 0:
        fit = _fit_palette
    if fitting.k != "auto" or fitting.method not in ("gmm", "kmeans"):
        return fit(problem, most_classes(fitting), fitting, workers, journal)
    from segment.mixture.auto import choose_k, without_edge_classes

    with journal.timed("choosing k"):
        grown, curve = choose_k(problem, fitting, workers)
    k = len(grown.weights)
    if is_robust:
        mixture = without_edge_classes(
            lambda size: fit(problem, size, fitting, workers, journal), k, problem, fitting.covariance
        )
        curve["chosen"] = len(mixture.weights)
    elif fit is fit_gmm:
        mixture = fit_gmm(problem, k, fitting, workers, journal, grown)
    else:
        mixture = fit(problem, k, fitting, workers, journal)
    return replace(mixture, details={**mixture.details, "selection": curve})


def _fit_palette(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    return fit_kmeans(with_rare_starts(problem, k, fitting), k, fitting, workers, journal)


def fit_rows(
    points: ArrayLike, weights: ArrayLike | None, fitting: Fitting, workers: Workers, journal: Journal
) -> Mixture:
    """Fit a user's (N, D) points. Without starts, classes are in the order of their first coordinate."""
    rows = checked_points(points)
    counts = _checked_weights(weights, len(rows))
    if not counts.all():
        rows, counts = rows[counts > 0], counts[counts > 0]
    centre = np.average(rows, axis=0, weights=counts)  # float32 is precise only near 0
    init, noise = fitting.init, fitting.noise
    starts = None if isinstance(init, str) else checked_points(init)
    if starts is not None and starts.shape[1] != rows.shape[1]:
        raise InvalidValue(
            f"the points have {rows.shape[1]} dimensions, but the starts in init have {starts.shape[1]}"
        )
    weighted = Points.from_rows(rows - centre, counts)
    problem = pose(
        weighted,
        most_components(fitting),
        lambda contrast: _POINT_NOISE_PER_CONTRAST * (contrast or 1.0) if noise is None else noise,
        max(weighted.mass, weighted.size),
        workers,
        None if starts is None else starts - centre,
    )
    mixture = fit_problem(problem, fitting, workers, journal)
    if starts is None:
        mixture = mixture.with_classes(np.argsort(mixture.class_means[:, 0]))
    return mixture.shifted(centre)


def _checked_weights(weights: ArrayLike | None, size: int) -> Any:
    try:
        counts = np.ones(size) if weights is None else np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise InvalidValue("weights must be numbers") from None
    if counts.shape != (size,):
        raise InvalidValue(f"weights must have shape ({size},), one for each point, not {counts.shape}")
    if not (counts.min() >= 0 and 1e-15 < counts.max() < 1e15):
        raise InvalidValue("weights must be 0 or more, and the largest between 1e-15 and 1e15")
    return counts
