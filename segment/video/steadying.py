"""Sensor noise must not change a label: a pixel keeps its value until it changes by more than noise would."""

from typing import NamedTuple

import numpy as np

from segment.base.workers import Workers, spans
from segment.pixels.pixels import BytePixels
from segment.points.planes import Planes, padded
from segment.video.probes import quantile, run_means
from segment_kernels.holding import hold
from segment_kernels.lanes import WIDTH

_UNCLIPPED = 2, 253  # black bars and blown highlights have no noise
_LEAST_RUNS = 16
_CALM = 3.0  # runs that change by more than this many times the usual have moved
_MOVING = 2.5  # noise is much the same everywhere, but a moving camera changes detailed runs this much more
# Times the squared change that nine in ten calm pixels, or runs, stay within. Noise passes these once in 1,000.
_PIXEL_REACH, _RUN_REACH = 2.7, 3.5


class Limits(NamedTuple):
    """The squared changes, in levels of sRGB, that count as noise: in a pixel, and in the mean of a run."""

    pixel: float
    run: float


ROUNDING = Limits(3.0, 3.0)  # a level in each channel
_MOST = Limits(64.0**2, 20.0**2)  # any more is motion, whatever it looks like


def noise_limits(before: Planes, after: Planes) -> Limits | None:
    """From the probes of two frames in a row; None if the camera moves, or they show too little."""
    changes, levels = after - before, run_means(after)
    squares = np.square(changes).sum(axis=0)
    energies = run_means(squares)
    usable = (levels.max(axis=0) > _UNCLIPPED[0]) & (levels.min(axis=0) < _UNCLIPPED[1]) & (energies >= 0)
    if (count := np.count_nonzero(usable)) < _LEAST_RUNS:
        return None
    both = (after + before).sum(axis=0)  # the sum's noise is independent of the difference's
    detail = run_means(both * both) - run_means(both) ** 2
    by_detail = energies[usable][np.argsort(detail[usable])]
    plain, detailed = quantile(by_detail[: count // 4], 0.5), quantile(by_detail[-count // 4 :], 0.25)
    if detailed > _MOVING * plain + 1:
        return None
    calm = usable & (energies <= _CALM * quantile(by_detail, 0.4))
    pixel = _PIXEL_REACH * quantile(squares.reshape(-1, WIDTH)[calm].ravel(), 0.9)
    run = _RUN_REACH * quantile(np.square(run_means(changes)).sum(axis=0)[calm], 0.9)
    if pixel > _MOST.pixel or run > _MOST.run:
        return None
    return Limits(max(pixel, ROUNDING.pixel), max(run, ROUNDING.run))


def steadied(seen: BytePixels, held: BytePixels, limits: Limits, workers: Workers) -> BytePixels:
    """A frame, with the pixels ``held`` from earlier ones wherever it is within the limits of them."""
    kept = BytePixels(seen.shape, seen.channels)
    workers.map(
        lambda span: hold(seen.keys[span], held.keys[span], *limits, kept.keys[span]),
        spans(padded(seen.size), 1 << 18),
    )
    kept.has_uncounted = seen.has_uncounted
    return kept
