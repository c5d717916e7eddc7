"""Rare colours that stand apart from all others: too few pixels to win a class by likelihood, yet plain to see."""

import numpy as np
from numpy.typing import NDArray

from segment.mixtures.kmeans import Clustering
from segment.points.planes import Points

_LEAST_SHARE = 0.001
_COMMON_SHARE = 0.02  # a cluster of this size needs no help
# Distances in units of the usual noise floor, which is 2 in Lab.
_APART = 12.0  # from every common cluster
_CORE = 4.5
_SURROUNDINGS = 9.0
_CORE_SHARE = 0.6  # of the weight in the surroundings; an even spread of colours has an eighth to a half
_CANDIDATES = 24


def rare_colors(cells: Points, clustering: Clustering, unit: float, most: int) -> list[NDArray[np.bool_]]:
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
    worths = (
        masses * errors[candidates] * (masses >= np.maximum(_LEAST_SHARE * cells.mass, _CORE_SHARE * around))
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
