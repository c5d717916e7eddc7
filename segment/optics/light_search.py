"""The gains in linear RGB under which a mixture finds a sample of colours likeliest.

The classes' weights are fitted to the sample as well, so that more of a dark class is not taken for less light.
The constants were tuned on the training photographs of BSDS500.
"""

import math
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.mixtures.mixture import Mixture
from segment.pixels.relighting import exposed
from segment.pixels.spaces import USUAL_NOISE, convert
from segment.points.planes import Doubles, Planes
from segment_kernels.exposure import CLIPPED, log_stretch, refit_shares

_FEW, _MORE = 256, 1024  # of the sample: to find the way, and to judge what was found
_CASTS = np.array([[0, 0, 0], [0.35, 0, -0.5], [-0.35, 0, 0.5]])
_STARTS = (np.arange(-3, 4.5, 0.5)[:, None, None] + _CASTS).reshape(-1, 3)
_BLUR_IN_NOISES = 2.0  # widens tight components, so that they are found from afar
_SHARE_ROUNDS = 3
_STRAYS = 0.05  # the share of colours that the model need not explain
# Less change is likelier: so many stops of exposure, warmth or tint cost half a nat for each pixel.
_COSTLY_STOPS = np.array([[4.0], [1.5], [0.4]])
_CHANGES = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]]) / _COSTLY_STOPS
_PRIOR = _CHANGES.T @ _CHANGES
_LAST_PRIOR = _PRIOR / 10  # once a change is certain, its size should not be understated
_NO_CAST = 1e4 * (np.eye(3) - 1 / 3)
# In nats for each pixel. Other light must gain more the less the image resembles the model in its shares.
_LEAST_GAIN, _GAIN_PER_SURPRISE, _CLEAR_GAIN = 0.18, 0.4, 0.45
_CAST_GAIN_PER_SQUARE_STOP, _CLEAR_CAST_GAIN = 2.0, 0.3
_NUDGE = 0.002
_NUDGES = np.vstack([np.zeros(3), np.eye(3) * _NUDGE])
_STRIDES = np.array([[0.4], [1], [2.5], [6]])
_MOST_STEPS = 12
_WIDTHS = (0.2, 1.0)  # the range of the factor on all covariances
_WIDTH_NUDGE, _WIDTH_ROUNDS = 0.02, 3


class _Geometry(NamedTuple):
    curves: Doubles  # for ``log_stretch``
    volume: float  # of all colours


_GEOMETRY = {
    "lab": _Geometry(
        np.array([[1 / 116, a, b, 4 / 29, 6 / 29, -2] for a, b in [(1 / 500, 0), (0, 0), (0, -1 / 200)]]), 1e6
    ),
    "rgb": _Geometry(np.array([[*row, 0.055 * 255, 0.095 * 255, -1.4] for row in np.eye(3)]), 256.0**3),
}


def likeliest_stops(sample: Planes, mixture: Mixture, space: str, start: Doubles, is_undone: bool) -> Doubles:
    """The (3,) stops by which to brighten sRGB planes for a mixture in lab or rgb.

    If the ``start`` is 0, so are they, unless the evidence is clear. Light that is only told, to a tenth of a stop,
    and not undone, is found on fewer pixels and less finely.
    """
    blur = (_BLUR_IN_NOISES * USUAL_NOISE[space]) ** 2 * np.eye(3)
    blurred = Mixture(mixture.weights, mixture.means, mixture.covariances + blur, mixture.owners)
    rough, fine = (
        _Likelihood(sample[:, :_FEW], blurred, space),
        _Likelihood(sample[:, :_MORE], mixture, space),
    )
    origins = dict.fromkeys([tuple(start), tuple(rough.best(_STARTS))])  # in the same light, these are one
    peaks = [rough.climb(np.array(origin), tolerance=1e-2) for origin in origins]
    stops = fine.climb(fine.best(np.array([start, *peaks])), tolerance=3e-3)
    if not start.any() and not (stops.any() and _is_clear(fine, stops)):
        return start
    # Where colours lie along a ridge, as browns do, the blur and the prior may have led to a neighbouring peak.
    free = whole = _Likelihood(sample[:, :_MORE], mixture, space, _LAST_PRIOR)
    others, tolerance = [free.best(np.array(peaks))], 3e-3
    if is_undone:
        whole, others, tolerance = (
            _Likelihood(sample, mixture, space, _LAST_PRIOR),
            [*peaks, *map(np.array, origins)],
            1e-4,
        )
    stops = whole.best(np.array([free.climb(origin, tolerance=3e-3) for origin in (stops, *others)]))
    for _ in range(_WIDTH_ROUNDS):
        whole = whole.narrowed(stops)
        stops = whole.climb(stops, tolerance)
    return stops if start.any() else _without_doubtful_cast(whole, stops, tolerance)


def _without_doubtful_cast(likelihood: "_Likelihood", stops: Doubles, tolerance: float) -> Doubles:
    """A change of exposure alone, if that does nearly as well: swatches seldom have quite the scene's colours."""
    uncast = copy(likelihood)
    uncast.prior = likelihood.prior + _NO_CAST
    exposure = uncast.climb(np.full(3, np.median(stops)), tolerance)
    gain = likelihood.at(stops)[0] - likelihood.at(exposure)[0]
    is_doubtful = gain < min(_CAST_GAIN_PER_SQUARE_STOP * np.ptp(stops) ** 2, _CLEAR_CAST_GAIN)
    return exposure if is_doubtful else stops


