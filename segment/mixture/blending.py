"""Blends: an edge pixel mixes two colours, so it lies on the line between them and belongs to the nearer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles
from segment.mixture.mixture import Blends, Mixture
from segment_kernels.robust_em import ACROSS, ALONG, STEPS

Pairs = NDArray[np.int64]  # (P, 2) components
Mixer = Callable[[Doubles], Doubles]  # (P, 2, D) ends to the (P, STEPS, D) colours between them

NO_PAIRS: Pairs = np.empty((0, 2), np.int64)
MOST_BLENDED = 16  # classes: the pairs grow as their square, and so many leave little room between them
_DETOUR = 1.05  # a way through a point near a line is at most this much longer
_PARTS = (np.arange(STEPS) + 0.5) / STEPS
_SHARES = np.column_stack([1 - _PARTS, _PARTS])


def mix_evenly(ends: Doubles) -> Doubles:
    return np.asarray(_SHARES @ ends)


def distant_pairs(means: Doubles, covariances: Doubles, least_gap: float) -> Pairs:
    """The pairs whose means are more than ``least_gap`` times their summed deviations apart."""
    deviations = np.sqrt(np.einsum("kdd->k", covariances))
    gaps = np.linalg.norm(means[:, None] - means, axis=2)
    pairs = np.argwhere(gaps > least_gap * (deviations[:, None] + deviations))
    return np.ascontiguousarray(pairs[pairs[:, 0] < pairs[:, 1]])


def lie_between(weights: Doubles, means: Doubles) -> NDArray[np.bool_]:
    """Which components are near the line between two others, and lighter than one of those."""
    if len(means) > MOST_BLENDED:
        return np.zeros(len(means), bool)
    gaps = np.linalg.norm(means[:, None] - means, axis=2)
    legs = np.where((gaps > 0) & (weights[:, None] < weights), gaps, np.inf), np.where(gaps > 0, gaps, np.inf)
    return np.asarray((legs[0][:, :, None] + legs[1][:, None, :] < _DETOUR * gaps).any(axis=(1, 2)))


def with_blends(mixture: Mixture, pairs: Pairs, weights: Doubles, mix: Mixer) -> Mixture:
    """``weights`` (P,) is each pair's total, on the scale of the mixture's. The shapes are those of the kernel."""
    if not len(pairs):
        return mixture
    ends = mixture.means[pairs]
    gaps, channels = ends[:, 1] - ends[:, 0], ends.shape[2]
    along = gaps[:, :, None] * gaps[:, None, :]
    thickness = (ALONG**2 - ACROSS**2) * along + np.einsum("pdd,ab->pab", along, ACROSS**2 * np.eye(channels))
    covariances = np.einsum("se,peab->psab", _SHARES**2, mixture.covariances[pairs]) + thickness[:, None]
    parents = np.repeat(pairs, STEPS // 2)
    blends = Blends(
        np.repeat(weights / STEPS, STEPS) / mixture.weights[parents],
        mix(ends).reshape(-1, channels),
        covariances.reshape(-1, channels, channels),
        parents,
    )
    return replace(mixture, blends=blends.of_components(np.arange(len(mixture.weights))))
