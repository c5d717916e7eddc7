"""Whether a change of light explains an image, or only makes other content look more familiar.

Some gains raise the likelihood of almost any new image. But light acts on every surface alike, so undoing the true
light brings each component's colours back to that component. Where the content differs, three gains can please only
some components, and the others' colours stay off centre.
"""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Planes
from segment.color.spaces import convert
from segment.light.relighting import brightened
from segment.light.sampling import is_grey
from segment.mixture.mixture import Mixture
from segment_kernels.exposure import CLIPPED

# The misfit that may remain: in nats a pixel, and as a share of the misfit before. More of either undoes more real
# changes of light, and harms more images whose content differs. ``scripts/evaluate.py DATA light`` shows both.
_MOST_RESIDUAL, _MOST_RESIDUAL_SHARE = 0.22, 0.2
# Advice to match needs this share of those limits. Between the two, matching harms about as often as it helps.
_CLEAR_SHARE = 0.5
# Content changes the components' shares too, so unusual shares count for less than shifted colours.
_WEIGHT_OF_SHARES = 1 / 3
# The share of the sample, about eight pixels, from which a second class counts as present.
_LEAST_SECOND_CLASS = 0.002


class Support(Enum):
    """How well an image bears out a change of light."""

    NONE = 0
    PLAUSIBLE = 1  # enough to undo it on request
    CLEAR = 2  # enough to advise that


def support_for(stops: Doubles, sample: Planes, mixture: Mixture, space: str, slack: float = 1.0) -> Support:
    """By how well sRGB planes (3, N), brightened by ``stops`` (3,), fit a mixture in lab or rgb.

    ``slack`` multiplies the limits.
    """
    weights, means, covariances, owners = mixture.gaussians
    components = Mixture(weights, means, covariances, np.arange(len(weights)))
    seen, corrected = convert(sample.copy(), space), convert(brightened(sample, stops), space)
    before, after = (components.classify(each, sample.shape[1], soft=True) for each in (seen, corrected))
    is_familiar = after.unfamiliar == 0  # a stray object says nothing about the light

    # One surface alone can be moved onto any class, so it takes a second to confirm the light.
    found = np.bincount(owners[after.labels[is_familiar]], minlength=2) / sample.shape[1]
    expected = np.bincount(mixture.owners, mixture.weights, minlength=2)
    if np.sort(found)[-2] < min(_LEAST_SECOND_CLASS, np.sort(expected)[-2] / 2):
        return Support.NONE

    components_before, classes_before = _share_divergences(mixture, before.soft[:-1])
    components_after, classes_after = _share_divergences(mixture, after.soft[:-1])
    misfit = _mean_shift(components, seen, before.soft[:-1], is_familiar) + components_before
    # A class may be larger or smaller than in the model, unless it is the correction that makes it so.
    odd_shares = components_after - min(classes_before, classes_after)
    is_restored = ~(sample[stops < 0] > CLIPPED).any(axis=0)  # darkening cannot recover a clipped value
    shift = _mean_shift(components, corrected, after.soft[:-1], is_familiar & is_restored)
    residual = shift + _WEIGHT_OF_SHARES * odd_shares
    limit = slack * min(_MOST_RESIDUAL, _MOST_RESIDUAL_SHARE * misfit)
    # In grey, a darker material looks just like less light, however small the residual.
    if residual < _CLEAR_SHARE * limit and not is_grey(sample):
        return Support.CLEAR
    return Support.PLAUSIBLE if residual < limit else Support.NONE


def _share_divergences(mixture: Mixture, responsibilities: Planes) -> tuple[float, float]:
    """The Kullback-Leibler divergences of the components' shares, and of the classes', from the mixture's."""
    weights, _, _, owners = mixture.gaussians
    shares = responsibilities.mean(axis=1) + 1e-9
    class_shares, class_weights = np.bincount(owners, shares), np.bincount(owners, weights)
    of_classes = class_shares @ np.log(class_shares / class_weights)
    return float(shares @ np.log(shares / weights)), float(of_classes)


def _mean_shift(
    mixture: Mixture, colors: Planes, responsibilities: Planes, is_counted: NDArray[np.bool_]
) -> float:
    """What EM would gain by moving the means, in nats a pixel. Uncounted pixels are taken to lie on their means."""
    counted = responsibilities * is_counted
    offsets = counted @ colors.T - counted.sum(axis=1, keepdims=True) * mixture.means
    distances = np.einsum("ka,kab,kb->k", offsets, np.linalg.inv(mixture.covariances), offsets)
    return float(np.sum(distances / (responsibilities.sum(axis=1) + 1e-3)) / (2 * colors.shape[1]))
