"""A named class is a surface: it keeps its name in more and less light, and takes its half of every edge."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles
from segment.color.mixing import LAB_ORIGIN, mixer_of
from segment.mixture.blending import distant_pairs, with_blends
from segment.mixture.mixture import Mixture

# The light varies by a stop or so, which scales a colour's ray by this much. Bands need not be light.
_GROWTH_PER_STOP = {"lab": math.log(2) / 3, "chroma": math.log(2) / 3, "rgb": math.log(2) / 2.2}
# Lightness alone tells two components apart if they are this many deviations apart, but not under other light.
_APART, _ALIKE = 3.0, 2.0
_SPREADS_TO_RIVAL = 6.0
_BLEND_SHARE = 0.1  # of a class, for each of its edges
_BLEND_GAP = 2.0  # see ``distant_pairs``: nearer classes meet with no room for a third between them
_MOST_CLASSES_WITH_BLENDS = 8  # with no image to look at, every pair gets them


def as_surfaces(mixture: Mixture, is_plain: NDArray[np.bool_], space: str, noise: float) -> Mixture:
    """``is_plain`` (K,) marks the components of single colours, whose spread is assumed and not measured."""
    channels = mixture.means.shape[1]
    measured = np.where(is_plain[:, None, None], noise**2 * np.eye(channels), mixture.covariances)
    lit = mixture
    if space in _GROWTH_PER_STOP:
        rays = mixture.means - (LAB_ORIGIN if space == "lab" else 0)
        growths = _growths(rays, measured, mixture.owners, _GROWTH_PER_STOP[space])
        stretches = rays * growths[:, None]
        lit = replace(
            mixture, covariances=mixture.covariances + stretches[:, :, None] * stretches[:, None, :]
        )
    if mixture.class_count > _MOST_CLASSES_WITH_BLENDS:
        return lit
    chief = np.array(
        [np.argmax(mixture.weights * (mixture.owners == label)) for label in range(mixture.class_count)]
    )
    pairs = chief[distant_pairs(mixture.means[chief], measured[chief], _BLEND_GAP)]
    return with_blends(lit, pairs, np.full(len(pairs), _BLEND_SHARE / mixture.class_count), mixer_of(space))


def _growths(rays: Doubles, covariances: Doubles, owners: NDArray[np.int64], most: float) -> Doubles:
    """Each component's deviation along its ray, as a share of its length: less if another class lies on the ray."""
    growths = np.full(len(rays), most)
    for k, ray in enumerate(rays):
        rivals = owners != owners[k]
        if not rivals.any() or not ray.any():
            continue
        others, precisions = rays[rivals], np.linalg.inv(covariances[rivals] + covariances[k])
        pulls = precisions @ ray
        scales = (pulls * others).sum(axis=1) / (
            pulls @ ray
        )  # the light that brings it nearest to each rival
        offsets = np.stack([others - ray, others - scales[:, None] * ray])
        as_given, relit = np.einsum("sra,rab,srb->sr", offsets, precisions, offsets)
        by_lightness = (as_given > _APART**2) & (relit < _ALIKE**2)
        growths[k] = (np.abs(scales[by_lightness] - 1) / _SPREADS_TO_RIVAL).min(initial=most)
    return growths
