"""The gains in linear RGB under which a mixture finds a sample of colours likeliest.

The classes' weights are fitted to the sample as well, so that more of a dark class is not taken for less light.
Whether light is really the cause is for ``support.py`` to say. The constants were tuned on the training photographs
of BSDS500, and ``scripts/evaluate.py DATA light`` shows their effect.
"""

import math
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from segment.base.planes import Doubles, Planes
from segment.color.spaces import USUAL_NOISE
from segment.light.sampling import is_grey
from segment.light.support import Support, support_for
from segment.mixture.mixture import Mixture
from segment_kernels.light_likelihood import WORK_ROWS, maximize, transform_sample

_FEW, _MORE = 256, 1024  # pixels of the sample, for the coarse search and for the fine one
_UNCHANGED = np.zeros(3)
# The search starts from neutral, warm and cool light, at every half stop.
_CASTS = np.array([[0, 0, 0], [0.35, 0, -0.5], [-0.35, 0, 0.5]])
_STARTS = (np.arange(-3, 4.5, 0.5)[:, None, None] + _CASTS).reshape(-1, 3)
_BLUR_IN_NOISES = 2.0  # widens tight components, so that they are found from afar
_OUTLIER_SHARE = 0.05  # the share of colours that the model need not explain
# A Gaussian prior on the light. These are its standard deviations in exposure, warmth and tint, in stops.
_PRIOR_DEVIATIONS = np.array([[4.0], [1.5], [0.4]])
_CHANGES = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]]) / _PRIOR_DEVIATIONS
_PRIOR = _CHANGES.T @ _CHANGES
_LAST_PRIOR = _PRIOR / 10  # once a change is certain, its size should not be understated
_NO_CAST = 1e4 * (np.eye(3) - 1 / 3)  # a prior that holds the three gains equal
# What other light must gain, in nats a pixel: more if the classes' shares diverge from the model's.
# Lower values find smaller changes, and call more images unlike the model's.
_LEAST_GAIN, _GAIN_PER_DIVERGENCE, _CLEAR_GAIN = 0.18, 0.4, 0.45
# What a colour cast must gain over a change of exposure alone. Less mistakes a swatch's error for a cast.
_CAST_GAIN_PER_SQUARE_STOP, _CLEAR_CAST_GAIN = 2.0, 0.3
# More steps or finer tolerances would cost time for little change.
_MOST_STEPS, _TOLERANCE, _LAST_TOLERANCE = 12, 3e-3, 1e-4
_SAME_START = 0.15  # Starts within so many stops lead to one maximum.
# An estimate that misses the limits of its support by this factor is not worth the whole sample.
_SLACK = 1.5
_WIDTHS = (0.2, 1.0)  # the range of the factor by which ``narrowed`` multiplies the covariances
# These are the finite difference in that factor, and the steps of EM on it.
_WIDTH_DIFFERENCE, _WIDTH_ROUNDS = 0.02, 3


class _Geometry(NamedTuple):
    curves: Doubles  # the factors of the Jacobian, as ``transform_sample`` takes them
    volume: float  # of the space, over which outliers are spread evenly


class _Maximum(NamedTuple):
    value: float
    stops: Doubles


_GEOMETRY = {
    "lab": _Geometry(
        np.array([[1 / 116, a, b, 4 / 29, 6 / 29, -2] for a, b in [(1 / 500, 0), (0, 0), (0, -1 / 200)]]), 1e6
    ),
    "rgb": _Geometry(np.array([[*row, 0.055 * 255, 0.095 * 255, -1.4] for row in np.eye(3)]), 256.0**3),
}


def likeliest_stops(sample: Planes, mixture: Mixture, space: str) -> tuple[Doubles, Support]:
    """The (3,) stops by which to brighten sRGB planes for a mixture in lab or rgb, and how well they explain them.

    This is the maximum a posteriori estimate of von Kries gains. It is 0 unless it raises the likelihood clearly.
    """
    blur = (_BLUR_IN_NOISES * USUAL_NOISE[space]) ** 2 * np.eye(3)
    blurred = Mixture(mixture.weights, mixture.means, mixture.covariances + blur, mixture.owners)
    rough = _Likelihood(sample[:, :_FEW], blurred, space)
    fine = _Likelihood(sample[:, :_MORE], mixture, space)
    best_start = rough.best(_STARTS).stops
    origins = [_UNCHANGED, best_start] if best_start.any() else [_UNCHANGED]
    maxima = [rough.maximize(origin, tolerance=1e-2).stops for origin in origins]
    stops = fine.maximize([_UNCHANGED, *maxima], _TOLERANCE).stops
    if not (stops.any() and _is_clear(fine, stops)):
        return _UNCHANGED, Support.NONE
    return _refined(np.array([stops, *maxima, *origins]), sample, mixture, space)


