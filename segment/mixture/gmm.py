"""The Gaussian mixture by EM: several starts are tried on the cells, and the best is finished on every point."""

from dataclasses import replace

import numpy as np

from segment.base.journal import Journal
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture import kmeans
from segment.mixture.ascent import Ascent, EmState, cluster_moments
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem

_RESTARTS = 8
_START_TOL = 1e-3  # K-means only has to give EM somewhere to begin
_START_ITERATIONS = 300


def kmeans_starts(
    problem: Problem, k: int, fitting: Fitting, usual_restarts: int = _RESTARTS
) -> list[kmeans.Clustering]:
    restarts = fitting.restarts or kmeans.default_restarts(problem, k, usual_restarts)
    tol = _START_TOL if problem.starts is None else 0.0
    return kmeans.search(problem, k, restarts, tol, _START_ITERATIONS, fitting)


def ranked_clusterings(problem: Problem, k: int, fitting: Fitting) -> list[kmeans.Clustering]:
    """K-means from several starts: best first, without repeats."""
    found = {float(np.float32(start.errors[-1])): start for start in kmeans_starts(problem, k, fitting)}
    return [found[error] for error in sorted(found)]


def best_start(
    problem: Problem,
    k: int,
    ascent: Ascent,
    fitting: Fitting,
    workers: Workers,
    journal: Journal,
    usual_restarts: int = _RESTARTS,
) -> tuple[EmState, int]:
    """The most promising of several starts, and the K-means iterations behind it."""
    cells = problem.cells
    with journal.timed("kmeans"):
        starts = kmeans_starts(problem, k, fitting, usual_restarts)

    def run(start: kmeans.Clustering) -> tuple[EmState, int]:
        moments = cluster_moments(cells, start.centres)
        return ascent.run(cells, moments, fitting.tol, max(1, fitting.max_iter // 2)), len(start.errors)

    with journal.timed("em"):
        return max(problem.workers_for(k, workers).map(run, starts), key=lambda fit: fit[0].history[-1])


def fit_gmm(
    problem: Problem,
    k: int,
    fitting: Fitting,
    workers: Workers,
    journal: Journal,
    rival: EmState | None = None,
) -> Mixture:
    """``rival`` is one more start, already run on the cells."""
    ascent = Ascent(fitting.covariance, problem.noise)
    start, kmeans_iterations = best_start(problem, k, ascent, fitting, workers, journal)
    if rival is not None and rival.history[-1] > start.history[-1]:
        start = rival
    with journal.timed("em"):
        mixture = ascent.finish(problem, start, fitting, workers)
    iterations = {"kmeans": kmeans_iterations, "em": len(mixture.history)}
    return replace(mixture, details={"objective": "mean log-likelihood", "iterations": iterations})
