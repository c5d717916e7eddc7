"""Edge-aware smoothing: the probabilities agree with their neighbours on a small grid, then are enlarged.

Colour differences are measured against the spread of the image's colours, so the constants hold in every space.
They were tuned on the training images of five labelled jobs at strength 1, and on those of BSDS500 at strength 4.
"""

import math

import numpy as np

from segment.base.planes import Bytes, Planes, padded
from segment.base.workers import Workers
from segment.color.pixels import centres
from segment.color.spaces import convert
from segment.mixture.mixture import Mixture
from segment.model.grid.links import TINY, Links, softmax
from segment.model.grid.reduced import Reduced, planes_with_slack, reduce_planes, shape_within
from segment.model.grid.upsampling import JointBilateralUpsampler
from segment.model.posterior import PosteriorMap, SpatialPosterior
from segment_kernels.enlarge import normalise, weigh_votes

# The grid has this many cells at any resolution. Above strength 1, it is divided by this power of the strength.
_CELLS, _COARSENING = 30_000, 1.3
_SAMPLES_PER_CELL = 9  # more gives steadier means, and takes longer
_LEAST_PIXELS_PER_CELL = 4  # at strength 1 or less, where one noisy pixel would pass for an edge
_FULL_STRENGTH = 4.0  # suits whole objects in photographs, whereas 1 spares thin and small ones
_REACH = 0.3  # A cell's influence falls by a factor e over this share of the image's side.
# It falls as much across an edge of this contrast, which is multiplied by this power of the strength.
_EDGE, _EDGE_GROWTH = 0.32, 1.7
_ROUNDS = (5, 11)  # at strength 1, and at full strength
# At full strength, votes are divided by this power of their class's share, so that no class takes over.
_CLASS_BALANCE = 0.5
_LEAST_SHARE = np.float32(1e-3)
_NEIGHBOUR_POWER = 2.0  # above 1, each round favours the local majority
_UNARY_POWER = 0.3  # More trusts a cell's own probabilities, which keeps both detail and noise.
_UNARY_FLOOR = np.float32(0.01)  # no cell is so sure of its class that its neighbours cannot outvote it
_TOLERANCE = 3.6  # The upsampling's colour range, in standard deviations of the image's colours.
# A pixel keeps its class against all neighbours at odds of _OWN_VOTE ** (-1 / _OWN_POWER), or 10 ** 16,
# which flat colours reach and noise does not.
_OWN_POWER = 0.25
_OWN_VOTE = 1e-4
_LEAST_STRENGTH = 1e-5  # keeps the constants that it scales within float32


class SmoothedPosterior(SpatialPosterior):
    """A pixel's own probabilities, tempered, times the votes of the nearby cells that look like it."""

    def __init__(self, own: PosteriorMap, strength: float, workers: Workers) -> None:
        super().__init__(own.pixels, own.mixture, own.space)
        # Probabilities of colour alone are quicker to make here, where the colours are at hand.
        self._own = own if isinstance(own, SpatialPosterior) else None
        strength = max(strength, _LEAST_STRENGTH)
        fullness = min(strength / _FULL_STRENGTH, 1.0)
        cells = self._cells(max(strength, 1.0), workers)
        alone, colors = cells.planes[: self.classes], cells.planes[self.classes :]
        deviations = _deviations(colors, cells.coverage, self.mixture)
        links = Links.between(
            colors / (deviations[:, None, None] * np.float32(_EDGE * strength**_EDGE_GROWTH)),
            cells.counted,
            _REACH * math.sqrt(cells.coverage.size),
        )
        rounds = round(float(np.interp(strength, (1, _FULL_STRENGTH), _ROUNDS)))
        beliefs = _mean_field(alone, cells.coverage, links, rounds, _CLASS_BALANCE * fullness)
        self._upsampler = JointBilateralUpsampler(
            colors, beliefs * cells.counted, deviations * _TOLERANCE, side=2
        )
        # Towards strength 0 the pixel's own probabilities take over entirely.
        self._power, self._floor = _OWN_POWER**fullness, _OWN_VOTE / fullness**3

    def weigh(self, span: slice) -> tuple[Planes, Bytes]:
        size, colors = span.stop - span.start, self.colors(span)
        if self._own is None:
            prediction = self.mixture.classify(colors, size, soft=True)
            own, unfamiliar = prediction.soft[:-1], prediction.unfamiliar
        else:
            own, unfamiliar = self._own.weigh(span)
        votes = self._upsampler.votes(colors, span, self.pixels.shape)
        weigh_votes(own, self._power, self._floor, votes)
        normalise(colors[0, : padded(size)], 0.0, votes)
        return votes, unfamiliar

    def _cells(self, coarseness: float, workers: Workers) -> Reduced:
        """Each cell's mean probabilities and then its mean colour, from a few of its pixels."""
        sample, most = self.pixels, math.ceil(_CELLS / coarseness**_COARSENING)
        shape = shape_within(sample.shape, _CELLS * _SAMPLES_PER_CELL)
        rows, columns = map(centres, sample.shape, shape)
        if shape != sample.shape:
            sample = sample.take(rows[:, None], columns)
        given = None if self._own is None else self._own.sampled(rows, columns).reshape(self.classes, -1)

        def probabilities_and_colors(span: slice) -> Planes:
            colors = convert(planes_with_slack(sample, span), self.space)
            if given is None:
                soft = self.mixture.classify(colors, colors.shape[1], soft=True).soft[:-1]
            else:
                soft = given.take(span.start + np.arange(colors.shape[1]), axis=1, mode="clip")
                soft[:, np.isnan(colors[0])] = 0
            return np.concatenate([soft, colors])

        planes = self.classes + self.mixture.means.shape[1]
        grid = shape_within(shape, min(most, math.ceil(sample.size * coarseness / _LEAST_PIXELS_PER_CELL)))
        return reduce_planes(probabilities_and_colors, planes, shape, grid, workers)


def _deviations(colors: Planes, coverage: Planes, mixture: Mixture) -> Planes:
    """(D,): the spread of the cells' colours, and at least that of the tightest component."""
    weights, values = (coverage / max(coverage.sum(), TINY)).ravel(), colors.reshape(len(colors), -1)
    offsets = values - (values * weights).sum(axis=1, keepdims=True)
    least = np.einsum("kdd->kd", mixture.covariances).min(axis=0)
    deviations: Planes = np.sqrt((offsets**2 * weights).sum(axis=1) + least).astype(np.float32)
    return deviations


def _mean_field(own: Planes, coverage: Planes, links: Links, rounds: int, balance: float) -> Planes:
    """Rounds like those of mean-field inference: each cell weighs its own posterior against its neighbours'."""
    beliefs = own + TINY
    unary = np.log(own + _UNARY_FLOOR) * np.float32(_UNARY_POWER)
    shares = (own * coverage).sum(axis=(1, 2), keepdims=True) / max(coverage.sum(), TINY)
    unary -= np.log(shares + _LEAST_SHARE) * np.float32(balance)
    for _ in range(rounds):
        beliefs *= coverage + TINY
        np.log(links.spread(beliefs), out=beliefs)
        beliefs *= np.float32(_NEIGHBOUR_POWER)
        beliefs += unary
        softmax(beliefs)
    return beliefs