def _refined(starts: Doubles, sample: Planes, mixture: Mixture, space: str) -> tuple[Doubles, Support]:
    """Where colours lie along a ridge, as browns do, the first of the starts may be at a neighbouring maximum."""
    part, whole = (_Likelihood(some, mixture, space, _LAST_PRIOR) for some in (sample[:, :_MORE], sample))
    is_repeated = np.tril(np.abs(starts - starts[:, None]).max(axis=2) <= _SAME_START, -1).any(axis=1)
    maxima = [part.maximize(start, _TOLERANCE).stops for start in starts[~is_repeated]]
    stops = whole.best(maxima).stops if len(maxima) > 1 else maxima[0]
    for _ in range(_WIDTH_ROUNDS):
        part = part.narrowed(stops)
        stops = part.maximize(stops, _TOLERANCE).stops
    early = _without_doubtful_cast(part, stops, _TOLERANCE)
    if support_for(early, sample, mixture, space, _SLACK) is Support.NONE:
        return early, Support.NONE
    whole.width = part.width
    stops = _without_doubtful_cast(whole, whole.maximize(stops, _LAST_TOLERANCE).stops, _LAST_TOLERANCE)
    return stops, support_for(stops, sample, mixture, space)


def _without_doubtful_cast(likelihood: "_Likelihood", stops: Doubles, tolerance: float) -> Doubles:
    """A change of exposure alone, if that does nearly as well: swatches seldom have quite the scene's colours."""
    uncast = copy(likelihood)
    uncast.prior = likelihood.prior + _NO_CAST
    exposure = uncast.maximize(np.full(3, sorted(stops)[1]), tolerance).stops
    gain = likelihood.at(stops) - likelihood.at(exposure)
    is_doubtful = gain < min(_CAST_GAIN_PER_SQUARE_STOP * np.ptp(stops) ** 2, _CLEAR_CAST_GAIN)
    return exposure if is_doubtful else stops


def _is_clear(likelihood: "_Likelihood", stops: Doubles) -> bool:
    """Whether those stops explain the sample so much better than none that they are worth refining."""
    same, (other, divergence) = likelihood.at(_UNCHANGED), likelihood.with_divergence(stops)
    least = min(_LEAST_GAIN + _GAIN_PER_DIVERGENCE * divergence, _CLEAR_GAIN)
    if other - same <= least:
        return False
    same, other = (likelihood.narrowed(trial).narrowed(trial).at(trial) for trial in (_UNCHANGED, stops))
    return other - same > least


class _Likelihood:
    """The mean log-likelihood of a sample, with the prior, against the (3,) stops by which it is brightened."""

    def __init__(self, sample: Planes, mixture: Mixture, space: str, prior: Doubles = _PRIOR) -> None:
        self.prior, self._mixture, self.width = prior, mixture, 1.0
        self._weights: Doubles = np.bincount(mixture.owners, mixture.weights).astype(np.float64)
        self._is_grey = is_grey(sample)
        size, (curves, volume) = sample.shape[1], _GEOMETRY[space]
        work = np.empty((WORK_ROWS + len(self._weights), size), np.float32)
        self._shares = np.empty_like(self._weights)
        self._scratch = work, np.empty(size, np.uint8), mixture.room()
        # Without the Jacobian, the best light would squeeze every colour into the tightest component.
        sample, is_lab = np.ascontiguousarray(sample), space == "lab"
        transform_sample(sample, 0, 0, 0, is_lab, curves, work[:3], work[3])
        jacobian_power = 1 / 3 if self._is_grey else 1.0  # grey stretches along one axis of the three
        offsets = math.log2(volume / _OUTLIER_SHARE) - jacobian_power * work[3]
        self._seen = sample, is_lab, curves, offsets, jacobian_power

    def maximize(self, starts: ArrayLike, tolerance: float, steps: int = _MOST_STEPS) -> _Maximum:
        """By Newton's steps from the best of one or more starts."""
        stops, (mixing, means, covariances, owners) = np.empty(3), self._mixture.gaussians
        widened, components = covariances * self.width, len(self._mixture.weights)
        mixture = mixing, means, widened, owners, components, self._weights
        search = np.array(starts, ndmin=2), steps, tolerance
        arguments: Any = *self._seen, self.prior, *mixture, *search, stops, self._shares, *self._scratch
        value = maximize(*arguments)
        return _Maximum(value, stops)

    def best(self, trials: ArrayLike) -> _Maximum:
        return self.maximize(trials, 0, steps=0)

    def at(self, stops: Doubles) -> float:
        return self.best(stops).value

    def with_divergence(self, stops: Doubles) -> tuple[float, float]:
        """The value ``at`` those stops, and how far the classes' shares are from the mixture's there, in nats."""
        value = self.at(stops)
        return value, float(self._shares @ np.log(self._shares / self._weights))

    def narrowed(self, stops: Doubles) -> "_Likelihood":
        """With components as wide as the sample's colours under those stops, by one step of EM.

        Many are wider, for a noise floor or to allow for shade, and the Jacobian would brighten an image to fill them.
        """
        if self._is_grey:  # Grey varies along one axis only, so its width says nothing about the other two.
            return self
        other = copy(self)
        other.width *= 1 + _WIDTH_DIFFERENCE
        slope = (other.at(stops) - self.at(stops)) / _WIDTH_DIFFERENCE
        other.width = min(max(self.width * (1 + slope * 2 / 3), _WIDTHS[0]), _WIDTHS[1])
        return other
