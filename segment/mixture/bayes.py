"""The Bayesian mixture by variational inference, which drops the components that the data do not need."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from segment.base.journal import Journal
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.ascent import CELL_TOL_SHARE, Ascent, EmState
from segment.mixture.gmm import best_start
from segment.mixture.mixture import Mixture
from segment.mixture.priors import weak_prior
from segment.mixture.problem import Problem
from segment_kernels.variational import iterate_variational

_RESTARTS = 4
_TRIAL_ITERATIONS = 25
_FADED = 0.01  # effective samples left in a component that has faded


def variational_ascent(problem: Problem, k: int, covariance: str) -> Ascent:
    prior = weak_prior(problem, k)
    packed = np.array([*prior[:-1], problem.sample_size / problem.points.mass, *prior.centre])
    return Ascent(covariance, problem.noise, iterate_variational, (packed,))


def fit_bayes(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    ascent = variational_ascent(problem, k, fitting.covariance)
    start, kmeans_iterations = pruned_start(problem, k, ascent, fitting, workers, journal)
    with journal.timed("em"):
        mixture = ascent.finish(problem, start, fitting, workers)
    iterations = {"kmeans": kmeans_iterations, "em": len(mixture.history)}
    details = {
        "objective": "lower bound per sample",
        "iterations": iterations,
        "sample_size": problem.sample_size,
    }
    return replace(mixture, details=details)


def pruned_start(
    problem: Problem, k: int, ascent: Ascent, fitting: Fitting, workers: Workers, journal: Journal
) -> tuple[EmState, int]:
    """The best start on the cells, less every component whose removal raises the bound.

    Two components that share a cluster take thousands of iterations to become one, so removal is tried.
    """
    state, kmeans_iterations = best_start(problem, k, ascent, fitting, workers, journal, _RESTARTS)
    tol = fitting.tol
    history = state.history

    def without(dropped: NDArray[np.intp]) -> EmState:
        return ascent.run(problem.cells, np.delete(state.moments, dropped, axis=0), tol, _TRIAL_ITERATIONS)

    with journal.timed("em"):
        while len(state.weights) > 1:
            faded = np.flatnonzero(state.moments[:, 0] * problem.sample_size < _FADED * problem.cells.mass)
            if len(faded):
                state = without(faded)
            else:
                # Settle first, or a trial could win merely by having run for longer.
                state = ascent.run(problem.cells, state.moments, tol * CELL_TOL_SHARE, _TRIAL_ITERATIONS)
                trials = (without(dropped) for dropped in np.argsort(state.weights, kind="stable")[:, None])
                better = next((trial for trial in trials if trial.history[-1] > state.history[-1]), None)
                if better is None:
                    break
                state = better
            history.append(state.history[-1])
    return state._replace(history=history[-max(1, fitting.max_iter // 2) :]), kmeans_iterations
