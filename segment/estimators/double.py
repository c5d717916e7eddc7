"""K-means and EM in float64 NumPy, for rows that lie too far apart for the kernels' float32.

A fill value of 1e10 among values near 1 is the usual cause. Every sum is taken about its own cluster's centre.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles
from segment.estimators.textbook import START_ITERATIONS, START_TOL, EmResult, Gaussians

_LEAST_MASS = 10 * np.finfo(np.float64).eps  # so that an empty component still has a mean


def squared_distances(columns: Doubles, centre: Doubles) -> Doubles:
    return np.asarray(np.square(columns - centre[:, None]).sum(axis=0))


def nearest(columns: Doubles, centres: Doubles) -> tuple[NDArray[np.int32], Doubles]:
    """The nearest centre to each point of (D, N) columns, and its squared distance."""
    labels, least = np.zeros(columns.shape[1], np.int32), np.full(columns.shape[1], np.inf)
    for label, centre in enumerate(centres):
        squares = squared_distances(columns, centre)
        labels[squares < least] = label
        np.minimum(least, squares, out=least)
    return labels, least


def drawn_centres(
    columns: Doubles, weights: Doubles, k: int, spread_out: bool, random: np.random.RandomState
) -> Doubles:
    """k of the points, by greedy k-means++ or else by weight alone."""
    centres: list[Doubles] = []
    least = np.full(len(weights), np.inf)
    for _ in range(k):
        trials = 2 + int(math.log(k)) if spread_out and centres else 1
        chances = weights * (least if trials > 1 else least > 0)
        chances = chances if chances.any() else weights
        drawn = columns.T[random.choice(len(weights), trials, p=chances / chances.sum())]
        errors = [weights @ np.minimum(least, squared_distances(columns, centre)) for centre in drawn]
        centres.append(drawn[np.argmin(errors)])
        np.minimum(least, squared_distances(columns, centres[-1]), out=least)
    return np.array(centres)


def lloyd(
    columns: Doubles, weights: Doubles, centres: Doubles, tol: float, max_iter: int
) -> tuple[Doubles, int]:
    """The centres after Lloyd's iterations, and how many were made."""
    least_move = tol * np.cov(columns, aweights=weights, ddof=0).reshape(len(columns), -1).diagonal().mean()
    done, move = 0, math.inf
    while done < max_iter and move > least_move:
        labels, squares = nearest(columns, centres)
        empty = np.flatnonzero(np.bincount(labels, weights, len(centres)) == 0)
        if len(empty):  # each takes one of the worst points
            labels[np.argsort(-squares * (weights > 0))[: len(empty)]] = empty
        masses = np.bincount(labels, weights, len(centres))[:, None]
        sums = np.column_stack([np.bincount(labels, weights * column, len(centres)) for column in columns])
        means = np.divide(sums, masses, out=centres.copy(), where=masses > 0)
        centres, move, done = means, np.square(means - centres).sum(), done + 1
    return centres, done


def e_step(columns: Doubles, gaussians: Gaussians) -> tuple[Doubles, Doubles]:
    """The (K, N) responsibilities, and each point's log-likelihood."""
    scores = np.empty((len(gaussians.weights), columns.shape[1]))
    for row, weight, mean, covariance in zip(scores, *gaussians, strict=True):
        factor = np.linalg.inv(np.linalg.cholesky(covariance))
        row[:] = np.log(factor.diagonal() / math.sqrt(2 * math.pi)).sum() + math.log(max(weight, 1e-300))
        row -= np.square(factor @ (columns - mean[:, None])).sum(axis=0) / 2
    best = scores.max(axis=0)
    shares = np.exp(scores - best)
    return shares / shares.sum(axis=0), best + np.log(shares.sum(axis=0))


class DoubleEM:
    """Has the methods of ``TextbookEM``."""

    def __init__(self, columns: Doubles, weights: Doubles, covariance_type: str, reg_covar: float) -> None:
        self._columns, self._weights = columns, weights / weights.mean()
        self._type, self._reg_covar = covariance_type, reg_covar

    def start(self, k: int, init_params: str, random: np.random.RandomState) -> Gaussians:
        columns, weights = self._columns, self._weights
        if init_params == "random":
            shares = random.uniform(size=(len(weights), k)).T
            return self._m_step(columns, shares * weights / shares.sum(axis=0))
        centres = drawn_centres(columns, weights, k, init_params != "random_from_data", random)
        if init_params != "kmeans":
            return self._m_step(centres.T, np.eye(k))
        labels, _ = nearest(columns, lloyd(columns, weights, centres, START_TOL, START_ITERATIONS)[0])
        return self._m_step(columns, (labels == np.arange(k)[:, None]) * weights)

    def run(
        self,
        start: Gaussians,
        is_start_given: bool,
        tol: float,
        max_iter: int,
        earlier_bound: float,
        report: Callable[[int, float], None],
    ) -> EmResult:
        gaussians, bounds, change = start, [earlier_bound], math.inf
        while len(bounds) <= max_iter and not abs(change) < tol:
            responsibilities, likelihoods = e_step(self._columns, gaussians)
            gaussians = self._m_step(self._columns, responsibilities * self._weights)
            bounds.append(float(np.mean(likelihoods * self._weights)))
            report(len(bounds) - 1, change := bounds[-1] - bounds[-2])
        return EmResult(gaussians, bounds[1:], abs(change) < tol)

    def _m_step(self, columns: Doubles, shares: Doubles) -> Gaussians:
        masses, identity = np.maximum(shares.sum(axis=1), _LEAST_MASS), np.eye(len(columns))
        means = shares @ columns.T / masses[:, None]
        covariances = np.empty((len(means), *identity.shape))
        for covariance, share, mean, mass in zip(covariances, shares, means, masses, strict=True):
            offsets = columns - mean[:, None]
            covariance[:] = (offsets * share) @ offsets.T / mass
        if self._type == "tied":
            covariances[:] = np.average(covariances, axis=0, weights=masses)
        elif self._type != "full":
            variances = covariances.diagonal(axis1=1, axis2=2)[:, None]
            covariances = identity * (variances if self._type == "diag" else variances.mean(2, keepdims=True))
        # Beside a huge variance, rounding loses reg_covar. This much survives, and keeps the matrix positive.
        added = np.maximum(self._reg_covar or 1e-30, 1e-14 * covariances * identity) * identity
        return Gaussians(masses / masses.sum(), means, covariances + added)
