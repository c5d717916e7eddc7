"""The default fit of an image: K-means, then a penalised EM.

An image of a few distinct colours gets blends for its edges. Any other gets a penalty on colour error, a power on
the weights, and classes for rare colours. "The error" is the root mean square error of the best K-means start, and
"the unit" is ``Problem.unit``. The rows and columns that the constants name are those of
``scripts/evaluate.py DATA robustness ablation``.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from segment.base.journal import Journal
from segment.base.planes import Doubles, Points
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.mixture.ascent import Ascent, EmState, cluster_moments
from segment.mixture.blending import MOST_BLENDED, NO_PAIRS, Pairs, distant_pairs, lie_between, with_blends
from segment.mixture.gmm import ranked_clusterings
from segment.mixture.kmeans import Clustering, default_restarts
from segment.mixture.mixture import Mixture
from segment.mixture.problem import Problem
from segment.mixture.rare import set_rare_aside
from segment_kernels.robust_em import STEPS, iterate_robustly

# In units squared. Less lowers the Lab error on BSDS500, but slices surfaces by their shading and lowers the covering.
_PENALTY_VARIANCE = 37.0
_WEIGHT_POWER = 1.51  # More keeps large surfaces whole and raises the covering, at some cost in Lab error.
_USUAL_K = 6  # Both were tuned at this k. The jobs at their own k show what fewer classes need.
# A class's least deviation during the search, and one that is added afterwards, both in errors. They keep a class from
# fitting one very even shade and leaving its fringe to a wide one. More lowers the Lab error, and also the covering.
_FLOOR_PER_ERROR, _BLUR_PER_ERROR = 0.25, 0.35
# Each start gets these before the best is chosen. Fewer save time, and lose IoU on the jobs at k = 6.
_SEARCH_ITERATIONS = 12
# The starts are most of a small image's time, and little of a large one's. On BSDS500 four do as well as eight.
SMALL_IMAGE = 500_000  # pixels
_RESTARTS, _PIXELS_FOR_RESTARTS = (4, 8), (SMALL_IMAGE, 2 * SMALL_IMAGE)

# These two are the least gap between K-means centres, in errors.
# Beyond this the colours are distinct. Less gives blends to the blood job, which loses IoU; more denies them to specks.
_DISTINCT_GAP = 3.75
# Beyond this the colours are flat, and the noise floor is lowered so that it cannot merge them.
_FLAT_GAP = 8.0

# A class is impure if many of its pixels are far from its colour. These four trade the row of GrabCut against
# the time of a second search, and against the covering.
_FAR = 15.0  # in units
_MOST_FAR_SHARE = 0.18
# This makes the classes nearly round, so that none collects what the others leave.
_ROUND_FLOOR_PER_ERROR = 0.65
_LEAST_IMPROVEMENT = 0.7  # Round classes that are still impure must leave at most this part of the far share.

# These trade the area error of the specks against the time that each blend adds to the fit and to labelling.
_BLEND_GAP = 1.5  # see ``distant_pairs``
_FIRST_BLEND_SHARE, _LEAST_BLEND_SHARE = 0.2, 0.001  # of the smaller class: to start with, and to be kept
# Of blends to the smaller class. The specks reach 3, and dim nuclei beside a burnt-out fibre over 100.
_MOST_BLEND_RATIO = 20
_TRIAL_ITERATIONS = 3
_MOST_EDGE_CLUSTERS = 3  # These are set aside, one after another, to find a start without any.


@dataclass(frozen=True)
class _Objective:
    """What EM maximises. The last three fields are those of ``iterate_robustly``."""

    covariance: str
    floor: float
    penalty_variance: float = 0.0
    power: float = 1.0
    rare: int = 0

    def ascent(self, pairs: Pairs = NO_PAIRS) -> Ascent:
        extra = self.penalty_variance, self.power, self.rare, pairs
        return Ascent(self.covariance, self.floor, iterate_robustly, extra, cell_tol_share=1.0)

    def m_step(self, cells: Points, moments: Doubles) -> EmState:
        return self.ascent().run(cells, moments, 0.0, 0)


_PLAIN = _Objective("spherical", 0.0).ascent()  # plain EM by the same kernel, which spares compiling a second


class _Candidate(NamedTuple):
    """A fit on the cells."""

    objective: _Objective
    pairs: Pairs
    state: EmState
    floor: float  # the least deviation of a finished class
    blur: float = 0.0  # a deviation that is added to each finished class

    def mixture(self, problem: Problem, moments: Doubles) -> Mixture:
        """The classes and blends as they are, without the penalty and the power."""
        k = len(moments) - STEPS * len(self.pairs)
        pure, blended = moments[:k], moments[k:]
        classes = _Objective(self.objective.covariance, self.floor).m_step(problem.cells, pure)
        classes.covariances[:] += self.blur**2 * np.eye(len(problem.cells.axes))
        weights = blended[:, 0].reshape(-1, STEPS).sum(axis=1) / pure[:, 0].sum()
        return with_blends(classes.mixture(), self.pairs, weights, problem.mix)


def fit_robustly(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    usual = round(np.interp(problem.points.mass, _PIXELS_FOR_RESTARTS, _RESTARTS))
    fitting = replace(fitting, restarts=fitting.restarts or default_restarts(problem, k, usual))
    with journal.timed("kmeans"):
        clusterings = ranked_clusterings(problem, k, fitting)
        best = clusterings[0]
        rare, starts = _starts(problem, clusterings, fitting)
    error, gap = _error(problem, best), _least_gap(best)
    if fitting.noise is None and gap > _FLAT_GAP * error:
        problem = replace(problem, noise=min(problem.noise, gap / _FLAT_GAP))
    variance = _PENALTY_VARIANCE * problem.unit**2
    objective = _Objective(fitting.covariance, max(problem.noise, _FLOOR_PER_ERROR * error), variance)
    with journal.timed("em"):
        for has_blends in (True, False) if gap > _DISTINCT_GAP * error else (False,):
            if has_blends:
                found = _Candidate(
                    objective, *_search_distinct(problem, starts[0], objective, fitting), problem.noise
                )
            else:
                overlapping = replace(_scaled_to(k, objective), rare=rare)
                found = _search_overlapping(
                    problem, starts, error, overlapping, fitting, problem.workers_for(k, workers)
                )
            state, settled = found.objective.ascent(found.pairs).converge(
                problem, found.state, fitting, workers
            )
            if _are_edges(found.pairs, state.moments):
                break
        mixture = found.mixture(problem, state.moments)
    iterations = {"kmeans": len(best.errors), "em": len(state.history)}
    details = {"objective": "mean penalised log-likelihood", "iterations": iterations}
    return replace(mixture, history=tuple(state.history), converged=settled, details=details)


def _are_edges(pairs: Pairs, moments: Doubles) -> bool:
    """Blends that far outweigh one of their classes are that class's own shades, and it is only their brightest."""
    blended = moments[len(moments) - STEPS * len(pairs) :, 0].reshape(-1, STEPS).sum(axis=1)
    return bool((blended <= _MOST_BLEND_RATIO * moments[pairs, 0].min(axis=1)).all())


