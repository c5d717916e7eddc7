"""Sensor noise must not change a label: a pixel keeps its value until it changes by more than noise would."""

from typing import NamedTuple

import numpy as np

from segment.base.planes import Planes, padded
from segment.base.workers import Workers, spans
from segment.color.pixels import BytePixels
from segment.video.probes import quantile, run_means
from segment_kernels.holding import hold
from segment_kernels.lanes import WIDTH

_UNCLIPPED = 2, 253  # Black bars and blown highlights have no noise.
_LEAST_RUNS = 16  # Fewer give no steady estimate of the noise.
_CALM = 5.0  # A run whose squared change is over this many times the usual one has moved.
# The camera has moved if detailed runs change this many times more than plain ones, as compression can also
# make them do, and by as much as a shift of this many pixels would.
_MOVING, _SHIFT = 2.5, 0.6
# A limit is this margin times this quantile of the calm squared changes. Higher values hold more labels
# against noise, but leave trails behind faint things that move; `scripts/evaluate.py DATA video` shows both.
_MARGIN, _QUANTILE = 2.0, 0.975
_DECAY = 0.8  # A limit keeps at least this share of itself from one estimate to the next.


class NoiseLimits(NamedTuple):
    """The squared changes, in levels of sRGB, that count as noise: in a pixel, and in the mean of a run."""

    pixel: float
    run: float

    def updated(self, found: "NoiseLimits | None") -> "NoiseLimits":
        """They fall slowly, because compression hides the noise in some frames and shows it in others."""
        if found is None:
            return self
        return NoiseLimits(max(found.pixel, _DECAY * self.pixel), max(found.run, _DECAY * self.run))


ROUNDING = NoiseLimits(3.0, 3.0)  # This is one level in each channel.
_MOST = NoiseLimits(64.0**2, 20.0**2)  # Any more is motion, whatever it looks like.


def noise_limits(before: Planes, after: Planes) -> NoiseLimits | None:
    """From the probes of two frames in a row; None if the camera moves, or they show too little."""
    changes, levels = after - before, run_means(after)
    squares = np.square(changes).sum(axis=0)
    energies = run_means(squares)
    usable = (levels.max(axis=0) > _UNCLIPPED[0]) & (levels.min(axis=0) < _UNCLIPPED[1]) & (energies >= 0)
    if (count := np.count_nonzero(usable)) < _LEAST_RUNS:
        return None
    # The noise in the mean of two frames is independent of that in their difference.
    middle = ((after + before) / 2).reshape(len(after), -1, WIDTH)
    details = np.square(np.diff(middle)).sum(axis=0).mean(axis=1)[usable]
    by_detail = energies[usable][np.argsort(details)]
    plain, detailed = quantile(by_detail[: count // 4], 0.5), quantile(by_detail[-count // 4 :], 0.3)
    if detailed > max(_MOVING * plain + 1, _SHIFT**2 * quantile(details, 0.8)):
        return None
    calm = usable & (energies <= _CALM * max(quantile(by_detail, 0.4), detailed))
    pixel = _limit(squares.reshape(-1, WIDTH)[calm].ravel())
    run = _limit(np.square(run_means(changes)).sum(axis=0)[calm])
    if pixel > _MOST.pixel or run > _MOST.run:
        return None
    return NoiseLimits(max(pixel, ROUNDING.pixel), max(run, ROUNDING.run))


def _limit(squares: Planes) -> float:
    return _MARGIN * quantile(squares, _QUANTILE)


def denoised(seen: BytePixels, held: BytePixels, limits: NoiseLimits, workers: Workers) -> BytePixels:
    """A frame, with the pixels ``held`` from earlier ones wherever it is within the limits of them."""
    kept = BytePixels(seen.shape, seen.channels)
    workers.map(
        lambda span: hold(seen.keys[span], held.keys[span], *limits, kept.keys[span]),
        spans(padded(seen.size), 1 << 18),
    )
    kept.has_uncounted = seen.has_uncounted
    return kept
