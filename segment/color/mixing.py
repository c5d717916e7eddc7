"""How colours mix along an edge, in each space."""

import numpy as np

from segment.base.planes import Doubles
from segment.color.spaces import convert_rows, linear_to_srgb
from segment.mixture.blending import Mixer, mix_evenly

# Black as the cube root in Lab's formula sees it: more light moves a colour straight away from here.
LAB_ORIGIN = np.array([-16.0, 0.0, 0.0])
_ROOTS_OF_LAB = np.array([[1 / 116, 1 / 116, 1 / 116], [1 / 500, 0, 0], [0, 0, -1 / 200]])
_RGB_OF_XYZ = np.linalg.inv(
    [[0.4339499, 0.2126729, 0.0177566], [0.3762098, 0.7151521, 0.1094679], [0.1898403, 0.0721750, 0.8727755]]
)


def _lab_to_srgb(lab: Doubles) -> Doubles:
    """(..., 3) Lab as sRGB from 0 to 255."""
    roots = (lab - LAB_ORIGIN) @ _ROOTS_OF_LAB
    linear = (np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * (108 / 841)) @ _RGB_OF_XYZ).clip(0, 1)
    return np.asarray(255 * linear_to_srgb(linear))


def _mix_in_lab(ends: Doubles) -> Doubles:
    mixed = mix_evenly(_lab_to_srgb(ends))
    return convert_rows(mixed.reshape(-1, 3), "lab").reshape(mixed.shape)


def mixer_of(space: str) -> Mixer:
    """Resizing and JPEG mix stored values, whose straight lines are curves in Lab."""
    return _mix_in_lab if space == "lab" else mix_evenly
