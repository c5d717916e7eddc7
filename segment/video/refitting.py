"""A model of a whole clip, for when its first frame does not stand for the rest."""

from collections.abc import Sequence

from segment.base.journal import Journal
from segment.base.settings import Fitting, Labelling
from segment.base.workers import Workers
from segment.color.histogram import Histogram, HistogramPool
from segment.color.pixels import Pixels, centres
from segment.light.common import common_light
from segment.light.meter import LightMeter
from segment.light.sampling import sample_of
from segment.model.color_model import ColorModel
from segment.video.tracking import Tracker

_SIDE = 256  # of a reduced frame; more would see smaller things, and cost memory for each frame that is kept
# So much more of a later frame must be unfamiliar. Less would refit for the flaws of compression, and more would
# leave small things without a class.
_NEW_SHARE = 0.005
_FADE_STOPS = 1.0  # A first frame that is so much darker than a later one shows its colours poorly.


def reduced(pixels: Pixels) -> Pixels:
    rows, columns = (centres(side, min(side, _SIDE)) for side in pixels.shape)
    return pixels.take(rows[:, None], columns)


def outgrows(frames: Sequence[Pixels], model: ColorModel, workers: Workers) -> bool:
    """Whether later frames show colours, or light, that the model of the first one has not seen."""
    tracker = Tracker(model, True, frames[0], Labelling(), workers)
    first, *later = (tracker.label(pixels, Journal()) for pixels in frames)
    return any(
        frame.unfamiliar > first.unfamiliar + _NEW_SHARE or (frame.light or 0) > _FADE_STOPS
        for frame in later
    )


def pooled(frames: Sequence[Pixels], fitting: Fitting, workers: Workers) -> Histogram:
    """The frames' colours, in the light of the one of middle brightness."""
    pool = HistogramPool()
    light = None if fitting.space == "bands" else common_light([*map(sample_of, frames)], workers)
    for pixels in frames:
        matched = LightMeter(light, pixels, True).matched(pixels, workers) if light else pixels
        pool.add(matched.histogram(workers, fitting.noise))
    return pool.total()
