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
from segment.mixtures.blending import MOST_BLENDED, NO_PAIRS, Pairs, distant_pairs, lie_between, with_blends
from segment.mixtures.gmm import ranked_clusterings
from segment.mixtures.kmeans import Clustering
from segment.mixtures.mixture import Mixture
from segment.mixtures.problem import Problem
from segment.mixtures.rare import set_rare_aside
from segment.points.planes import Doubles, Points
from segment_kernels.robust_em import STEPS, iterate_robustly

# Both of these were tuned at _USUAL_K. Fewer classes must be wider, and have no shading to slice: they fade towards 2.
_REIN = 37.0  # in units squared: the variance of the penalty on colour error
_WEIGHT_POWER = 1.55  # above 1, a large surface is kept whole rather than sliced by its shading
_USUAL_K = 6
_FLOOR_PER_ERROR = 0.3  # so that no class is spent on one very even shade, or leaves its fringe to a wide one
_RACE_ITERATIONS = 20
_STARVED_SHARE = 0.02  # of the smallest K-means cluster
# The least gap between K-means centres, in errors.
_PLAIN_GAP = 3.5  # a few distinct colours: K-means has found them, and only their edges are in question
_FLAT_GAP = 8.0  # flat colours, which the noise floor must not merge

_FAR = 15.0  # units from its class's colour, at which a pixel plainly has another
_MOST_FAR_SHARE = 0.18  # of a class; beyond this it is mud
_ROUND_FLOOR_PER_ERROR = 0.65  # makes the classes nearly round, so that none collects what the others leave
_MUD_GAIN = 0.7  # round classes that do not cure the mud must leave no more than this much of it

_FIRST_BLEND_SHARE = 0.2  # of the smaller class
_TRIAL_ITERATIONS = 3
_MOST_EDGE_CLUSTERS = 3  # that are set aside, one after another, to find a start without any


class _BlendTest(NamedTuple):
    gap: float  # see ``distant_pairs``
    share: float  # of the smaller class, below which a pair's blends are dropped


_IN_PLAIN_IMAGES = _BlendTest(1.5, 0.001)
_IN_RICH_IMAGES = _BlendTest(6.0, 0.02)  # blends slow the labelling, and seldom matter there


@dataclass(frozen=True)
class _Rules:
    """What an ascent maximises."""

    covariance: str
    floor: float
    rein: float = 0.0  # none
    power: float = 1.0
    rare: int = 0  # how many of the last classes are rare colours

    def ascent(self, pairs: Pairs = NO_PAIRS) -> Ascent:
        extra = self.rein, self.power, self.rare, pairs
        return Ascent(self.covariance, self.floor, iterate_robustly, extra, cell_tol_share=1.0)

    def components(self, cells: Points, moments: Doubles) -> Climb:
        """An M step alone."""
        return self.ascent().climb(cells, moments, 0.0, 0)


class _Choice(NamedTuple):
    """The outcome of the search on the cells."""

    rules: _Rules
    pairs: Pairs
    state: Climb
    floor: float  # of the finished classes
    blur: float = 0.0  # a deviation that is added to theirs

    def mixture(self, problem: Problem, moments: Doubles) -> Mixture:
        """The classes and blends as they are, without the search's penalties."""
        pure, blended = np.split(moments, [len(moments) - STEPS * len(self.pairs)])
        classes = _Rules(self.rules.covariance, self.floor).components(problem.cells, pure)
        classes.covariances[:] += self.blur**2 * np.eye(len(problem.cells.axes))
        weights = blended[:, 0].reshape(-1, STEPS).sum(axis=1) / pure[:, 0].sum()
        return with_blends(classes.mixture(), self.pairs, weights, problem.mix)


def fit_robustly(problem: Problem, k: int, fitting: Fitting, workers: Workers, journal: Journal) -> Mixture:
    with journal.timed("kmeans"):
        clusterings = ranked_clusterings(problem, k, fitting)
        best = clusterings[0]
        rare, starts = _starts(problem, clusterings, fitting)
    error, gap = _error(problem, best), _least_gap(best)
    if fitting.noise is None and gap > _FLAT_GAP * error:
        problem = replace(problem, noise=min(problem.noise, gap / _FLAT_GAP))
    rules = _Rules(fitting.covariance, max(problem.noise, _FLOOR_PER_ERROR * error), _REIN * problem.unit**2)
    with journal.timed("em"):
        if gap > _PLAIN_GAP * error:
            choice = _Choice(rules, *_search_plain(problem, starts[0], rules, fitting), problem.noise)
        else:
            rules = replace(rules, rein=rules.rein * max(1, _USUAL_K / k) ** 2, rare=rare)
            choice = _search_rich(problem, starts, best, rules, fitting, problem.workers_for(k, workers))
        state, settled = choice.rules.ascent(choice.pairs).converge(problem, choice.state, fitting, workers)
        mixture = choice.mixture(problem, state.moments)
    iterations = {"kmeans": len(best.errors), "em": len(state.history)}
    details = {"objective": "mean penalised log-likelihood", "iterations": iterations}
    return replace(mixture, history=tuple(state.history), converged=settled, details=details)


