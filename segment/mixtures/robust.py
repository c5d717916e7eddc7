"""The mixture of an image: K-means, then an EM that allows for blended and stray colours.

The constants were tuned on the training split of BSDS500 and on generated drawings. "The error" is the root mean
square error of the best K-means start, and "the unit" is ``Problem.unit``.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.journal import Journal
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixtures.ascent import Ascent, Climb, cluster_moments
from segment.mixtures.blending import MOST_BLENDED, NO_PAIRS, Pairs, distant_pairs, with_blends
from segment.mixtures.gmm import kmeans_starts
from segment.mixtures.kmeans import Clustering
from segment.mixtures.mixture import Mixture
from segment.mixtures.problem import Problem
from segment.mixtures.rare import rare_colors
from segment.points.planes import Doubles, Points
from segment_kernels.robust_em import STEPS, iterate_robustly

_REIN = 11.0  # times the error and the unit: the variance of the penalty on colour error
_WEIGHT_POWER = 1.35  # above 1, a large surface is kept whole rather than sliced by its shading
_FLOOR_PER_ERROR = 0.35  # during the search, so that no class is spent on one very even shade
_RACE_ITERATIONS = 10
_STARVED_SHARE = 0.05  # of the smallest K-means cluster
# The least gap between K-means centres, in errors.
_PLAIN_GAP = 4.0  # a few distinct colours: K-means has found them, and only their edges are in question
_FLAT_GAP = 8.0  # flat colours, which the noise floor must not merge

_CLASSES_PER_RARE_COLOR = 3
_MOST_ERROR_GROWTH = 1.5  # of the squared error, that the other colours may suffer for the rare ones

_FAR = 15.0  # units from its class's colour, at which a pixel plainly has another
_MOST_FAR_SHARE = 0.19  # of a class; beyond this it is mud
_ROUND_FLOOR_PER_ERROR = 0.65  # makes the classes nearly round, so that none collects what the others leave
_MUD_GAIN = 0.7  # round classes that do not cure the mud must leave no more than this much of it

_FIRST_BLEND_SHARE = 0.2  # of the smaller class
_TRIAL_ITERATIONS = 3


class _BlendTest(NamedTuple):
    gap: float  # see ``distant_pairs``
    share: float  # of the smaller class, below which a pair's blends are dropped


_IN_PLAIN_IMAGES = _BlendTest(1.5, 0.001)
_IN_RICH_IMAGES = _BlendTest(2.5, 0.05)  # blends slow the labelling, and seldom matter there


@dataclass(frozen=True)
class _Rules:
    """What an ascent maximises."""

    covariance: str
    floor: float
    rein: float = 0.0  # none
    power: float = 1.0

    def ascent(self, pairs: Pairs = NO_PAIRS) -> Ascent:
        extra = self.rein, self.power, pairs
        return Ascent(self.covariance, self.floor, iterate_robustly, extra, cell_tol_share=1.0)

    def components(self, cells: Points, moments: Doubles) -> Climb:
        """An M step alone."""
        return self.ascent().climb(cells, moments, 0.0, 0)


def fit_robustly(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    cells = problem.cells
    with journal.timed("kmeans"):
        clusterings = _ranked_clusterings(problem, k, fitting)
        best, error = clusterings[0], _error(problem, clusterings[0])
        gaps = np.linalg.norm(best.centres[:, None] - best.centres, axis=2)
        gap, noise = float(gaps[gaps > 0].min(initial=np.inf)), problem.noise
        starts = _starts_with_rare_colors(problem, best, fitting) or [
            _moments(cells, clustering.centres) for clustering in clusterings
        ]
    if fitting.noise is None and gap > _FLAT_GAP * error:
        noise = min(noise, gap / _FLAT_GAP)
    rein = _REIN * max(error, problem.unit) * problem.unit
    rules = _Rules(fitting.covariance, max(noise, _FLOOR_PER_ERROR * error), rein)

    def race(rules: _Rules) -> list[Climb]:
        ascent, steps = rules.ascent(), min(_RACE_ITERATIONS, max(1, fitting.max_iter // 2))
        return problem.workers_for(k, workers).map(
            lambda start: ascent.climb(cells, start, fitting.tol, steps), starts
        )

    def finish(rules: _Rules, state: Climb, test: _BlendTest, floor: float) -> Mixture:
        pairs, state = _try_blends(cells, state, rules, test)
        state, settled = rules.ascent(pairs).converge(problem, state, fitting, workers)
        # The model describes its classes as they are, without the search's penalties.
        pure, blended = np.split(state.moments, [len(starts[0])])
        mixture = _Rules(fitting.covariance, floor).components(cells, pure).mixture()
        weights = blended[:, 0].reshape(-1, STEPS).sum(axis=1) / pure[:, 0].sum()
        mixture = with_blends(mixture, pairs, weights, problem.mix)
        iterations = {"kmeans": len(best.errors), "em": len(state.history)}
        details = {"objective": "mean penalised log-likelihood", "iterations": iterations}
        return replace(mixture, history=tuple(state.history), converged=settled, details=details)

    with journal.timed("em"):
        if gap > _PLAIN_GAP * error:
            return finish(rules, rules.components(cells, starts[0]), _IN_PLAIN_IMAGES, noise)
        for power in (_WEIGHT_POWER, 1.0):  # the second only if the first starves a class
            rules = replace(rules, power=power)
            winner = max(race(rules), key=lambda climb: climb.history[-1])
            if (mud := _mud(problem, winner)) > _MOST_FAR_SHARE:
                round_rules = replace(rules, floor=max(noise, _ROUND_FLOOR_PER_ERROR * error))
                cleanest = min(race(round_rules), key=lambda climb: _mud(problem, climb))
                if _mud(problem, cleanest) < max(_MOST_FAR_SHARE, _MUD_GAIN * mud):
                    return finish(round_rules, cleanest, _IN_RICH_IMAGES, round_rules.floor)
            mixture = finish(rules, winner, _IN_RICH_IMAGES, noise)
            if mixture.weights.min() >= _STARVED_SHARE * best.sums[:, 0].min() / cells.mass:
                break
    return mixture


def _ranked_clusterings(problem: Problem, k: int, fitting: Fitting) -> list[Clustering]:
    """K-means from several starts: best first, without repeats."""
    found = {float(np.float32(start.errors[-1])): start for start in kmeans_starts(problem, k, fitting)}
    return [found[error] for error in sorted(found)]


def _error(problem: Problem, clustering: Clustering) -> float:
    return math.sqrt(clustering.errors[-1] / problem.cells.mass + problem.cells.inner_variance)


def _moments(cells: Points, centres: NDArray[np.float32]) -> Doubles:
    return cluster_moments(
        cells, centres, _Rules("spherical", 0.0).ascent()
    )  # spares compiling a second kernel


def _starts_with_rare_colors(problem: Problem, best: Clustering, fitting: Fitting) -> list[Doubles]:
    """Starts in which each rare colour has a class; none if there is no such colour or no class to spare."""
    cells, k = problem.cells, len(best.centres)
    rare = rare_colors(
        cells, best, problem.unit, k // _CLASSES_PER_RARE_COLOR if problem.starts is None else 0
    )
    if not rare:
        return []
    for count in sorted({len(rare), 1}, reverse=True):
        rest = replace(problem, cells=cells._replace(weights=cells.weights * ~np.any(rare[:count], axis=0)))
        clusterings = _ranked_clusterings(rest, k - count, fitting)
        if _error(rest, clusterings[0]) ** 2 <= _MOST_ERROR_GROWTH * _error(problem, best) ** 2:
            own = [
                _moments(cells._replace(weights=cells.weights * one), best.centres[:1])
                for one in rare[:count]
            ]
            return [np.vstack([_moments(rest.cells, start.centres), *own]) for start in clusterings]
    return []


def _mud(problem: Problem, state: Climb) -> float:
    """The largest share of any class that is far from its mean."""
    cells, far = problem.cells, (_FAR * problem.unit) ** 2
    if np.einsum("kdd->k", state.covariances).max() < _MOST_FAR_SHARE * far:
        return 0.0  # too little, by Markov's inequality
    labels, weights = state.mixture().classify(cells.planes, cells.size).labels, cells.weights[: cells.size]
    offsets = cells.planes[:, : cells.size] - state.means.T.take(labels, axis=1)
    is_far = np.einsum("dn,dn->n", offsets, offsets) > far
    return float((np.bincount(labels, weights * is_far) / np.maximum(np.bincount(labels, weights), 1)).max())


def _try_blends(cells: Points, state: Climb, rules: _Rules, test: _BlendTest) -> tuple[Pairs, Climb]:
    """The pairs of classes between which blends are found, and the state with their rows of moments."""
    k = len(state.weights)
    pairs = distant_pairs(state.means, state.covariances, test.gap) if k <= MOST_BLENDED else NO_PAIRS
    if not len(pairs):
        return NO_PAIRS, state
    moments = np.zeros((k + STEPS * len(pairs), state.moments.shape[1]))
    smaller = state.moments[pairs, 0].min(axis=1)
    moments[:k], moments[k:, 0] = state.moments, np.repeat(_FIRST_BLEND_SHARE / STEPS * smaller, STEPS)
    trial = rules.ascent(pairs).climb(cells, moments, 0.0, _TRIAL_ITERATIONS)
    # By the least of the steps, because a real edge has every shade along the line.
    kept = STEPS * trial.moments[k:, 0].reshape(-1, STEPS).min(axis=1) > test.share * smaller
    if not kept.any():
        return NO_PAIRS, state
    rows = np.concatenate([np.ones(k, bool), np.repeat(kept, STEPS)])
    return pairs[kept], trial._replace(moments=trial.moments[rows], history=[])
