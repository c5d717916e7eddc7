"""The map from a photograph's colours to true ones, fitted to the card's patches.

A camera mixes linear light, bends it by a tone curve, and then changes the saturation. The map undoes those in turn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import CHUNK, Doubles, Planes, planes_of
from segment.base.workers import Workers, spans
from segment.color.card.difference import difference_terms
from segment.color.deep import DeepPixels
from segment.color.pixels import BytePixels, Pixels, copy_rows
from segment.color.spaces import convert_rows, srgb_to_linear
from segment_kernels.card_correction import correct

# X-Rite's values for the ColorChecker Classic made since November 2014, adapted to sRGB by Bradford's method.
TRUE_COLORS = np.reshape(
    list(
        bytes.fromhex(
            "744f41 c5907f 5b789b 5b6c40 837faf 5fbdac  e07c30 455aa7 c5505f 5d3a68 9cbb3a e3a127 "
            "283e91 3d9346 b23639 ecc80f bf4f92 0085a5  f1f2eb c9cac9 a1a3a3 797979 535455 323232"
        )
    ),
    (24, 3),
).astype(np.float64)

# What a unit of each parameter costs, in CIEDE2000: the matrix, the curve, the flare and the saturation. More keeps the
# map plain for colours that are not on the card, and follows the camera less. ``evaluate.py DATA cards`` shows both.
_STIFFNESS = np.repeat([0.0, 1, 1, 5], [9, 2, 1, 6])
_USUAL_ERROR = 6.0  # A patch with this error has half the weight, so that a covered one stands out.
_SLACK = 100.0  # levels beyond black and white, from which the fit can still find its way back
_ROUNDS, _NUDGE = 25, 2e-3  # the most steps of the fit, and the finite difference for its slopes
_DAMPINGS = 10.0 ** np.arange(-1, 5)  # each round tries them all, and keeps the best
_ACROSS = ~np.eye(3, dtype=np.bool_)


class Correction(NamedTuple):
    """The arguments of the kernel ``correct``."""

    saturation: Planes
    curve: Planes
    matrix: Planes

    def of_colors(self, colors: Doubles, slack: float = 0.0) -> Doubles:
        """(N, 3) sRGB colours, corrected. They may lie ``slack`` beyond black and white."""
        correct(*self, slack, planes := planes_of(colors))
        return planes[:, : len(colors)].T.astype(np.float64)

    def errors(self, patches: Doubles) -> Doubles:
        """(24,): the CIEDE2000 that is left on each patch."""
        return np.asarray(np.linalg.norm(_terms(self.of_colors(patches)[None])[0], axis=0))

    def of_pixels(self, pixels: Pixels, workers: Workers) -> Pixels:
        """8-bit pixels stay so, and keep their fast paths."""
        dtype = np.uint8 if isinstance(pixels, BytePixels) else np.float32
        values = np.empty((3, pixels.size), dtype)

        def fill(span: slice) -> None:
            correct(*self, 0.0, planes := pixels.planes(span))
            rounded = np.rint(planes, out=planes) if dtype is np.uint8 else planes
            values[:, span] = rounded[:, : span.stop - span.start]

        workers.map(fill, spans(pixels.size, CHUNK))
        image = values.T.reshape(*pixels.shape, 3)
        changed = (
            BytePixels.packed(image, 3, workers)
            if dtype is np.uint8
            else DeepPixels(copy_rows(image, np.empty(image.shape, dtype)), 3, 1.0, 255.0, (0, 255))
        )
        if pixels.has_uncounted:
            changed.hide(pixels.counted(), workers)
        return changed.standing_for(pixels)


def fit_correction(patches: Doubles, used: NDArray[np.bool_]) -> Correction:
    """Levenberg-Marquardt on the CIEDE2000 of the ``used`` ones of (24, 3) sRGB colours."""
    light = srgb_to_linear(patches[used] / 255)
    level = light.mean()  # Dividing by it keeps the parameters near 1, and apart, at any exposure.

    def correction_of(parameters: Doubles) -> Correction:
        saturation = np.zeros((3, 3))
        saturation[_ACROSS] = parameters[12:]
        saturation += np.diag(1 - saturation.sum(axis=1))  # greys stay as they are
        # A positive power and shoulder keep the curve rising, also beyond the card's white.
        power, shoulder = np.exp(parameters[9]), max(parameters[10], 0)
        mixing, flare = parameters[:9].reshape(3, 3), np.full(3, parameters[11] / 3)
        curve, matrix = (power, shoulder), np.column_stack([mixing / level**power, mixing @ flare])
        return Correction(*(np.array(part, np.float32) for part in (saturation, curve, matrix)))

    def residuals(trials: Doubles) -> Doubles:
        colors = np.array([correction_of(trial).of_colors(patches, _SLACK) for trial in trials])
        terms = _terms(colors)[..., used]
        squares = np.square(terms).sum(axis=1, keepdims=True) / _USUAL_ERROR**2 + 1e-12
        terms *= np.sqrt(np.log1p(squares) / squares)  # Cauchy's loss
        return np.hstack([terms.reshape(len(trials), -1), trials * _STIFFNESS])

    parameters, unit = np.zeros(len(_STIFFNESS)), np.eye(len(_STIFFNESS))
    parameters[:9] = np.diag(
        srgb_to_linear(TRUE_COLORS[used] / 255).mean(axis=0) * level / light.mean(axis=0)
    ).ravel()
    for _ in range(_ROUNDS):
        here, *nudged = residuals(np.vstack([parameters, parameters + _NUDGE * unit]))
        slopes = (np.array(nudged) - here) / _NUDGE
        curvatures = slopes @ slopes.T + _DAMPINGS[:, None, None] * unit
        trials = parameters - np.linalg.solve(curvatures, slopes @ here)
        costs = np.square(residuals(trials)).sum(axis=1)
        if not costs.min() < 0.999 * (here @ here):
            break
        parameters = trials[costs.argmin()]
    return correction_of(parameters)


def _terms(colors: Doubles) -> Doubles:
    """(trials, 3, 24): how (trials, 24, 3) sRGB colours differ from the true ones."""
    # The true cyan lies beyond sRGB, so less than no red is no error.
    colors = np.where(TRUE_COLORS > 0, colors, colors.clip(0))
    found = convert_rows(colors.reshape(-1, 3), "lab").T.reshape(3, *colors.shape[:2])
    true = convert_rows(TRUE_COLORS, "lab").T[:, None]
    return difference_terms(true, found).swapaxes(0, 1)
