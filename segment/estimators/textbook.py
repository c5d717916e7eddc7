"""EM as scikit-learn defines it: ``reg_covar`` is added to the variances, and covariances may be tied."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.planes import CHUNK, Doubles, Points
from segment.base.workers import Workers, spans
from segment.estimators.rows import Scaling, drawn_centres, pieces, stages
from segment.mixture import kmeans
from segment.mixture.ascent import Ascent, EmState, cluster_moments, moments_of
from segment.mixture.problem import Problem

_LEAST_SHARE = 1e-15  # An empty component keeps this share of the weight, so that it still has a mean.
_CELL_TOL_SHARE = 0.5  # iterations on the cells cost next to nothing, so they go further
# These are the defaults of scikit-learn's KMeans, with which it starts EM.
START_TOL, START_ITERATIONS = 1e-4, 300


class Gaussians(NamedTuple):
    weights: Doubles  # (K,)
    means: Doubles  # (K, D)
    covariances: Doubles  # (K, D, D)

    def into(self, scaling: Scaling) -> "Gaussians":
        units = np.outer(scaling.unit, scaling.unit)
        return Gaussians(self.weights, scaling.inward(self.means), self.covariances / units)

    def along(self, axes: Doubles) -> "Gaussians":
        """In the coordinates whose axes are the columns of an orthogonal matrix."""
        return Gaussians(self.weights, self.means @ axes, axes.T @ self.covariances @ axes)

    def out_of(self, scaling: Scaling) -> "Gaussians":
        units = np.outer(scaling.unit, scaling.unit)
        return Gaussians(self.weights, scaling.outward(self.means), self.covariances * units)


class EmResult(NamedTuple):
    gaussians: Gaussians
    bounds: list[float]  # the mean log-likelihood, or a lower bound of it, before each M step
    converged: bool


class TextbookEM:
    """Takes and gives ``Gaussians`` in the user's units."""

    def __init__(
        self, problem: Problem, scaling: Scaling, covariance_type: str, reg_covar: float, workers: Workers
    ) -> None:
        self._problem, self._scaling, self._workers = problem, scaling, workers
        self._is_tied, features = covariance_type == "tied", len(scaling.unit)
        self._rows, self._columns = np.tril_indices(features)
        added = reg_covar / np.square(scaling.unit)
        # What an M step adds to a row of moments, for each unit of its weight.
        self._added = np.concatenate([np.zeros(1 + features), np.diag(added)[self._rows, self._columns]])
        # This floor on the standard deviation acts only where rounding has lost ``reg_covar``.
        floor = max(float(np.sqrt(added.min() / 2)), problem.noise if reg_covar == 0 else 0.0)
        self._ascent = Ascent("full" if self._is_tied else covariance_type, floor)

    def start(self, k: int, init_params: str, random: np.random.RandomState) -> Gaussians:
        problem, scaling = self._problem, self._scaling
        if init_params == "random":
            return self._m_step(self._random_moments(k, random))
        # Scaling gave each feature its own unit. Undo that, so that distances are those of the user's data.
        stretch = (scaling.unit / scaling.unit.max()).astype(np.float32)
        cells = problem.cells._replace(planes=problem.cells.planes * stretch[:, None])
        centres = drawn_centres(replace(problem, cells=cells), k, init_params != "random_from_data", random)
        if init_params != "kmeans":
            singletons = moments_of(np.ones(k), centres / stretch, np.zeros((k, len(stretch), len(stretch))))
            return self._m_step(singletons * problem.points.mass)
        centres = kmeans.descend(cells, centres, START_TOL, START_ITERATIONS).centres
        products = stretch[self._rows] * stretch[self._columns]
        moments = cluster_moments(
            cells._replace(spreads=cells.spreads * products[:, None]) if cells.spreads.size else cells,
            centres,
        )
        return self._m_step(moments / np.concatenate([[1], stretch, products]))

    def run(
        self,
        start: Gaussians,
        is_start_given: bool,
        tol: float,
        max_iter: int,
        earlier_bound: float,
        report: Callable[[int, float], None],
    ) -> EmResult:
        """Iterate until the bound changes by less than ``tol``. ``report`` gets each iteration and its change."""
        if max_iter == 0:
            return EmResult(start, [], False)
        weights, means, covariances = start.into(self._scaling)
        moments = regularised = moments_of(np.maximum(weights, _LEAST_SHARE), means, covariances)
        log_volume, converged = float(np.log(self._scaling.unit).sum()), False
        bounds: list[float] = []
        for points, last in stages(self._problem, max_iter, is_start_given):
            enough = tol if points is self._problem.points else tol * _CELL_TOL_SHARE
            converged, bound = False, earlier_bound
            while len(bounds) < last and not converged:
                moments, likelihood = self._e_step(points, regularised)
                regularised = self._regularised(moments)
                change, bound = likelihood - log_volume - bound, likelihood - log_volume
                bounds.append(bound)
                report(len(bounds), change)
                converged = abs(change) < enough
        return EmResult(self._m_step(moments), bounds, converged)

    def _e_step(self, points: Points, moments: Doubles) -> tuple[Doubles, float]:
        """An E step under the Gaussians with those moments: the new moments, and the mean log-likelihood."""

        def step(span: slice) -> EmState:
            return self._ascent.run(points, moments, 0.0, 1, span)

        parts = self._workers.map(step, pieces(self._problem, points, len(moments)))
        return sum((part.moments for part in parts[1:]), parts[0].moments), sum(p.history[0] for p in parts)

    def _regularised(self, moments: Doubles) -> Doubles:
        """The moments with no component empty, covariances pooled if tied, and ``reg_covar`` added."""
        moments, size = moments.copy(), 1 + len(self._scaling.unit)
        masses = moments[:, :1]
        least = _LEAST_SHARE * self._problem.points.mass
        masses += least * (masses < least)
        if self._is_tied:
            of_means = moments[:, 1 + self._rows] * moments[:, 1 + self._columns] / masses
            moments[:, size:] = of_means + masses * (moments[:, size:] - of_means).sum(axis=0) / masses.sum()
        moments += masses * self._added
        return moments

    def _m_step(self, moments: Doubles) -> Gaussians:
        state = self._ascent.run(self._problem.points, self._regularised(moments), 0.0, 1, slice(0, 0))
        return Gaussians(*state[:3]).out_of(self._scaling)

    def _random_moments(self, k: int, random: np.random.RandomState) -> Doubles:
        """The moments of components that have random shares of each point."""
        points, moments = self._problem.points, np.zeros((k, len(self._added)))
        for span in spans(points.size, CHUNK):
            shares = random.uniform(size=(span.stop - span.start, k))
            shares *= (points.weights[span] / shares.sum(axis=1))[:, None]
            planes = points.planes[:, span].astype(np.float64)
            terms = np.vstack([np.ones(len(shares)), planes, planes[self._rows] * planes[self._columns]])
            moments += np.einsum("nk,mn->km", shares, terms)
        return moments