def _is_clear(likelihood: "_Likelihood", stops: Doubles) -> bool:
    """Whether those stops explain the sample so much better than none that its content cannot be the cause."""
    none = np.zeros(3)
    (same, _), (other, surprise) = likelihood.at(none), likelihood.at(stops)
    least = min(_LEAST_GAIN + _GAIN_PER_SURPRISE * surprise, _CLEAR_GAIN)
    if other - same <= least:
        return False
    same, other = (likelihood.narrowed(trial).narrowed(trial).at(trial)[0] for trial in (none, stops))
    return other - same > least


class _Likelihood:
    """The log-likelihood of a sample under trials: rows (G, 3) of the stops by which it is brightened."""

    def __init__(self, sample: Planes, mixture: Mixture, space: str, prior: Doubles = _PRIOR) -> None:
        self._sample, self._mixture, self._space = np.ascontiguousarray(sample), mixture, space
        self.prior, self._weights = prior, np.bincount(mixture.owners, mixture.weights).astype(np.float64)
        self._unclipped = (sample <= CLIPPED).astype(np.float32)
        self._width = 1.0
        self._is_grey = bool((sample[0] == sample[1:]).all())
        self._stretch = self._placed(np.zeros((1, 3)))[1]

    def best(self, trials: Doubles) -> Doubles:
        found: Doubles = trials[self._means(self._scores(trials)[0], trials).argmax()]
        return found

    def climb(self, stops: Doubles, tolerance: float) -> Doubles:
        """Newton's steps, with the curvature that the pixels' slopes imply (Berndt, Hall, Hall and Hausman)."""
        for _ in range(_MOST_STEPS):
            scores = self._scores(stops + _NUDGES)[0]
            slopes = (scores[1:] - scores[0]).astype(np.float64) / _NUDGE
            slope = slopes.mean(axis=1) - self.prior @ stops
            step = np.linalg.solve(slopes @ slopes.T / slopes.shape[1] + self.prior, slope)
            if slope @ step / 2 < tolerance:
                break
            trials = stops + _STRIDES * step
            values = self._means(self._scores(trials)[0], trials)
            if not values.max() > self._means(scores[:1], stops[None])[0]:
                break
            stops = trials[values.argmax()]
        return stops

    def at(self, stops: Doubles) -> tuple[float, float]:
        """The mean log-likelihood, and how far the classes' shares are from the mixture's, both in nats."""
        scores, (shares,) = self._scores(stops[None])
        return float(self._means(scores, stops[None])[0]), float(shares @ np.log(shares / self._weights))

    def narrowed(self, stops: Doubles) -> "_Likelihood":
        """With components as wide as the sample's colours under those stops, by one step of EM.

        Many are wider, for a noise floor or to allow for shade, and the Jacobian would brighten an image to fill them.
        """
        if self._is_grey:  # then the width along two axes is the noise floor's, and says nothing
            return self
        slope = (self._scaled(1 + _WIDTH_NUDGE).at(stops)[0] - self.at(stops)[0]) / _WIDTH_NUDGE
        return self._scaled(float(np.clip(self._width * (1 + slope * 2 / 3), *_WIDTHS)) / self._width)

    def _scaled(self, factor: float) -> "_Likelihood":
        scaled, mixture = copy(self), self._mixture
        blends = mixture.blends and mixture.blends._replace(covariances=mixture.blends.covariances * factor)
        scaled._mixture = replace(mixture, covariances=mixture.covariances * factor, blends=blends)
        scaled._width *= factor
        return scaled

    def _placed(self, trials: Doubles) -> tuple[Planes, Planes]:
        planes = convert(exposed(self._sample, trials), self._space)
        stretch = np.empty((len(trials), self._sample.shape[1]), np.float32)
        log_stretch(planes, _GEOMETRY[self._space].curves, stretch.ravel())
        return planes, stretch

    def _scores(self, trials: Doubles) -> tuple[Planes, Doubles]:
        """(G, N): each pixel's log-likelihood over that of a stray; and the (G, classes) fitted shares."""
        planes, jacobian = self._placed(trials)
        # Without the Jacobian, the best light would squeeze every colour into the tightest component.
        jacobian += trials.astype(np.float32) @ self._unclipped - self._stretch
        if self._is_grey:  # it stretches along one axis of the three
            jacobian /= 3
        jacobian += math.log2(_GEOMETRY[self._space].volume / _STRAYS)
        soft = self._mixture.classify(planes, planes.shape[1], soft=True).soft
        scores, shares = np.empty_like(jacobian), np.empty((len(trials), len(self._weights)))
        refit_shares(soft, jacobian.ravel(), self._weights, _SHARE_ROUNDS, shares, scores)
        return scores, shares

    def _means(self, scores: Planes, trials: Doubles) -> Doubles:
        """(G,): the mean log-likelihood of each trial, with the prior."""
        means: Doubles = (
            scores.mean(axis=1, dtype=np.float64) - (trials @ self.prior * trials).sum(axis=1) / 2
        )
        return means
