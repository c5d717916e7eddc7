"""The Gaussian mixture by EM: several K-means starts raced on the cells, the best finished on every point."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.color.points import Doubles, Planes, Points
from segment.context import Context, timed
from segment.models import kmeans
from segment.models.mixture import Mixture
from segment.models.problem import Problem
from segment_kernels import gaussians
from segment_kernels.em import iterate

SHAPES = {"full": gaussians.FULL, "diag": gaussians.DIAGONAL, "spherical": gaussians.SPHERICAL}
_RESTARTS = 8
_START_TOL = 1e-3  # K-means only has to give EM somewhere to begin
_CELL_TOL_SHARE = 0.03  # iterations on the cells cost next to nothing, so they go further


class Climb(NamedTuple):
    """Where EM stands."""

    weights: Doubles
    means: Doubles
    covariances: Doubles
    moments: Doubles  # (K, M): each component's share of the points, from which the next step goes on
    likelihoods: Doubles  # the mean log-likelihood at each iteration

    def mixture(self) -> Mixture:
        return Mixture(self.weights, self.means, self.covariances, np.arange(len(self.weights)))


def moments_of(mixture: Mixture) -> Doubles:
    """Moments from which an M step gives back this mixture."""
    means = mixture.means
    rows, columns = zip(*[(a, b) for a in range(means.shape[1]) for b in range(a + 1)], strict=True)
    products = (mixture.covariances + means[:, :, None] * means[:, None, :])[:, rows, columns]
    return np.ascontiguousarray(
        mixture.weights[:, None] * np.column_stack([np.ones(len(means)), means, products])
    )


def climb(
    points: Points,
    moments: Doubles,
    shape: str,
    noise: float,
    tol: float,
    max_iter: int,
    span: slice | None = None,
) -> Climb:
    """EM from ``moments``, on one thread, over a span of the points or all of them."""
    k, channels = len(moments), len(points.axes)
    span = span or slice(0, len(points.weights))
    state = Climb(
        np.empty(k),
        np.empty((k, channels)),
        np.empty((k, channels, channels)),
        moments.copy(),
        np.empty(max_iter),
    )
    settings = (span.start, span.stop, SHAPES[shape], noise**2, tol * points.mass)
    done = iterate(points.axes, *points[:3], *settings, state.moments, *state[:3], state.likelihoods)
    return Climb(*state[:4], state.likelihoods[:done] / points.mass)


def cluster_moments(points: Points, centres: Planes, contrast: float) -> Doubles:
    """The moments of the points nearest each centre: an E step with all but no variance."""
    k, channels = centres.shape
    moments = np.zeros((k, (channels + 1) * (channels + 2) // 2))
    moments[:, 0], moments[:, 1 : 1 + channels] = 1, centres
    # The products are left at 0, so the floor alone sets the variance.
    return climb(points, moments, "spherical", max(contrast * 1e-6, 1e-12), 0.0, 1).moments


def finish(problem: Problem, start: Climb, context: Context) -> Mixture:
    """Run EM to convergence, on the cells and then on every point. Cells bound the likelihood from below."""
    options, points = context.options, problem.points
    state, history, settled = start, start.likelihoods.tolist(), False
    if (steps := options.max_iter * 3 // 4 - len(history)) > 0:
        state = climb(
            problem.cells,
            state.moments,
            options.covariance,
            problem.noise,
            options.tol * _CELL_TOL_SHARE,
            steps,
        )
        for likelihood in state.likelihoods.tolist():
            _record(history, likelihood)

    def step(span: slice) -> Climb:
        return climb(points, state.moments, options.covariance, problem.noise, 0.0, 1, span)

    for iteration in range(options.max_iter - len(history)):
        parts = context.workers.map(step, problem.spans(len(state.weights)))
        state = parts[0]._replace(moments=np.add.reduce([part.moments for part in parts]))
        gain = _record(history, sum(float(part.likelihoods[0]) for part in parts))
        if settled := iteration > 0 and gain < options.tol:
            break
    details = {"objective": "mean log-likelihood", "iterations": {"em": len(history)}}
    return replace(state.mixture(), history=tuple(history), converged=settled, details=details)


def _record(history: list[float], likelihood: float) -> float:
    gain = likelihood - history[-1] if history else np.inf
    if gain >= 0:  # a loss is float32 rounding at the optimum
        history.append(likelihood)
    return gain


def race(problem: Problem, k: int, context: Context) -> tuple[Climb, int]:
    """The most promising of several starts, and the K-means iterations behind it."""
    options, cells = context.options, problem.cells
    with timed(context.timings, "kmeans"):
        restarts = options.restarts or kmeans.default_restarts(problem, k, _RESTARTS)
        starts = kmeans.search(
            problem, k, restarts, _START_TOL if problem.starts is None else 0.0, 300, context
        )

    def run(start: kmeans.Clustering) -> tuple[Climb, int]:
        moments = cluster_moments(cells, start.centres, problem.contrast)
        steps = max(1, options.max_iter // 2)
        return climb(cells, moments, options.covariance, problem.noise, options.tol, steps), len(start.errors)

    with timed(context.timings, "em"):
        best, iterations = max(context.workers.map(run, starts), key=lambda ran: ran[0].likelihoods[-1])
    history: list[float] = []
    for likelihood in best.likelihoods.tolist():
        _record(history, likelihood)
    return best._replace(likelihoods=np.array(history)), iterations


def fit_gmm(problem: Problem, k: int, context: Context) -> Mixture:
    start, iterations = race(problem, k, context)
    with timed(context.timings, "em"):
        mixture = finish(problem, start, context)
    mixture.details["iterations"] = {"kmeans": iterations, **mixture.details["iterations"]}
    return mixture
