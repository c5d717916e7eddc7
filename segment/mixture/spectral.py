"""Fast approximate spectral clustering (Yan, Huang and Jordan, 2009), for classes that are not ellipsoids."""

import threading
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from segment.base.journal import Journal
from segment.base.limits import MAX_BANDS
from segment.base.planes import Doubles, Points
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture import kmeans
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem

# The neighbour whose distance is a point's own scale (Zelnik-Manor and Perona, 2004). Representatives of
# several points each are evenly spaced, so a nearer one serves, and bridges fewer gaps.
_NEIGHBOUR_OF_POINT, _NEIGHBOUR_OF_REPRESENTATIVE = 7, 3
_POINTS_FOR_EVEN_SPACING = 3
_REPRESENTATIVE_TOL = 0.02  # they only have to cover the colours evenly
_RESTARTS = 10
_EIGENVALUE_FLOOR = 1e-4  # smaller ones all mean a clean cut, and their ratios nothing
_blas_lock = threading.Lock()  # the limit is the whole process's, so each call must restore what it found


def fit_spectral(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    with journal.timed("kmeans"):
        count = max(fitting.representatives, k)
        (found,) = kmeans.search(
            replace(problem, starts=None), count, 1, _REPRESENTATIVE_TOL, fitting.max_iter, fitting
        )
    used = found.sums[:, 0] > 0
    centres, weights = found.centres[used].astype(np.float64), found.sums[used, 0] / problem.points.mass
    details: dict[str, Any] = {
        "objective": "mean squared error in the embedding",
        "representatives": len(centres),
    }
    with journal.timed("spectral"):
        is_even = max(problem.points.mass, problem.points.size) >= _POINTS_FOR_EVEN_SPACING * len(centres)
        neighbour = _NEIGHBOUR_OF_REPRESENTATIVE if is_even else _NEIGHBOUR_OF_POINT
        values, vectors = laplacian_spectrum(centres, weights, neighbour)
        if fitting.k == "auto":
            # A few flat colours are each a class: they have no neighbours by which to measure a gap.
            is_flat = problem.points.size <= k
            details["selection"] = _eigengap(np.zeros(len(centres)) if is_flat else values, k)
            k = details["selection"]["chosen"]
        embedding = _embedding(vectors[:, :k], fitting.seed)
        points = Points.from_rows(embedding, weights)
        starts = None
        if problem.starts is not None:
            starts = embedding[np.linalg.norm(problem.starts[:, None] - centres, axis=2).argmin(axis=1)]
        embedded = Problem(points, points, 1.0, 0.0, len(centres), starts)
        tries = kmeans.search(embedded, k, fitting.restarts or _RESTARTS, 0.0, fitting.max_iter, fitting)
        best = min(tries, key=lambda clustering: clustering.errors[-1])
        nearest = np.square(embedding[:, None] - best.centres).sum(axis=2).argmin(axis=1)
    # Equal components about as wide as their gaps: a point's class is that of the representatives nearest it.
    error = found.errors[-1] / problem.points.mass + problem.cells.inner_variance
    mixture = Mixture.of_spheres(centres, max(error / centres.shape[1], problem.noise**2))
    details["iterations"] = {"kmeans": len(found.errors), "spectral": len(best.errors)}
    owners = np.unique(nearest, return_inverse=True)[1]
    settled = len(best.errors) < fitting.max_iter
    return replace(
        mixture, owners=owners, history=tuple(best.errors.tolist()), converged=settled, details=details
    )


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def laplacian_spectrum(centres: Doubles, weights: Doubles, neighbour: int) -> tuple[Doubles, Doubles]:
    """Rising eigenvalues, and eigenvectors in columns, of the normalised Laplacian of weighted points.

    A point counts as many times as its weight, so this is the spectrum of the points that they stand for.
    """
    squares = sum(np.square(axis[:, None] - axis) for axis in centres.T) + np.zeros((1, 1))
    neighbour = min(neighbour, len(centres) - 1)
    scales = np.sqrt(np.partition(squares, neighbour, axis=1)[:, neighbour]) + 1e-30
    affinity = np.exp(-np.minimum(squares / np.outer(scales, scales), 60))
    balance = np.sqrt(weights / (affinity * weights).sum(axis=1))
    # BLAS's threads gain little here, then spin on the cores that the kernels need; and they change the bits.
    with _blas_lock, _blas().limit(limits=1, user_api="blas"):
        values, vectors = np.linalg.eigh(np.eye(len(centres)) - affinity * np.outer(balance, balance))
    return np.maximum(values, 0), vectors


def _eigengap(values: Doubles, most: int) -> dict[str, Any]:
    """The k, from 2 up, after which the eigenvalues jump by the largest factor."""
    padded = np.append(values, 1.0)[: most + 1] + _EIGENVALUE_FLOOR
    gaps = (padded[2:] / padded[1:-1]).tolist()
    chosen = 2 + int(np.argmax(gaps)) if gaps else 1
    return {"criterion": "eigengap", "k": list(range(2, 2 + len(gaps))), "values": gaps, "chosen": chosen}


def _embedding(vectors: Doubles, seed: int) -> Doubles:
    """Rows of unit length, always in the kernels' most dimensions so that no k needs a compile of its own."""
    rows = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
    if rows.shape[1] <= MAX_BANDS:
        return np.pad(rows, ((0, 0), (0, MAX_BANDS - rows.shape[1])))
    # A random projection roughly keeps distances.
    return np.asarray(
        rows @ np.random.default_rng(seed).normal(0, MAX_BANDS**-0.5, (rows.shape[1], MAX_BANDS))
    )
