"""The light to which images of mixed exposures are brought before one model is fitted to them all."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from segment.base.journal import Journal
from segment.base.planes import Planes
from segment.base.settings import Fitting
from segment.base.workers import Workers
from segment.color.pixels import BytePixels, centres
from segment.light.meter import LightMeter
from segment.light.relighting import brightened
from segment.model.color_model import ColorModel
from segment.model.fitting import fit_histogram

_REFERENCE_IMAGES = 31  # more steady the common light, and each is read once more
_Image = TypeVar("_Image")


def spread_over(images: Sequence[_Image]) -> list[_Image]:
    """A few images, evenly spaced, whose samples are enough to find the common light."""
    return [images[place] for place in centres(len(images), min(len(images), _REFERENCE_IMAGES))]


def common_light(samples: Sequence[Planes], workers: Workers) -> ColorModel | None:
    """A model of all the images' samples in the light of the one of middle brightness; None if they show nothing."""
    ordered = sorted((sample for sample in samples if sample.size), key=lambda sample: float(sample.mean()))
    if not ordered:
        return None
    middle = _model_of(ordered[len(ordered) // 2], workers)
    matched = [brightened(sample, LightMeter(middle, sample, True).light.undoing) for sample in ordered]
    return _model_of(np.hstack(matched), workers)


def _model_of(sample: Planes, workers: Workers) -> ColorModel:
    pixels = BytePixels.packed(np.rint(sample.T[None]).astype(np.uint8), 3, workers)
    return fit_histogram(pixels.histogram(workers), Fitting(robust=False), workers, Journal())
