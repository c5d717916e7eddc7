"""The loop that EM and variational Bayes share: iterate on the cells, then finish on every point."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from segment.base.planes import Doubles, Planes, Points, moment_count
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem, record
from segment_kernels import gaussians
from segment_kernels.em import iterate, room_for

SHAPES = {"full": gaussians.FULL, "diag": gaussians.DIAGONAL, "spherical": gaussians.SPHERICAL}
CELL_TOL_SHARE = 0.03  # iterations on the cells cost next to nothing, so they go further


class EmState(NamedTuple):
    """The parameters and sufficient statistics after some iterations."""

    weights: Doubles
    means: Doubles
    covariances: Doubles
    moments: Doubles  # (K, M): each component's share of the points, from which the next step goes on
    history: list[float]  # the objective per unit of weight

    def mixture(self) -> Mixture:
        return Mixture(self.weights, self.means, self.covariances, np.arange(len(self.weights)))


@dataclass(frozen=True)
class Ascent:
    """EM, or another kernel that takes ``em.iterate``'s arguments followed by ``extra``."""

    covariance: str
    noise: float
    kernel: Callable[..., int] = iterate
    extra: tuple[Any, ...] = ()
    cell_tol_share: float = CELL_TOL_SHARE

    def run(
        self, points: Points, moments: Doubles, tol: float, max_iter: int, span: slice | None = None
    ) -> EmState:
        """Iterate from ``moments``, on one thread, over a span of the points or all of them."""
        k, channels = len(moments), len(points.axes)
        span = span or slice(0, len(points.weights))
        parameters = np.empty(k), np.empty((k, channels)), np.empty((k, channels, channels))
        moments, objectives = moments.copy(), np.empty(max_iter)
        settings = span.start, span.stop, SHAPES[self.covariance], self.noise**2, tol * points.mass
        room = np.empty(room_for(channels, k), np.float32)
        done = self.kernel(
            points.axes, *points[:3], *settings, moments, *parameters, objectives, room, *self.extra
        )
        return EmState(*parameters, moments, (objectives[:done] / points.mass).tolist())

    def finish(self, problem: Problem, start: EmState, fitting: Fitting, workers: Workers) -> Mixture:
        state, settled = self.converge(problem, start, fitting, workers)
        return replace(state.mixture(), history=tuple(state.history), converged=settled)

    def converge(
        self, problem: Problem, start: EmState, fitting: Fitting, workers: Workers
    ) -> tuple[EmState, bool]:
        """The last state, and whether it converged. The objective on the cells is a lower bound of the full one."""
        state, settled = start, False
        history: list[float] = []
        record(history, start.history)
        if (steps := fitting.max_iter * 3 // 4 - len(history)) > 0:
            state = self.run(problem.cells, state.moments, fitting.tol * self.cell_tol_share, steps)
            record(history, state.history)

        def step(span: slice) -> EmState:
            return self.run(problem.points, state.moments, 0.0, 1, span)

        for iteration in range(fitting.max_iter - len(history)):
            parts = workers.map(step, problem.spans(len(state.moments)))
            state = parts[0]._replace(moments=np.add.reduce([part.moments for part in parts]))
            objective = sum(part.history[0] for part in parts)
            settled = iteration > 0 and objective - history[-1] < fitting.tol
            record(history, [objective])
            if settled:
                break
        return state._replace(history=history), settled


_EM = Ascent("full", 0.0)


def moments_of(weights: Doubles, means: Doubles, covariances: Doubles) -> Doubles:
    """Moments from which an M step gives back these components."""
    rows, columns = np.tril_indices(means.shape[1])
    products = covariances[:, rows, columns] + means[:, rows] * means[:, columns]
    return np.ascontiguousarray(weights[:, None] * np.column_stack([np.ones(len(means)), means, products]))


def cluster_moments(points: Points, centres: Planes, ascent: Ascent = _EM) -> Doubles:
    """The moments of the points nearest each centre: an E step with all but no variance, by ``ascent``'s kernel."""
    k, channels = centres.shape
    moments = np.zeros((k, moment_count(channels)))
    moments[:, 0], moments[:, 1 : 1 + channels] = 1, centres
    # The products are left at 0, so the floor alone sets the variance.
    floor = max(float(np.abs(points.planes).max()) * 1e-8, 1e-15)
    return Ascent("spherical", floor, ascent.kernel, ascent.extra).run(points, moments, 0.0, 1).moments