def _scaled_to(k: int, objective: _Objective) -> _Objective:
    """Fewer classes must be wider and have no shading to slice, so the penalty and the power fade to none at two."""
    strength = float(np.interp(k, (2, _USUAL_K), (0, 1)))
    variance = objective.penalty_variance / strength if strength else 0.0
    return replace(objective, penalty_variance=variance, power=1 + strength * (_WEIGHT_POWER - 1))


def _search_overlapping(
    problem: Problem,
    starts: list[Doubles],
    error: float,
    objective: _Objective,
    fitting: Fitting,
    workers: Workers,
) -> _Candidate:
    """The best of the starts; or, if that has an impure class, the purest of them with nearly round classes."""

    def candidates(objective: _Objective, floor: float, blur: float) -> list[_Candidate]:
        ascent, steps = objective.ascent(), _search_length(fitting)
        states = workers.map(lambda start: ascent.run(problem.cells, start, fitting.tol, steps), starts)
        return [_Candidate(objective, NO_PAIRS, state, floor, blur) for state in states]

    usual = candidates(objective, problem.noise, _BLUR_PER_ERROR * error)
    best = max(usual, key=lambda candidate: candidate.state.history[-1])
    if (impurity := _impurity(problem, best)) <= _MOST_FAR_SHARE:
        return best
    floor = max(problem.noise, _ROUND_FLOOR_PER_ERROR * error)
    rounded = candidates(replace(objective, floor=floor), floor, 0.0)
    impurities = [_impurity(problem, candidate) for candidate in rounded]
    is_better = min(impurities) < max(_MOST_FAR_SHARE, _LEAST_IMPROVEMENT * impurity)
    return rounded[np.argmin(impurities)] if is_better else best