def _search_rich(
    problem: Problem,
    starts: list[Doubles],
    best: Clustering,
    rules: _Rules,
    fitting: Fitting,
    workers: Workers,
) -> _Choice:
    """Race the starts; and again under other rules if the winner has a class of mud, or a starved one."""
    cells, k, error = problem.cells, len(starts[0]), _error(problem, best)

    def race(rules: _Rules) -> list[Climb]:
        ascent, steps = rules.ascent(), _race_length(fitting)
        return workers.map(lambda start: ascent.climb(cells, start, fitting.tol, steps), starts)

    def likeliest(rules: _Rules, blur: float) -> _Choice:
        winner = max(race(rules), key=lambda climb: climb.history[-1])
        return _Choice(rules, *_try_blends(cells, winner, rules, _IN_RICH_IMAGES), problem.noise, blur)

    powered = replace(rules, power=float(np.interp(k, (2, _USUAL_K), (1, _WEIGHT_POWER))))
    choice = likeliest(powered, _FLOOR_PER_ERROR * error)
    mud, smallest = _flaws(problem, choice)
    if mud > _MOST_FAR_SHARE:
        round_rules = replace(powered, floor=max(problem.noise, _ROUND_FLOOR_PER_ERROR * error))
        rivals = [_Choice(round_rules, NO_PAIRS, climb, round_rules.floor) for climb in race(round_rules)]
        flaws, cleanest = min(((_flaws(problem, rival), rival) for rival in rivals), key=lambda pair: pair[0])
        if flaws[0] < max(_MOST_FAR_SHARE, _MUD_GAIN * mud):
            choice, smallest = cleanest, flaws[1]
    return choice if smallest >= _STARVED_SHARE * best.sums[:, 0].min() else likeliest(rules, 0.0)


def _error(problem: Problem, clustering: Clustering) -> float:
    return math.sqrt(clustering.errors[-1] / problem.cells.mass + problem.cells.inner_variance)


def _least_gap(clustering: Clustering) -> float:
    gaps = np.linalg.norm(clustering.centres[:, None] - clustering.centres, axis=2)
    return float(gaps[gaps > 0].min(initial=np.inf))


def _moments(cells: Points, centres: NDArray[np.float32]) -> Doubles:
    ascent = _Rules("spherical", 0.0).ascent()  # spares compiling a second kernel
    return cluster_moments(cells, centres, ascent)


def _starts(problem: Problem, clusterings: list[Clustering], fitting: Fitting) -> tuple[int, list[Doubles]]:
    """How many rare colours get a class, and the starts, which end with those."""
    rare, rest, clusterings = set_rare_aside(problem, clusterings, fitting)
    own = [_moments(one, clusterings[0].centres[:1]) for one in rare]
    return len(rare), [np.vstack([_moments(rest, start.centres), *own]) for start in clusterings]


def _search_plain(problem: Problem, start: Doubles, rules: _Rules, fitting: Fitting) -> tuple[Pairs, Climb]:
    """Blends on one start; and on others while K-means may have spent a class on edges, and merged two colours."""
    cells, k, rest = problem.cells, len(start), problem
    state = rules.components(cells, start)
    fits = [_try_blends(cells, state, rules, _IN_PLAIN_IMAGES)]
    for _ in range(_MOST_EDGE_CLUSTERS if problem.starts is None else 0):
        if not (suspects := lie_between(state.weights, state.means)).any():
            break
        labels = Mixture.of_spheres(state.means, 1.0).classify(cells.planes, len(cells.weights)).labels
        rest = rest.only(~suspects[labels])
        other = ranked_clusterings(rest, k, fitting)[0]
        if len(other.centres) < k:
            break
        state = rules.components(cells, _moments(rest.cells, other.centres))
        if _least_gap(other) > _PLAIN_GAP * _error(rest, other):
            fits.append(_try_blends(cells, state, rules, _IN_PLAIN_IMAGES))
    if len(fits) == 1:
        return fits[0]
    climbs = [
        (pairs, rules.ascent(pairs).climb(cells, state.moments, fitting.tol, _race_length(fitting)))
        for pairs, state in fits
    ]
    return max(climbs, key=lambda climb: climb[1].history[-1])


def _race_length(fitting: Fitting) -> int:
    return min(_RACE_ITERATIONS, max(1, fitting.max_iter // 2))


def _flaws(problem: Problem, choice: _Choice) -> tuple[float, float]:
    """The largest share of any class that is far from its mean, and the weight of the smallest class."""
    cells, mixture = problem.cells, choice.mixture(problem, choice.state.moments)
    labels, weights = mixture.classify(cells.planes, cells.size).labels, cells.weights[: cells.size]
    offsets = cells.planes[:, : cells.size] - mixture.means.T.take(labels, axis=1)
    is_far = np.einsum("dn,dn->n", offsets, offsets) > (_FAR * problem.unit) ** 2
    far, sizes = (np.bincount(labels, some, len(mixture.weights)) for some in (weights * is_far, weights))
    return float((far / np.maximum(sizes, 1)).max()), float(sizes.min())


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
