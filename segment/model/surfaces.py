"""Widening classes that were defined by examples, to cover their shading and the mixed pixels along their edges."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles
from segment.color.mixing import LAB_ORIGIN, mixer_of
from segment.mixture.blending import distant_pairs, with_blends
from segment.mixture.mixture import Mixture

# Shading moves a colour along its ray from black, by this share for each stop. Bands may not measure light.
_GROWTH_PER_STOP = {"lab": math.log(2) / 3, "chroma": math.log(2) / 3, "rgb": math.log(2) / 2.2}
# Two components differ only in lightness if they lie over _APART standard deviations apart, and a change
# of light can bring them within _ALIKE.
_APART, _ALIKE = 3.0, 2.0
_SPREADS_TO_RIVAL = 6.0  # Widening leaves such a pair this many standard deviations apart.
_BLEND_SHARE = 0.1  # of a class, for each of its edges
# Only ``distant_pairs`` with this gap get blends. No other class could claim the edge between closer ones.
_BLEND_GAP = 2.0
_MOST_CLASSES_WITH_BLENDS = 8  # Any two classes might touch, so the blends grow as the square of this.


def as_surfaces(mixture: Mixture, is_plain: NDArray[np.bool_], space: str, noise: float) -> Mixture:
    """``is_plain`` (K,) marks the components of single colours, whose spread is assumed and not measured."""
    channels = mixture.means.shape[1]
    measured = np.where(is_plain[:, None, None], noise**2 * np.eye(channels), mixture.covariances)
    lit = mixture
    if space in _GROWTH_PER_STOP:
        rays = mixture.means - (LAB_ORIGIN if space == "lab" else 0)
        growths = _shading_deviations(rays, measured, mixture.owners, _GROWTH_PER_STOP[space])
        stretches = rays * growths[:, None]
        lit = replace(
            mixture, covariances=mixture.covariances + stretches[:, :, None] * stretches[:, None, :]
        )
    if mixture.class_count > _MOST_CLASSES_WITH_BLENDS:
        return lit
    heaviest = np.array(
        [np.argmax(mixture.weights * (mixture.owners == label)) for label in range(mixture.class_count)]
    )
    pairs = heaviest[distant_pairs(mixture.means[heaviest], measured[heaviest], _BLEND_GAP)]
    return with_blends(lit, pairs, np.full(len(pairs), _BLEND_SHARE / mixture.class_count), mixer_of(space))


def _shading_deviations(
    rays: Doubles, covariances: Doubles, owners: NDArray[np.int64], most: float
) -> Doubles:
    """Each component's deviation along its ray, as a share of its length: less if another class lies on the ray."""
    growths = np.full(len(rays), most)
    for k, ray in enumerate(rays):
        rivals = owners != owners[k]
        if not rivals.any() or not ray.any():
            continue
        others, precisions = rays[rivals], np.linalg.inv(covariances[rivals] + covariances[k])
        pulls = precisions @ ray
        # The change of light that brings the component nearest to each rival.
        scales = (pulls * others).sum(axis=1) / (pulls @ ray)
        offsets = np.stack([others - ray, others - scales[:, None] * ray])
        as_given, best_lit = np.einsum("sra,rab,srb->sr", offsets, precisions, offsets)
        by_lightness = (as_given > _APART**2) & (best_lit < _ALIKE**2)
        growths[k] = (np.abs(scales[by_lightness] - 1) / _SPREADS_TO_RIVAL).min(initial=most)
    return growths