def _error(problem: Problem, clustering: Clustering) -> float:
    return math.sqrt(clustering.errors[-1] / problem.cells.mass + problem.cells.inner_variance)


def _least_gap(clustering: Clustering) -> float:
    gaps = np.linalg.norm(clustering.centres[:, None] - clustering.centres, axis=2)
    return float(gaps[gaps > 0].min(initial=np.inf))


def _starts(problem: Problem, clusterings: list[Clustering], fitting: Fitting) -> tuple[int, list[Doubles]]:
    """How many rare colours get a class, and the starts, which end with those."""
    rare, rest, clusterings = set_rare_aside(problem, clusterings, fitting)
    own = [cluster_moments(one, clusterings[0].centres[:1], _PLAIN) for one in rare]
    return len(rare), [
        np.vstack([cluster_moments(rest, start.centres, _PLAIN), *own]) for start in clusterings
    ]


def _search_distinct(
    problem: Problem, start: Doubles, objective: _Objective, fitting: Fitting
) -> tuple[Pairs, EmState]:
    """Add blends to the start. K-means may have spent a cluster on edges, so also try starts without such clusters."""
    cells, k, rest = problem.cells, len(start), problem
    state = objective.m_step(cells, start)
    fits = [_try_blends(cells, state, objective)]
    for _ in range(_MOST_EDGE_CLUSTERS if problem.starts is None else 0):
        if not (suspects := lie_between(state.weights, state.means)).any():
            break
        labels = Mixture.of_spheres(state.means, 1.0).classify(cells.planes, len(cells.weights)).labels
        rest = rest.only(~suspects[labels])
        other = ranked_clusterings(rest, k, fitting)[0]
        if len(other.centres) < k:
            break
        state = objective.m_step(cells, cluster_moments(rest.cells, other.centres, _PLAIN))
        if _least_gap(other) > _DISTINCT_GAP * _error(rest, other):
            fits.append(_try_blends(cells, state, objective))
    if len(fits) == 1:
        return fits[0]
    fits = [
        (pairs, objective.ascent(pairs).run(cells, state.moments, fitting.tol, _search_length(fitting)))
        for pairs, state in fits
    ]
    return max(fits, key=lambda fit: fit[1].history[-1])


def _search_length(fitting: Fitting) -> int:
    return min(_SEARCH_ITERATIONS, max(1, fitting.max_iter // 2))


def _impurity(problem: Problem, candidate: _Candidate) -> float:
    """The largest share of any class that is far from its mean."""
    cells, mixture = problem.cells, candidate.mixture(problem, candidate.state.moments)
    labels, weights = mixture.classify(cells.planes, cells.size).labels, cells.weights[: cells.size]
    offsets = cells.planes[:, : cells.size] - mixture.means.T.take(labels, axis=1)
    is_far = np.einsum("dn,dn->n", offsets, offsets) > (_FAR * problem.unit) ** 2
    return float((np.bincount(labels, weights * is_far) / np.maximum(np.bincount(labels, weights), 1)).max())


def _try_blends(cells: Points, state: EmState, objective: _Objective) -> tuple[Pairs, EmState]:
    """The pairs of classes between which blends are found, and the state with their rows of moments."""
    k = len(state.weights)
    pairs = distant_pairs(state.means, state.covariances, _BLEND_GAP) if k <= MOST_BLENDED else NO_PAIRS
    if not len(pairs):
        return NO_PAIRS, state
    moments = np.zeros((k + STEPS * len(pairs), state.moments.shape[1]))
    smaller = state.moments[pairs, 0].min(axis=1)
    moments[:k], moments[k:, 0] = state.moments, np.repeat(_FIRST_BLEND_SHARE / STEPS * smaller, STEPS)
    trial = objective.ascent(pairs).run(cells, moments, 0.0, _TRIAL_ITERATIONS)
    # The lightest step decides, because a real edge has every shade along the line.
    kept = STEPS * trial.moments[k:, 0].reshape(-1, STEPS).min(axis=1) > _LEAST_BLEND_SHARE * smaller
    if not kept.any():
        return NO_PAIRS, state
    rows = np.concatenate([np.ones(k, bool), np.repeat(kept, STEPS)])
    return pairs[kept], trial._replace(moments=trial.moments[rows], history=[])
