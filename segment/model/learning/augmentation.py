"""Made-up borders between classes. Strokes keep away from real ones, where the surroundings mislead."""

import numpy as np

from segment.base.planes import Planes
from segment.model.learning.pyramid import CONTRASTS, DIRECTIONS, LEVELS

_FARTHEST = 64.0  # pixels from the border; each doubling of the distance is as likely
_BLUR = 0.37  # a level shows a border as a logistic curve, whose scale is this share of its square
_EDGE_CONTRAST = 0.3  # of a step of 1 in lightness, summed across it
_GRADIENT_PER_CONTRAST = 2.5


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
