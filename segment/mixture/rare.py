"""Rare colours that stand apart from all others: too few pixels to win a class by likelihood, yet plain to see."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Points
from segment.base.settings import Fitting
from segment.mixture.gmm import ranked_clusterings
from segment.mixture.kmeans import Clustering, descend
from segment.mixture.problem import Problem

# These constants trade the row "vivid spot" of the robustness evaluation against the Lab error on BSDS500.
_LEAST_SHARE = 0.001
_COMMON_SHARE = 0.02  # a cluster of this size needs no help
# Distances in units of the usual noise floor, which is 2 in Lab.
_APART, _FAR_APART = 12.0, 24.0  # from every common cluster
_CORE = 4.5
_SURROUNDINGS = 9.0
# The share of the surroundings' weight that the core must hold, at _APART and at _FAR_APART. An even spread of
# colours gives an eighth to a half. A nearer colour must be more compact, or it is likely the tail of a common one.
_CORE_SHARES = (0.8, 0.5)
_CANDIDATES = 24
_CLASSES_PER_RARE_COLOR = 3
_MOST_ERROR_GROWTH = 1.5  # of the squared error, that the other colours may suffer for the rare ones


def set_rare_aside(
    problem: Problem, clusterings: list[Clustering], fitting: Fitting
) -> tuple[list[Points], Points, list[Clustering]]:
    """The cells of each rare colour for which a class can be spared; the other cells; and their clusterings."""
    best = clusterings[0]
    k = len(best.centres)
    most = k // _CLASSES_PER_RARE_COLOR if problem.starts is None else 0
    rare = _rare_colors(problem.cells, best, problem.unit, most)
    own = [problem.only(one).cells for one in rare]
    errors = [descend(cells, best.centres[:1], 0.0, 2).errors[-1] for cells in own]
    for count in sorted({len(rare), 1}, reverse=True) if rare else ():
        rest = problem.only(~np.any(rare[:count], axis=0))
        others = ranked_clusterings(rest, k - count, fitting)
        if others[0].errors[-1] + sum(errors[:count]) <= _MOST_ERROR_GROWTH * best.errors[-1]:
            return own[:count], rest.cells, others
    return [], problem.cells, clusterings


def with_rare_starts(problem: Problem, k: int, fitting: Fitting) -> Problem:
    """With a start on each rare colour and the rest by K-means; as it is if K-means misses no such colour."""
    usual = ranked_clusterings(problem, k, fitting)
    rare, _, others = set_rare_aside(problem, usual, fitting)
    own = [descend(cells, usual[0].centres[:1], 0.0, 2).centres for cells in rare]
    if all(
        _square_distances(usual[0].centres, centre.T).min() < (_CORE * problem.unit) ** 2 for centre in own
    ):
        return problem
    return replace(problem, starts=np.vstack([others[0].centres, *own], dtype=np.float64))


def _rare_colors(cells: Points, clustering: Clustering, unit: float, most: int) -> list[NDArray[np.bool_]]:
    """Which cells make each of up to ``most`` compact, isolated colours; first the one that would be missed most."""
    common = clustering.centres[clustering.sums[:, 0] >= _COMMON_SHARE * cells.mass]
    if not most or not len(common):
        return []
    errors = _square_distances(common, cells.planes).min(axis=0)
    far = np.flatnonzero((errors > (_APART * unit) ** 2) & (cells.weights > 0))
    if cells.weights[far].sum() < _LEAST_SHARE * cells.mass:
        return []
    candidates = far[np.argsort(-cells.weights[far], kind="stable")[:_CANDIDATES]]
    distances = _square_distances(cells.planes[:, candidates].T, cells.planes)
    cores, near = distances < (_CORE * unit) ** 2, distances < (_SURROUNDINGS * unit) ** 2
    masses, around = (np.einsum("cn,n->c", chosen, cells.weights) for chosen in (cores, near))
    core_shares = np.interp(np.sqrt(errors[candidates]) / unit, (_APART, _FAR_APART), _CORE_SHARES)
    worths = (
        masses * errors[candidates] * (masses >= np.maximum(_LEAST_SHARE * cells.mass, core_shares * around))
    )
    found: list[NDArray[np.bool_]] = []
    while len(found) < most and worths.any():
        best = worths.argmax()
        found.append(cores[best])
        worths[near[best, candidates]] = 0
    return found


def _square_distances(rows: NDArray[np.float32], planes: NDArray[np.float32]) -> NDArray[np.float32]:
    offsets = rows[:, :, None] - planes
    squares: NDArray[np.float32] = np.einsum("rdn,rdn->rn", offsets, offsets)
    return squares
