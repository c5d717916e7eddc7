"""K-means (Lloyd's algorithm): many greedy k-means++ starts on the cells, then the best one finished on every point."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.journal import Journal
from segment.base.planes import Doubles, Planes, Points
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem, record
from segment_kernels.lloyd import choose_starts, lloyd

_RESTARTS = 16
_CELL_TOL_SHARE = 0.1  # iterations on the cells cost next to nothing, so they go further


class Clustering(NamedTuple):
    centres: Planes  # (K, D)
    sums: Doubles  # (K, 1 + D): weight and weighted sums of the points nearest each centre
    errors: Doubles  # the weighted squared error at each iteration


def default_restarts(problem: Problem, k: int, usual: int) -> int:
    """Fewer starts for many classes, whose optima differ little, and for tiny inputs."""
    size = max(problem.points.size, problem.merged_colors)
    return max(2, round(usual * min(1, 10 / k) * min(1, size / 12_000)))


def starting_centres(problem: Problem, k: int, draws: Doubles, spread_out: bool) -> Planes:
    """Up to k distinct centres: the user's, or cells picked by the uniform numbers ``draws`` (k, trials)."""
    if problem.starts is not None:
        return problem.starts.astype(np.float32)
    cells = problem.cells
    centres = np.empty((k, len(cells.axes)), np.float32)
    closest = np.empty((2, len(cells.weights)), np.float32)
    return centres[
        : choose_starts(cells.axes, cells.planes, cells.weights, draws, spread_out, closest, centres)
    ]


def lloyd_steps(
    points: Points, span: slice, centres: Planes, sums: Doubles, tol: float, max_iter: int
) -> Clustering:
    """Lloyd's iterations on a span of the points. The first moves the centres to the means in ``sums``."""
    centres, sums, errors = centres.copy(), sums.copy(), np.empty(max_iter)
    done = lloyd(
        points.axes, points.planes, points.weights, span.start, span.stop, tol, sums, centres, errors
    )
    return Clustering(centres, sums, errors[:done])


def descend(points: Points, centres: Planes, tol: float, max_iter: int) -> Clustering:
    """Lloyd's iterations from the centres, on one thread."""
    sums = np.ones((len(centres), 1 + len(points.axes)))
    sums[:, 1:] = centres
    return lloyd_steps(points, slice(0, len(points.weights)), centres, sums, tol, max_iter)


def search(
    problem: Problem, k: int, restarts: int, tol: float, max_iter: int, fitting: Fitting
) -> list[Clustering]:
    """A clustering of the cells from each start."""
    spread_out = problem.starts is None and fitting.init != "random"
    trials = 2 + int(math.log(k)) if spread_out else 1
    restarts = restarts if problem.starts is None else 1
    draws = np.random.default_rng(fitting.seed).random((restarts, k, trials))
    return [
        descend(problem.cells, starting_centres(problem, k, draw, spread_out), tol, max_iter)
        for draw in draws
    ]


def fit_kmeans(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    points = problem.points
    history: list[float] = []
    with journal.timed("kmeans"):
        restarts = fitting.restarts or default_restarts(problem, k, _RESTARTS)
        found = search(
            problem, k, restarts, fitting.tol * _CELL_TOL_SHARE, max(1, fitting.max_iter * 3 // 4), fitting
        )
        state, settled = min(found, key=lambda clustering: clustering.errors[-1]), False
        record(history, (state.errors / points.mass + problem.cells.inner_variance).tolist(), falling=True)

        def step(span: slice) -> Clustering:
            return lloyd_steps(points, span, state.centres, state.sums, 0.0, 1)

        for iteration in range(fitting.max_iter - len(history)):
            parts = workers.map(step, problem.spans(len(state.centres) // 2))
            state = parts[0]._replace(sums=np.add.reduce([part.sums for part in parts]))
            error = sum(float(part.errors[0]) for part in parts) / points.mass
            objective = error + points.inner_variance
            none_to_reseed = bool(state.sums[:, 0].all()) or error == 0
            settled = iteration > 0 and none_to_reseed and history[-1] - objective <= fitting.tol * objective
            record(history, [objective], falling=True)
            if settled:
                break
    mixture = Mixture.of_spheres(state.centres, max(history[-1] / len(points.axes), problem.noise**2))
    details = {"objective": "mean squared error", "iterations": {"kmeans": len(history)}}
    return replace(mixture, history=tuple(history), converged=settled, details=details)
