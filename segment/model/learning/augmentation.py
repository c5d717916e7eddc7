"""Data augmentation: samples under other light, and near made-up borders, because strokes keep away from real ones."""

import numpy as np

from segment.base.planes import Planes
from segment.model.learning.pyramid import BLACK_OFFSET, CONTRASTS, DIRECTIONS, LEVELS, sample_kinds

_FARTHEST = 64.0  # pixels from the border; each doubling of the distance is as likely
_BLUR = 0.37  # a level shows a border as a logistic curve, whose scale is this share of its square
_EDGE_CONTRAST = 0.3  # of a step of 1 in lightness, summed across it
_GRADIENT_PER_CONTRAST = 2.5

# Standard deviations of the changes, as logarithms of factors. In Lab they act on the cube root of the light.
_EXPOSURE, _GAMMA, _SATURATION = 0.15, 0.25, 0.2
_WHITE_BALANCE = 0.05  # of a* and b*, as a share of the lightness
_HUE = 0.1
_BAND_GAIN, _BAND_BALANCE = 0.15, 0.03
_MID_GREY = 70.0


def augment_borders(own: Planes, other: Planes, channels: int, random: np.random.Generator) -> Planes:
    """The (rows, N) samples as they would be near a straight border with the ``other`` ones."""
    distances = _FARTHEST ** random.random(own.shape[1], np.float32) - 1
    step = np.abs(own[channels] - other[channels])
    mixed, row = own.copy(), channels
    for level in LEVELS:
        scale = _BLUR * (1 << level)
        share = 1 / (1 + np.exp(distances / scale))
        slope = step * share * (1 - share) / scale
        colors, row = slice(row, row + channels), row + channels
        mixed[colors] += share * (other[colors] - own[colors])
        for finer in CONTRASTS[level]:
            texture = (1 - share) * np.exp(own[row]) + share * np.exp(other[row])
            mixed[row] = np.log(texture + slope * (_EDGE_CONTRAST * (1 << finer)))
            row += 1
        for finer in DIRECTIONS[level]:
            edge = slope * (1 << finer)
            mixed[row] += (1 - own[row]) * edge / (edge + _GRADIENT_PER_CONTRAST * texture)
            row += 1
    return mixed


def augment_light(samples: Planes, channels: int, space: str, random: np.random.Generator) -> Planes:
    """(rows, N) samples, each as another camera might have shown it."""
    kinds = np.array(sample_kinds(channels))[: len(samples)]
    # Some samples hardly change, so that classes which differ only in shade stay apart in the usual light.
    strengths = random.random(samples.shape[1], np.float32) * 3**0.5

    def change(deviation: float, *shape: int) -> Planes:
        return np.asarray(
            random.standard_normal((*shape, samples.shape[1]), np.float32) * (strengths * deviation)
        )

    changed = samples.copy()
    colors = samples[kinds == "color"].reshape(-1, channels, samples.shape[1])
    if space == "lab":
        exposure, gamma = change(_EXPOSURE), change(_GAMMA)
        lightness = ((colors[:, 0] + BLACK_OFFSET) / _MID_GREY) ** np.exp(gamma) * (
            np.exp(exposure) * _MID_GREY
        )
        chroma = colors[:, 1:] + colors[:, :0:-1] * (change(_HUE) * np.array([[1], [-1]], np.float32))
        colors[:, 1:] = chroma * np.exp(exposure + change(_SATURATION))
        colors[:, 1:] += lightness[:, None] * change(_WHITE_BALANCE, 2)
        colors[:, 0] = lightness - BLACK_OFFSET
        exposure += gamma
    else:
        exposure = change(_BAND_GAIN)
        colors *= np.exp(exposure + change(_BAND_BALANCE, channels))
    changed[kinds == "color"] = colors.reshape(-1, samples.shape[1])
    changed[kinds == "contrast"] += exposure
    return changed
