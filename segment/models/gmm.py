"""The Gaussian mixture by EM: several K-means starts raced on the cells, the best finished on every point."""

from dataclasses import replace

from segment.context import Context, timed
from segment.models import kmeans
from segment.models.ascent import Ascent, Climb, cluster_moments
from segment.models.mixture import Mixture
from segment.models.problem import Problem

_RESTARTS = 8
_START_TOL = 1e-3  # K-means only has to give EM somewhere to begin
_START_ITERATIONS = 300


def race(
    problem: Problem, k: int, ascent: Ascent, context: Context, usual_restarts: int = _RESTARTS
) -> tuple[Climb, int]:
    """The most promising of several starts, and the K-means iterations behind it."""
    options, cells = context.options, problem.cells
    with timed(context.timings, "kmeans"):
        restarts = options.restarts or kmeans.default_restarts(problem, k, usual_restarts)
        tol = _START_TOL if problem.starts is None else 0.0
        starts = kmeans.search(problem, k, restarts, tol, _START_ITERATIONS, context)

    def run(start: kmeans.Clustering) -> tuple[Climb, int]:
        moments = cluster_moments(cells, start.centres)
        return ascent.climb(cells, moments, options.tol, max(1, options.max_iter // 2)), len(start.errors)

    with timed(context.timings, "em"):
        return max(problem.workers_for(k, context).map(run, starts), key=lambda ran: ran[0].history[-1])


def fit_gmm(problem: Problem, k: int, context: Context, rival: Climb | None = None) -> Mixture:
    """``rival`` is one more start, already run on the cells."""
    ascent = Ascent(context.options.covariance, problem.noise)
    start, kmeans_iterations = race(problem, k, ascent, context)
    if rival is not None and rival.history[-1] > start.history[-1]:
        start = rival
    with timed(context.timings, "em"):
        mixture = ascent.finish(problem, start, context)
    iterations = {"kmeans": kmeans_iterations, "em": len(mixture.history)}
    return replace(mixture, details={"objective": "mean log-likelihood", "iterations": iterations})
