"""Following the light through a clip.

While the camera is still, the same places in two frames give the change directly, whatever the model. When it
pans, the places move with it, and the model's own meter has the last word, as it has when the scene moves.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from segment.classes.definition import ClassSet
from segment.classes.light import SAME_LIGHT, Light, LightMeter
from segment.pixels.pixels import Pixels
from segment.pixels.relighting import brightened
from segment.points.planes import Doubles, Planes
from segment.video.panning import Glimpse
from segment.video.probes import quantile, run_means, shifted_probes

_TELLING_LEVELS = 12, 250  # darker and brighter values hardly follow the light
_LEAST_RUNS = 16
_SAME_LEVEL = 5.0  # what noise does to the mean of a run
_STILL, _CERTAIN = 0.6, 0.85  # shares of the runs that one change of light explains
_FAR_BETTER = 0.1  # more of them, for a pan to be the likelier cause
_JUMP = 0.3  # stops from one frame to the next; a large plain thing that enters can look like that
_ONE_WAY = 0.65  # with a moving camera, the light has changed if this share of the runs go the same way
_LEAST_STEP = 0.015  # stops; less is under a level of sRGB, and is left alone
# New content can mislead the meter. In even light, while it changes, and while a pan shows just how much:
_FRAMES_BETWEEN_READINGS = 8, 2, 32
_GAMMA, _OFFSET = 2.4, 0.055 * 255  # sRGB's curve


class _View(NamedTuple):
    levels: Planes  # (3, PROBES)
    light: Light


class _Change(NamedTuple):
    stops: Doubles  # (3,)
    explained: float
    is_one_way: bool


_UNKNOWN = _Change(np.zeros(3), 0.0, False)


def _change(before: Planes, after: Planes) -> _Change:
    low, high = _TELLING_LEVELS
    telling = (np.minimum(before, after) > low) & (np.maximum(before, after) < high)
    ratios = _GAMMA * np.log2((after + _OFFSET) / (before + _OFFSET))
    known = telling.sum(axis=1) >= _LEAST_RUNS
    if not known.any():
        return _UNKNOWN
    stops = np.array(
        [quantile(ratios[c][telling[c]] if known[c] else ratios[telling], 0.5) for c in range(3)]
    )
    misses = (np.abs(brightened(before, stops) - after) > _SAME_LEVEL) & (before < high)
    shown = np.maximum(before, after).max(axis=0) > low
    rising, falling = (np.count_nonzero(way[telling]) for way in (ratios > 0, ratios < 0))
    explained = float(1 - np.count_nonzero(misses.any(axis=0) & shown) / np.count_nonzero(shown))
    return _Change(stops, explained, bool(max(rising, falling) > _ONE_WAY * np.count_nonzero(telling)))


def _panned_change(earlier: Glimpse, later: Glimpse, levels: Planes) -> _Change:
    """Between the ``levels`` of a frame and the same things in the frame before."""
    if earlier.pixels.shape != later.pixels.shape:
        return _UNKNOWN
    return _change(run_means(shifted_probes(earlier.pixels, *later.shift_from(earlier))), levels)


class LightFollower:
    def __init__(self, model: ClassSet, is_own_light: bool) -> None:
        """``is_own_light``: the model was fitted to the first frame."""
        self._model, self._is_own_light = model, is_own_light
        self.light = SAME_LIGHT
        # Measuring against the first view, whenever it is in sight, keeps errors from adding up.
        self._views: list[_View] = []
        self._unread = 0
        self._last: Glimpse | None = None

    def follow(self, pixels: Pixels, probes: Planes) -> Light:
        levels, earlier, self._last = run_means(probes), self._last, Glimpse(pixels)
        if earlier is None:
            self.light = SAME_LIGHT if self._is_own_light else self._read(pixels, SAME_LIGHT)
            self._views = [_View(levels, self.light)]
            return self.light
        panned = cache(partial(_panned_change, earlier, self._last, levels))
        for view in self._views:
            change = _change(view.levels, levels)
            stops = change.stops + view.light
            step = np.abs(stops - self.light).max()
            if change.explained < (_CERTAIN if step > _JUMP else _STILL):
                continue
            if step <= _LEAST_STEP:
                return self.light
            # A pan across a graded sky looks much like a change of light.
            if change.explained >= _CERTAIN or panned().explained < change.explained + _FAR_BETTER:
                self.light = Light(*stops.tolist())
                return self.light
        change = panned()
        step = np.abs(change.stops).max()
        is_jump, is_exact = step > _JUMP, change.is_one_way and change.explained >= _CERTAIN
        if not is_jump and (change.is_one_way or (change.explained >= _STILL and step > _LEAST_STEP)):
            self.light = Light(*(change.stops + self.light).tolist())
        self._unread += 1
        if is_jump or self._unread >= _FRAMES_BETWEEN_READINGS[change.is_one_way + is_exact]:
            # After a cut, other light needs evidence of its own.
            self.light = self._read(pixels, SAME_LIGHT if is_jump else self.light)
        self._views[1:] = [_View(levels, self.light)]
        return self.light

    def _read(self, pixels: Pixels, start: Light) -> Light:
        self._unread = 0
        return LightMeter(self._model, pixels, True, start).light
