"""The gain in linear red, green and blue, in stops, between the same runs of pixels in two frames."""

import numpy as np
from numpy.typing import NDArray

from segment.base.planes import Doubles, Planes
from segment.light.relighting import brightened
from segment.video.probes import PROBES, quantile, run_means
from segment_kernels.exposure import to_stops
from segment_kernels.lanes import WIDTH

# The fewest runs that count as a part of the frame: 1% of it. With fewer, chance would interrupt fades.
LEAST_RUNS = 6
LEAST_STOPS = 0.02  # Less is about a level of sRGB, and following it would add up noise.
_BLACK, _WHITE = 12, 250  # Darker and brighter values hardly follow the light.
_DARK = 20  # Darker runs may be a letterbox, which stays the same in any light.
_NOISE = 5.0  # Noise and compression move the mean of a run by up to so many levels.
_MISALIGNMENT = 0.3  # A pan is found to a pixel or two, which moves it by this share of the run's contrast.
_LEAST_DIFFERENCE = 1.5  # Two gains that are closer than this, in levels, cannot be told apart at a run.


class Comparison:
    """Of the probes of two frames. ``gain`` is the median one, whether or not all runs share it."""

    def __init__(self, earlier: Planes, later: Planes) -> None:
        self._probes = earlier, later
        self._before, self._after = before, after = _levels(earlier, WIDTH), _levels(later, WIDTH)
        contrast = np.sqrt(np.abs(run_means(earlier[1] ** 2) - run_means(earlier[1]) ** 2))
        self._tolerance = _NOISE + _MISALIGNMENT * contrast
        self._is_measurable = np.minimum(before, after) > _BLACK
        self.is_usable = np.asarray(self._is_measurable.any(axis=0))
        self._ratios = _stops_of(after) - _stops_of(before)
        self.gain = self._median_gain(self._is_measurable)

    def share_explained(self, gain: Doubles) -> float:
        errors = self._errors(gain)
        return np.count_nonzero(errors < 1) / len(errors) if len(errors) >= LEAST_RUNS else 0.0

    def misfit(self) -> float:
        """From 0 to 1: how badly the median gain explains the runs."""
        errors = self._errors(self.gain)
        return float(errors.clip(max=1).mean()) if len(errors) >= LEAST_RUNS else 1.0

    def followers(self) -> NDArray[np.bool_]:
        """The usable runs that the median gain explains better than no change does."""
        misses = _distances(brightened(self._before, self.gain), self._after)
        return self.is_usable & (misses < _distances(self._before, self._after))

    def shared_gain(self, least_runs: int) -> Doubles:
        """The median gain, unless so many runs have changed far less: then the rest has changed by itself."""
        none, runs = np.zeros(3), (self._before, self._after)
        if abs(self.gain).max() < LEAST_STOPS:
            return self.gain
        is_outlier = _distances(brightened(self._before, self.gain), self._after) > _NOISE
        rival = self._median_gain(self._is_measurable & is_outlier)
        is_less = 2 * LEAST_STOPS < abs(rival).max() < abs(self.gain).max() / 2
        # Whole runs see the smallest changes, and their quarters the narrowest parts of the frame.
        before, after = (_levels(probes, WIDTH // 4) for probes in self._probes)
        unchanged = _support(before, after, self.gain, none)
        # Runs that straddle an edge change by half, and their quarters give them away.
        is_rival = is_less and _support(before, after, self.gain, rival) > unchanged / 2
        if is_rival and _support(*runs, self.gain, rival) >= least_runs:
            return rival
        return none if max(unchanged, _support(*runs, self.gain, none)) >= least_runs else self.gain

    def _median_gain(self, chosen: NDArray[np.bool_]) -> Doubles:
        """A channel with too few ``chosen`` values takes the gain of the others."""
        is_known = chosen.sum(axis=1) >= LEAST_RUNS
        if not is_known.any():
            return np.zeros(3)
        ratios = self._ratios
        return np.array(
            [quantile(ratios[c][chosen[c]] if is_known[c] else ratios[chosen], 0.5) for c in range(3)]
        )

    def _errors(self, gain: Doubles) -> Planes:
        """Of the usable runs, in tolerances. The brighter frame is dimmed, since brightening magnifies noise."""
        before = brightened(self._before, np.minimum(gain, 0))
        after = brightened(self._after, np.minimum(-gain, 0))
        return np.asarray(_distances(before, after) / self._tolerance)[self.is_usable]


def _levels(probes: Planes, length: int) -> Planes:
    """The mean of each so many pixels, or NaN if any of them is clipped or not counted."""
    unclipped = np.where(probes < _WHITE, probes, np.float32(np.nan))
    return unclipped.reshape(3, -1, length) @ np.full(length, 1 / length, np.float32)


def _support(before: Planes, after: Planes, gain: Doubles, rival: Doubles) -> float:
    """How many runs' worth of the levels follow the ``rival``, well beyond those that chance would give it.

    Noise and motion scatter them to both sides of the median ``gain``, so the other side tells what chance does.
    """
    usual, other = brightened(before, gain), brightened(before, rival)
    apart = _distances(usual, other)
    can_tell = (apart > _LEAST_DIFFERENCE) & (np.fmax.reduce(before) > _DARK)
    reach = np.minimum(apart / 3, _NOISE)
    support, chance = (
        np.count_nonzero(can_tell & (_distances(expected, after) < reach))
        for expected in (other, 2 * usual - other)
    )
    return float((support - 2 * chance) * PROBES / len(apart))


def _distances(some: Planes, others: Planes) -> Planes:
    """The largest difference in any channel that is known."""
    return np.asarray(np.fmax.reduce(np.abs(some - others)))


def _stops_of(levels: Planes) -> Planes:
    stops = np.empty_like(levels)
    to_stops(levels, stops)
    return stops
