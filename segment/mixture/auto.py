"""Choosing k: grow a mixture one component at a time, and take the size with the least BIC (Schwarz, 1978)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from segment.base.planes import Doubles, Points
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.ascent import CELL_TOL_SHARE, Ascent, EmState, cluster_moments, moments_of
from segment.mixture.blending import lie_between
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem

_PATIENCE = 4  # sizes tried beyond the best so far
_MOST_SPLITS = 8
_TRIAL_ITERATIONS = 12
_SPLIT_OFFSET = math.sqrt(2 / math.pi)  # the mean of half a Gaussian, in standard deviations


def choose_k(problem: Problem, fitting: Fitting, workers: Workers) -> tuple[EmState, dict[str, Any]]:
    """The fit on the cells of the best size, and the curve that shows why."""
    cells = problem.cells
    ascent = Ascent(fitting.covariance, problem.noise)

    def try_out(moments: Doubles) -> EmState:
        return ascent.run(cells, moments, fitting.tol, _TRIAL_ITERATIONS)

    everything = cluster_moments(cells, np.ascontiguousarray(cells.planes[:, :1].T))
    fits = [ascent.run(cells, everything, 0.0, 1)]
    scores = [_bic(1, fits[0].history[-1], problem, fitting.covariance)]
    while len(fits) < min(fitting.max_k, cells.size) and len(fits) <= np.argmin(scores) + _PATIENCE:
        trials = problem.workers_for(len(fits), workers).map(try_out, _growths(fits[-1], problem))
        grown = max(trials, key=lambda trial: trial.history[-1])
        steps = max(1, fitting.max_iter // 2)
        fits.append(ascent.run(cells, grown.moments, fitting.tol * CELL_TOL_SHARE, steps))
        scores.append(_bic(len(fits), fits[-1].history[-1], problem, fitting.covariance))
    best = int(np.argmin(scores))
    curve = {"criterion": "BIC", "k": list(range(1, len(fits) + 1)), "values": scores, "chosen": best + 1}
    return fits[best], {**curve, "sample_size": problem.sample_size}


def without_edge_classes(fit: Callable[[int], Mixture], k: int, problem: Problem, covariance: str) -> Mixture:
    """The robust ``fit`` of k classes, or of fewer if blends explain the others: ``choose_k`` knows no blends."""

    def bic(mixture: Mixture) -> float:
        return _bic(len(mixture.weights), mean_log_likelihood(mixture, problem.cells), problem, covariance)

    best = fit(k)
    while best.blends is not None and lie_between(best.weights, best.means).any():
        fewer = fit(len(best.weights) - 1)
        if fewer.blends is None or bic(fewer) >= bic(best):
            break
        best = fewer
    return best


def mean_log_likelihood(mixture: Mixture, cells: Points) -> float:
    likelihoods = mixture.classify(cells.planes, cells.size, soft=True).soft[-1, : cells.size]
    return float(np.average(likelihoods, weights=cells.weights[: cells.size]))


def _bic(k: int, likelihood: float, problem: Problem, covariance: str) -> float:
    channels = len(problem.cells.axes)
    shape = {"full": channels * (channels + 1) // 2, "diag": channels, "spherical": 1}[covariance]
    parameters, samples = int(k * (1 + channels + shape) - 1), problem.sample_size
    return parameters * math.log(samples) - 2 * samples * likelihood


def _growths(fit: EmState, problem: Problem) -> list[Doubles]:
    """Starts with one component more: a large one cut in two, or a new one at the least likely cell."""
    variances, directions = np.linalg.eigh(fit.covariances)
    offsets = directions[:, :, -1] * np.sqrt(variances[:, -1:]) * _SPLIT_OFFSET
    narrowed = fit.covariances - offsets[:, :, None] * offsets[:, None, :]
    masses = fit.weights * problem.cells.mass
    lower, upper = (moments_of(masses / 2, fit.means + sign * offsets, narrowed) for sign in (-1, 1))
    largest = np.argsort(-fit.weights * np.sqrt(variances[:, -1]), kind="stable")[:_MOST_SPLITS]
    starts = [np.vstack([fit.moments[:i], fit.moments[i + 1 :], lower[i], upper[i]]) for i in largest]
    cells = problem.cells
    likelihoods = fit.mixture().classify(cells.planes, cells.size, soft=True).soft[-1, : cells.size]
    stray = cells.rows[[np.argmin(likelihoods)]]
    seed = moments_of(masses.min(keepdims=True) / 10, stray, fit.covariances[[np.argmin(variances[:, -1])]])
    return [*starts, np.vstack([fit.moments, seed])]
